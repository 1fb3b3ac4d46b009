"""Reads runs, attempts, log lines and skipped due times, as the client returns them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, ColumnElement, Select, case, func, null, or_, select

from aurora_hosting.common.instants import to_datetime
from aurora_hosting.models import Attempt, LogLine, Run, Skip, Status
from aurora_hosting.store.runs.days import day_row, select_day
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import optional, returns, select_row
from aurora_hosting.store.sql.statements import Kind, Terms, statement
from aurora_schema.tables import attempts, logs, runs, skips, steps, workflows
from aurora_schema.tables.run_tables import IS_TEST
from aurora_schema.values import FRONT_OF_QUEUE

LOG_PAGE = 2000
LONGEST_LISTED = 4000  # characters

_BULKY = ("parameters", "result", "traceback")
_TOO_LONG = "-"  # SQL returns this for a long value. It is neither JSON nor a traceback.
_OMITTED = object()  # Decoding turns `_TOO_LONG` into this.


class LogPosition(NamedTuple):
    claim: int
    number: int


class KeyedRun(NamedTuple):
    """A run, with the start key or the title key by which it was found."""

    key: str
    run: Run


class PositionedLine(NamedTuple):
    position: LogPosition
    line: LogLine


_time, _json = optional(to_datetime), optional(json.loads)
_RUN_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "status": Status,
    **dict.fromkeys(("parameters", "arguments", "result"), _json),
    **dict.fromkeys(("due_at", "ready_at", "created_at", "started_at", "finished_at"), _time),
    "day": day_row,
    "is_test": bool,
    "omitted": lambda _: (),
}
run_row = returns(Run, **_RUN_CONVERTERS)
keyed_run_row = returns(KeyedRun, run=run_row)


def select_run(**replaced: ColumnElement[Any]) -> Select[Any]:
    """Return a SELECT of the columns for `run_row`. The caller must join `workflows`."""
    not_stored = dict.fromkeys(("reason", "current_task", "omitted"), null())
    # A woken run's `ready_at` is a mark and not a time. It has been ready since it was due.
    ready_at = case((runs.c.ready_at == FRONT_OF_QUEUE, runs.c.due_at), else_=runs.c.ready_at)
    return select_row(
        Run,
        runs,
        workflow=workflows.c.name,
        team=workflows.c.team,
        is_test=IS_TEST,
        ready_at=ready_at,
        day=select_day(),
        **not_stored,
        **replaced,
    )


def select_keyed_run(key: ColumnElement[Any]) -> Select[Any]:
    return select_row(KeyedRun, key=key, run=select_run())


def _select_brief_run() -> Select[Any]:
    def unless_long(column: ColumnElement[Any]) -> ColumnElement[Any]:
        return case((func.char_length(column) > LONGEST_LISTED, _TOO_LONG), else_=column)

    return select_run(**{name: unless_long(runs.c[name]) for name in _BULKY})


def _brief_converter(name: str) -> Callable[[Any], Any]:
    convert = _RUN_CONVERTERS.get(name, lambda stored: stored)
    return lambda stored: _OMITTED if stored == _TOO_LONG else convert(stored)


_brief_run_row = returns(Run, **_RUN_CONVERTERS | {name: _brief_converter(name) for name in _BULKY})


def _note_omitted(run: Run) -> Run:
    """Empty the fields that were too long for a brief list, and name them in `omitted`."""
    if not (omitted := tuple(name for name in _BULKY if getattr(run, name) is _OMITTED)):
        return run
    empty: dict[str, Any] = {name: {} if name == "parameters" else None for name in omitted}
    return replace(run, omitted=omitted, **empty)


def _by_id(terms: Terms, found: Select[Any]) -> Select[Any]:
    given = terms.rows(id=Kind.INTEGER)
    return found.where(runs.c.id == given.c.id, workflows.c.id == runs.c.workflow_id)


def _children_of(terms: Terms, found: Select[Any]) -> Select[Any]:
    found = found.where(
        runs.c.parent_id == terms.integer("run"), workflows.c.id == runs.c.workflow_id + 0
    )
    return found.order_by(runs.c.parent_id, runs.c.id).limit(terms.integer("count"))


_runs_by_id = run_row(lambda terms: _by_id(terms, select_run()))
_briefs_by_id = _brief_run_row(lambda terms: _by_id(terms, _select_brief_run()))
_children = run_row(lambda terms: _children_of(terms, select_run()))
_brief_children = _brief_run_row(lambda terms: _children_of(terms, _select_brief_run()))


@statement
def _last_begun(terms: Terms) -> ClauseElement:
    return (
        select(runs.c.id)
        .where(runs.c.workflow_id == terms.integer("workflow"), runs.c.claim > 0)
        .where(runs.c.step.is_(None))
        .order_by(runs.c.id.desc())
        .limit(1)
    )


@returns(Attempt, started_at=_time, finished_at=_time)
def _attempts(terms: Terms) -> Select[Any]:
    found = select_row(Attempt, attempts).where(attempts.c.run_id == terms.integer("run"))
    return found.order_by(attempts.c.attempt)


@returns(Skip, due_at=_time)
def _skips(terms: Terms) -> Select[Any]:
    found = select_row(Skip, skips).where(skips.c.workflow_id == terms.integer("workflow"))
    return found.order_by(skips.c.id.desc()).limit(terms.integer("count"))


def _of_attempt(terms: Terms) -> ColumnElement[bool]:
    attempt = terms.integer("attempt")
    return (logs.c.run_id == terms.integer("run")) & or_(attempt == 0, logs.c.attempt == attempt)


_line_row = returns(
    PositionedLine, position=returns(LogPosition), line=returns(LogLine, logged_at=to_datetime)
)


def _lines_after(terms: Terms, position: ColumnElement[bool]) -> Select[Any]:
    task = select(steps.c.name).where(
        steps.c.run_id == logs.c.run_id, steps.c.step_key == logs.c.step
    )
    line = select_row(LogLine, logs, task=task.scalar_subquery(), step=null())
    return (
        select_row(PositionedLine, position=select_row(LogPosition, logs), line=line)
        .where(_of_attempt(terms), position)
        .order_by(logs.c.claim, logs.c.number)
        .limit(LOG_PAGE)
    )


@_line_row
def _rest_of_claim(terms: Terms) -> Select[Any]:
    same_claim = logs.c.claim == terms.integer("claim")
    return _lines_after(terms, same_claim & (logs.c.number > terms.integer("number")))


@_line_row
def _later_claims(terms: Terms) -> Select[Any]:
    return _lines_after(terms, logs.c.claim > terms.integer("claim"))


@returns(LogPosition)
def _from_the_end(terms: Terms) -> Select[Any]:
    return (
        select_row(LogPosition, logs)
        .where(_of_attempt(terms))
        .order_by(logs.c.claim.desc(), logs.c.number.desc())
        .offset(terms.integer("count"))
        .limit(1)
    )


def runs_by_id(database: Database, ids: Sequence[int], *, brief: bool = False) -> list[Run]:
    """Return these runs. With `brief`, long parameters, results and tracebacks are left out."""
    read = _briefs_by_id if brief else _runs_by_id
    found = database.fetch(read(rows=[(run_id,) for run_id in ids]))
    return list(map(_note_omitted, found)) if brief else found


def children(database: Database, run_id: int, count: int, *, brief: bool) -> list[Run]:
    read = _brief_children if brief else _children
    found = database.fetch(read(run=run_id, count=count))
    return list(map(_note_omitted, found)) if brief else found


def last_begun_run(database: Database, workflow_id: int) -> int | None:
    [rows] = database.read(_last_begun(workflow=workflow_id))
    return rows[0][0] if rows else None


def earlier_attempts(database: Database, run_id: int) -> list[Attempt]:
    return database.fetch(_attempts(run=run_id))


def newest_skips(database: Database, workflow_id: int, count: int) -> list[Skip]:
    return database.fetch(_skips(workflow=workflow_id, count=count))


def position_before_last(
    database: Database, run_id: int, attempt: int | None, count: int
) -> LogPosition | None:
    """Return the position just before the log's last `count` lines.

    Returns None if the log has no more than `count` lines.
    """
    return database.fetch_one(_from_the_end(run=run_id, attempt=attempt or 0, count=count))


def log_page(
    database: Database, run_id: int, attempt: int | None, after: LogPosition
) -> list[PositionedLine]:
    """Return the next page of log lines after this position."""
    values = {"run": run_id, "attempt": attempt or 0, **after._asdict()}
    # Later claims are read first. Once one of them has lines, the earlier claim can get no more.
    results = database.read(_later_claims(**values), _rest_of_claim(**values))
    return results.of(_rest_of_claim) or results.of(_later_claims)
