"""Records each run's end in the `ends` table, from which `reports.totals` adds up the totals."""

from collections.abc import Iterable

from sqlalchemy import ClauseElement, case, insert, select

from aurora_hosting.models import Status
from aurora_hosting.store.sql.statements import Kind, Query, Terms, no_row, statement
from aurora_schema.tables import ends, runs
from aurora_schema.tables.run_tables import IS_NO_STEP, is_no_test

DURATION = case(
    (
        (runs.c.status == Status.COMPLETED.value) & (runs.c.finished_at > runs.c.started_at),
        runs.c.finished_at - runs.c.started_at,
    ),
    else_=0,
)


def _note(terms: Terms, key: str, kind: Kind) -> ClauseElement:
    ended = select(*runs.c["finished_at", "id", "workflow_id", "status"], DURATION).where(
        runs.c[key] == terms.rows(wanted=kind).c.wanted,
        runs.c.finished_at + 0 == terms.now,
        IS_NO_STEP,
        is_no_test(runs),
        no_row(ends.c.finished_at == terms.now, ends.c.run_id == runs.c.id),
    )
    return insert(ends).from_select(ends.c.keys(), ended)


_note_by_id = statement(lambda terms: _note(terms, "id", Kind.INTEGER))
_note_by_key = statement(lambda terms: _note(terms, "start_key", Kind.DIGEST))


def note_ends(run_ids: Iterable[int]) -> Query:
    """Return a query that records which of these runs the current transaction has ended.

    Add it after every query that may end a run.
    """
    return _note_by_id(rows=[(run_id,) for run_id in set(run_ids)])


def note_refusals(start_keys: Iterable[str]) -> Query:
    """Like `note_ends`, but for runs that this transaction also created, which have no known id."""
    return _note_by_key(rows=[(key,) for key in set(start_keys)])
