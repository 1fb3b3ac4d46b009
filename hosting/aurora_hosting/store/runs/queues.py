"""The queries that add runs to a workflow's queue, or take them out. Other modules combine them.

Every transaction locks rows in this order, so that none can deadlock: lease, nodes, queues,
workflows and schedules, runs, failures, wake-ups.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ClauseElement,
    ColumnElement,
    FromClause,
    Insert,
    Select,
    Update,
    case,
    func,
    insert,
    literal,
    select,
    update,
)

from aurora_hosting.models import Status
from aurora_hosting.options import Mode
from aurora_hosting.store.runs.end_log import note_ends
from aurora_hosting.store.sql.digests import name_key
from aurora_hosting.store.sql.statements import Kind, Query, Terms, guard, no_row, statement
from aurora_schema.tables import channels, pipeline_steps, queues, runs, schedules, workflows
from aurora_schema.values import StepState, WatchedBy

# The value for an `unreported` column: 1 if any channel for alerts exists, and otherwise NULL.
UNREPORTED = select(literal(1)).select_from(channels).limit(1).scalar_subquery()
_SHORTEST_TICK = 1000
_IS_WAITING = runs.c.status == Status.WAITING.value
ENDED = {"ready_at": None, "wake_at": None, "node_id": None, "title_key": None}


class NextRun(NamedTuple):
    """A workflow that may need its next run queued.

    `delay` and `streak` apply only to a service.
    """

    workflow: str
    delay: int = 0
    streak: int = 0


def earlier(one: ColumnElement[Any], other: ColumnElement[Any]) -> ColumnElement[Any]:
    """Return SQL for the earlier of two times. It gives `other` if `one` is NULL."""
    return case((one < other, one), else_=other)


def is_due(terms: Terms) -> ColumnElement[bool]:
    """Return the condition that a run is not a scheduled run whose time is still to come."""
    # A run that was assigned stays due when the clock is set back.
    return (runs.c.due_at <= terms.now) | runs.c.schedule_id.is_(None) | (runs.c.claim > 0)


def is_live(terms: Terms) -> ColumnElement[bool]:
    return runs.c.finished_at.is_(None) & is_due(terms)


def first_live(table: FromClause, *conditions: ColumnElement[bool]) -> ColumnElement[Any]:
    """Return SQL for the id of one run that meets the conditions and has not ended.

    The ORDER BY makes the planner use an index that skips the ended runs.
    """
    found = select(table.c.id).where(table.c.finished_at.is_(None), *conditions)
    return found.order_by(table.c.finished_at).limit(1).scalar_subquery()


def insert_runs(terms: Terms, source: Select[Any], **values: Any) -> Insert:
    """Return an INSERT of one New run for each row of `source`, which must read `workflows`."""
    columns = {
        "workflow_id": workflows.c.id,
        "version": workflows.c.version,
        "status": literal(Status.NEW.value),
        "attempt": literal(1),
        "claim": literal(0),
        "streak": literal(0),
        "lends_slot": literal(0),
        "created_at": terms.now,
        "key_salt": terms.now,
        "ready_at": values["due_at"],
        "parameters": workflows.c.parameters,
        "title": workflows.c.title,
        "title_key": workflows.c.title_key,
        "test_of": workflows.c.test_of,
        **values,
    }
    labelled = (value.label(name) for name, value in columns.items())
    return insert(runs).from_select(list(columns), source.with_only_columns(*labelled))


def mark_changed(terms: Terms) -> Update:
    ready_at = earlier(queues.c.ready_at, terms.now)
    return update(queues).values(changes=queues.c.changes + 1, ready_at=ready_at)


def _changed(terms: Terms) -> ClauseElement:
    given = terms.rows(workflow_id=Kind.INTEGER)
    return mark_changed(terms).where(queues.c.workflow_id == given.c.workflow_id)


_lock = statement(_changed)
_lock_existing = guard(_changed)


@guard
def lock_unchanged(terms: Terms) -> ClauseElement:
    """Lock a workflow's queue. The transaction fails if the workflow has another revision now."""
    workflow_id = terms.integer("workflow")
    revision = select(workflows.c.revision).where(workflows.c.id == workflow_id).scalar_subquery()
    unchanged = queues.c.workflow_id == workflow_id, revision == terms.integer("revision")
    return mark_changed(terms).where(*unchanged)


