"""The master's writes that assign queued runs to nodes."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ClauseElement, case, false, or_, select, update

from aurora_hosting.common.fault_points import fault_point
from aurora_hosting.models import Status
from aurora_hosting.options import Options
from aurora_hosting.store.cluster.lease import Fence, fenced
from aurora_hosting.store.cluster.nodes import NodeRecord
from aurora_hosting.store.runs import queues, starts, unhandled
from aurora_hosting.store.runs.attempts import Holdings, holding_reads, holdings_of
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import name_key
from aurora_hosting.store.sql.statements import Kind, Terms, statement
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_schema import tables
from aurora_schema.tables import (
    nodes,
    runs,
    versions,
    workflows,
)
from aurora_schema.tables.run_tables import IS_NO_STEP
from aurora_schema.values import FRONT_OF_QUEUE, OWN_QUEUE, Place


class Placement(NamedTuple):
    """The decision that a run goes to a node. It applies only if `claim` is still current."""

    run_id: int
    claim: int
    node_id: int
    pool: str | None = None  # The run gets a place in this pool.


class QueueUpdate(NamedTuple):
    """The next time that a queue has work. It applies only if `changes` is still current."""

    workflow_id: int
    changes: int
    ready_at: int | None
    step_queue: int = OWN_QUEUE


@statement
def _advance(terms: Terms) -> ClauseElement:
    given = terms.rows(
        workflow_id=Kind.INTEGER,
        changes=Kind.INTEGER,
        ready_at=Kind.INTEGER,
        step_queue=Kind.INTEGER,
    )
    unchanged = tables.queues.c.changes == given.c.changes
    return (
        update(tables.queues)
        .where(tables.queues.c.workflow_id == given.c.workflow_id)
        .where(tables.queues.c.step_queue == given.c.step_queue)
        .values(ready_at=case((unchanged, given.c.ready_at), else_=tables.queues.c.ready_at))
    )


@statement
def _assign(terms: Terms) -> ClauseElement:
    given = terms.rows(id=Kind.INTEGER, claim=Kind.INTEGER, node_id=Kind.INTEGER, pool=Kind.DIGEST)
    workflow = select(workflows).where(workflows.c.id == runs.c.workflow_id)
    of_version = (versions.c.workflow_id == runs.c.workflow_id) & (
        versions.c.number == runs.c.version
    )
    options = select(versions.c.options).where(of_version).scalar_subquery()
    return (
        update(runs)
        .where(
            runs.c.id == given.c.id,
            runs.c.claim == given.c.claim,
            runs.c.status == Status.NEW.value,
            or_(
                workflow.with_only_columns(workflows.c.paused).scalar_subquery() == false(),
                runs.c.ready_at + 0 == FRONT_OF_QUEUE,
                ~IS_NO_STEP,
            ),
        )
        .values(
            status=Status.SCHEDULED.value,
            claim=runs.c.claim + 1,
            ready_at=None,
            node_id=given.c.node_id,
            node=select(nodes.c.name).where(nodes.c.id == given.c.node_id).scalar_subquery(),
            options=case((runs.c.started_at.is_(None) & IS_NO_STEP, options), else_=runs.c.options),
            lends_slot=0,
            pool_key=given.c.pool,
            place=Place.HELD.value,
        )
    )


@statement
def _assign_by_key(terms: Terms) -> ClauseElement:
    node_id = terms.integer("node")
    return (
        update(runs)
        .where(runs.c.start_key == terms.digest("key"), runs.c.status == Status.NEW.value)
        .values(
            status=Status.SCHEDULED.value,
            claim=runs.c.claim + 1,
            ready_at=None,
            node_id=node_id,
            node=select(nodes.c.name).where(nodes.c.id == node_id).scalar_subquery(),
            options=terms.text("options"),
            pool_key=terms.digest("pool"),
            place=Place.HELD.value,
        )
    )


@fault_point("assign")
def assign(
    database: Database,
    fence: Fence,
    placements: Sequence[Placement],
    remainders: Sequence[QueueUpdate],
    *,
    too_late: Sequence[int] = (),
    awake: NodeRecord | None = None,
) -> Holdings | None:
    """Assign runs to nodes, update the queues, and cancel the runs in `too_late`.

    `awake` is the id of the caller's own node, which needs no wake-up. If that node gets a run,
    return its holdings. Raises ConflictError if the fence is out of date.
    """
    queries = [
        fenced(fence),
        _advance(rows=sorted(remainders, key=lambda one: (one.workflow_id, one.step_queue))),
        *queues.cancel_queries(too_late, "No node could start it within --missed-within."),
        *unhandled.note_failures(too_late),
    ]
    if placements:
        rows = [one._replace(pool=one.pool and name_key(one.pool)) for one in placements]
        queries.append(_assign(rows=rows))
    given = {placement.node_id for placement in placements}
    if awake is None or awake.id not in given:
        database.write(queries, wake=given)
        return None
    return holdings_of(database.write(queries, wake=given - {awake.id}, then=holding_reads(awake)))


def start_on(
    database: Database,
    fence: Fence,
    node_id: int,
    workflow: WorkflowRecord,
    start: starts.Start,
    options: Options,
) -> None:
    """Create a run that is already assigned to this node. Like any assignment, it needs a fence."""
    database.write(
        [
            fenced(fence),
            queues.lock_existing(workflow.id),
            starts.insert_query(workflow.name_key, workflow.version.number, [start]),
            _assign_by_key(
                node=node_id,
                key=start.start_key,
                options=options.to_json(),
                pool=options.pool and name_key(options.pool),
            ),
        ]
    )
