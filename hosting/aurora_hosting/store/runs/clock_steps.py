"""Corrects the times of queued runs after the database's clock was set back."""

from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Select, update

from aurora_hosting.store.cluster.lease import Fence, fenced
from aurora_hosting.store.runs import queues
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Kind, Terms, statement
from aurora_schema import tables
from aurora_schema.tables import runs

BATCH = 500


class _FutureRun(NamedTuple):
    id: int
    workflow_id: int


@returns(_FutureRun)
def _queued_in_future(terms: Terms) -> Select[Any]:
    queue_ready_at = tables.queues.c.ready_at + 0
    is_in_future = (runs.c.ready_at + 0 > terms.now) & (runs.c.created_at > terms.now)
    # The clock can step between the lock of a queue and the insert of its run.
    is_hidden = (queue_ready_at > terms.now) & (runs.c.ready_at + 0 < queue_ready_at)
    found = select_row(_FutureRun, runs).where(
        tables.queues.c.ready_at.is_not(None),
        runs.c.workflow_id == tables.queues.c.workflow_id + 0,
        runs.c.step_queue == tables.queues.c.step_queue,
        runs.c.ready_at.is_not(None),
        is_in_future | is_hidden,
    )
    return found.limit(BATCH)


@statement
def _move_back(terms: Terms) -> ClauseElement:
    given = terms.rows(id=Kind.INTEGER)
    step = runs.c.created_at - terms.now
    return (
        update(runs)
        .where(runs.c.id == given.c.id, runs.c.ready_at + 0 > terms.now, step > 0)
        .values(ready_at=runs.c.ready_at - step, created_at=terms.now)
    )


def move_back_queued_runs(database: Database, fence: Fence) -> bool:
    """Move a batch of runs whose creation time is in the future to now, and reset their queues.

    Return True if any moved.
    """
    found = database.fetch(_queued_in_future())
    if found:
        locks = queues.lock(run.workflow_id for run in found)
        database.write([fenced(fence), locks, _move_back(rows=[(run.id,) for run in found])])
    return bool(found)
