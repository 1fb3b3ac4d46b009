"""Reads the state of the cluster and its queues, on which the master bases its decisions."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, ColumnElement, Select, case, false, func, or_, select

from aurora_hosting.models import Status
from aurora_hosting.options import Options
from aurora_hosting.options.placing import load_options_to_begin
from aurora_hosting.store.cluster.lease import THE_LEASE, Fence
from aurora_hosting.store.cluster.machines import Standby, read_standby
from aurora_hosting.store.cluster.nodes import (
    HOLDS_RUNS,
    NODE_COLUMNS,
    NodeRecord,
    NodeState,
    returns_nodes,
)
from aurora_hosting.store.cluster.pools import PoolState, pools_of, read_pools
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.dialects.polling import committed_requests
from aurora_hosting.store.sql.rows import Results, returns, select_row
from aurora_hosting.store.sql.statements import Kind, Query, Terms, statement
from aurora_schema.tables import (
    channels,
    inbox,
    lease,
    nodes,
    queues,
    runs,
    schedules,
    workflows,
)
from aurora_schema.tables.run_tables import HAS_UNPROCESSED_END, IS_NO_STEP
from aurora_schema.values import FRONT_OF_QUEUE, OWN_QUEUE


class Load(NamedTuple):
    """How many runs of one workflow a node holds."""

    node_id: int
    workflow_id: int
    runs: int
    lent_slots: int = 0  # the runs that only wait for a child, or are slow to load
    loading: int = 0  # the runs that are slow to load
    steps: int = 0  # the runs of a pipeline's steps, which its concurrency does not limit


class Cluster(NamedTuple):
    now: int
    master: int | None
    fence: Fence
    next_ready_at: int | None  # when the next queue becomes ready
    next_due_at: int | None  # when the next schedule is due
    nodes: list[NodeRecord]  # the nodes that are present or hold runs
    loads: list[Load]
    has_requests: bool = False  # whether the inbox has start requests
    has_unprocessed_ends: bool = False
    next_wake_at: int | None = None
    has_channels: bool = False  # whether any channel for alerts exists
    paused_at: int | None = None
    resumed_at: int | None = None
    # Only `read_cluster` fills this. The master has its own settings.
    standby: Sequence[Standby] = ()
    pools: Sequence[PoolState] = ()


class QueueKey(NamedTuple):
    workflow_id: int
    step_queue: int = OWN_QUEUE


class Queue(NamedTuple):
    workflow_id: int
    name: str
    paused: bool
    ready_at: int
    changes: int
    waiting: int  # its waiting runs; counted only if the workflow limits its concurrency
    options: Options
    step_queue: int = OWN_QUEUE
    files_node: str | None = None  # the node that has a kept file that is not stored
    test_of: str | None = None  # set on the queues of a test

    @property
    def key(self) -> QueueKey:
        return QueueKey(self.workflow_id, self.step_queue)

    @property
    def has_woken_run(self) -> bool:
        return self.ready_at == FRONT_OF_QUEUE

    @property
    def is_held_by_pause(self) -> bool:
        """A pause holds back new runs. A woken run has already begun, so it may continue."""
        return self.paused and not self.has_woken_run


class QueueFilter(NamedTuple):
    """Limits a read to the queues that became ready `since`, hold a woken run, or are listed."""

    since: int
    workflow_ids: list[int]


class Queued(NamedTuple):
    id: int
    claim: int
    ready_at: int
    start_by: int | None
    last_node_id: int | None = None
    files_node: str | None = None  # the node that has one of its own files that is not stored

    @property
    def is_woken(self) -> bool:
        return self.ready_at == FRONT_OF_QUEUE

    def is_too_late(self, now: int) -> bool:
        """Return True if the run's latest start has passed and no node has ever had the run."""
        return bool(self.start_by and self.start_by < now and not self.claim)


class Snapshot(NamedTuple):
    cluster: Cluster
    queues: list[Queue]
    heads: dict[QueueKey, list[Queued]]  # the first runs of the queue that became ready last


