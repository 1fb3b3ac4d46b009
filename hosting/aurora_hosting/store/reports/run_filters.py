"""The filters of a search for runs, as SQL conditions and their values."""

from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, ColumnElement, FromClause, Select, case, func, or_, select

from aurora_hosting.models import Run, Status
from aurora_hosting.store.reports.day_filter import DayFilter, day_filter, may_be_on_day
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import containing
from aurora_hosting.store.sql.statements import LARGEST_INTEGER, Kind, Terms, statement
from aurora_schema.tables import runs, workflows
from aurora_schema.tables.run_tables import is_no_test

END = LARGEST_INTEGER  # later than every id and every time

LIVE_INDEXES = {
    Status.WAITING: "wake_at",
    Status.NEW: "ready_at",
    Status.SCHEDULED: "node_id",
    Status.RUNNING: "node_id",
}


class RunSearch(NamedTuple):
    workflow: int | None = None
    status: Status | None = None
    node: str | None = None
    title: str | None = None  # a part of the title
    since: int | None = None  # matches live runs, and runs that ended at this time or later
    until: int | None = None  # matches runs that ended before this time
    before: int | None = None  # matches lower ids
    is_ready: bool = False  # leaves out the runs that may start only later
    is_unhandled: bool = False
    day: date | None = None


class Shape(NamedTuple):
    """What decides the text of a statement."""

    given: frozenset[str]  # the names of the filters
    spellings: int  # of the title
    is_escaped: bool  # whether a spelling has a character that is special to LIKE
    zones: int  # in which the day is looked for

    def adding(self, name: str) -> "Shape":
        return self._replace(given=self.given | {name})

    def without(self, *names: str) -> "Shape":
        spellings = 0 if "title" in names else self.spellings
        return self._replace(given=self.given.difference(names), spellings=spellings)


class Filters(NamedTuple):
    shape: Shape
    values: dict[str, Any]  # the parameters of the conditions
    day: DayFilter | None


def has_text(terms: Terms, lowered: ColumnElement[Any], shape: Shape) -> ColumnElement[bool]:
    escape = "!" if shape.is_escaped else None  # PostgreSQL applies ESCAPE again for each row.
    patterns = (terms.text(f"title{number}") for number in range(shape.spellings))
    return or_(*(lowered.like(pattern, escape=escape) for pattern in patterns))


def team_workflows(terms: Terms) -> Select[Any]:
    return select(workflows.c.id).where(workflows.c.team.in_(select(terms.rows(team=Kind.DIGEST))))


def is_of_teams(terms: Terms, table: FromClause) -> ColumnElement[bool]:
    """A search passes too many rows for the usual lookup of each row's team."""
    # Inside CASE, a planner reads the workflows once, and keeps the index of the search.
    return case((table.c.workflow_id.in_(team_workflows(terms)), 1), else_=0) != 0


def conditions_of(terms: Terms, shape: Shape) -> list[ColumnElement[bool]]:
    """Return the conditions for the given filters.

    Adding `0` or `""` to a column stops the planner from using that column's index.
    """
    given = shape.given
    conditions: list[ColumnElement[bool]] = []
    if "teams" in given:
        conditions.append(is_of_teams(terms, runs))
    if "no_steps" in given:
        conditions += [runs.c.step.is_(None), is_no_test(runs)]
    if "workflow" in given:
        conditions.append(runs.c.workflow_id + 0 == terms.integer("workflow"))
    if "status" in given:
        conditions.append(runs.c.status + "" == terms.digest("status"))
    if "node" in given:
        conditions.append(runs.c.node + "" == terms.text("node"))
    if "is_ready" in given:
        conditions.append(func.coalesce(runs.c.ready_at, 0) <= terms.now)
    if "window" in given:
        since, until = terms.integer("since"), terms.integer("until")
        conditions.append((runs.c.finished_at + 0).between(since, until - 1))
    if "day" in given:
        conditions.append(may_be_on_day(terms, shape.zones))
    if shape.spellings:
        conditions.append(has_text(terms, func.lower(runs.c.title), shape))
    return conditions


@statement
def _lowered(terms: Terms) -> ClauseElement:
    return select(func.lower(terms.text("text")))


def _patterns(database: Database, text: str) -> list[str]:
    """Return LIKE patterns for the text, with its common upper- and lower-case spellings.

    SQLite, and PostgreSQL without a locale, can ignore the case only of ASCII letters. The database
    lowers the patterns as it lowers the titles. In the search, it would do so again for each row.
    """
    cases = [] if text.isascii() else [text.lower(), text.upper(), text.capitalize(), text.title()]
    lowered = database.read(*(_lowered(text=containing(one)) for one in {text, *cases}))
    return sorted({pattern for [(pattern,)] in lowered})


def filters_of(database: Database, search: RunSearch) -> Filters:
    patterns = _patterns(database, search.title) if search.title else []
    day = day_filter(database, search.day) if search.day else None
    names = "workflow", "status", "node", "is_ready", "is_unhandled", "day"
    given = frozenset(name for name in names if getattr(search, name))
    is_escaped = any("!" in pattern or "\\" in pattern for pattern in patterns)
    values = {
        **search._asdict(),
        **{f"title{number}": pattern for number, pattern in enumerate(patterns)},
        **(day.values if day else {}),
        "since": search.since or 0,
        "until": END if search.until is None else search.until,
        "last": END if search.before is None else search.before - 1,
    }
    return Filters(Shape(given, len(patterns), is_escaped, day.zones if day else 0), values, day)


def live_columns(search: RunSearch) -> list[str]:
    """Return the columns that mark the live runs that the search can match.

    They are in the order in which a run passes through them. So a run that changes its status
    between two reads is still found.
    """
    if search.is_unhandled:
        return []
    wanted = (column for status, column in LIVE_INDEXES.items() if search.status in (None, status))
    return [
        column for column in dict.fromkeys(wanted) if not (search.node and column == "ready_at")
    ]


def still_matches(run: Run, search: RunSearch) -> bool:
    return search.status in (None, run.status) and search.day in (None, run.day)
