"""Reads a workflow's progress for an export, and writes a workflow during a restore.

A restore takes several transactions. Until the last one, the workflow is paused and marked
`is_restoring`, and its triggers are held. So no trigger fires while it has only a part of its seen
items, and a second restore can continue an interrupted one.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ClauseElement,
    ColumnElement,
    Select,
    case,
    false,
    func,
    insert,
    literal,
    select,
    true,
    update,
)

from aurora_hosting.options import Mode
from aurora_hosting.store.cluster import nodes
from aurora_hosting.store.retention import pruned_ranges
from aurora_hosting.store.retention.pruned_ranges import PrunedRange
from aurora_hosting.store.runs import queues
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Kind, Terms, guard, statement
from aurora_hosting.store.sql.wakeups import MASTER
from aurora_hosting.store.transfer.export_rows import (
    TRIGGERS,
    VERSIONS,
    WORKFLOWS,
    Part,
    Row,
    row_batches,
)
from aurora_hosting.store.workflows import bundles
from aurora_hosting.store.workflows.definitions import ScheduleRow
from aurora_schema import tables
from aurora_schema.tables import audit_entries, runs, schedules, triggers, workflows
from aurora_schema.tables.run_tables import is_no_test

UNFINISHED = "Its restore has not finished. Run `aurora restore` again."


class ScheduleProgress(NamedTuple):
    """The due times that a restored schedule needs, so that none is run twice or lost."""

    next_due_at: int | None
    first_due_at: int | None  # the earliest due time of any run that has started
    last_due_at: int | None
    postponed_since: int | None  # as in the table of schedules


class _ScheduleTimes(NamedTuple):
    workflow_id: int
    next_due_at: int | None
    postponed_since: int | None
    queued_due_at: int | None  # of a scheduled run that has not started
    first_due_at: int | None
    last_due_at: int | None


class _LiveRuns(NamedTuple):
    name: str
    runs: int


class _Unfinished(NamedTuple):
    name_key: str
    id: int


def _keyed(terms: Terms) -> ColumnElement[bool]:
    return workflows.c.name_key == terms.digest("name_key")


@returns(_ScheduleTimes)
def _schedule_times(terms: Terms) -> Select[Any]:
    workflow_id = workflows.c.id
    own = runs.c.workflow_id == workflow_id
    is_next = (runs.c.claim == 0) & runs.c.schedule_id.is_not(None) & runs.c.ready_at.is_not(None)
    has_begun = runs.c.started_at.is_not(None)
    of_workflow = schedules.c.workflow_id == workflow_id
    times = {
        "next_due_at": select(func.min(schedules.c.next_due_at)).where(of_workflow),
        "postponed_since": select(func.min(schedules.c.postponed_since)).where(of_workflow),
        "queued_due_at": select(func.min(runs.c.due_at)).where(own, is_next),
        "first_due_at": select(func.min(runs.c.due_at)).where(own, has_begun),
        "last_due_at": select(func.max(runs.c.due_at)).where(own, has_begun),
    }
    columns = {name: query.scalar_subquery() for name, query in times.items()}
    return select_row(_ScheduleTimes, workflow_id=workflow_id, **columns).where(_keyed(terms))


@returns(_LiveRuns)
def _left_behind(terms: Terms) -> Select[Any]:
    is_asked_for = runs.c.schedule_id.is_(None) | (runs.c.claim > 0)
    live = select(func.count(runs.c.id)).where(
        runs.c.workflow_id == workflows.c.id,
        runs.c.finished_at.is_(None),
        is_asked_for,
        runs.c.step.is_(None),
    )
    return select_row(_LiveRuns, workflows, runs=live.scalar_subquery()).where(
        is_no_test(workflows)
    )


@returns(_Unfinished)
def _unfinished(terms: Terms) -> Select[Any]:
    found = select_row(_Unfinished, workflows)
    return found.where(workflows.c.is_restoring == 1)


@statement
def _revocation(terms: Terms) -> ClauseElement:
    return select(audit_entries.c.id).where(
        audit_entries.c.subject_key == terms.digest("key"),
        audit_entries.c.action == "token.revoke",
        audit_entries.c.created_at >= terms.integer("since"),
    )


@statement
def _open_queue(terms: Terms) -> ClauseElement:
    source = select(workflows.c.id, literal(0)).where(_keyed(terms))
    return insert(tables.queues).from_select(["workflow_id", "changes"], source)


@guard
def _finish(terms: Terms) -> ClauseElement:
    paused = case((terms.integer("paused") == 1, true()), else_=false())
    unfinished = update(workflows).where(_keyed(terms), workflows.c.is_restoring == 1)
    return unfinished.values(is_restoring=None, revision=workflows.c.revision + 1, paused=paused)


@statement
def _schedule(terms: Terms) -> ClauseElement:
    times = {name: terms.integer(name) for name in ("pause", "next_due_at", "postponed_since")}
    own = {"workflow_id": terms.integer("workflow"), "kind": terms.digest("kind")}
    return insert(schedules).inline().values(**own, **times)


@statement
def _release(terms: Terms) -> ClauseElement:
    given = terms.rows(trigger_key=Kind.DIGEST)
    return (
        update(triggers)
        .where(triggers.c.trigger_key == given.c.trigger_key)
        .values(is_held=0, problem=None, problem_at=None, revision=triggers.c.revision + 1)
    )


@statement
def _queue_repeat(terms: Terms) -> ClauseElement:
    source = select(schedules).where(
        _keyed(terms),
        schedules.c.workflow_id == workflows.c.id,
        schedules.c.kind == Mode.REPEAT.value,
    )
    due_at = func.coalesce(terms.integer("due_at"), terms.now)
    return queues.insert_runs(terms, source, schedule_id=schedules.c.id, due_at=due_at)


def running_nodes(database: Database) -> list[str]:
    lease, known = nodes.list_nodes(database)
    return [
        node.name
        for node in known
        if node.state != nodes.NodeState.STOPPED and lease.now - node.last_seen_at < node.lease
    ]


def was_revoked(database: Database, token: Row) -> bool:
    return bool(database.read(_revocation(key=token["name_key"], since=token["created_at"]))[0])


def schedule_progress(database: Database, name_key: str) -> ScheduleProgress | None:
    """Return the progress of the workflow's schedule, or None if the workflow is gone.

    A scheduled run that has not started is not exported, so its due time counts as the next one.
    """
    if not (row := database.fetch_one(_schedule_times(name_key=name_key))):
        return None
    pruned = pruned_ranges.range_of(database, row.workflow_id) or ()
    times = [*filter(None, [row.first_due_at, row.last_due_at]), *pruned]
    return ScheduleProgress(
        next_due_at=row.queued_due_at or row.next_due_at,
        first_due_at=min(times, default=None),
        last_due_at=max(times, default=None),
        postponed_since=None if row.queued_due_at else row.postponed_since,
    )


def runs_left_behind(database: Database) -> dict[str, int]:
    """Count each workflow's live runs that its schedule would not start again after a restore."""
    return {one.name: one.runs for one in database.fetch(_left_behind()) if one.runs}


