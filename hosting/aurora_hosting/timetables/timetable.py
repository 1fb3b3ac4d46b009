"""Combines the due times of a workflow's cron expressions. A shared time counts once."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache, partial
from itertools import islice

from aurora_hosting.common.instants import to_datetime, to_instant
from aurora_hosting.errors import InputError
from aurora_hosting.timetables.due_times import earliest
from aurora_hosting.timetables.schedule import CronSchedule, Shift
from aurora_hosting.timetables.times import parse_end, parse_start, parse_zone


class Timetable:
    def __init__(
        self,
        expressions: Sequence[str],
        zone: str,
        calendars: tuple[str, ...] = (),
        days_off: Sequence[str] = (),
        shift: Shift | None = None,
        starts: str | None = None,
        ends: str | None = None,
    ) -> None:
        from aurora_hosting.timetables.calendar import Calendar  # croniter is slow to import.
        from aurora_hosting.timetables.rule import CronRule

        own = frozenset(map(date.fromisoformat, days_off))
        calendar = Calendar(calendars, own, shift) if calendars or own else None
        self._rules = [CronRule(expression, zone, calendar) for expression in expressions]
        self._zone = parse_zone(zone)
        self._start = parse_start(starts, zone) if starts else None
        self._end = parse_end(ends, zone) if ends else None

    def check(self, now: datetime) -> None:
        """Raise InputError if the schedule could never be due.

        A schedule that has ended is valid.
        """
        self.next_after(now)
        if self._start and not self.upcoming(self._start - timedelta.resolution, 1):
            raise InputError("The schedule is never due from --starts to --ends. Change one.")

    def next_after(self, instant: datetime) -> datetime | None:
        """Return the first due time after `instant`, even if it lies after `--ends`."""
        if self._start:
            instant = max(instant, self._start - timedelta.resolution)
        searches = (partial(rule.next_after, instant) for rule in self._rules)
        return earliest(searches, self._end, self._zone)

    def times_after(self, instant: datetime) -> Iterator[datetime]:
        while (due := self.next_after(instant)) and not (self._end and due > self._end):
            yield (instant := due)

    def upcoming(self, after: datetime, count: int) -> list[datetime]:
        return list(islice(self.times_after(after), count))

    def latest_until(self, instant: datetime, since: datetime) -> datetime | None:
        instant, since = min(instant, self._end or instant), max(since, self._start or since)
        latest = (rule.latest_until(instant, since) for rule in self._rules)
        return max(filter(None, latest), default=None)


_cached = lru_cache(maxsize=16384)(Timetable)


def timetable_of(schedule: CronSchedule) -> Timetable:
    return _cached(*schedule)


@lru_cache(maxsize=32768)
def due_after(schedule: CronSchedule, instant: int) -> int | None:
    """Return the schedule's first due time after the instant. A forecast asks again and again."""
    return next(map(to_instant, timetable_of(schedule).times_after(to_datetime(instant))), None)
