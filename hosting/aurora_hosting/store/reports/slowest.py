"""Ranks the runs that a search finds by their length. A live run counts with its time so far."""

from collections.abc import Sequence
from functools import cache

from sqlalchemy import ClauseElement, ColumnElement, select

from aurora_hosting.models import Run, Status
from aurora_hosting.store.reports.lengths import is_timed
from aurora_hosting.store.reports.run_filters import (
    RunSearch,
    Shape,
    conditions_of,
    filters_of,
    live_columns,
    still_matches,
)
from aurora_hosting.store.runs import history
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import Query, Statement, Terms, no_row, statement
from aurora_schema.tables import failures, runs, workflows
from aurora_schema.tables.failure_tables import IS_UNHANDLED
from aurora_schema.tables.run_tables import is_no_test

_ENDED = "finished_at"
# The index of lengths lacks `test_of`, so tests are known by their workflows.
_TESTS = select(workflows.c.id).where(~is_no_test(workflows))


def _candidates(terms: Terms, source: str, given: frozenset[str]) -> list[ColumnElement[bool]]:
    """Return the conditions that choose an index. `source` is a column that such runs have."""
    # A pipeline is on no node, so the list of a node shows its steps.
    found = [runs.c.started_at.is_not(None) if "node" in given else is_timed(runs)]
    if "node" not in given:
        found.append(runs.c.workflow_id.not_in(_TESTS))
    if source != _ENDED:
        return [*found, runs.c[source].is_not(None)]
    found.append(runs.c.finished_at != 0)
    if "workflow" in given:
        found.append(runs.c.workflow_id == terms.integer("workflow"))
    elif "node" in given:
        found.append(runs.c.node == terms.text("node"))
    if "is_unhandled" in given:
        found.append(runs.c.status == Status.ERROR.value)
        found.append(~no_row(failures.c.run_id == runs.c.id, IS_UNHANDLED))
    if "ended_in" in given:
        found.append(runs.c.finished_at.between(terms.integer("since"), terms.integer("until") - 1))
    return found


@cache
def _longest(source: str, shape: Shape) -> Statement:
    def build(terms: Terms) -> ClauseElement:
        end = runs.c.finished_at if source == _ENDED else terms.now
        took = (end - runs.c.started_at).label("took")
        found = select(took, runs.c.id).where(
            *_candidates(terms, source, shape.given),
            *conditions_of(terms, shape),
            runs.c.id + 0 <= terms.integer("last"),
        )
        return found.order_by(took.desc(), runs.c.id.desc()).limit(terms.integer("count"))

    return statement(build)


def _reads(database: Database, search: RunSearch, count: int) -> list[Query]:
    shape, values, _ = filters_of(database, search)
    if search.since is not None or search.until is not None:
        shape = shape.adding("ended_in")
    sources = live_columns(search) if search.until is None else []
    if search.status is None or search.status.has_ended:
        sources.append(_ENDED)
    return [_longest(source, shape)(**values, count=count) for source in sources]


def slowest_runs(
    database: Database, searches: Sequence[RunSearch], count: int, *, brief: bool = False
) -> list[Run]:
    """Return the longest runs that match any of the searches. One that never began has no rank."""
    reads = [read for search in searches for read in _reads(database, search, count)]
    took = {run: took for rows in (database.read(*reads) if reads else ()) for took, run in rows}
    ids = sorted(took, key=lambda run_id: (took[run_id], run_id), reverse=True)[:count]
    found = {run.id: run for run in history.runs_by_id(database, ids, brief=brief)} if ids else {}
    ranked = (found[run_id] for run_id in ids if run_id in found)
    return [run for run in ranked if any(still_matches(run, one) for one in searches)]
