"""Finds runs, newest first. A search reads one index, and checks its other filters by row."""

from collections.abc import Sequence
from functools import cache
from heapq import nlargest
from itertools import chain
from typing import Any

from sqlalchemy import ClauseElement, ColumnElement, FromClause, Select, select

from aurora_hosting.access.scope import all_teams, current_scope
from aurora_hosting.models import Run, Status
from aurora_hosting.store.reports import counts, day_filter
from aurora_hosting.store.reports.run_filters import (
    END,
    LIVE_INDEXES,
    RunSearch,
    Shape,
    conditions_of,
    filters_of,
    has_text,
    is_of_teams,
    live_columns,
    still_matches,
    team_workflows,
)
from aurora_hosting.store.runs import history
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import (
    Query,
    Statement,
    Terms,
    no_row,
    statement,
)
from aurora_schema.tables import ends, failures, runs, titles, versions
from aurora_schema.tables.failure_tables import IS_UNHANDLED

FEW_RUNS = 3000  # If the caller's teams have no more runs than this, they are all read and sorted.

_UNSUCCESSFUL = (Status.ERROR.value, Status.CANCELLED.value)


def _newest(terms: Terms, run_id: ColumnElement[Any], *leading: ColumnElement[Any]) -> Select[Any]:
    found = select(run_id).where(run_id.between(terms.integer("first"), terms.integer("last")))
    order = (column.desc() for column in (*leading, run_id))
    return found.order_by(*order).limit(terms.integer("count"))


@cache
def _search_index(index: str, shape: Shape) -> Statement:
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
            found = found.where(is_of_teams(terms, table))
        if not (rest := conditions_of(terms, shape.without(index, "workflow", "teams", *known))):
            return found
        return found.where(*rest if table is runs else [~no_row(runs.c.id == run_id, *rest)])

    def build(terms: Terms) -> ClauseElement:
        if index == "title":
            found = _newest(terms, titles.c.run_id).where(has_text(terms, titles.c.lowered, shape))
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
        return found.where(*conditions_of(terms, shape.without(index)))

    return statement(build)


@cache
def _search_subset(source: str, shape: Shape) -> Statement:
    """Return a statement that searches a small set of runs.

    `source` is "ends" for the ended runs that are not in the totals yet. It may also name a
    part of a day's ended runs. Otherwise it names a column, and the set is the live runs that have
    a value in that column.
    """

    def build(terms: Terms) -> ClauseElement:
        conditions = conditions_of(terms, shape)
        if source == "ends":
            is_wanted = ~no_row(runs.c.id == ends.c.run_id, *conditions)
            return _newest(terms, ends.c.run_id).where(is_wanted)
        if is_in_part := day_filter.INDEXED.get(source):
            found = _newest(terms, runs.c.id + 0).where(runs.c.finished_at != 0, is_in_part(terms))
            return found.where(*conditions)
        return _newest(terms, runs.c.id + 0).where(runs.c[source].is_not(None), *conditions)

    return statement(build)


@cache
def _search_teams(shape: Shape, count: int) -> Statement:
    """Return a statement that finds runs through the workflows of the teams, in no order."""

    def build(terms: Terms) -> ClauseElement:
        own = team_workflows(terms).subquery("own")
        found = select(runs.c.id).where(
            runs.c.workflow_id == own.c.id + 0,
            (runs.c.id + 0).between(terms.integer("first"), terms.integer("last")),
            *conditions_of(terms, shape.without("teams")),
        )
        return found.limit(count)  # Without ORDER BY, SQLAlchemy needs a literal on SQL Server.

    return statement(build)


def _index_for(search: RunSearch) -> str:
    if search.is_unhandled:
        return "unhandled"
    if search.title:
        return "title"
    if search.status in _UNSUCCESSFUL:
        return "status"
    return "workflow" if search.workflow else "node" if search.node else "id"


@statement
def _pipeline_version(terms: Terms) -> ClauseElement:
    own = versions.c.workflow_id == terms.integer("workflow")
    return select(versions.c.number).where(own, versions.c.pipeline.is_not(None)).limit(1)


def _may_have_steps(database: Database, workflow: int | None) -> bool:
    """If it has none, a search can stay in its index and need not read each run."""
    return not workflow or bool(database.read(_pipeline_version(workflow=workflow))[0])


def _reads(database: Database, search: RunSearch, count: int, *, in_order: bool) -> list[Query]:
    shape, values, day = filters_of(database, search)
    # A pipeline is on no node, so the list of a node shows its steps.
    if not search.node and _may_have_steps(database, search.workflow):
        shape = shape.adding("no_steps")
    if (teams := current_scope().teams) is not None:
        shape = shape.adding("teams")
    values |= {"count": count, "rows": [(team,) for team in sorted(teams or ())]}
    since, until = values["since"], values["until"]
    first, last = 0, values.pop("last")
    index, has_window = _index_for(search), (since, until) != (0, END)
    wants_ended = search.status not in LIVE_INDEXES
    index_has_live_runs = wants_ended and not (has_window or day) and index in ("workflow", "id")
    # `wake_at` and `ready_at` each imply one status. Only runs on nodes need a check of the status.
    reads = [
        _search_subset(column, shape if column == "node_id" else shape.without("status"))(
            **values, first=first, last=last
        )
        for column in ([] if until < END or index_has_live_runs else live_columns(search))
    ]
    if not wants_ended:
        return reads
    if has_window:
        if not (ids := counts.ids_ended(database, since, until)):
            return reads
        first, last = ids.start, min(last, ids.stop - 1) if until < END else last
        shape = shape.adding("window")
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
        found += (run for run in page if any(still_matches(run, one) for one in searches))
        if len(ids) < count or len(found) >= count or not searches[0].day:
            break
        searches = [one._replace(before=ids[-1]) for one in searches]
    return sorted(found, key=lambda run: -run.id)[:count]
