"""Finds runs, newest first. A search reads one index, and checks its other filters by row."""

from collections.abc import Sequence
from datetime import date
from functools import cache
from heapq import nlargest
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, ColumnElement, FromClause, Select, case, func, or_, select

from aurora_hosting.access.scope import all_teams, current_scope
from aurora_hosting.models import Run, Status
from aurora_hosting.store.reports import counts, day_filter
from aurora_hosting.store.runs import history
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import containing
from aurora_hosting.store.sql.statements import (
    LARGEST_INTEGER,
    Kind,
    Query,
    Statement,
    Terms,
    no_row,
    statement,
)
from aurora_schema.tables import ends, failures, runs, titles, versions, workflows
from aurora_schema.tables.failure_tables import IS_UNHANDLED
from aurora_schema.tables.run_tables import is_no_test

END = LARGEST_INTEGER  # later than every id and every time
FEW_RUNS = 3000  # If the caller's teams have no more runs than this, they are all read and sorted.

_LIVE_INDEXES = {
    Status.WAITING: "wake_at",
    Status.NEW: "ready_at",
    Status.SCHEDULED: "node_id",
    Status.RUNNING: "node_id",
}
_UNSUCCESSFUL = (Status.ERROR.value, Status.CANCELLED.value)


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


class _Shape(NamedTuple):
    """What decides the text of a statement."""

    given: frozenset[str]  # the names of the filters
    spellings: int  # of the title
    is_escaped: bool  # whether a spelling has a character that is special to LIKE
    zones: int  # in which the day is looked for

    def without(self, *names: str) -> "_Shape":
        spellings = 0 if "title" in names else self.spellings
        return self._replace(given=self.given.difference(names), spellings=spellings)


def _has_text(terms: Terms, lowered: ColumnElement[Any], shape: _Shape) -> ColumnElement[bool]:
    escape = "!" if shape.is_escaped else None  # PostgreSQL applies ESCAPE again for each row.
    patterns = (terms.text(f"title{number}") for number in range(shape.spellings))
    return or_(*(lowered.like(pattern, escape=escape) for pattern in patterns))


def _team_workflows(terms: Terms) -> Select[Any]:
    return select(workflows.c.id).where(workflows.c.team.in_(select(terms.rows(team=Kind.DIGEST))))


def _is_of_teams(terms: Terms, table: FromClause) -> ColumnElement[bool]:
    """A search passes too many rows for the usual lookup of each row's team."""
    # Inside CASE, a planner reads the workflows once, and keeps the index of the search.
    return case((table.c.workflow_id.in_(_team_workflows(terms)), 1), else_=0) != 0


def _conditions(terms: Terms, shape: _Shape) -> list[ColumnElement[bool]]:
    """Return the conditions for the given filters.

    Adding `0` or `""` to a column stops the planner from using that column's index.
    """
    given = shape.given
    conditions: list[ColumnElement[bool]] = []
    if "teams" in given:
        conditions.append(_is_of_teams(terms, runs))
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
        conditions.append(day_filter.may_be_on_day(terms, shape.zones))
    if shape.spellings:
        conditions.append(_has_text(terms, func.lower(runs.c.title), shape))
    return conditions


def _newest(terms: Terms, run_id: ColumnElement[Any], *leading: ColumnElement[Any]) -> Select[Any]:
    found = select(run_id).where(run_id.between(terms.integer("first"), terms.integer("last")))
    order = (column.desc() for column in (*leading, run_id))
    return found.order_by(*order).limit(terms.integer("count"))


