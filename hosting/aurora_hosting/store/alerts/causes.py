"""Reads the events that cause alerts: failed runs, long runs, skips and missed deadlines."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Select, func, select, update

from aurora_hosting.models import Run
from aurora_hosting.store.runs.deadlines import DEADLINE_AT
from aurora_hosting.store.runs.health import shows_health
from aurora_hosting.store.runs.history import run_row, select_run
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Kind, Query, Terms, statement
from aurora_schema.tables import runs, skips, workflows

BATCH = 200
MOST_SKIPS = 1000


class UnreportedSkip(NamedTuple):
    id: int
    due_at: int
    kind: str | None  # a SkipKind
    cause: str
    event_key: str | None
    workflow: str | None  # None if the workflow was deleted
    deadline: int | None


class MissedDeadline(NamedTuple):
    run_id: int  # the oldest of the late runs
    runs: int  # the number of late runs
    workflow: str
    deadline: int


class LongRun(NamedTuple):
    """A run whose `warn_after` has passed, and that no check has handled."""

    id: int
    workflow_id: int
    step: str | None
    started_at: int
    warn_at: int
    finished_at: int | None


@returns(LongRun)
def _long_runs(terms: Terms) -> Select[Any]:
    found = select_row(LongRun, runs).where(runs.c.warn_at.is_not(None), runs.c.warn_at < terms.now)
    return found.order_by(runs.c.warn_at).limit(BATCH)


@statement
def _warned(terms: Terms) -> ClauseElement:
    return update(runs).where(runs.c.id == terms.rows(id=Kind.INTEGER).c.id).values(warn_at=None)


@run_row
def _failures(terms: Terms) -> Select[Any]:
    found = select_run().select_from(
        runs.outerjoin(workflows, workflows.c.id == runs.c.workflow_id)
    )
    return (
        found.where(runs.c.unreported.is_not(None))
        .order_by(runs.c.unreported, runs.c.id)
        .limit(BATCH)
    )


@statement
def _last_ends(terms: Terms) -> ClauseElement:
    given = terms.rows(id=Kind.INTEGER)
    last = select(runs.c.id).where(
        runs.c.workflow_id == given.c.id, runs.c.finished_at.is_not(None), shows_health(runs)
    )
    return select(last.order_by(runs.c.finished_at.desc()).limit(1).scalar_subquery()).select_from(
        given
    )


@returns(UnreportedSkip)
def _skips(terms: Terms) -> Select[Any]:
    found = select_row(UnreportedSkip, skips, workflows, workflow=workflows.c.name)
    return (
        found.select_from(skips.outerjoin(workflows, workflows.c.id == skips.c.workflow_id))
        .where(skips.c.unreported.is_not(None))
        .order_by(skips.c.unreported, skips.c.id)
        .limit(MOST_SKIPS)
    )


def _overdue(terms: Terms, *, has_ended: bool) -> Select[Any]:
    since, limit = terms.integer("since"), DEADLINE_AT
    ended_late = (runs.c.finished_at > since) & (runs.c.finished_at > limit)
    return (
        select_row(
            MissedDeadline,
            workflows,
            run_id=func.min(runs.c.id),
            runs=func.count(),
            workflow=workflows.c.name,
        )
        .where(
            workflows.c.deadline.is_not(None),
            runs.c.workflow_id == workflows.c.id,
            ended_late if has_ended else runs.c.finished_at.is_(None),
            runs.c.step.is_(None),
            limit > since,
            limit <= terms.integer("until"),
        )
        .group_by(workflows.c.name, workflows.c.deadline)
    )


_overdue_live = returns(MissedDeadline)(lambda terms: _overdue(terms, has_ended=False))
_overdue_ended = returns(MissedDeadline)(lambda terms: _overdue(terms, has_ended=True))


def failures(database: Database) -> list[Run]:
    """Return the failed runs that no check has handled. `workflow` is None if that was deleted."""
    return database.fetch(_failures())


def long_runs(database: Database) -> list[LongRun]:
    return database.fetch(_long_runs())


def warned_query(handled: Sequence[LongRun]) -> Query:
    return _warned(rows=[(run.id,) for run in handled])


def last_ended_runs(database: Database, workflow_ids: Sequence[int]) -> list[int]:
    [rows] = database.read(_last_ends(rows=[(workflow_id,) for workflow_id in workflow_ids]))
    return [run_id for (run_id,) in rows if run_id]


def unreported_skips(database: Database) -> list[UnreportedSkip]:
    return database.fetch(_skips())


def overdue(database: Database, since: int, until: int) -> list[MissedDeadline]:
    """Return, for each workflow, the runs that were live at a deadline between these instants."""
    results = database.read(
        *(read(since=since, until=until) for read in (_overdue_live, _overdue_ended))
    )
    return [*results.of(_overdue_live), *results.of(_overdue_ended)]
