"""Reads the live runs, and the runs that recently ended on a node."""

from typing import Any, NamedTuple

from sqlalchemy import Select, case, func, select

from aurora_hosting.options import Options, load_options
from aurora_hosting.store.runs.deadlines import DEADLINE_AT
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Terms, no_row
from aurora_schema.tables import queues, runs, skips, workflows
from aurora_schema.tables.run_tables import IS_NO_STEP, is_no_test
from aurora_schema.values import FRONT_OF_QUEUE, OWN_QUEUE, SkipKind


class ReadyRuns(NamedTuple):
    """A workflow's runs that are ready to start."""

    workflow_id: int
    runs: int
    first_run: int
    since: int | None  # when the oldest became ready, or None if all have just been woken


class FirstStep(NamedTuple):
    """The first ready run in one of a pipeline's queues of steps."""

    workflow_id: int
    pipeline_id: int
    name: str
    options: Options


class RunOnNode(NamedTuple):
    """A run that is on a node now, or that ended on one."""

    id: int
    workflow_id: int
    workflow: str
    title: str | None
    status: str
    node: str
    node_id: int | None
    started_at: int | None  # when the attempt started
    finished_at: int | None
    step: str | None


class OverdueRuns(NamedTuple):
    """A workflow's live runs that are past their deadline."""

    workflow_id: int
    runs: int
    first_run: int
    since: int


class Overrun(NamedTuple):
    """A run that is still on a node, and that made its workflow skip a due time."""

    workflow_id: int
    run_id: int
    started_at: int
    skipped_at: int


class _Count(NamedTuple):
    runs: int


class ClusterActivity(NamedTuple):
    backlogs: list[ReadyRuns]
    on_nodes: list[RunOnNode]
    waiting: int
    overdue: list[OverdueRuns]
    overruns: list[Overrun]
    first_steps: list[FirstStep]


@returns(ReadyRuns)
def _backlogs(terms: Terms) -> Select[Any]:
    """Find each queue's ready runs. Only the count reads more than the queue's first rows."""
    own = (runs.c.workflow_id == queues.c.workflow_id) & IS_NO_STEP
    is_ready = own, runs.c.ready_at.is_not(None), runs.c.ready_at <= terms.now
    first = select(runs.c.id).where(*is_ready).order_by(runs.c.ready_at, runs.c.id).limit(1)
    since = select(func.min(runs.c.ready_at)).where(*is_ready, runs.c.ready_at > FRONT_OF_QUEUE)
    found = select_row(
        ReadyRuns,
        queues,
        runs=select(func.count()).where(*is_ready).scalar_subquery(),
        first_run=first.scalar_subquery(),
        since=since.scalar_subquery(),
    )
    return found.where(
        queues.c.ready_at.is_not(None),
        queues.c.step_queue + 0 == OWN_QUEUE,
        ~no_row(*is_ready, is_no_test(runs)),
    )


@returns(FirstStep, options=load_options)
def _first_steps(terms: Terms) -> Select[Any]:
    queued = runs.alias("queued")
    first = select(queued.c.id).where(
        queued.c.workflow_id == queues.c.workflow_id,
        queued.c.step_queue == queues.c.step_queue,
        queued.c.ready_at.is_not(None),
        queued.c.ready_at <= terms.now,
    )
    return select_row(FirstStep, queues, pipeline_id=runs.c.parent_id, name=runs.c.step).where(
        queues.c.ready_at.is_not(None),
        queues.c.step_queue + 0 != OWN_QUEUE,
        runs.c.id == first.order_by(queued.c.ready_at, queued.c.id).limit(1).scalar_subquery(),
    )


def _select_on_nodes() -> Select[Any]:
    name = select(workflows.c.name).where(workflows.c.id == runs.c.workflow_id).scalar_subquery()
    found = select_row(RunOnNode, runs, workflow=name, started_at=runs.c.attempt_started_at)
    return found.where(is_no_test(runs))


@returns(RunOnNode)
def _on_nodes(terms: Terms) -> Select[Any]:
    return _select_on_nodes().where(runs.c.node_id.is_not(None))


@returns(RunOnNode)
def _ended_on_nodes(terms: Terms) -> Select[Any]:
    found = _select_on_nodes().where(
        runs.c.finished_at != 0,
        runs.c.finished_at >= terms.integer("since"),
        runs.c.attempt_started_at.is_not(None),
        runs.c.node.is_not(None),
    )
    return found.order_by(runs.c.finished_at.desc()).limit(terms.integer("count"))


@returns(_Count)
def _waiting(terms: Terms) -> Select[Any]:
    return select_row(_Count, runs=func.count()).where(
        runs.c.wake_at.is_not(None), IS_NO_STEP, is_no_test(runs)
    )


@returns(OverdueRuns)
def _overdue(terms: Terms) -> Select[Any]:
    found = select_row(
        OverdueRuns,
        workflow_id=workflows.c.id,
        runs=func.count(),
        first_run=func.min(runs.c.id),
        since=func.min(DEADLINE_AT),
    )
    return found.where(
        workflows.c.deadline.is_not(None),
        runs.c.workflow_id == workflows.c.id + 0,
        runs.c.finished_at.is_(None),
        IS_NO_STEP,
        terms.now > DEADLINE_AT,
    ).group_by(workflows.c.id)


@returns(Overrun)
def _overruns(terms: Terms) -> Select[Any]:
    last_skip = (
        select(case((skips.c.kind == SkipKind.OVERLAP.value, skips.c.due_at)))
        .where(skips.c.workflow_id == runs.c.workflow_id)
        .order_by(skips.c.workflow_id.desc(), skips.c.id.desc())
        .limit(1)
        .scalar_subquery()
    )
    found = select_row(
        Overrun,
        runs,
        run_id=case((IS_NO_STEP, runs.c.id), else_=runs.c.parent_id),
        started_at=runs.c.attempt_started_at,
        skipped_at=last_skip,
    )
    return found.where(runs.c.node_id.is_not(None), runs.c.attempt_started_at < last_skip)


def read_activity(database: Database) -> ClusterActivity:
    results = database.read(
        _backlogs(), _on_nodes(), _waiting(), _overdue(), _overruns(), _first_steps()
    )
    return ClusterActivity(
        backlogs=results.of(_backlogs),
        on_nodes=results.of(_on_nodes),
        waiting=results.of(_waiting)[0].runs,
        overdue=results.of(_overdue),
        overruns=results.of(_overruns),
        first_steps=results.of(_first_steps),
    )


def runs_on_nodes(
    database: Database, since: int, count: int
) -> tuple[list[RunOnNode], list[RunOnNode]]:
    """Return the runs that are on nodes now, and up to `count` runs that ended since then.

    The ended runs come newest first.
    """
    results = database.read(_on_nodes(), _ended_on_nodes(since=since, count=count))
    return results.of(_on_nodes), results.of(_ended_on_nodes)
