"""Queues runs for the past due times of a cron schedule."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice, takewhile
from typing import Literal

from aurora_hosting.common.instants import to_datetime, to_instant
from aurora_hosting.errors import InputError
from aurora_hosting.models import Run, Status
from aurora_hosting.operations.lookup import find_workflow
from aurora_hosting.operations.runs import enqueue
from aurora_hosting.store.access.audit import recorded
from aurora_hosting.store.reports import overview
from aurora_hosting.store.retention.pruned_ranges import range_of
from aurora_hosting.store.runs import unhandled
from aurora_hosting.store.runs.backfill import runs_by_due_time
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import digest
from aurora_hosting.store.workflows import definitions
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_hosting.timetables.days import day_of
from aurora_hosting.timetables.times import parse_end, parse_start
from aurora_hosting.timetables.timetable import timetable_of
from aurora_hosting.workflows.start_requests import start_batches, start_of

MAX_DUE_TIMES = 10_000


@dataclass(frozen=True)
class Backfilled:
    """The outcome of a backfill for one due time.

    `pending` means that the schedule has not handled the time yet. `forgotten` means that the time
    may have had a run that was pruned, or that stayed in another database.
    """

    due_at: datetime
    day: date  # the date of `due_at` in the workflow's zone
    outcome: Literal["queued", "missing", "exists", "pending", "forgotten"]
    run: int | None = None
    status: Status | None = None


def backfill(
    database: Database,
    name: str,
    start: str | date,
    end: str | date,
    *,
    dry_run: bool,
    forgotten: bool,
) -> list[Backfilled]:
    workflow = find_workflow(database, name)
    now, _ = definitions.find(database, workflow.name)
    times = _due_times(workflow, str(start), str(end), to_datetime(now))
    if not times:
        return []
    # This is read before the runs. A time that the master queues meanwhile is then either pending
    # or known.
    pending_from = _first_pending(database, workflow) or now + 1
    known = runs_by_due_time(database, workflow.id, times[0], times[-1])
    # This is read after the runs. A run that is pruned meanwhile is then either known or in the
    # pruned range.
    span = None if forgotten else range_of(database, workflow.id)
    doubtful = set(filter(span.covers, times)) if span else set()
    missing = [due for due in times if due < pending_from and not (due in known or due in doubtful)]
    queued = {} if dry_run or not missing else _queue(database, workflow, missing)

    def outcome(due: int) -> Backfilled:
        when = to_datetime(due), day_of(None, due, workflow.options.timezone)
        if due in known:
            return Backfilled(*when, "exists", *known[due])
        if due in queued:
            return Backfilled(*when, "queued", *queued[due])
        if due >= pending_from:
            return Backfilled(*when, "pending")
        return Backfilled(*when, "forgotten" if due in doubtful else "missing")

    return list(map(outcome, times))


def _due_times(workflow: WorkflowRecord, start: str, end: str, now: datetime) -> list[int]:
    options = workflow.options
    if not options.cron:
        raise InputError(
            f"{workflow.name} has no cron schedule, so no due times. `aurora start` runs it."
        )
    first, last = parse_start(start, options.timezone), parse_end(end, options.timezone)
    if first > last:
        raise InputError(f"--from {start} is after --to {end}. Swap them.")
    if first > now:
        raise InputError(f"--from {start} is still to come. A backfill is for times that are past.")
    following = timetable_of(options.cron_schedule).times_after(first - timedelta.resolution)
    times = list(islice(takewhile(min(last, now).__ge__, following), MAX_DUE_TIMES + 1))
    if len(times) > MAX_DUE_TIMES:
        raise InputError(
            f"A backfill takes at most {MAX_DUE_TIMES:,} due times. "
            f"Go --to {times[-2].isoformat()} first, and then on from there."
        )
    return list(map(to_instant, times))


def _first_pending(database: Database, workflow: WorkflowRecord) -> int | None:
    for found in overview.overviews(database, workflow.name):
        if found.next_due_at:
            since = found.postponed_since
            return since + 1 if since else found.next_due_at
    return None


def _queue(
    database: Database, workflow: WorkflowRecord, times: list[int]
) -> dict[int, tuple[int, Status]]:
    # The runs get the title but no title key. With the key, they would be merged into one run.
    model = start_of(workflow, {})._replace(title_key=None)
    wanted = [
        model._replace(start_key=digest("backfill", workflow.id, due), due_at=due) for due in times
    ]
    runs: list[Run] = []
    with recorded("run.backfill", workflow.name, f"{len(times):,} runs"):
        for batch in start_batches(wanted):
            handled = unhandled.note_backfill(workflow.id, times[len(runs) :][: len(batch)])
            runs += enqueue(database, workflow, batch, [handled])
    return {due: (run.id, run.status) for due, run in zip(times, runs, strict=True)}
