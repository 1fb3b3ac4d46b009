"""SQL for `warn_at`, the time at which a run passes its `warn_after`."""

from typing import Any

from sqlalchemy import ColumnElement, case

from aurora_hosting.common.instants import micros
from aurora_hosting.options import Options
from aurora_hosting.store.sql.statements import Terms
from aurora_schema.tables import runs
from aurora_schema.tables.run_tables import is_no_test


def warn_after(options: Options) -> int | None:
    return None if options.warn_after is None else micros(options.warn_after)


def on_begin(terms: Terms, length: ColumnElement[Any]) -> ColumnElement[Any]:
    """Only a run's first begin sets the time, so a retry or a wait causes no second alert."""
    is_due = runs.c.started_at.is_(None) & is_no_test(runs)
    return case((is_due, terms.now + length), else_=runs.c.warn_at)


def on_end(terms: Terms) -> ColumnElement[Any]:
    """A run that ends in time leaves the master nothing to check."""
    return case((runs.c.warn_at < terms.now, runs.c.warn_at))