@cache
def _search_index(index: str, shape: _Shape) -> Statement:
    """Return a statement that finds the newest matching runs through an index sorted by id."""

    def along(terms: Terms, table: FromClause, name: str, value: ColumnElement[Any]) -> Select[Any]:
        # With `=`, the planner would drop the column from ORDER BY and could pick another index.
        return _newest(terms, table.c.id, table.c[name]).where(table.c[name].in_([value, value]))

    def narrowed(terms: Terms, found: Select[Any], table: FromClause, *known: str) -> Select[Any]:
        """Check workflow and team in the index. A run is read only if another filter needs it."""
        [run_id] = found.selected_columns
        if "workflow" in shape.given:
            workflow = terms.integer("workflow")  # With `=`, a planner could pick another index.
            found = found.where(table.c.workflow_id.between(workflow, workflow))
        if "teams" in shape.given:
            found = found.where(_is_of_teams(terms, table))
        if not (rest := _conditions(terms, shape.without(index, "workflow", "teams", *known))):
            return found
        return found.where(*rest if table is runs else [~no_row(runs.c.id == run_id, *rest)])

    def build(terms: Terms) -> ClauseElement:
        if index == "title":
            found = _newest(terms, titles.c.run_id).where(_has_text(terms, titles.c.lowered, shape))
            return narrowed(terms, found, titles, "no_steps")
        if index == "unhandled":
            found = _newest(terms, failures.c.run_id).where(IS_UNHANDLED)
            return narrowed(terms, found, failures, "no_steps")
        if index == "status":
            # With the alias, PostgreSQL reads no run of another team.
            table = runs.alias("indexed") if "teams" in shape.given else runs
            found = along(terms, table, "status", terms.digest("status"))
            return narrowed(terms, found.where(table.c.status.in_(_UNSUCCESSFUL)), table)
        if index == "workflow":
            found = along(terms, runs, "workflow_id", terms.integer("workflow"))
        elif index == "node":
            found = along(terms, runs, "node", terms.text("node")).where(runs.c.finished_at != 0)
        else:
            found = _newest(terms, runs.c.id)
        return found.where(*_conditions(terms, shape.without(index)))

    return statement(build)


@cache
def _search_subset(source: str, shape: _Shape) -> Statement:
    """Return a statement that searches a small set of runs.

    `source` is "ends" for the ended runs that are not in the totals yet. It may also name a
    part of a day's ended runs. Otherwise it names a column, and the set is the live runs that have
    a value in that column.
    """

    def build(terms: Terms) -> ClauseElement:
        conditions = _conditions(terms, shape)
        if source == "ends":
            is_wanted = ~no_row(runs.c.id == ends.c.run_id, *conditions)
            return _newest(terms, ends.c.run_id).where(is_wanted)
        if is_in_part := day_filter.INDEXED.get(source):
            found = _newest(terms, runs.c.id + 0).where(runs.c.finished_at != 0, is_in_part(terms))
            return found.where(*conditions)
        return _newest(terms, runs.c.id + 0).where(runs.c[source].is_not(None), *conditions)

    return statement(build)


@cache
def _search_teams(shape: _Shape, count: int) -> Statement:
    """Return a statement that finds runs through the workflows of the teams, in no order."""

    def build(terms: Terms) -> ClauseElement:
        own = _team_workflows(terms).subquery("own")
        found = select(runs.c.id).where(
            runs.c.workflow_id == own.c.id + 0,
            (runs.c.id + 0).between(terms.integer("first"), terms.integer("last")),
            *_conditions(terms, shape.without("teams")),
        )
        return found.limit(count)  # Without ORDER BY, SQLAlchemy needs a literal on SQL Server.

    return statement(build)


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


def _index_for(search: RunSearch) -> str:
    if search.is_unhandled:
        return "unhandled"
    if search.title:
        return "title"
    if search.status in _UNSUCCESSFUL:
        return "status"
    return "workflow" if search.workflow else "node" if search.node else "id"


def _live_columns(search: RunSearch) -> list[str]:
    """Return the columns that mark the live runs that the search can match.

    They are in the order in which a run passes through them. So a run that changes its status
    between two reads is still found.
    """
    if search.is_unhandled:
        return []
    wanted = (column for status, column in _LIVE_INDEXES.items() if search.status in (None, status))
    return [
        column for column in dict.fromkeys(wanted) if not (search.node and column == "ready_at")
    ]


@statement
def _pipeline_version(terms: Terms) -> ClauseElement:
    own = versions.c.workflow_id == terms.integer("workflow")
    return select(versions.c.number).where(own, versions.c.pipeline.is_not(None)).limit(1)


def _may_have_steps(database: Database, workflow: int | None) -> bool:
    """If it has none, a search can stay in its index and need not read each run."""
    return not workflow or bool(database.read(_pipeline_version(workflow=workflow))[0])