def lock(workflow_ids: Iterable[int]) -> Query:
    """Return a query that locks these queues, and makes the master read them again."""
    return _lock(rows=[(workflow_id,) for workflow_id in sorted(set(workflow_ids))])


def lock_existing(workflow_id: int) -> Query:
    """Like `lock`, for one queue. The transaction fails if the workflow was deleted."""
    return _lock_existing(rows=[(workflow_id,)])


@statement
def _queue_next(terms: Terms) -> ClauseElement:
    given = terms.rows(name_key=Kind.DIGEST, delay=Kind.INTEGER, streak=Kind.INTEGER)
    others = runs.alias("others")
    # Joining the schedule means that only repeating workflows pay for this lookup.
    of_workflow = others.c.workflow_id == schedules.c.workflow_id
    last_end = (
        select(func.max(others.c.finished_at))
        .where(of_workflow)
        .correlate(schedules)
        .scalar_subquery()
    )
    # The last end is in the future if the clock was set back.
    after_pause = case((last_end > terms.now, terms.now), else_=last_end) + schedules.c.pause
    wanted_at = case(
        (schedules.c.kind == Mode.ALWAYS.value, terms.now + given.c.delay),
        (after_pause > terms.now, after_pause),
        else_=terms.now,
    )
    # A coarse clock can give the same time twice, but a schedule's due times must be unique.
    last_taken = select(func.max(others.c.due_at)).where(
        others.c.schedule_id == schedules.c.id,
        others.c.due_at.between(wanted_at, wanted_at + _SHORTEST_TICK - 1),
    )
    due_at = func.coalesce(last_taken.scalar_subquery() + 1, wanted_at)
    source = select(given).where(
        workflows.c.name_key == given.c.name_key,
        schedules.c.workflow_id == workflows.c.id,
        schedules.c.kind.in_([Mode.REPEAT.value, Mode.ALWAYS.value]),
        first_live(others, of_workflow, (others.c.schedule_id + 0).is_not(None)).is_(None),
    )
    return insert_runs(
        terms,
        source,
        schedule_id=schedules.c.id,
        due_at=due_at,
        ready_at=wanted_at,
        streak=given.c.streak,
    )


def queue_next(wanted: Iterable[NextRun]) -> Query:
    """Return a query that gives each repeating workflow or service a next run, if it has none."""
    by_key = {name_key(row.workflow): row for row in wanted}
    return _queue_next(rows=[(key, row.delay, row.streak) for key, row in by_key.items()])


@statement
def _end_unbegun(terms: Terms) -> ClauseElement:
    given = terms.rows(id=Kind.INTEGER)
    awaits_no_step = no_row(
        pipeline_steps.c.run_id == runs.c.id,
        pipeline_steps.c.status == StepState.OPEN.value,
        (pipeline_steps.c.child_id + 0).is_not(None),
    )
    return (
        update(runs)
        .where(
            runs.c.id == given.c.id,
            runs.c.status.in_([Status.NEW.value, Status.SCHEDULED.value, Status.WAITING.value]),
            runs.c.pipeline_turn.is_(None) | awaits_no_step,
        )
        .values(
            status=Status.CANCELLED.value,
            error=terms.text("why"),
            finished_at=terms.now,
            # No node sees this end, so the master closes the trace of a run that had begun.
            watched=func.coalesce(
                runs.c.watched, case((runs.c.started_at.is_not(None), WatchedBy.TRACE.value))
            ),
            **ENDED,
        )
    )


@statement
def _ask_to_end(terms: Terms) -> ClauseElement:
    given = terms.rows(id=Kind.INTEGER)
    return (
        update(runs)
        .where(runs.c.id == given.c.id, (runs.c.status == Status.RUNNING.value) | _IS_WAITING)
        .values(cancel_reason=terms.text("why"), wake_at=case((_IS_WAITING, terms.now)))
    )


def cancel_queries(run_ids: Sequence[int], why: str) -> list[Query]:
    """Return the queries that cancel these runs.

    A run without a process ends at once. A running run ends when its node has killed the process.
    The run of a pipeline ends when the master has cancelled its steps, and they have ended.
    """
    rows = [(run_id,) for run_id in run_ids]
    writes = [
        _end_unbegun(rows=rows, why=why),
        _ask_to_end(rows=rows, why=why),
        note_ends(run_ids),
    ]
    return writes if rows else []
