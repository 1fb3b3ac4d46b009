"""Workflows with the state that follows from their runs, for people to read."""

from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Select, case, exists, func, select

from aurora_hosting.models import Status
from aurora_hosting.store.database import Database
from aurora_hosting.store.keys import name_key
from aurora_hosting.store.queues import is_live
from aurora_hosting.store.statements import Terms, statement
from aurora_hosting.store.workflows import (
    CURRENT_VERSION,
    WORKFLOW_COLUMNS,
    WorkflowRecord,
    workflow_record,
)
from aurora_schema.tables import runs, schedules, workflows


class Overview(NamedTuple):
    modified_at: int
    live_status: str | None
    live_run: int | None  # one that has begun
    last_error: str | None  # of the last run that ended, if it failed
    next_ready_at: int | None
    next_due_at: int | None
    workflow: WorkflowRecord


def _overviews(terms: Terms) -> Select[Any]:
    own = runs.c.workflow_id == workflows.c.id

    # A retry that waits for its delay is live. The next run of a repeating workflow is not yet.
    is_queued = runs.c.ready_at.is_not(None) & is_live(terms)
    queued = case((exists().where(own, is_queued), Status.NEW.value))
    waiting = (
        select(runs.c.id).where(own, runs.c.wake_at.is_not(None)).order_by(runs.c.wake_at).limit(1)
    )
    last_error = (
        select(case((runs.c.status == Status.ERROR.value, runs.c.error)))
        .where(own, runs.c.finished_at.is_not(None))
        .order_by(runs.c.finished_at.desc())
        .limit(1)
    )
    next_ready = select(func.min(runs.c.ready_at)).where(own, runs.c.ready_at > terms.now)
    next_due = select(func.min(schedules.c.next_due_at)).where(
        schedules.c.workflow_id == workflows.c.id
    )
    derived = [query.scalar_subquery() for query in (waiting, last_error, next_ready, next_due)]
    columns = select(workflows.c.modified_at, queued, *derived, *WORKFLOW_COLUMNS)
    return columns.where(CURRENT_VERSION)


_all = statement(_overviews)


@statement
def _one(terms: Terms) -> ClauseElement:
    return _overviews(terms).where(workflows.c.name_key == terms.digest("name_key"))


@statement
def _on_nodes(terms: Terms) -> ClauseElement:
    return select(runs.c.workflow_id, runs.c.status, runs.c.id).where(runs.c.node_id.is_not(None))


def overviews(database: Database, name: str | None = None) -> list[Overview]:
    rows, on_nodes = database.read(
        _all() if name is None else _one(name_key=name_key(name)), _on_nodes()
    )
    running_last = sorted(on_nodes, key=lambda run: run[1] == Status.RUNNING)
    active = {workflow_id: (status, run_id) for workflow_id, status, run_id in running_last}
    found: list[Overview] = []
    for modified_at, queued, waiting, *rest in rows:
        workflow = workflow_record(rest[3:])
        live = active.get(workflow.id) or (Status.WAITING.value if waiting else queued, waiting)
        found.append(Overview._make([modified_at, *live, *rest[:3], workflow]))
    return found
