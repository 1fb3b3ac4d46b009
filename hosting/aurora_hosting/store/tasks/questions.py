"""Reads questions as people see them, and stores the first answer."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, ColumnElement, Select, case, select, update

from aurora_hosting.models import Status
from aurora_hosting.store.runs import queues
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import fresh_key
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import (
    ConflictError,
    Kind,
    Query,
    Terms,
    guard,
    statement,
)
from aurora_hosting.store.sql.wakeups import MASTER
from aurora_hosting.store.tasks.saved_steps import this_step
from aurora_schema.tables import approvals, runs, steps, workflows
from aurora_schema.tables.run_tables import IS_TEST, is_no_test

PAGE = 200


class StoredQuestion(NamedTuple):
    id: int
    run_id: int
    pipeline_run: int | None  # set if the run is a step of this run
    workflow_id: int
    workflow: str
    team: str | None
    title: str | None
    step: str | None
    wait_key: str
    question: str
    asked: list[str]
    created_at: int
    deadline: int
    stopped_at: int  # when the run stopped waiting, or else now
    is_open: bool
    answered_at: int | None
    approved: int | None
    answered_by: str | None
    comment: str | None
    is_test: bool


_question_row = returns(StoredQuestion, asked=json.loads, is_open=bool, is_test=bool)


def _is_unanswered(terms: Terms) -> ColumnElement[bool]:
    is_awaited = approvals.c.closed_at.is_(None) & (approvals.c.deadline > terms.now)
    return is_awaited & approvals.c.answered_at.is_(None)


def _still_waits(claim: ColumnElement[Any]) -> ColumnElement[bool]:
    """A run that began to wait again without asking the question has dropped it."""
    has_asked = (runs.c.status != Status.WAITING.value) | (runs.c.claim == claim)
    return (runs.c.finished_at + 0).is_(None) & runs.c.cancel_reason.is_(None) & has_asked


def _is_open(terms: Terms) -> ColumnElement[bool]:
    return _is_unanswered(terms) & _still_waits(approvals.c.claim)


def _select(terms: Terms) -> Select[Any]:
    closed, ended = approvals.c.closed_at, runs.c.finished_at
    return select_row(
        StoredQuestion,
        approvals,
        pipeline_run=case((runs.c.step.is_not(None), runs.c.parent_id)),
        workflow_id=runs.c.workflow_id,
        workflow=workflows.c.name,
        team=workflows.c.team,
        title=runs.c.title,
        is_test=IS_TEST,
        stopped_at=case(
            (closed.is_not(None), closed), (ended.is_not(None), ended), else_=terms.now
        ),
        is_open=case((_is_open(terms), 1), else_=0),
    ).where(runs.c.id == approvals.c.run_id + 0, workflows.c.id == runs.c.workflow_id + 0)


def _select_open(terms: Terms) -> Select[Any]:
    later = _select(terms).where(_is_open(terms), approvals.c.id > terms.integer("after"))
    return later.order_by(approvals.c.id).limit(PAGE)


_open = _question_row(_select_open)
_unannounced = _question_row(
    lambda terms: _select_open(terms).where(approvals.c.announced_at.is_(None), is_no_test(runs))
)
_by_id = _question_row(lambda terms: _select(terms).where(approvals.c.id == terms.integer("id")))


@_question_row
def _of_run(terms: Terms) -> Select[Any]:
    return _select(terms).where(approvals.c.run_id == terms.integer("run"))


@_question_row
def _of_children(terms: Terms) -> Select[Any]:
    children = runs.alias("children")
    is_child = children.c.parent_id == terms.integer("run")
    return _select(terms).where(is_child, approvals.c.run_id == children.c.id + 0)


@guard
def _wake_run(terms: Terms) -> ClauseElement:
    """A new turn makes the master read a pipeline again, and refuses a turn that it has begun."""
    claim = select(approvals.c.claim).where(approvals.c.id == terms.integer("id"))
    is_waiting = runs.c.status == Status.WAITING.value
    return (
        update(runs)
        .where(runs.c.id == terms.integer("run"), _still_waits(claim.scalar_subquery()))
        .values(
            wake_at=case((is_waiting, terms.now), else_=runs.c.wake_at),
            pipeline_turn=runs.c.pipeline_turn + 1,
        )
    )


@guard
def _answer(terms: Terms) -> ClauseElement:
    return (
        update(approvals)
        .where(approvals.c.id == terms.integer("id"), _is_unanswered(terms))
        .values(
            answered_at=terms.now,
            answer_key=terms.digest("answer_key"),
            approved=terms.integer("approved"),
            answered_by=terms.text("by"),
            comment=terms.text("comment"),
        )
    )


@statement
def _wake_wait(terms: Terms) -> ClauseElement:
    return update(steps).where(this_step(terms)).values(ring_at=terms.now)


@statement
def _was_stored(terms: Terms) -> ClauseElement:
    is_ours = approvals.c.answer_key == terms.digest("answer_key")
    return select(approvals.c.id).where(approvals.c.id == terms.integer("id"), is_ours)


@statement
def _announce(terms: Terms) -> ClauseElement:
    is_given = approvals.c.id == terms.rows(id=Kind.INTEGER).c.id
    return update(approvals).where(is_given).values(announced_at=terms.now)


def open_questions(database: Database) -> Iterator[StoredQuestion]:
    """Yield the questions that can be answered now, oldest first."""
    after = 0
    while True:
        yield from (page := database.fetch(_open(after=after)))
        if len(page) < PAGE:
            return
        after = page[-1].id


def unannounced(database: Database) -> list[StoredQuestion]:
    return database.fetch(_unannounced(after=0))


def announced_query(question_ids: Iterable[int]) -> Query:
    return _announce(rows=[(one,) for one in question_ids])


def find(database: Database, question_id: int) -> StoredQuestion | None:
    return database.fetch_one(_by_id(id=question_id))


def of_run(database: Database, run_id: int) -> list[StoredQuestion]:
    """Return the questions of a run and of its steps and children, oldest first."""
    results = database.read(_of_run(run=run_id), _of_children(run=run_id))
    return sorted([*results.of(_of_run), *results.of(_of_children)])


def answer(
    database: Database, question: StoredQuestion, approved: bool, by: str, comment: str
) -> bool:
    """Store the answer and wake the run. Return False if the question is no longer open."""
    values = {"id": question.id, "run": question.run_id, "answer_key": fresh_key()}
    writes = [
        queues.lock([question.workflow_id]),
        _wake_run(**values),
        _answer(approved=int(approved), by=by, comment=comment, **values),
        _wake_wait(key=question.wait_key, **values),
    ]
    try:
        database.write(writes, wake=[MASTER])
    except ConflictError:  # An earlier try may have committed, although its reply was lost.
        return bool(database.read(_was_stored(**values))[0])
    return True
