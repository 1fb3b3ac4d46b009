"""Reads workflows together with the state that follows from their runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Select, case, func, null, select

from aurora_hosting.models import Status
from aurora_hosting.options import Options, load_options
from aurora_hosting.store.runs.health import shows_health
from aurora_hosting.store.runs.queues import is_due
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import name_key
from aurora_hosting.store.sql.rows import Results, RowStatement, returns, select_row
from aurora_hosting.store.sql.statements import Terms, no_row, statement
from aurora_hosting.store.workflows.definitions import (
    CURRENT_VERSION,
    WorkflowRecord,
    select_workflow,
    workflow_row,
)
from aurora_schema.tables import queues, runs, schedules, workflows
from aurora_schema.tables.run_tables import IS_NO_STEP, is_no_test
from aurora_schema.values import OWN_QUEUE


@dataclass
class WorkflowState:
    """The facts about a workflow that a list of workflows shows."""

    id: int
    name: str
    paused: bool
    version: int
    modified_at: int
    next_due_at: int | None
    options: Options
    next_ready_at: int | None
    live_status: str | None
    live_run: int | None  # a run that is on a node or waiting
    last_run: int | None  # the run that ended last
    last_ended_at: int | None
    last_error: str | None  # the error of that run, if it failed
    postponed_since: int | None  # as in the table of schedules


@dataclass(kw_only=True)
class Overview(WorkflowState):
    """A workflow's state, with its whole stored definition."""

    workflow: WorkflowRecord


class _Details(NamedTuple):
    state: WorkflowState
    workflow: WorkflowRecord


class _Queue(NamedTuple):
    workflow_id: int
    status: str | None  # New if a queued run counts as live
    next_ready_at: int | None


class _LiveRun(NamedTuple):
    workflow_id: int
    id: int


class _RunOnNode(NamedTuple):
    workflow_id: int
    status: str
    id: int


_state_row = returns(WorkflowState, options=load_options)
_details_row = returns(_Details, state=_state_row, workflow=workflow_row)


_HAS_FAILED = runs.c.status == Status.ERROR.value
_LAST_RUN = {
    "last_run": runs.c.id,
    "last_ended_at": runs.c.finished_at,
    "last_error": case((_HAS_FAILED, runs.c.error)),
}


def _select_states(last_run: Mapping[str, Any] = _LAST_RUN) -> Select[Any]:
    """Return the columns of each workflow's state. `_add_live_runs` fills the NULL ones."""
    of_workflow = schedules.c.workflow_id == workflows.c.id
    next_due = select(func.min(schedules.c.next_due_at + 0)).where(of_workflow)
    postponed = select(func.min(schedules.c.postponed_since)).where(of_workflow)
    return select_row(
        WorkflowState,
        workflows,
        next_due_at=next_due.scalar_subquery(),
        next_ready_at=null(),
        live_status=null(),
        live_run=null(),
        postponed_since=postponed.scalar_subquery(),
        **last_run,
    )


def _with_last_run(found: Select[Any]) -> Select[Any]:
    ended = runs.alias("ended")
    last_ended = (
        select(ended.c.id)
        .where(ended.c.workflow_id == workflows.c.id, ended.c.finished_at.is_not(None))
        .where(shows_health(ended))
        .order_by(ended.c.finished_at.desc())
        .limit(1)
    )
    found = found.where(is_no_test(workflows))
    return found.select_from(workflows.outerjoin(runs, runs.c.id == last_ended.scalar_subquery()))


def _select_details(terms: Terms) -> Select[Any]:
    found = select_row(_Details, state=_select_states(), workflow=select_workflow())
    return _with_last_run(found).where(CURRENT_VERSION)


_states = _state_row(lambda terms: _with_last_run(_select_states()))
_live_states = _state_row(
    lambda terms: _select_states(dict.fromkeys(_LAST_RUN, null())).where(is_no_test(workflows))
)
_failing = statement(lambda terms: _with_last_run(select(case((_HAS_FAILED, workflows.c.id)))))
_all_details = _details_row(_select_details)
_named_details = _details_row(
    lambda terms: _select_details(terms).where(workflows.c.name_key == terms.digest("name_key"))
)


