"""Removes what a deleted workflow leaves behind, in batches that lock no whole table."""

from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from sqlalchemy import (
    ClauseElement,
    Column,
    ColumnElement,
    FromClause,
    Select,
    Table,
    delete,
    func,
    select,
)

from aurora_hosting.store import bundles, trigger_edits
from aurora_hosting.store.database import Database
from aurora_hosting.store.dialects.base import Rows
from aurora_hosting.store.statements import Kind, Terms, statement
from aurora_schema.tables import attempts, logs, runs, signals, skips, steps, versions

BATCH = 1000
MOST_STATEMENTS = 200


def _some_ids(terms: Terms, table: Table) -> Select[Any]:
    of_workflow = table.c.workflow_id == terms.integer("workflow")
    return select(table.c.id).where(of_workflow).order_by(table.c.id).limit(BATCH)


def _delete_given(terms: Terms, key: Column[Any]) -> ClauseElement:
    return delete(key.table).where(key.in_(select(terms.rows(id=Kind.INTEGER))))


# A run whose end the master has not yet passed on to its parent stays.
_some_runs = statement(lambda terms: _some_ids(terms, runs).where(runs.c.watched.is_(None)))
_some_skips = statement(lambda terms: _some_ids(terms, skips))
_delete_runs = statement(lambda terms: _delete_given(terms, runs.c.id))
_delete_attempts = statement(lambda terms: _delete_given(terms, attempts.c.run_id))
_delete_logs = statement(lambda terms: _delete_given(terms, logs.c.run_id))
_delete_signals = statement(lambda terms: _delete_given(terms, signals.c.run_id))
_delete_skips = statement(lambda terms: _delete_given(terms, skips.c.id))


@statement
def _log_sizes(terms: Terms) -> ClauseElement:
    given = terms.rows(id=Kind.INTEGER)
    stay = logs.c["run_id", "claim"]
    return select(*stay, func.count()).where(logs.c.run_id == given.c.id).group_by(*stay)


@statement
def _delete_some_lines(terms: Terms) -> ClauseElement:
    def of_stay(table: FromClause) -> ColumnElement[bool]:
        return (table.c.run_id == terms.integer("run")) & (table.c.claim == terms.integer("claim"))

    others = logs.alias("others")
    first = select(others.c.number).where(of_stay(others)).order_by(others.c.number).limit(BATCH)
    return delete(logs).where(of_stay(logs), logs.c.number.in_(first))


@statement
def _some_steps(terms: Terms) -> ClauseElement:
    given = terms.rows(id=Kind.INTEGER)
    return select(steps.c.run_id, steps.c.step_key).where(steps.c.run_id == given.c.id).limit(BATCH)


@statement
def _delete_steps(terms: Terms) -> ClauseElement:
    wanted = select(terms.rows(step_key=Kind.DIGEST))
    return delete(steps).where(steps.c.run_id == terms.integer("run"), steps.c.step_key.in_(wanted))


@statement
def _bundles(terms: Terms) -> ClauseElement:
    return select(versions.c.sha256).where(versions.c.workflow_id == terms.integer("workflow"))


@statement
def _delete_versions(terms: Terms) -> ClauseElement:
    return delete(versions).where(versions.c.workflow_id == terms.integer("workflow"))


def _delete_logs_of(database: Database, run_ids: Rows) -> None:
    """Long logs go a piece at a time, and short ones several together."""
    gathered: Rows = []
    lines = 0
    for run_id, claim, count in database.read(_log_sizes(rows=run_ids))[0]:
        for _ in range(count // BATCH):
            database.write([_delete_some_lines(run=run_id, claim=claim)])
        gathered.append((run_id,))
        lines += count % BATCH
        if lines >= BATCH:
            database.write([_delete_logs(rows=gathered)])
            gathered, lines = [], 0
    database.write([_delete_logs(rows=gathered)])


def delete_runs(database: Database, run_ids: Rows) -> None:
    """With all that belongs to them. The runs go last, so an interruption leaves no orphan."""
    _delete_logs_of(database, run_ids)
    while found := database.read(_some_steps(rows=run_ids))[0]:
        groups = islice(groupby(sorted(found), key=itemgetter(0)), MOST_STATEMENTS)
        database.write(
            [_delete_steps(run=run, rows=[row[1:] for row in rows]) for run, rows in groups]
        )
    database.write(
        [step(rows=run_ids) for step in (_delete_signals, _delete_attempts, _delete_runs)]
    )


def purge(database: Database, workflow_id: int) -> None:
    trigger_edits.sweep(database)
    [used] = database.read(_bundles(workflow=workflow_id))
    database.write([_delete_versions(workflow=workflow_id)])
    for (sha256,) in used:
        bundles.delete_if_unused(database, sha256)
    while ids := database.read(_some_runs(workflow=workflow_id))[0]:
        delete_runs(database, ids)
    while ids := database.read(_some_skips(workflow=workflow_id))[0]:
        database.write([_delete_skips(rows=ids)])
