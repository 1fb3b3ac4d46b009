"""Reads the totals, including the ended runs that are still pending in the `ends` table."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, func, literal, select

from aurora_hosting.access.scope import current_scope
from aurora_hosting.models import Status
from aurora_hosting.store.reports.totals import (
    BY_TEAM,
    COUNTS,
    HOUR,
    ITEMS,
    LETTERS,
    RECENT,
    Total,
    TotalsScope,
    combine,
    of_team,
    read_batch_count,
)
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import Results, returns, select_row
from aurora_hosting.store.sql.statements import Query, Terms
from aurora_schema.tables import ends, totals

_TRIES = 10
_STATUSES = {letter: Status(status) for status, letter in LETTERS.items()}


class _ItemTotal(NamedTuple):
    item: int
    total: Total


class _RecentLetters(NamedTuple):
    item: int  # the workflow's id
    recent: str


class _RecentEnd(NamedTuple):
    workflow_id: int
    status: str


class _IdRange(NamedTuple):
    lowest: int | None
    highest: int | None


_item_total_row = returns(_ItemTotal, total=returns(Total))
# A database may give a sum as a decimal.
_sums = dict.fromkeys(("completed", "failed", "cancelled", "duration"), int)
_item_sum_row = returns(_ItemTotal, total=returns(Total, **_sums))


def ends_by(scope: TotalsScope) -> Select[Any]:
    """Return a SELECT that adds up the rows of `ends` for each item of the scope."""
    completed, failed, cancelled = map(func.sum, COUNTS)
    total = select_row(
        Total,
        completed=completed,
        failed=failed,
        cancelled=cancelled,
        duration=func.sum(ends.c.duration),
        first_run=func.min(ends.c.run_id),
        last_run=func.max(ends.c.run_id),
        recent=literal(""),
    )
    return select_row(_ItemTotal, item=ITEMS[scope], total=total).group_by(ITEMS[scope])


def _pending_since(scope: TotalsScope, terms: Terms) -> Select[Any]:
    return ends_by(scope).where(ITEMS[scope] >= terms.integer("first"))


_PENDING = {scope: _item_sum_row(partial(_pending_since, scope)) for scope in TotalsScope}


def _is_wanted(terms: Terms) -> ColumnElement[bool]:
    return (totals.c.scope == terms.digest("scope")) & (totals.c.item >= terms.integer("first"))


@_item_total_row
def _stored(terms: Terms) -> Select[Any]:
    return select_row(_ItemTotal, totals, total=select_row(Total, totals)).where(_is_wanted(terms))


@_item_sum_row
def _stored_by_hour(terms: Terms) -> Select[Any]:
    total = select_row(
        Total,
        **{name: func.sum(totals.c[name]) for name in _sums},
        first_run=func.min(totals.c.first_run),
        last_run=func.max(totals.c.last_run),
        recent=literal(""),
    )
    found = select_row(_ItemTotal, item=func.min(totals.c.item), total=total)
    return found.where(_is_wanted(terms)).group_by(totals.c.item - totals.c.item % HOUR)


@returns(_RecentLetters)
def _stored_recent(terms: Terms) -> Select[Any]:
    return select_row(_RecentLetters, totals).where(totals.c.scope == TotalsScope.WORKFLOW.value)


@returns(_RecentEnd)
def _pending_recent(terms: Terms) -> Select[Any]:
    age = func.row_number().over(
        partition_by=ends.c.workflow_id, order_by=[ends.c.finished_at.desc(), ends.c.run_id.desc()]
    )
    aged = select(ends.c.workflow_id, ends.c.status, age.label("age")).subquery("aged")
    found = select_row(_RecentEnd, aged).where(aged.c.age <= RECENT)
    return found.order_by(aged.c.age.desc())


@returns(_IdRange)
def _stored_ids(terms: Terms) -> Select[Any]:
    lowest, highest = func.min(totals.c.first_run), func.max(totals.c.last_run)
    return select_row(_IdRange, lowest=lowest, highest=highest).where(
        totals.c.scope == TotalsScope.HOUR.value,
        totals.c.item > terms.integer("since") - HOUR,
        totals.c.item < terms.integer("until"),
    )


@returns(_IdRange)
def _pending_ids(terms: Terms) -> Select[Any]:
    lowest, highest = func.min(ends.c.run_id), func.max(ends.c.run_id)
    return select_row(_IdRange, lowest=lowest, highest=highest).where(
        ends.c.finished_at >= terms.integer("since"), ends.c.finished_at < terms.integer("until")
    )


def _read_consistently(database: Database, *reads: Query) -> Results:
    """Run the reads, and repeat them if the master moved a batch into the totals meanwhile.

    Such a batch would be counted twice, or not at all.
    """
    for _ in range(_TRIES):
        results = database.read(read_batch_count(), *reads, read_batch_count())
        if results[0] == results[-1]:
            break
    return results


def totals_by(database: Database, scope: TotalsScope, first: int = 0) -> dict[int, Total]:
    """Return the total of each item of the scope, from the item `first` on.

    Minutes and bands count only the runs of the teams that the caller sees. A minute may
    also hold the totals of the later minutes of its hour, because no caller needs them apart.
    """
    pending, teams = _PENDING[scope], current_scope().teams
    names = (
        [of_team(scope, one) for one in teams]
        if teams is not None and scope in BY_TEAM
        else [scope]
    )
    read = _stored_by_hour if scope == TotalsScope.MINUTE else _stored
    stored = (read(scope=name, first=first) for name in names)
    results = _read_consistently(database, *stored, pending(first=first))
    found: dict[int, Total] = {}
    for row in chain(*results.of_each(read), results.of(pending)):
        earlier = found.get(row.item)
        found[row.item] = combine([earlier, row.total]) if earlier else row.total
    return found


def recent_results(database: Database) -> dict[int, Sequence[Status]]:
    """Return the statuses of each workflow's last ended runs, newest first."""
    results = _read_consistently(database, _stored_recent(), _pending_recent())
    recent = defaultdict(str, {row.item: row.recent for row in results.of(_stored_recent)})
    for end in results.of(_pending_recent):
        recent[end.workflow_id] = LETTERS[end.status] + recent[end.workflow_id][: RECENT - 1]
    spelled = {text: [_STATUSES[letter] for letter in text] for text in set(recent.values())}
    return {workflow_id: spelled[text] for workflow_id, text in recent.items()}


def ids_ended(database: Database, since: int, until: int) -> range:
    """Return a range of ids that includes every run that ended between these times."""
    window = {"since": since, "until": until}
    # `ends` is read first. A batch that moves meanwhile is then seen twice, which does no harm.
    results = database.read(_pending_ids(**window), _stored_ids(**window))
    ranges = [*results.of(_pending_ids), *results.of(_stored_ids)]
    ids = [run_id for one in ranges for run_id in (one.lowest, one.highest) if run_id]
    return range(min(ids), max(ids) + 1) if ids else range(0)
