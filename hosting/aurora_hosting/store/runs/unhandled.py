"""The writes that make a run an unhandled failure, and those that handle it.

A transaction gets these queries only if it has a failure or a retry, so other runs pay nothing.
"""

from collections.abc import Iterable, Sequence

from sqlalchemy import ClauseElement, ColumnElement, delete, insert, literal, select, update

from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import (
    Kind,
    Query,
    Statement,
    Terms,
    guard,
    no_row,
    statement,
)
from aurora_schema.tables import failures, pipeline_steps, runs
from aurora_schema.tables.failure_tables import IS_UNHANDLED
from aurora_schema.tables.run_tables import IS_NO_STEP, is_no_test
from aurora_schema.values import StepState

_pipelines = runs.alias("pipelines")
# The runs whose failures count. A pipeline answers for its steps, and for the runs that they await.
# A test's failure never counts, so it cannot answer for a real run.
_COUNTS = (
    IS_NO_STEP
    & is_no_test(runs)
    & no_row(
        pipeline_steps.c.child_id == runs.c.id,
        pipeline_steps.c.status == StepState.OPEN.value,
        _pipelines.c.id == pipeline_steps.c.run_id + 0,
        is_no_test(_pipelines),
    )
)


def _note(terms: Terms, key: str, kind: Kind) -> ClauseElement:
    ended = select(*runs.c["id", "workflow_id", "finished_at"], literal(0)).where(
        runs.c[key] == terms.rows(wanted=kind).c.wanted,
        runs.c.finished_at + 0 == terms.now,
        _COUNTS,
        no_row(failures.c.run_id == runs.c.id),
    )
    columns = failures.c["run_id", "workflow_id", "failed_at", "acknowledged_at"]
    return insert(failures).from_select(list(columns), ended)


def _given_unhandled(terms: Terms) -> ColumnElement[bool]:
    # `+ 0` makes the planner use the primary key.
    is_given = failures.c.run_id.in_(select(terms.rows(id=Kind.INTEGER)))
    return is_given & (failures.c.acknowledged_at + 0 == 0)


_note_by_id = statement(lambda terms: _note(terms, "id", Kind.INTEGER))
_note_by_key = statement(lambda terms: _note(terms, "start_key", Kind.DIGEST))


@statement
def _drop_retried(terms: Terms) -> ClauseElement:
    is_retried = ~no_row(runs.c.retry_of == failures.c.run_id)
    return delete(failures).where(_given_unhandled(terms), is_retried)


@statement
def _drop_child(terms: Terms) -> ClauseElement:
    is_child = ~no_row(runs.c.id == failures.c.run_id, (runs.c.parent_id + 0).is_not(None))
    return delete(failures).where(_given_unhandled(terms), is_child)


@statement
def _drop_backfilled(terms: Terms) -> ClauseElement:
    never_began = ~no_row(
        runs.c.id == failures.c.run_id,
        (runs.c.schedule_id + 0).is_not(None),
        runs.c.started_at.is_(None),
        (runs.c.due_at + 0).in_(select(terms.rows(due_at=Kind.INTEGER))),
    )
    is_own = failures.c.workflow_id == terms.integer("workflow")
    return delete(failures).where(IS_UNHANDLED, is_own, never_began)


@guard
def _acknowledge(terms: Terms) -> ClauseElement:
    found = update(failures).where(_given_unhandled(terms))
    return found.values(
        acknowledged_at=terms.now, acknowledged_by=terms.text("actor"), note=terms.text("note")
    )


def _if_any(write: Statement, values: Iterable[int | str | None]) -> list[Query]:
    rows = [(value,) for value in set(values) - {None}]
    return [write(rows=rows)] if rows else []


def note_failures(run_ids: Iterable[int]) -> list[Query]:
    """Return the queries that make these runs unhandled, if the transaction has ended them."""
    return _if_any(_note_by_id, run_ids)


def note_refusals(start_keys: Iterable[str]) -> list[Query]:
    """Like `note_failures`, but for runs that this transaction also created."""
    return _if_any(_note_by_key, start_keys)


def note_retries(retried: Iterable[int | None]) -> list[Query]:
    """Return the queries that handle these runs. They must follow the insert of their retries."""
    return _if_any(_drop_retried, retried)


def note_backfill(workflow_id: int, due_times: Iterable[int]) -> Query:
    """Return the query that handles the scheduled runs of these times that never began."""
    return _drop_backfilled(workflow=workflow_id, rows=[(due,) for due in due_times])


def pass_to_parent(child: int) -> Query:
    """Return the query that handles a child's failure, because its parent now gets the error."""
    return _drop_child(rows=[(child,)])


def acknowledge(database: Database, run_ids: Sequence[int], actor: str, note: str) -> None:
    """Raises ConflictError if someone else has meanwhile handled all of these runs."""
    rows = [(run_id,) for run_id in sorted(run_ids)]
    database.write([_acknowledge(rows=rows, actor=actor, note=note)])
