"""Finds runs, newest first. A search reads one index, and checks its other filters by row."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Column, ColumnElement, Select, func, or_, select

from aurora_hosting.models import Run, Status
from aurora_hosting.store.reports import counts
from aurora_hosting.store.runs import history
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import containing
from aurora_hosting.store.sql.statements import (
    LARGEST_INTEGER,
    Query,
    Statement,
    Terms,
    no_row,
    statement,
)
from aurora_schema.tables import ends, runs, titles
from aurora_schema.tables.run_tables import is_no_test

END = LARGEST_INTEGER  # later than every id and every time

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


def _has_text(terms: Terms, lowered: ColumnElement[Any], spellings: int) -> ColumnElement[bool]:
    # In a subquery, a pattern is lowered once and not for each row.
    patterns = (select(func.lower(terms.text(f"title{number}"))) for number in range(spellings))
    return or_(*(lowered.like(pattern.scalar_subquery(), escape="!") for pattern in patterns))


def _conditions(terms: Terms, given: frozenset[str], spellings: int) -> list[ColumnElement[bool]]:
    """Return the conditions for the given filters.

    Adding `0` or `""` to a column stops the planner from using that column's index.
    """
    conditions: list[ColumnElement[bool]] = []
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
    if spellings:
        conditions.append(_has_text(terms, func.lower(runs.c.title), spellings))
    return conditions


def _newest(terms: Terms, run_id: ColumnElement[Any], *leading: Column[Any]) -> Select[Any]:
    found = select(run_id).where(run_id.between(terms.integer("first"), terms.integer("last")))
    order = (column.desc() for column in (*leading, run_id))
    return found.order_by(*order).limit(terms.integer("count"))


@cache
def _search_index(index: str, given: frozenset[str], spellings: int) -> Statement:
    """Return a statement that finds the newest matching runs through an index sorted by id."""

    def along(terms: Terms, column: Column[Any], value: ColumnElement[Any]) -> Select[Any]:
        # With `=`, the planner would drop the column from ORDER BY and could pick another index.
        return _newest(terms, runs.c.id, column).where(column.in_([value, value]))

    def build(terms: Terms) -> ClauseElement:
        if index == "title":
            rest = _conditions(terms, given - {"workflow"}, 0)
            found = _newest(terms, titles.c.run_id).where(
                _has_text(terms, titles.c.lowered, spellings),
                ~no_row(runs.c.id == titles.c.run_id, *rest),
            )
            if "workflow" in given:
                return found.where(titles.c.workflow_id == terms.integer("workflow"))
            return found
        if index == "status":
            found = along(terms, runs.c.status, terms.digest("status"))
            found = found.where(runs.c.status.in_(_UNSUCCESSFUL))
        elif index == "workflow":
            found = along(terms, runs.c.workflow_id, terms.integer("workflow"))
        elif index == "node":
            found = along(terms, runs.c.node, terms.text("node")).where(runs.c.finished_at != 0)
        else:
            found = _newest(terms, runs.c.id)
        return found.where(*_conditions(terms, given - {index}, spellings))

    return statement(build)


@cache
def _search_subset(source: str, given: frozenset[str], spellings: int) -> Statement:
    """Return a statement that searches a small set of runs.

    `source` is "ends" for the ended runs that are not in the totals yet. Otherwise it names a
    column, and the set is the live runs that have a value in that column.
    """

    def build(terms: Terms) -> ClauseElement:
        conditions = _conditions(terms, given, spellings)
        if source == "ends":
            is_wanted = ~no_row(runs.c.id == ends.c.run_id, *conditions)
            return _newest(terms, ends.c.run_id).where(is_wanted)
        return _newest(terms, runs.c.id + 0).where(runs.c[source].is_not(None), *conditions)

    return statement(build)


def _patterns(text: str) -> list[str]:
    """Return LIKE patterns for the text, with its common upper- and lower-case spellings.

    SQLite, and PostgreSQL without a locale, can ignore the case only of ASCII letters.
    """
    cases = [] if text.isascii() else [text.lower(), text.upper(), text.capitalize(), text.title()]
    return [containing(spelling) for spelling in dict.fromkeys([text, *cases])]


def _index_for(search: RunSearch) -> str:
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
    wanted = (column for status, column in _LIVE_INDEXES.items() if search.status in (None, status))
    return [
        column for column in dict.fromkeys(wanted) if not (search.node and column == "ready_at")
    ]


def _reads(database: Database, search: RunSearch, count: int) -> list[Query]:
    patterns = _patterns(search.title) if search.title else []
    filters = ("workflow", "status", "node", "is_ready")
    given = frozenset(name for name in filters if getattr(search, name))
    if not search.node:  # A pipeline is on no node, so the list of a node shows its steps.
        given |= {"no_steps"}
    since, until = search.since or 0, END if search.until is None else search.until
    last = END if search.before is None else search.before - 1
    values = {
        **search._asdict(),
        **{f"title{number}": pattern for number, pattern in enumerate(patterns)},
        "since": since,
        "until": until,
        "first": 0,
        "last": last,
        "count": count,
    }
    index, has_window = _index_for(search), (since, until) != (0, END)
    wants_ended = search.status not in _LIVE_INDEXES
    index_has_live_runs = wants_ended and not has_window and index in ("workflow", "id")
    # `wake_at` and `ready_at` each imply one status. Only runs on nodes need a check of the status.
    reads = [
        _search_subset(column, given if column == "node_id" else given - {"status"}, len(patterns))(
            **values
        )
        for column in ([] if until < END or index_has_live_runs else _live_columns(search))
    ]
    if not wants_ended:
        return reads
    if has_window:
        if not (ids := counts.ids_ended(database, since, until)):
            return reads
        values |= {"first": ids.start, "last": min(last, ids.stop - 1) if until < END else last}
        given |= {"window"}
    if index == "title":
        reads.append(_search_subset("ends", given, len(patterns))(**values))
    return [*reads, _search_index(index, given, len(patterns))(**values)]


def newest_ids(database: Database, searches: Sequence[RunSearch], count: int) -> list[int]:
    """Return the `count` highest ids of the runs that match any of the searches."""
    reads = [read for search in searches for read in _reads(database, search, count)]
    ids = {run_id for rows in (database.read(*reads) if reads else ()) for (run_id,) in rows}
    return sorted(ids, reverse=True)[:count]


def newest_runs(
    database: Database, searches: Sequence[RunSearch], count: int, *, brief: bool = False
) -> list[Run]:
    ids = newest_ids(database, searches, count)
    found = history.runs_by_id(database, ids, brief=brief) if ids else []
    still = (run for run in found if any(one.status in (None, run.status) for one in searches))
    return sorted(still, key=lambda run: -run.id)
