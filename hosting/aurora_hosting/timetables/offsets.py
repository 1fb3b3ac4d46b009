"""Lists the offsets from UTC that a time zone has over the years."""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from aurora_hosting.common.instants import SECOND

_WEEK = 7 * 86_400  # No zone changes its offset twice within this time.
_FIRST, _LAST = (int(datetime(year, 1, 1, tzinfo=UTC).timestamp()) for year in (2000, 2060))


class Offset(NamedTuple):
    since: int  # an instant
    ahead: int  # of UTC, in microseconds


@lru_cache(maxsize=64)
def offsets_of(name: str) -> tuple[Offset, ...]:
    """Return the offsets from 2000 to 2060, or none if this machine does not know the zone."""
    try:
        zone = ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        return ()

    def ahead(second: int) -> int:
        offset = datetime.fromtimestamp(second, zone).utcoffset() or timedelta()
        return offset // timedelta.resolution

    found = [Offset(0, ahead(_FIRST))]
    for start in range(_FIRST, _LAST, _WEEK):
        if (later := ahead(start + _WEEK)) != found[-1].ahead:
            week = range(start, start + _WEEK + 1)
            change = week[bisect_left(week, True, key=lambda second: ahead(second) == later)]
            found.append(Offset(change * SECOND, later))
    return tuple(found)
