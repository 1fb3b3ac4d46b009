"""Reads how far the runs of pipelines have come, so that the master can decide what follows."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Select, case, func, select

from aurora_hosting.models import Status
from aurora_hosting.store.runs.attempts import Assignment, assignment_row, select_assignment
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Kind, Terms, statement
from aurora_schema.tables import pipeline_steps, runs, workflows
from aurora_schema.values import StepState

LONGEST_CAUSE = 2000
MOST_CANCELS = 500


class PipelineRun(NamedTuple):
    """The run of a pipeline that has begun, and has not ended."""

    run: Assignment
    now: int
    turn: int
    attempt_started_at: int
    cancel_reason: str | None
    failure: str | None  # The attempt fails with this error as soon as its steps have ended.
    only_step: str | None


class StoredStep(NamedTuple):
    """A step or an item, with the state of the run that does its work."""

    run_id: int
    position: int
    item: int
    status: str
    cause: str | None
    wake_at: int | None
    tries: int | None
    child_id: int | None
    child_status: str | None
    child_version: int | None
    child_step: str | None  # None if the child is a run of another workflow
    child_exit_code: int | None
    child_error: str | None
    is_waived: int | None
    decision: str | None


class StoredResult(NamedTuple):
    id: int
    result: str | None
    sealed_outcome: str | None


class LiveChild(NamedTuple):
    id: int
    workflow_id: int
    node_id: int | None


class Lineage(NamedTuple):
    workflow_id: int
    live_parent: int | None


@returns(PipelineRun, run=assignment_row)
def _pipeline_runs(terms: Terms) -> Select[Any]:
    found = select_row(
        PipelineRun,
        runs,
        run=select_assignment(),
        now=terms.now,
        turn=runs.c.pipeline_turn,
        failure=runs.c.error,
    )
    is_given = runs.c.id == terms.rows(id=Kind.INTEGER).c.id
    return found.where(is_given, runs.c.status == Status.WAITING.value)


def _select_steps() -> Select[Any]:
    child = {f"child_{name}": runs.c[name] for name in ("status", "version", "step", "exit_code")}
    error = func.substring(runs.c.error, 1, LONGEST_CAUSE)
    found = select_row(StoredStep, pipeline_steps, child_error=error, **child)
    return found.select_from(pipeline_steps.outerjoin(runs, runs.c.id == pipeline_steps.c.child_id))


@returns(StoredStep)
def _steps_of_run(terms: Terms) -> Select[Any]:
    return _select_steps().where(pipeline_steps.c.run_id == terms.integer("run"))


@returns(StoredStep)
def _steps_awaiting(terms: Terms) -> Select[Any]:
    return _select_steps().where(
        pipeline_steps.c.child_id == terms.rows(id=Kind.INTEGER).c.id,
        pipeline_steps.c.status == StepState.OPEN.value,
    )


@returns(StoredResult)
def _results(terms: Terms) -> Select[Any]:
    return select_row(StoredResult, runs).where(runs.c.id == terms.rows(id=Kind.INTEGER).c.id)


@returns(LiveChild)
def _to_cancel(terms: Terms) -> Select[Any]:
    found = select_row(LiveChild, runs).where(
        runs.c.parent_id == terms.integer("run"),
        (runs.c.finished_at + 0).is_(None),
        runs.c.cancel_reason.is_(None),
    )
    return found.limit(MOST_CANCELS)


@returns(LiveChild)
def _child_of_step(terms: Terms) -> Select[Any]:
    is_given = (column == terms.integer(column.name) for column in pipeline_steps.primary_key)
    return select_row(LiveChild, runs).where(
        *is_given,
        runs.c.id == pipeline_steps.c.child_id + 0,
        runs.c.parent_id + 0 == pipeline_steps.c.run_id,
    )


@statement
def _open_children(terms: Terms) -> ClauseElement:
    found = select(pipeline_steps.c.child_id).where(
        pipeline_steps.c.run_id == terms.integer("run"),
        pipeline_steps.c.status == StepState.OPEN.value,
        runs.c.id == pipeline_steps.c.child_id + 0,
        runs.c.parent_id + 0 == pipeline_steps.c.run_id,
    )
    return found.order_by(*pipeline_steps.primary_key).limit(terms.integer("count"))


@returns(Lineage)
def _lineage(terms: Terms) -> Select[Any]:
    parents = runs.alias("parents")
    live = select(case((parents.c.finished_at.is_(None), parents.c.id)))
    parent = live.where(parents.c.id == runs.c.parent_id).scalar_subquery()
    # A test stands for the real workflow, so it is refused the same circles.
    tested = select(workflows.c.id).where(workflows.c.name_key == runs.c.test_of)
    workflow_id = func.coalesce(tested.scalar_subquery(), runs.c.workflow_id)
    found = select_row(Lineage, workflow_id=workflow_id, live_parent=parent)
    return found.where(runs.c.id == terms.integer("run"))


def runs_and_ends(
    database: Database, run_ids: Iterable[int], ended_children: Iterable[int]
) -> tuple[list[PipelineRun], list[StoredStep]]:
    """Return those of these pipeline runs that go on, and the open steps of these children."""
    results = database.read(
        _pipeline_runs(rows=[(run_id,) for run_id in run_ids]),
        _steps_awaiting(rows=[(child,) for child in ended_children]),
    )
    return results.of(_pipeline_runs), results.of(_steps_awaiting)


def steps_of(database: Database, run_id: int) -> list[StoredStep]:
    return database.fetch(_steps_of_run(run=run_id))


def results_of(database: Database, children: Collection[int]) -> dict[int, StoredResult]:
    found = database.fetch(_results(rows=[(child,) for child in children]))
    return {row.id: row for row in found}


def children_to_cancel(database: Database, run_id: int) -> list[LiveChild]:
    return database.fetch(_to_cancel(run=run_id))


def child_of_step(database: Database, run_id: int, position: int, item: int) -> LiveChild | None:
    """Return the run that the step has started, or None if it waits for another run's child."""
    return database.fetch_one(_child_of_step(run_id=run_id, position=position, item=item))


def awaits_children(database: Database, run_id: int, ended: Collection[int | None]) -> bool:
    """Return whether the run has started a child that is neither recorded nor listed as ended."""
    [rows] = database.read(_open_children(run=run_id, count=len(ended) + 1))
    return len(rows) > len(ended) or any(child not in ended for (child,) in rows)


def workflows_above(database: Database, run_id: int | None) -> set[int]:
    """Return the workflows of this run, and of the live runs that it descends from."""
    found = set()
    while run_id and (row := database.fetch_one(_lineage(run=run_id))):
        found.add(row.workflow_id)
        run_id = row.live_parent
    return found