class _Summary(NamedTuple):
    now: int
    master: int | None
    fence: Fence
    next_ready_at: int | None
    next_due_at: int | None
    first_request: int | None
    first_unprocessed_end: int | None
    next_wake_at: int | None
    first_channel: int | None
    paused_at: int | None
    resumed_at: int | None


class _QueuedIn(NamedTuple):
    queue: QueueKey
    run: Queued


@returns(_Summary, fence=returns(Fence))
def _summary(terms: Terms) -> Select[Any]:
    next_ready = select(func.min(queues.c.ready_at)).where(queues.c.ready_at > terms.now)
    next_due = select(func.min(schedules.c.next_due_at)).where(schedules.c.next_due_at.is_not(None))
    return select_row(
        _Summary,
        lease,
        now=terms.now,
        master=lease.c.holder,
        fence=select_row(Fence, lease),
        next_ready_at=next_ready,
        next_due_at=next_due,
        first_request=committed_requests(inbox.c.id).limit(1),
        first_unprocessed_end=select(func.min(runs.c.finished_at)).where(HAS_UNPROCESSED_END),
        next_wake_at=select(func.min(runs.c.wake_at)).where(runs.c.wake_at.is_not(None)),
        first_channel=select(func.min(channels.c.id)),
    ).where(THE_LEASE)


@returns_nodes
def _nodes(terms: Terms) -> ClauseElement:
    is_present = nodes.c.state.in_([NodeState.ACTIVE.value, NodeState.DRAINING.value])
    return select(*NODE_COLUMNS).where(or_(is_present, HOLDS_RUNS))


@returns(Load)
def _loads(terms: Terms) -> Select[Any]:
    place = runs.c["node_id", "workflow_id"]
    loading = case((runs.c.status == Status.SCHEDULED.value, runs.c.lends_slot), else_=0)
    counts = select_row(
        Load,
        runs,
        runs=func.count(),
        lent_slots=func.sum(runs.c.lends_slot),
        loading=func.sum(loading),
        steps=func.sum(case((IS_NO_STEP, 0), else_=1)),
    )
    return counts.where(runs.c.node_id.is_not(None)).group_by(*place)


def _count_waiting(workflow_id: ColumnElement[Any]) -> Select[Any]:
    # The planner expects few rows from BETWEEN, so it does not read all workflows' waiting runs.
    of_workflow = runs.c.workflow_id.between(workflow_id, workflow_id)
    return select(func.count()).where(of_workflow, runs.c.wake_at.is_not(None), IS_NO_STEP)


_waiting = statement(lambda terms: _count_waiting(terms.integer("workflow")))


def _select_queues() -> Select[Any]:
    is_own = queues.c.step_queue == OWN_QUEUE
    is_limited = is_own & (workflows.c.concurrency > 0)
    waiting = case((is_limited, _count_waiting(workflows.c.id).scalar_subquery()), else_=0)
    return select_row(
        Queue,
        workflows,
        queues,
        workflow_id=workflows.c.id,
        # A pause does not hold back the steps of a run that has begun.
        paused=case((is_own, workflows.c.paused), else_=false()),
        waiting=waiting,
        options=func.coalesce(queues.c.options, workflows.c.options),
    ).where(workflows.c.id == queues.c.workflow_id + 0)


def _select_ready(terms: Terms) -> Select[Any]:
    return _select_queues().where(queues.c.ready_at <= terms.now)


_queue_row = returns(Queue, options=load_options_to_begin)
_ready_queues = _queue_row(_select_ready)
_lately_ready = _queue_row(
    lambda terms: _select_ready(terms).where(queues.c.ready_at >= terms.integer("since"))
)
_woken_queues = _queue_row(
    lambda terms: _select_ready(terms).where(queues.c.ready_at == FRONT_OF_QUEUE)
)
_given_queues = _queue_row(
    lambda terms: _select_queues().where(
        queues.c.workflow_id == terms.rows(id=Kind.INTEGER).c.id, queues.c.ready_at + 0 <= terms.now
    )
)


