"""Reads the runs that are queued for a later time."""

from typing import Any, NamedTuple

from sqlalchemy import Select, func, select

from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Terms
from aurora_schema.tables import queues, runs
from aurora_schema.tables.run_tables import IS_NO_STEP
from aurora_schema.values import OWN_QUEUE


class LaterRun(NamedTuple):
    id: int
    workflow_id: int
    ready_at: int
    claim: int  # above 0 if a node has had the run before


@returns(LaterRun)
def _later(terms: Terms) -> Select[Any]:
    place = func.row_number().over(
        partition_by=runs.c.workflow_id, order_by=[runs.c.ready_at, runs.c.id]
    )
    queued = select(*runs.c[LaterRun._fields], place.label("place")).where(
        queues.c.ready_at.is_not(None),
        queues.c.step_queue + 0 == OWN_QUEUE,
        runs.c.workflow_id == queues.c.workflow_id + 0,
        IS_NO_STEP,
        runs.c.ready_at.is_not(None),
        runs.c.ready_at.between(terms.integer("since") + 1, terms.integer("until")),
    )
    placed = queued.subquery("placed")
    return select_row(LaterRun, placed).order_by(placed.c.place).limit(terms.integer("count"))


def later_runs(database: Database, since: int, until: int, count: int) -> list[LaterRun]:
    """Return each workflow's first run, then each one's second, and so on, up to `count` in all."""
    return database.fetch(_later(since=since, until=until, count=count))