def _reads(database: Database, search: RunSearch, count: int, *, in_order: bool) -> list[Query]:
    patterns = _patterns(database, search.title) if search.title else []
    day = day_filter.day_filter(database, search.day) if search.day else None
    filters = ("workflow", "status", "node", "is_ready", "day")
    given = frozenset(name for name in filters if getattr(search, name))
    # A pipeline is on no node, so the list of a node shows its steps.
    if not search.node and _may_have_steps(database, search.workflow):
        given |= {"no_steps"}
    if (teams := current_scope().teams) is not None:
        given |= {"teams"}
    is_escaped = any("!" in pattern or "\\" in pattern for pattern in patterns)
    shape = _Shape(given, len(patterns), is_escaped, day.zones if day else 0)
    since, until = search.since or 0, END if search.until is None else search.until
    first, last = 0, END if search.before is None else search.before - 1
    values = {
        **search._asdict(),
        **{f"title{number}": pattern for number, pattern in enumerate(patterns)},
        **(day.values if day else {}),
        "since": since,
        "until": until,
        "count": count,
        "rows": [(team,) for team in sorted(teams or ())],
    }
    index, has_window = _index_for(search), (since, until) != (0, END)
    wants_ended = search.status not in _LIVE_INDEXES
    index_has_live_runs = wants_ended and not (has_window or day) and index in ("workflow", "id")
    # `wake_at` and `ready_at` each imply one status. Only runs on nodes need a check of the status.
    reads = [
        _search_subset(column, shape if column == "node_id" else shape.without("status"))(
            **values, first=first, last=last
        )
        for column in ([] if until < END or index_has_live_runs else _live_columns(search))
    ]
    if not wants_ended:
        return reads
    if has_window:
        if not (ids := counts.ids_ended(database, since, until)):
            return reads
        first, last = ids.start, min(last, ids.stop - 1) if until < END else last
        shape = shape._replace(given=given | {"window"})
    if day:
        first, last = max(first, day.ids.start), min(last, day.ids.stop - 1)
    if index == "id" and teams is not None and not (day or has_window):
        # To find the runs of a small team by id, a search would pass those of all other teams.
        most = max(count, FEW_RUNS)
        unordered = _search_teams(shape, most)(**values, first=first, last=last)
        if not in_order or len(_ids(database, [unordered])) < most:
            return [*reads, unordered]
    if day and day.is_scattered and index != "unhandled":
        statements = [_search_subset(part, shape) for part in day_filter.INDEXED]
    else:
        statements = [_search_subset("ends", shape)] if index == "title" else []
        statements.append(_search_index(index, shape))
    return [*reads, *(read(**values, first=first, last=last) for read in statements)]


def _ids(database: Database, reads: Sequence[Query]) -> set[int]:
    with all_teams():  # Each of these statements has its own limit to the caller's teams.
        return {run_id for rows in (database.read(*reads) if reads else ()) for (run_id,) in rows}


def _matching(
    database: Database, searches: Sequence[RunSearch], count: int, *, in_order: bool
) -> set[int]:
    """Return the ids of at least `count` runs that match any of the searches, or else of all.

    A search by day also finds runs of the days next to it, if no workflow has their zone any more.
    """
    reads = (_reads(database, search, count, in_order=in_order) for search in searches)
    return _ids(database, list(chain.from_iterable(reads)))


def newest_ids(database: Database, searches: Sequence[RunSearch], count: int) -> list[int]:
    return nlargest(count, _matching(database, searches, count, in_order=True))


def count_runs(database: Database, searches: Sequence[RunSearch], most: int) -> int:
    return min(len(_matching(database, searches, most, in_order=False)), most)


def newest_runs(
    database: Database, searches: Sequence[RunSearch], count: int, *, brief: bool = False
) -> list[Run]:
    found: list[Run] = []
    while ids := newest_ids(database, searches, count):
        page = history.runs_by_id(database, ids, brief=brief)
        # A run may have changed its status since the search, or be of another day.
        found += (run for run in page if any(_still_matches(run, one) for one in searches))
        if len(ids) < count or len(found) >= count or not searches[0].day:
            break
        searches = [one._replace(before=ids[-1]) for one in searches]
    return sorted(found, key=lambda run: -run.id)[:count]


def _still_matches(run: Run, search: RunSearch) -> bool:
    return search.status in (None, run.status) and search.day in (None, run.day)
