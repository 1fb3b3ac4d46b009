"""Finds failed runs and their retries."""

from collections import defaultdict
from typing import Any, NamedTuple

from sqlalchemy import Select, func, select

from aurora_hosting.models import Status
from aurora_hosting.store.reports import counts
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import LARGEST_INTEGER, Kind, Terms, no_row
from aurora_schema.tables import runs
from aurora_schema.tables.run_tables import is_no_test

MOST_FAILURES = 200
MOST_LATER_RUNS = 5000  # how many later runs of a workflow are searched for a failed run's title
LONGEST_ERROR = 400

_UNSUCCESSFUL = (Status.ERROR.value, Status.CANCELLED.value)  # the condition of the index


class FailedRun(NamedTuple):
    id: int
    workflow_id: int
    title: str
    error: str | None
    finished_at: int


class _TitledRun(NamedTuple):
    id: int
    title: str


class _Retry(NamedTuple):
    id: int
    continues: int | None


@returns(_Retry)
def _retries(terms: Terms) -> Select[Any]:
    found = select_row(_Retry, runs).where(runs.c.retry_of == terms.integer("run"))
    return found.order_by(runs.c.retry_of, runs.c.id).limit(MOST_FAILURES)


@returns(FailedRun)
def _not_retried(terms: Terms) -> Select[Any]:
    retry, failed = runs.alias("retry"), Status.ERROR.value
    error = func.substring(runs.c.error, 1, LONGEST_ERROR)
    found = select_row(FailedRun, runs, error=error).where(
        runs.c.status.in_(_UNSUCCESSFUL),
        # With `=`, the planner would drop `status` from ORDER BY and could pick another index.
        runs.c.status.in_([failed, failed]),
        runs.c.id >= terms.integer("first"),
        runs.c.finished_at + 0 >= terms.integer("since"),
        runs.c.title.is_not(None),
        is_no_test(runs),
        (runs.c.parent_id + 0).is_(None),  # The parent of a child run handles its failure.
        no_row(retry.c.retry_of == runs.c.id),
    )
    return found.order_by(runs.c.status.desc(), runs.c.id.desc()).limit(MOST_FAILURES)


@returns(_TitledRun)
def _later_with_title(terms: Terms) -> Select[Any]:
    workflow = terms.integer("workflow")
    later = (
        select(runs.c.id, runs.c.title)
        .where(runs.c.workflow_id.in_([workflow, workflow]), runs.c.id > terms.integer("first"))
        .order_by(runs.c.workflow_id.desc(), runs.c.id.desc())
        .limit(MOST_LATER_RUNS)
        .subquery("later")
    )
    found = select_row(_TitledRun, later)
    return found.where(later.c.title.in_(select(terms.rows(title=Kind.TEXT))))


def retries_of(database: Database, run_id: int) -> tuple[list[int], int | None]:
    """Return the runs that retry this run, and the one that continues it."""
    found = database.fetch(_retries(run=run_id))
    continuation = next((one.id for one in found if one.continues), None)
    return [one.id for one in found if not one.continues], continuation


def unhandled(database: Database, since: int) -> list[FailedRun]:
    """Return the runs with a title that failed since then and were not handled, newest first.

    A failure counts as handled once the run is retried, or a later run has the same title.
    """
    if not (ended := counts.ids_ended(database, since, LARGEST_INTEGER)):
        return []
    failures = database.fetch(_not_retried(first=ended.start, since=since))
    by_workflow = defaultdict(list)
    for failure in failures:
        by_workflow[failure.workflow_id].append(failure)
    reads = [
        _later_with_title(workflow=key, first=own[-1].id, rows=[(one.title,) for one in own])
        for key, own in by_workflow.items()
    ]
    later = database.read(*reads).of_each(_later_with_title) if reads else []
    last = {
        (workflow_id, run.title): run.id
        for workflow_id, found in zip(by_workflow, later, strict=True)
        for run in sorted(found)
    }
    return [one for one in failures if last.get((one.workflow_id, one.title), 0) <= one.id]
