"""The due times of several cron expressions together. A time that two share counts once."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

from aurora_hosting.options import Options


class Timetable:
    def __init__(self, expressions: Sequence[str], zone: str) -> None:
        from aurora_hosting.schedules.cron import Cron  # croniter is slow to import

        self._crons = [Cron(expression, zone) for expression in expressions]

    def next_after(self, instant: datetime) -> datetime:
        return min(cron.next_after(instant) for cron in self._crons)

    def latest_until(self, instant: datetime, since: datetime) -> datetime | None:
        latest = (cron.latest_until(instant, since) for cron in self._crons)
        return max(filter(None, latest), default=None)

    def upcoming(self, after: datetime, count: int) -> list[datetime]:
        return [after := self.next_after(after) for _ in range(count)]


_cached = lru_cache(maxsize=16384)(Timetable)


def timetable_of(options: Options) -> Timetable:
    return _cached(tuple(options.cron), options.timezone)