def unfinished(database: Database) -> dict[str, int]:
    """Return the id of each workflow whose restore has not finished, by its name key."""
    return {one.name_key: one.id for one in database.fetch(_unfinished())}


def begin(database: Database, workflow: Row, version: Row, own_triggers: Sequence[Row]) -> None:
    """Insert the workflow, paused. Raise ConflictError if the name is taken.

    The bundle of its version must already be stored.
    """
    held = {"is_held": 1, "problem": UNFINISHED, "problem_at": None}
    database.write(
        [
            WORKFLOWS.insert_query([workflow | {"paused": True}]),
            _open_queue(name_key=workflow["name_key"]),
            bundles.use(version["sha256"]),
            VERSIONS.insert_query([version]),
            TRIGGERS.insert_query(one if one["is_held"] else one | held for one in own_triggers),
        ]
    )


def add_missing(database: Database, part: Part, rows: Iterable[Row]) -> None:
    for batch in row_batches(rows):
        needed = {row["sha256"] for row in batch} if part is VERSIONS else ()
        database.write([*map(bundles.use, needed), part.insert_query(batch)])


def finish(
    database: Database,
    workflow_id: int,
    workflow: Row,
    own_triggers: Sequence[Row],
    timetable: Sequence[ScheduleRow],
) -> None:
    """Activate the restored workflow. Raise ConflictError if it was edited or finished already."""
    key, first, last = workflow["name_key"], workflow["first_due_at"], workflow["last_due_at"]
    database.write(
        [
            queues.lock([workflow_id]),
            _finish(name_key=key, paused=int(workflow["paused"])),
            *(_schedule(workflow=workflow_id, **row._asdict()) for row in timetable),
            _release(rows=[(one["trigger_key"],) for one in own_triggers if not one["is_held"]]),
            _queue_repeat(name_key=key, due_at=workflow["next_due_at"]),
            queues.queue_next([queues.NextRun(workflow["name"])]),
            *(
                pruned_ranges.widen_queries(workflow_id, PrunedRange(first, last))
                if first and last
                else ()
            ),
        ],
        wake=[MASTER],
    )
