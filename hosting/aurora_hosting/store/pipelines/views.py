"""Reads the steps of pipeline runs, as people see them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Select, func

from aurora_hosting.options import Options, load_options
from aurora_hosting.store.pipelines.progress import LONGEST_CAUSE
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Kind, Terms
from aurora_schema.tables import pipeline_steps, queues, runs, workflows
from aurora_schema.tables.run_tables import is_no_test
from aurora_schema.values import WHOLE_STEP, StepState


class SeenChild(NamedTuple):
    """The run that does a step's work. All fields are None if there is none."""

    id: int | None
    parent_id: int | None
    status: str | None
    attempt: int | None
    node: str | None
    exit_code: int | None
    started_at: int | None
    finished_at: int | None
    error: str | None


class SeenStep(NamedTuple):
    run_id: int
    position: int
    item: int
    name: str
    status: str
    item_count: int | None
    started_at: int | None
    finished_at: int | None
    wake_at: int | None
    tries: int | None
    cause: str | None
    decision: str | None
    child: SeenChild


class LiveSteps(NamedTuple):
    """The live runs of one step that have the same status."""

    run_id: int  # the pipeline's run
    name: str
    status: str
    first_run: int


class LoggedStep(NamedTuple):
    id: int
    name: str
    item: int
    attempt: int
    claim: int
    pipeline_turn: int | None  # set if the run is that of another pipeline
    finished_at: int | None


class _Awaited(NamedTuple):
    child_id: int
    pipeline: str


class _QueuedStep(NamedTuple):
    id: int
    options: Options


def _select_steps(terms: Terms) -> Select[Any]:
    child = select_row(SeenChild, runs, error=func.substring(runs.c.error, 1, LONGEST_CAUSE))
    with_child = pipeline_steps.outerjoin(runs, runs.c.id == pipeline_steps.c.child_id)
    found = select_row(SeenStep, pipeline_steps, child=child).select_from(with_child)
    return found.where(
        pipeline_steps.c.run_id == terms.integer("run"),
        (pipeline_steps.c.status != StepState.AGAIN.value) | pipeline_steps.c.wake_at.is_not(None),
    )


_step_row = returns(SeenStep, child=returns(SeenChild))
_steps = _step_row(_select_steps)
_whole_steps = _step_row(
    lambda terms: _select_steps(terms).where(pipeline_steps.c.item == WHOLE_STEP)
)


@returns(LiveSteps)
def _live(terms: Terms) -> Select[Any]:
    given, steps = terms.rows(id=Kind.INTEGER), pipeline_steps
    found = select_row(
        LiveSteps, steps, status=runs.c.status, first_run=func.min(steps.c.child_id + 0)
    )
    return found.where(
        steps.c.run_id == given.c.id,
        steps.c.status == StepState.OPEN.value,
        runs.c.id == steps.c.child_id + 0,
    ).group_by(steps.c.run_id, steps.c.name, runs.c.status)


@returns(_QueuedStep, options=load_options)
def _queue_options(terms: Terms) -> Select[Any]:
    return select_row(_QueuedStep, runs, options=queues.c.options).where(
        runs.c.id == terms.rows(id=Kind.INTEGER).c.id,
        queues.c.workflow_id == runs.c.workflow_id + 0,
        queues.c.step_queue == runs.c.step_queue + 0,
        queues.c.options.is_not(None),
    )


@returns(LoggedStep)
def _logged(terms: Terms) -> Select[Any]:
    return select_row(
        LoggedStep, runs, name=pipeline_steps.c.name, item=pipeline_steps.c.item
    ).where(
        pipeline_steps.c.run_id == terms.integer("run"), runs.c.id == pipeline_steps.c.child_id + 0
    )


@returns(LoggedStep)
def _logged_children(terms: Terms) -> Select[Any]:
    item = func.coalesce(runs.c.item, WHOLE_STEP)
    found = select_row(LoggedStep, runs, name=runs.c.step, item=item)
    return found.where(runs.c.parent_id == terms.integer("run"), runs.c.step.is_not(None))


@returns(_Awaited)
def _awaiting(terms: Terms) -> Select[Any]:
    parents = runs.alias("parents")
    return select_row(_Awaited, child_id=runs.c.id, pipeline=workflows.c.name).where(
        runs.c.id == terms.rows(id=Kind.INTEGER).c.id,
        parents.c.id == runs.c.parent_id + 0,
        parents.c.pipeline_turn.is_not(None),
        is_no_test(parents),  # A test raises no alert, so its child must raise its own.
        workflows.c.id == parents.c.workflow_id + 0,
    )


def steps_of(database: Database, run_id: int) -> list[SeenStep]:
    """Return the rows of the run's steps and items that have begun or ended."""
    return database.fetch(_steps(run=run_id))


def whole_steps_of(database: Database, run_ids: Sequence[int]) -> list[list[SeenStep]]:
    """Like `steps_of` for each of the runs, without the items."""
    reads = [_whole_steps(run=run_id) for run_id in run_ids]
    return database.read(*reads).of_each(_whole_steps) if reads else []


def live_steps(database: Database, run_ids: Iterable[int]) -> list[LiveSteps]:
    found = database.fetch(_live(rows=[(run_id,) for run_id in run_ids]))
    return sorted(found, key=lambda steps: steps.first_run)


def queue_options(database: Database, run_ids: Iterable[int]) -> dict[int, Options]:
    """Return the options by which each of these runs of steps is placed."""
    return dict(database.fetch(_queue_options(rows=[(run_id,) for run_id in run_ids])))


def logged_steps(database: Database, run_id: int) -> list[LoggedStep]:
    """Return the runs of the steps, oldest first, also those that were kept or were repeated."""
    results = database.read(_logged(run=run_id), _logged_children(run=run_id))
    found = {run.id: run for run in [*results.of(_logged), *results.of(_logged_children)]}
    return sorted(found.values())


def pipelines_of(database: Database, run_ids: Iterable[int]) -> dict[int, str]:
    """Return, for each of these runs that a pipeline has started, the pipeline's name."""
    return dict(database.fetch(_awaiting(rows=[(run_id,) for run_id in run_ids])))