def _select_head(
    terms: Terms, workflow_id: ColumnElement[Any], step_queue: ColumnElement[Any]
) -> Select[Any]:
    return (
        select_row(Queued, runs)
        .where(
            runs.c.workflow_id == workflow_id,
            runs.c.step_queue == step_queue,
            runs.c.ready_at.is_not(None),
        )
        .order_by(runs.c.ready_at, runs.c.id)
        .limit(terms.integer("count"))
    )


@returns(Queued)
def _head(terms: Terms) -> Select[Any]:
    return _select_head(terms, *map(terms.integer, QueueKey._fields))


@returns(_QueuedIn, queue=returns(QueueKey), run=returns(Queued))
def _newest_head(terms: Terms) -> Select[Any]:
    def of_newest(name: str) -> ColumnElement[Any]:
        ready = select(queues.c[name]).where(queues.c.ready_at <= terms.now)
        return ready.order_by(queues.c.ready_at.desc()).limit(1).scalar_subquery()

    row = select_row(_QueuedIn, queue=select_row(QueueKey, runs), run=select_row(Queued, runs))
    return _select_head(terms, *map(of_newest, QueueKey._fields)).with_only_columns(
        *row.selected_columns
    )


def _cluster_reads() -> list[Query]:
    return [_summary(), _nodes(), _loads(), read_pools()]


def _cluster(results: Results) -> Cluster:
    [summary] = results.of(_summary)
    return Cluster(
        now=summary.now,
        master=summary.master,
        fence=summary.fence,
        next_ready_at=summary.next_ready_at,
        next_due_at=summary.next_due_at,
        nodes=results.of(_nodes),
        loads=results.of(_loads),
        has_requests=summary.first_request is not None,
        has_unprocessed_ends=summary.first_unprocessed_end is not None,
        next_wake_at=summary.next_wake_at,
        has_channels=summary.first_channel is not None,
        paused_at=summary.paused_at,
        resumed_at=summary.resumed_at,
        pools=pools_of(results),
    )


def read_cluster(database: Database) -> Cluster:
    results = database.read(*_cluster_reads(), read_standby())
    return _cluster(results)._replace(standby=results.of(read_standby))


def count_waiting(database: Database, workflow_id: int) -> int:
    """Return the number of the workflow's waiting runs.

    Call this after reading the cluster. Otherwise a run that begins to wait between the two reads
    is counted in neither.
    """
    [[(count,)]] = database.read(_waiting(workflow=workflow_id))
    return int(count)


def read_ready_queues(database: Database) -> tuple[Cluster, list[Queue]]:
    """Return the cluster, and the queues that may have a ready run. The fence is read first."""
    results = database.read(*_cluster_reads(), _ready_queues())
    return _cluster(results), results.of(_ready_queues)


def read_snapshot(database: Database, scope: QueueFilter | None, head_count: int) -> Snapshot:
    """Return the cluster, its ready queues, and the first runs of the queue that was ready last.

    The master most likely needs those runs next, so reading them now saves a round trip.
    """
    ready = [_ready_queues()]
    if scope:
        given = [(workflow_id,) for workflow_id in scope.workflow_ids]
        ready = [_lately_ready(since=scope.since), _woken_queues(), _given_queues(rows=given)]
    results = database.read(*_cluster_reads(), *ready, _newest_head(count=head_count))
    found = {queue.key: queue for read in ready for queue in results.of(read.statement)}
    head = results.of(_newest_head)
    heads = {head[0].queue: [row.run for row in head]} if head else {}
    return Snapshot(_cluster(results), list(found.values()), heads)


def queues_of(database: Database, workflow_ids: Iterable[int]) -> list[Queue]:
    """Return the queues of these workflows that have a run ready."""
    return database.fetch(_given_queues(rows=[(each,) for each in workflow_ids]))


def heads(database: Database, counts: dict[QueueKey, int]) -> dict[QueueKey, list[Queued]]:
    """Return the first runs of each queue, ready or not.

    `counts` says how many for each queue.
    """
    reads = [_head(**key._asdict(), count=count) for key, count in counts.items()]
    return dict(zip(counts, database.read(*reads).of_each(_head), strict=True))