@returns(_Queue)
def _queued(terms: Terms) -> Select[Any]:
    own = (runs.c.workflow_id == queues.c.workflow_id) & IS_NO_STEP
    # A retry that waits for its delay is live. The next run of a repeating workflow is not yet.
    is_queued = ~no_row(own, runs.c.ready_at.is_not(None), is_due(terms))
    next_ready = select(func.min(runs.c.ready_at)).where(own, runs.c.ready_at > terms.now)
    found = select_row(
        _Queue,
        queues,
        status=case((is_queued, Status.NEW.value)),
        next_ready_at=next_ready.scalar_subquery(),
    )
    return found.where(queues.c.ready_at.is_not(None), queues.c.step_queue + 0 == OWN_QUEUE)


@returns(_LiveRun)
def _waiting(terms: Terms) -> Select[Any]:
    found = select_row(_LiveRun, runs, id=func.min(runs.c.id)).where(
        runs.c.wake_at.is_not(None), IS_NO_STEP
    )
    return found.group_by(runs.c.workflow_id)


@returns(_LiveRun)
def _one_waiting(terms: Terms) -> Select[Any]:
    named = select(workflows.c.id).where(workflows.c.name_key == terms.digest("name_key"))
    own = runs.c.workflow_id.between(named.scalar_subquery(), named.scalar_subquery())
    found = select_row(_LiveRun, runs).where(own, runs.c.wake_at.is_not(None), IS_NO_STEP)
    return found.order_by(runs.c.workflow_id, runs.c.wake_at).limit(1)


@returns(_RunOnNode)
def _on_nodes(terms: Terms) -> Select[Any]:
    shown = case((IS_NO_STEP, runs.c.id), else_=runs.c.parent_id)  # A step stands for its pipeline.
    return select_row(_RunOnNode, runs, id=shown).where(runs.c.node_id.is_not(None))


def _add_live_runs(
    states: Sequence[WorkflowState], results: Results, waiting: Sequence[_LiveRun]
) -> None:
    """Set the fields that come from each workflow's live runs.

    A running run ranks first, then one that is loading, then a waiting one, then a queued one.
    """
    by_id = {state.id: state for state in states}
    for queue in results.of(_queued):
        if state := by_id.get(queue.workflow_id):
            state.live_status, state.next_ready_at = queue.status, queue.next_ready_at
    for waiter in waiting:
        if state := by_id.get(waiter.workflow_id):
            state.live_status, state.live_run = Status.WAITING.value, waiter.id
    for run in sorted(results.of(_on_nodes), key=lambda run: run.status == Status.RUNNING):
        if state := by_id.get(run.workflow_id):
            state.live_status, state.live_run = run.status, run.id


def _read_states(database: Database, read: RowStatement[WorkflowState]) -> list[WorkflowState]:
    results = database.read(_queued(), _waiting(), _on_nodes(), read())
    states = results.of(read)
    _add_live_runs(states, results, results.of(_waiting))
    return states


def workflow_states(database: Database) -> list[WorkflowState]:
    return _read_states(database, _states)


def live_states(database: Database) -> list[WorkflowState]:
    """Return the states without their last runs. Finding those takes most of the time."""
    return _read_states(database, _live_states)


def failing_workflows(database: Database) -> set[int]:
    """Return the ids of the workflows whose last run has failed."""
    return {workflow_id for (workflow_id,) in database.read(_failing())[0] if workflow_id}


def overviews(database: Database, name: str | None = None) -> list[Overview]:
    """Return all workflows, or only the one with this name."""
    waits, details = (_waiting, _all_details) if name is None else (_one_waiting, _named_details)
    key = name_key(name or "")
    results = database.read(_queued(), waits(name_key=key), _on_nodes(), details(name_key=key))
    found = results.of(details)
    _add_live_runs([row.state for row in found], results, results.of(waits))
    return [Overview(**vars(row.state), workflow=row.workflow) for row in found]
