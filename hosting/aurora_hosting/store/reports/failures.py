"""Finds the unhandled failures, and what became of a failed run."""

from collections.abc import Container, Iterable
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, func, select

from aurora_hosting.access.scope import all_teams
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Kind, Terms
from aurora_schema.tables import failures, runs
from aurora_schema.tables.failure_tables import IS_UNHANDLED

MOST_RETRIES = 200
LONGEST_ERROR = 400


class Unhandled(NamedTuple):
    """A workflow's unhandled failures."""

    workflow_id: int
    runs: int
    first_at: int
    last_at: int


class FailedRun(NamedTuple):
    id: int
    workflow_id: int
    status: str
    title: str | None
    error: str | None


class Failure(NamedTuple):
    acknowledged_at: int  # 0 while it is unhandled
    acknowledged_by: str
    note: str


class Aftermath(NamedTuple):
    """What became of an ended run."""

    retries: list[int]
    continuation: int | None
    failure: Failure | None  # None unless it is unhandled or was acknowledged


class _Retry(NamedTuple):
    id: int
    continues: int | None


class _Number(NamedTuple):
    value: int


def _of_workflow(terms: Terms) -> ColumnElement[bool]:
    return failures.c.workflow_id == terms.integer("workflow")


@returns(_Retry)
def _retries(terms: Terms) -> Select[Any]:
    found = select_row(_Retry, runs).where(runs.c.retry_of == terms.integer("run"))
    return found.order_by(runs.c.retry_of, runs.c.id).limit(MOST_RETRIES)


@returns(Failure)
def _failure(terms: Terms) -> Select[Any]:
    return select_row(Failure, failures).where(failures.c.run_id == terms.integer("run"))


@returns(Unhandled)
def _by_workflow(terms: Terms) -> Select[Any]:
    times = {"first_at": func.min(failures.c.failed_at), "last_at": func.max(failures.c.failed_at)}
    found = select_row(Unhandled, failures, runs=func.count(), **times)
    return found.where(IS_UNHANDLED).group_by(failures.c.workflow_id)


@returns(FailedRun)
def _newest(terms: Terms) -> Select[Any]:
    given = terms.rows(workflow_id=Kind.INTEGER)
    newest = (
        select(failures.c.run_id)
        .where(IS_UNHANDLED, failures.c.workflow_id == given.c.workflow_id)
        .order_by(failures.c.failed_at.desc(), failures.c.run_id.desc())
        .limit(1)
        .correlate(given)
    )
    found = select_row(FailedRun, runs, error=func.substring(runs.c.error, 1, LONGEST_ERROR))
    return found.select_from(given).join(runs, runs.c.id == newest.scalar_subquery())


@returns(_Number)
def _up_to(terms: Terms) -> Select[Any]:
    failed_at, run_id = failures.c["failed_at", "run_id"]
    last = terms.integer("failed_at")
    found = select_row(_Number, value=run_id).where(
        IS_UNHANDLED,
        _of_workflow(terms),
        failed_at <= last,
        (failed_at < last) | (run_id + 0 <= terms.integer("run")),
    )
    return found.order_by(failed_at).limit(terms.integer("count"))


@returns(_Number)
def _count(terms: Terms) -> Select[Any]:
    found = select_row(_Number, value=func.count())
    return found.where(failures.c.acknowledged_at == terms.integer("at"), _of_workflow(terms))


def aftermath_of(database: Database, run_id: int) -> Aftermath:
    results = database.read(_failure(run=run_id), _retries(run=run_id))
    found = results.of(_retries)
    return Aftermath(
        retries=[one.id for one in found if not one.continues],
        continuation=next((one.id for one in found if one.continues), None),
        failure=next(iter(results.of(_failure)), None),
    )


def unhandled(database: Database, workflow_ids: Container[int]) -> list[Unhandled]:
    """Return the unhandled failures of these workflows. The workflow that failed last is first."""
    with all_teams():  # The limit to a team would look up the workflow once for each failure.
        found = database.fetch(_by_workflow())
    own = (one for one in found if one.workflow_id in workflow_ids)
    return sorted(own, key=lambda one: -one.last_at)


def newest_unhandled(database: Database, workflow_ids: Iterable[int]) -> dict[int, FailedRun]:
    """Return each workflow's unhandled run that failed last."""
    rows = [(workflow_id,) for workflow_id in workflow_ids]
    return {run.workflow_id: run for run in (database.fetch(_newest(rows=rows)) if rows else ())}


def unhandled_up_to(
    database: Database, workflow_id: int, run_id: int, ended_at: int, count: int
) -> list[int]:
    """Return the oldest unhandled runs that had failed when this run ended, including itself.

    Ids cannot tell that, because a long run with a lower id may fail later.
    """
    read = _up_to(workflow=workflow_id, run=run_id, failed_at=ended_at, count=count)
    return [row.value for row in database.fetch(read)]


def count_unhandled(database: Database, workflow_id: int) -> int:
    return count_acknowledged(database, workflow_id, 0)


def count_acknowledged(database: Database, workflow_id: int, at: int) -> int:
    """Return how many of the workflow's failures were acknowledged at this instant."""
    return database.fetch(_count(workflow=workflow_id, at=at))[0].value
