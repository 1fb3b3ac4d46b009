"""Reads how long runs took. The ended runs come from the index `aurora_runs_lengths` alone."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, FromClause, Select, case, func, literal, select

from aurora_hosting.models import Status
from aurora_hosting.options import Options, load_options
from aurora_hosting.store.runs.deadlines import IS_BACKFILLED
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Kind, Terms
from aurora_schema.tables import runs, workflows
from aurora_schema.tables.run_tables import is_no_test
from aurora_schema.values import OWN_QUEUE

RECENT = 10
LAST_FEW = 20


class TimedRun(NamedTuple):
    id: int
    workflow_id: int
    status: str
    started_at: int
    finished_at: int | None
    is_partial: int  # 1 if it ran only one step, or could keep the work of an earlier run
    is_backfilled: int  # It is known only for live runs, because the index lacks what it needs.


class NamedWorkflow(NamedTuple):
    id: int
    name: str
    options: Options
    last_ended_at: int | None = None


class _Length(NamedTuple):
    workflow_id: int
    length: int


def is_timed(table: FromClause) -> ColumnElement[bool]:
    """Return the condition for all runs, live or ended, that reports on lengths look at."""
    return (table.c.step_queue == OWN_QUEUE) & table.c.started_at.is_not(None)


def _has_length(table: FromClause) -> ColumnElement[bool]:
    """Return the condition for the ended ones. It includes the filter of the index."""
    return (table.c.finished_at != 0) & is_timed(table)


def _length(table: FromClause) -> ColumnElement[Any]:
    return table.c.finished_at - table.c.started_at


def _is_whole(table: FromClause) -> ColumnElement[bool]:
    return table.c.only_step.is_(None) & table.c.retry_of.is_(None)


def _select_timed(*, is_live: bool = False) -> Select[Any]:
    return select_row(
        TimedRun,
        runs,
        is_partial=case((_is_whole(runs), 0), else_=1),
        is_backfilled=case((IS_BACKFILLED, 1), else_=0) if is_live else literal(0),
    )


@returns(_Length)
def _recent_lengths(terms: Terms) -> Select[Any]:
    given, newer = terms.rows(id=Kind.INTEGER), runs.alias("newer")

    def counts(table: FromClause) -> ColumnElement[bool]:
        is_completed = table.c.status == Status.COMPLETED.value
        is_own = table.c.workflow_id == given.c.id
        return is_own & _has_length(table) & is_completed & _is_whole(table)

    ends = select(newer.c.finished_at).where(counts(newer)).order_by(newer.c.finished_at.desc())
    oldest = func.coalesce(ends.offset(RECENT - 1).limit(1).scalar_subquery(), 0)
    found = select_row(_Length, runs, length=_length(runs))
    return found.where(counts(runs), runs.c.finished_at >= oldest)


@returns(TimedRun)
def _newest(terms: Terms) -> Select[Any]:
    found = _select_timed().where(
        runs.c.workflow_id == terms.integer("workflow"), _has_length(runs)
    )
    return found.order_by(runs.c.finished_at.desc()).limit(terms.integer("count"))


def _select_longest(terms: Terms, *, among_last: bool) -> Select[Any]:
    own = runs.alias("own_runs")
    ended = select(own.c.id, _length(own).label("length")).where(
        own.c.workflow_id == workflows.c.id,
        _has_length(own),
        own.c.finished_at >= terms.integer("since"),
    )
    if among_last:
        ended = ended.order_by(own.c.finished_at.desc()).limit(LAST_FEW)
    found = ended.correlate(workflows).subquery("found")
    longest = select(found.c.id).order_by(found.c.length.desc()).limit(1).scalar_subquery()
    return _select_timed().select_from(workflows.join(runs, runs.c.id == longest))


_longest_of_all = returns(TimedRun)(lambda terms: _select_longest(terms, among_last=False))
_longest_of_last = returns(TimedRun)(lambda terms: _select_longest(terms, among_last=True))


@returns(TimedRun)
def _on_nodes(terms: Terms) -> Select[Any]:
    return _select_timed(is_live=True).where(runs.c.node_id.is_not(None), is_timed(runs))


@returns(TimedRun)
def _first_waiting(terms: Terms) -> Select[Any]:
    own = runs.alias("own_runs")
    first = select(func.min(own.c.id).label("id")).where(own.c.wake_at.is_not(None), is_timed(own))
    oldest = first.group_by(own.c.workflow_id).subquery("oldest")
    return _select_timed(is_live=True).where(runs.c.id == oldest.c.id)


@returns(NamedWorkflow, options=load_options)
def _workflows(terms: Terms) -> Select[Any]:
    ends = select(runs.c.finished_at).where(runs.c.workflow_id == workflows.c.id, _has_length(runs))
    last = ends.order_by(runs.c.finished_at.desc()).limit(1).scalar_subquery()
    return select_row(NamedWorkflow, workflows, last_ended_at=last).where(is_no_test(workflows))


def recent_lengths(database: Database, workflow_ids: Iterable[int]) -> dict[int, list[int]]:
    """Return the lengths of each workflow's last runs that did all its work, and completed."""
    found = defaultdict(list)
    for workflow_id, took in database.read(_recent_lengths(rows=[(i,) for i in workflow_ids]))[0]:
        found[workflow_id].append(took)
    return found


def newest(database: Database, workflow_id: int, count: int) -> list[TimedRun]:
    return database.fetch(_newest(workflow=workflow_id, count=count))


def longest_of_each(database: Database, since: int, *, among_last: bool) -> list[TimedRun]:
    """Return each workflow's longest run that has ended since then, or that of its `LAST_FEW`."""
    return database.fetch((_longest_of_last if among_last else _longest_of_all)(since=since))


def live(database: Database) -> list[TimedRun]:
    """Return the runs that are on nodes, and each workflow's oldest waiting run."""
    results = database.read(_first_waiting(), _on_nodes())
    found = (*results.of(_first_waiting), *results.of(_on_nodes))
    return list({run.id: run for run in found}.values())


def named_workflows(database: Database) -> dict[int, NamedWorkflow]:
    return {one.id: one for one in database.fetch(_workflows())}
