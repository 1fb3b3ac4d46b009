"""The queries that take a run off its node. The run is queued again, begins to wait, or ends."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ClauseElement, case, func, insert, select, update

from aurora_hosting.models import Status
from aurora_hosting.store.runs import end_log, queues, unhandled, warning_times
from aurora_hosting.store.runs.claims import claims
from aurora_hosting.store.sql.statements import Kind, Query, Statement, Terms, no_row, statement
from aurora_schema.tables import attempts, runs, steps, triggers, workflows
from aurora_schema.tables.run_tables import IS_NO_STEP, is_no_test
from aurora_schema.values import WatchedBy

_GOES_ON = (Status.NEW, Status.WAITING)


class Ending(NamedTuple):
    """How a run leaves its node. The status New queues it again, and Waiting suspends it."""

    id: int
    claim: int
    workflow_id: int
    status: Status
    counts: bool = True  # whether it uses up an attempt
    delay: int | None = None  # None keeps the run's place in its queue
    exit_code: int | None = None
    result: str | None = None
    error: str | None = None
    traceback: str | None = None
    next_run: queues.NextRun | None = None
    time_left: int | None = None  # the rest of the timeout, for a run that waits
    sealed_outcome: str | None = None  # the encrypted result or error, if it holds a secret
    begins_pipeline: bool = False  # The run waits, and the master starts its steps.
    warn_after: int | None = None  # for a pipeline that begins


@statement
def _keep_attempt(terms: Terms) -> ClauseElement:
    """Copy the attempt that has just ended into the table of earlier attempts."""
    given, owned = claims(terms, exit_code=Kind.INTEGER, error=Kind.TEXT, traceback=Kind.TEXT)
    values = {
        "run_id": runs.c.id,
        "attempt": runs.c.attempt,
        "node": runs.c.node,
        "started_at": runs.c.attempt_started_at,
        "finished_at": terms.now,
        **{name: given.c[name] for name in ("exit_code", "error", "traceback")},
    }
    source = select(*values.values()).where(owned, runs.c.cancel_reason.is_(None))
    return insert(attempts).from_select(list(values), source)


@statement
def _requeue(terms: Terms) -> ClauseElement:
    given, owned = claims(terms, counts=Kind.INTEGER, delay=Kind.INTEGER, error=Kind.TEXT)
    goes_on = given.c.counts == 0
    return (
        update(runs)
        .where(owned, runs.c.cancel_reason.is_(None))
        .values(
            status=Status.NEW.value,
            attempt=runs.c.attempt + given.c.counts,
            ready_at=func.coalesce(
                terms.now + given.c.delay, queues.earlier(runs.c.created_at, terms.now)
            ),
            last_node_id=runs.c.node_id,
            node_id=None,
            node=None,
            attempt_started_at=case((goes_on, runs.c.attempt_started_at)),
            time_left=case((goes_on, runs.c.time_left)),
            error=func.coalesce(given.c.error, runs.c.error),
        )
    )


@statement
def _finish(terms: Terms) -> ClauseElement:
    given, owned = claims(
        terms,
        status=Kind.DIGEST,
        exit_code=Kind.INTEGER,
        result=Kind.TEXT,
        error=Kind.TEXT,
        traceback=Kind.TEXT,
        sealed_outcome=Kind.TEXT,
    )
    is_cancelled = given.c.status == Status.CANCELLED.value
    has_failed = (given.c.status == Status.ERROR.value) & IS_NO_STEP  # A pipeline reports a step.
    has_no_follower = no_row(
        workflows.c.id == runs.c.workflow_id, triggers.c.after_key == workflows.c.name_key
    )
    return (
        update(runs)
        .where(owned)
        .values(
            finished_at=terms.now,
            warn_at=warning_times.on_end(terms),
            unreported=case((has_failed & is_no_test(runs), queues.UNREPORTED)),
            watched=case((has_no_follower, runs.c.watched), else_=WatchedBy.OTHER_RUNS.value),
            error=case((is_cancelled, runs.c.cancel_reason), else_=given.c.error),
            sealed_outcome=case((~is_cancelled, given.c.sealed_outcome)),
            **{name: given.c[name] for name in ("status", "exit_code", "result", "traceback")},
            **queues.ENDED,
        )
    )


@statement
def _suspend(terms: Terms) -> ClauseElement:
    given, owned = claims(terms, time_left=Kind.INTEGER)
    first_ready = select(func.min(steps.c.ring_at)).where(
        steps.c.run_id == runs.c.id, steps.c.claim == runs.c.claim, steps.c.finished_at.is_(None)
    )
    return (
        update(runs)
        .where(owned, runs.c.cancel_reason.is_(None))
        .values(
            status=Status.WAITING.value,
            wake_at=func.coalesce(first_ready.scalar_subquery(), terms.now),
            time_left=given.c.time_left,
            node_id=None,
        )
    )


@statement
def _begin_pipeline(terms: Terms) -> ClauseElement:
    given, owned = claims(terms, warn_after=Kind.INTEGER)
    return (
        update(runs)
        .where(owned)
        .values(
            pipeline_turn=0,
            warn_at=warning_times.on_begin(terms, given.c.warn_after),
            started_at=func.coalesce(runs.c.started_at, terms.now),
            attempt_started_at=terms.now,
            watched=WatchedBy.OTHER_RUNS.value,
            node=None,
            error=None,
        )
    )


def lock_queries(endings: Sequence[Ending]) -> list[Query]:
    """Return the queries that lock each queue that these endings may add a run to."""
    queueing = [e.workflow_id for e in endings if e.status in _GOES_ON or e.next_run]
    return [queues.lock(queueing)] if queueing else []


def ending_queries(node: int, endings: Sequence[Ending]) -> list[Query]:
    """Return the queries that apply these endings. They must come after `lock_queries`."""
    again = [e for e in endings if e.status == Status.NEW]
    rows: dict[Statement, list[tuple[object, ...]]] = {
        _keep_attempt: [
            (e.id, e.claim, e.exit_code, e.error, e.traceback) for e in again if e.counts
        ],
        _requeue: [(e.id, e.claim, int(e.counts), e.delay, e.error) for e in again],
        _begin_pipeline: [(e.id, e.claim, e.warn_after) for e in endings if e.begins_pipeline],
        _suspend: [(e.id, e.claim, e.time_left) for e in endings if e.status == Status.WAITING],
        _finish: [_final(ending) for ending in endings],
    }
    next_runs = [ending.next_run for ending in endings if ending.next_run]
    writes = [write(node=node, rows=given) for write, given in rows.items() if given]
    if endings:
        writes.append(end_log.note_ends(ending.id for ending in endings))
    writes += unhandled.note_failures(e.id for e in endings if e.status == Status.ERROR)
    return [*writes, queues.queue_next(next_runs)] if next_runs else writes


def _final(end: Ending) -> tuple[object, ...]:
    # The queries that requeue or suspend a run skip it if someone has cancelled it. Such a run is
    # still on its node at this point, so it ends as Cancelled.
    status = Status.CANCELLED if end.status in _GOES_ON else end.status
    texts = end.result, end.error, end.traceback, end.sealed_outcome
    return end.id, end.claim, status, end.exit_code, *texts
