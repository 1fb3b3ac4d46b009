"""The SQL that finds the runs of a day.

Most runs store no day, but a due time and options with a time zone. SQL cannot convert times, so it
gets the day's bounds in each zone that a workflow has. A run in any other zone passes if its due
time is on that day somewhere on earth. The caller must therefore check the days of the runs.
"""

import json
from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import ClauseElement, ColumnElement, Select, and_, func, or_, select

from aurora_hosting.common.instants import to_instant
from aurora_hosting.options import Options, load_options
from aurora_hosting.store.reports.totals import HOUR
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import containing
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import LARGEST_INTEGER, Terms, statement
from aurora_schema.tables import runs, workflows

MOST_ZONES = 30
_LARGEST_OFFSET = 14 * HOUR
_CROWDED = 20_000  # This is more runs than any list or count asks for.
_SCATTERED = 3  # Runs are scattered if the range of their ids holds so many times more runs.


class DayFilter(NamedTuple):
    zones: int
    values: dict[str, Any]  # the parameters of the conditions
    ids: range  # It includes every ended run of the day.
    is_scattered: bool  # The range has mostly runs of other days, as after a backfill.


class _Used(NamedTuple):
    options: Options


class _Ids(NamedTuple):
    runs: int
    lowest: int
    highest: int


def _has_stored_day(terms: Terms) -> ColumnElement[bool]:
    return runs.c.day == terms.digest("day")


def _is_due_near(terms: Terms) -> ColumnElement[bool]:
    bounds = terms.integer("earliest"), terms.integer("latest")
    return runs.c.day.is_(None) & runs.c.due_at.between(*bounds)


# Each of these selects one range of the index of days.
INDEXED = {"stored_day": _has_stored_day, "due_day": _is_due_near}


def may_be_on_day(terms: Terms, zones: int) -> ColumnElement[bool]:
    """Return the whole condition, in a form for which no planner uses an index."""
    current = select(workflows.c.options).where(workflows.c.id == runs.c.workflow_id)
    options = func.coalesce(runs.c.options, current.correlate(runs).scalar_subquery())
    day, due_at = runs.c.day + "", runs.c.due_at + 0
    in_zone = [options.like(terms.text(f"zone{n}"), escape="!") for n in range(zones)]
    known = (
        due_at.between(terms.integer(f"from{n}"), terms.integer(f"to{n}")) & in_zone[n]
        for n in range(zones)
    )
    is_near = due_at.between(terms.integer("earliest"), terms.integer("latest"))
    is_due = is_near & or_(*known, and_(*(~one for one in in_zone))) if zones else is_near
    return (day == terms.digest("day")) | (day.is_(None) & is_due)


def _select_ids(condition: ColumnElement[bool]) -> Select[Any]:
    lowest, highest = func.min(runs.c.id + 0), func.max(runs.c.id + 0)
    found = select_row(_Ids, runs=func.count(), lowest=lowest, highest=highest)
    return found.where(runs.c.finished_at != 0, condition)


_stored_ids = returns(_Ids)(lambda terms: _select_ids(_has_stored_day(terms)))
_due_ids = returns(_Ids)(lambda terms: _select_ids(_is_due_near(terms)))
_used = returns(_Used, options=load_options)(lambda terms: select_row(_Used, workflows))


@statement
def _crowds_the_present(terms: Terms) -> ClauseElement:
    """Finds a row if the day is not long over, and has very many runs in whatever zone."""
    is_of_day = runs.c.due_at.between(terms.integer("begun"), terms.integer("unended"))
    found = select(runs.c.due_at).where(
        terms.now <= terms.integer("latest"),
        runs.c.finished_at != 0,
        runs.c.day.is_(None),
        is_of_day,
    )
    return found.order_by(runs.c.day, runs.c.due_at).offset(terms.integer("crowd")).limit(1)


def _bounds(day: date, zone: tzinfo) -> tuple[int, int]:
    """Return the first and the last instant of the day."""
    first, after = (datetime.combine(day + timedelta(n), time(), zone) for n in (0, 1))
    return to_instant(first), to_instant(after) - 1


def day_filter(database: Database, day: date) -> DayFilter:
    first, last = _bounds(day, UTC)
    values: dict[str, Any] = {
        "day": day.isoformat(),
        "earliest": first - _LARGEST_OFFSET,
        "latest": last + _LARGEST_OFFSET,
    }
    used, zones = Counter(one.options.timezone for one in database.fetch(_used())), 0
    for zone, _ in used.most_common(MOST_ZONES):
        with suppress(LookupError, ValueError):  # This machine may lack the zone.
            values[f"from{zones}"], values[f"to{zones}"] = _bounds(day, ZoneInfo(zone))
            values[f"zone{zones}"] = containing(f'"timezone": {json.dumps(zone)}')
            zones += 1
    begun = max((values[f"from{n}"] for n in range(zones)), default=first)
    unended = min((values[f"to{n}"] for n in range(zones)), default=last)
    crowds = _crowds_the_present(**values, begun=begun, unended=unended, crowd=_CROWDED)
    if database.read(crowds)[0]:  # A search from the newest run soon has enough, with no range.
        return DayFilter(zones, values, range(LARGEST_INTEGER), False)
    results = database.read(_stored_ids(**values), _due_ids(**values))
    if not (parts := [one for one in results.of(_stored_ids) + results.of(_due_ids) if one.runs]):
        return DayFilter(zones, values, range(0), False)
    ids = range(min(one.lowest for one in parts), max(one.highest for one in parts) + 1)
    return DayFilter(zones, values, ids, len(ids) > _SCATTERED * sum(one.runs for one in parts))
