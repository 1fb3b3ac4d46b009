"""Works out one workflow's coming due times, and when their runs should start and end."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, takewhile
from operator import attrgetter
from typing import TypeVar

from aurora_hosting.common.instants import SECOND, micros
from aurora_hosting.insight.timing.models import ClashKind, Source
from aurora_hosting.models import Status
from aurora_hosting.options import Mode
from aurora_hosting.store.reports.later_runs import LaterRun
from aurora_hosting.store.reports.lengths import TimedRun
from aurora_hosting.store.reports.overview import WorkflowState
from aurora_hosting.timetables.timetable import due_after

K = TypeVar("K")
T = TypeVar("T")

UNKNOWN_LENGTH = SECOND  # Two new workflows that are due together can clash too.
BY_TIME = attrgetter("due_at")


@dataclass(slots=True, eq=False)
class Expected:
    """A run that is expected, or that is live."""

    due_at: int
    source: Source
    run_id: int | None = None
    start: int = 0
    end: int = 0
    is_skipped: bool = False
    is_replaced: bool = False
    is_backfilled: bool = False
    holds_slot: bool = True
    day: str | None = None  # set if it inherits the day of the run that it follows
    clashes: tuple[ClashKind, ...] = ()

    def mark(self, kind: ClashKind) -> None:
        if kind not in self.clashes:
            self.clashes += (kind,)


@dataclass(eq=False)
class Plan:
    workflow: WorkflowState
    usual: int | None = None
    live: list[Expected] = field(default_factory=list)
    coming: list[Expected] = field(default_factory=list)
    has_more: bool = False
    problem: str | None = None  # why its later due times are unknown

    @property
    def length(self) -> int:
        return UNKNOWN_LENGTH if self.usual is None else max(self.usual, 1)

    def add_live(self, run: TimedRun, now: int, until: int) -> None:
        """A run that is past its usual length is expected to end at once."""
        options = self.workflow.options
        end = until if options.mode == Mode.ALWAYS else max(run.started_at + self.length, now + 1)
        holds_slot = run.status != Status.WAITING or options.is_pipeline
        live = Expected(run.started_at, "live", run.id, run.started_at, end)
        live.holds_slot, live.is_backfilled = holds_slot, bool(run.is_backfilled)
        self.live.append(live)

    def due_times(self, later: Sequence[LaterRun], now: int, until: int) -> Iterator[Expected]:
        """Yield what the schedule and the queue will bring, in the order of time."""
        scheduled = self._scheduled(now, until)
        if not later:
            return scheduled
        source: Source = "service" if self.workflow.options.mode == Mode.ALWAYS else "repeat"
        queued = (Expected(run.ready_at, "retry" if run.claim else source, run.id) for run in later)
        return heapq.merge(queued, scheduled, key=BY_TIME)

    def place_runs(self, until: int) -> None:
        """Set the starts and ends, as `--overlap` and `--concurrency` would."""
        options = self.workflow.options
        deadline = options.deadline and micros(options.deadline)
        earlier = [(run.end, -place, run) for place, run in enumerate(self.live, 1)]
        heapq.heapify(earlier)
        # A run is live while it waits for its next attempt, which may be later than `until`.
        retries = [run for run in self.coming if run.source == "retry"]
        retry_at = max((run.due_at for run in retries), default=self.workflow.next_ready_at or 0)
        for place, run in enumerate(self.coming):
            if run.is_skipped:
                continue
            while earlier and earlier[0][0] <= run.due_at:
                heapq.heappop(earlier)
            if run.source in ("cron", "at") and (
                run.due_at < retry_at or not all(one.is_backfilled for *_, one in earlier)
            ):
                run.mark("overlap")
                if options.overlap == "skip":
                    run.is_skipped = True
                    continue
                if options.overlap == "replace":
                    for *_, one in earlier:
                        if not one.is_backfilled:
                            one.end, one.is_replaced = run.due_at, True
                    earlier = sorted(entry for entry in earlier if entry[2].is_backfilled)
                    for retry in retries:
                        retry.is_skipped = not retry.end
                    retries, retry_at = [], 0
            run.start = run.due_at
            while 0 < options.concurrency <= len(earlier):
                run.start = heapq.heappop(earlier)[0]
            run.end = until if options.mode == Mode.ALWAYS else run.start + self.length
            heapq.heappush(earlier, (run.end, place, run))
            is_known = self.usual is not None and run.source != "retry"
            if deadline and is_known and run.end > run.due_at + deadline:
                run.mark("deadline")

    def _scheduled(self, now: int, until: int) -> Iterator[Expected]:
        options, due = self.workflow.options, self.workflow.next_due_at
        if options.mode == Mode.REPEAT and not options.is_resting:
            times = takewhile(lambda time: time <= until, self._repeats(now))
            yield from (Expected(time, "repeat") for time in times)
        elif options.cron and due is not None:
            schedule = options.cron_schedule
            try:
                if due <= now or self.workflow.postponed_since:
                    due = due_after(schedule, now - now % SECOND)
                while due is not None and due <= until:
                    yield Expected(due, "cron")
                    due = due_after(schedule, due)
            except ValueError as error:  # This machine may not know the time zone or the country.
                self.problem = str(error)
        elif due is not None and now < due <= until:
            yield Expected(due, "at")

    def _repeats(self, now: int) -> Iterator[int]:
        """Yield the times of the runs that follow the one that is queued or live."""
        pause, ready_at = micros(self.workflow.options.repeat or 0), self.workflow.next_ready_at
        ends = [ready_at + self.length] if ready_at else [run.end for run in self.live]
        first = max(ends, default=now + self.length) + pause
        return count(first, self.length + pause)


def fair_shares(streams: Mapping[K, Iterator[T]], limit: int) -> Iterator[tuple[K, list[T], bool]]:
    """Yield each stream's key, its first items, and whether it has more.

    The streams take turns, so a long one cannot push out a short one. Each gets its first item,
    even if that exceeds the limit.
    """
    taken = {key: [first] for key, rest in streams.items() if (first := next(rest, None))}
    room, going = limit - len(taken), list(taken)
    while going:
        following = {key: item for key in going if (item := next(streams[key], None))}
        is_full = len(following) > room
        for key in going:
            if key not in following or is_full:
                yield key, taken[key], key in following
            else:
                taken[key].append(following[key])
        room, going = room - len(following), [] if is_full else list(following)
