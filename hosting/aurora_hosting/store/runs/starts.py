"""Starts and cancels runs on request."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Select, case, delete, func, select, update

from aurora_hosting.common.instants import SECOND
from aurora_hosting.models import Run, Status
from aurora_hosting.store.runs import queues, unhandled
from aurora_hosting.store.runs.history import keyed_run_row, select_keyed_run
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import title_key
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Kind, Query, Terms, guard, no_row, statement
from aurora_hosting.store.sql.wakeups import MASTER
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_schema.tables import runs, workflows


class Start(NamedTuple):
    """The values of one run to create. A second start with the same `start_key` makes no run."""

    start_key: str
    parameters: str
    arguments: str | None = None
    title: str | None = None
    title_key: str | None = None
    due_at: int | None = None
    retry_of: int | None = None
    parent_id: int | None = None
    sealed_parameters: str | None = None
    day: str | None = None  # None means the date of the due time.
    only_step: str | None = None


class LiveRun(NamedTuple):
    id: int
    node_id: int | None
    schedule_id: int | None = None


# `+ 0` stops the planner from reading the workflow's whole history.
_OF_WORKFLOW = runs.c.workflow_id + 0 == workflows.c.id


@statement
def _insert(terms: Terms) -> ClauseElement:
    given = terms.rows(
        position=Kind.INTEGER,
        start_key=Kind.DIGEST,
        parameters=Kind.TEXT,
        arguments=Kind.TEXT,
        title=Kind.TEXT,
        title_key=Kind.DIGEST,
        due_at=Kind.INTEGER,
        retry_of=Kind.INTEGER,
        parent_id=Kind.INTEGER,
        sealed_parameters=Kind.TEXT,
        day=Kind.DIGEST,
        only_step=Kind.TEXT,
    )
    retried = runs.alias("retried")
    is_retried = retried.c.id == given.c.retry_of
    origin = select(func.coalesce(retried.c.origin_id, retried.c.id)).where(is_retried)
    salt = select(retried.c.key_salt).where(is_retried)
    source = select(given).where(
        workflows.c.name_key == terms.digest("name_key"),
        no_row(runs.c.start_key == given.c.start_key),
        no_row(runs.c.title_key == given.c.title_key, _OF_WORKFLOW, queues.is_live(terms)),
    )
    return queues.insert_runs(
        terms,
        source.order_by(given.c.position),
        version=terms.integer("version"),
        due_at=func.coalesce(given.c.due_at, terms.now),
        ready_at=terms.now,
        origin_id=origin.scalar_subquery(),
        key_salt=case((given.c.retry_of.is_(None), terms.now), else_=salt.scalar_subquery()),
        **{name: given.c[name] for name in Start._fields if name != "due_at"},
    )


_insert_some = guard(_insert.build)


def _matching(terms: Terms, key: str) -> Select[Any]:
    given = terms.rows(wanted=Kind.DIGEST)
    found = select_keyed_run(given.c.wanted).where(runs.c[key] == given.c.wanted, _OF_WORKFLOW)
    return found.where(queues.is_live(terms)) if key == "title_key" else found


_by_key = keyed_run_row(lambda terms: _matching(terms, "start_key"))
_by_title = keyed_run_row(lambda terms: _matching(terms, "title_key"))


@returns(LiveRun)
def _live(terms: Terms) -> Select[Any]:
    return (
        select_row(LiveRun, runs)
        .where(
            runs.c.workflow_id == terms.integer("workflow"),
            runs.c.step.is_(None),
            runs.c.cancel_reason.is_(None),
            queues.is_live(terms),
        )
        .limit(1000)
    )


@returns(LiveRun)
def _outdated(terms: Terms) -> Select[Any]:
    return (
        select_row(LiveRun, runs)
        .where(
            runs.c.workflow_id == terms.integer("workflow"),
            runs.c.version < terms.integer("version"),
            runs.c.parent_id.is_(None),  # A parent waits for this exact run.
            runs.c.cancel_reason.is_(None),
            runs.c.schedule_id.is_not(None) | (terms.integer("only_scheduled") == 0),
            queues.is_live(terms),
        )
        .limit(100)
    )


@statement
def _free_titles(terms: Terms) -> ClauseElement:
    return update(runs).where(runs.c.id == terms.rows(id=Kind.INTEGER).c.id).values(title_key=None)


@statement
def _withdraw_needless(terms: Terms) -> ClauseElement:
    """Delete the replacements of runs that ended by themselves just before they were cancelled."""
    old = runs.alias("old")
    has_ended = old.c.status.in_([Status.COMPLETED.value, Status.ERROR.value])
    return delete(runs).where(
        runs.c.start_key.in_(select(terms.rows(start_key=Kind.DIGEST))),
        runs.c.claim == 0,
        ~no_row(old.c.id == runs.c.retry_of, has_ended),
    )


def insert_query(name_key: str, version: int, starts: Sequence[Start]) -> Query:
    """Return a query that creates a run for each start.

    It leaves out a start if a run already has its key, or if a live run has its title.
    """
    keys: set[str | None] = set()
    rows = []
    for position, start in enumerate(starts):
        own = {start.start_key, start.title_key} - {None}
        if keys.isdisjoint(own):
            keys.update(own)
            rows.append((position, *start))
    return _insert(name_key=name_key, version=version, rows=rows)


def enqueue(
    database: Database,
    workflow: WorkflowRecord,
    starts: Sequence[Start],
    *,
    after: Sequence[Query] = (),
    if_unchanged: bool = False,
    if_new: bool = False,
) -> list[Run]:
    """Queue the starts, and return the new or existing run for each one.

    The queries in `after` run in the same transaction. Raises ConflictError if the workflow was
    deleted, if it was edited and `if_unchanged` is set, or if no run is new and `if_new` is set.
    """
    found: dict[str | None, Run] = {}
    if if_unchanged:
        lock = queues.lock_unchanged(workflow=workflow.id, revision=workflow.revision)
    else:
        lock = queues.lock_existing(workflow.id)
    # The run that has the title may end between the write and the read. We then try again.
    while missing := [s for s in starts if s.start_key not in found and s.title_key not in found]:
        reads = [_by_key(rows=[(key,) for key in {start.start_key for start in missing}])]
        if titles := {start.title_key for start in missing} - {None}:
            reads.append(_by_title(rows=[(title,) for title in titles]))
        insertion = insert_query(workflow.name_key, workflow.version.number, missing)
        if if_new:
            insertion = insertion._replace(statement=_insert_some)
        handled = unhandled.note_retries(start.retry_of for start in missing)
        results = database.write([lock, insertion, *after, *handled], wake=[MASTER], then=reads)
        for rows in (*results.of_each(_by_key), *results.of_each(_by_title)):
            found.update((row.key, row.run) for row in rows if row.run.workflow_id == workflow.id)
    return [found.get(start.start_key) or found[start.title_key] for start in starts]


def run_with_key(database: Database, start_key: str) -> Run | None:
    found = database.fetch_one(_by_key(rows=[(start_key,)]))
    return found.run if found else None


def live_runs_titled(database: Database, title: str) -> list[Run]:
    """Return the live runs that have this title, in all workflows."""
    return [row.run for row in database.fetch(_by_title(rows=[(title_key(title),)]))]


def some_live_runs(database: Database, workflow_id: int) -> list[LiveRun]:
    """Return up to 1,000 live runs of the workflow that nobody has cancelled yet."""
    return database.fetch(_live(workflow=workflow_id))


def outdated_runs(
    database: Database, workflow_id: int, version: int, *, only_scheduled: bool
) -> list[LiveRun]:
    """Return up to 100 live runs of earlier versions that nobody has cancelled yet."""
    read = _outdated(workflow=workflow_id, version=version, only_scheduled=int(only_scheduled))
    return database.fetch(read)


def cancel(
    database: Database,
    workflow_id: int,
    workflow: str | None,
    live: Sequence[LiveRun],
    why: str,
    also: Sequence[Query] = (),
) -> None:
    """Cancel these runs. A repeating workflow or a service then gets a new next run.

    `workflow` is its name, or None for the hidden workflow of a test.
    """
    database.write(
        [
            queues.lock([workflow_id]),
            *queues.cancel_queries([run.id for run in live], why),
            *also,
            queues.queue_next([queues.NextRun(workflow, delay=SECOND)] if workflow else []),
        ],
        wake={MASTER, *(run.node_id for run in live if run.node_id)},
    )


def replace_runs(
    database: Database,
    workflow: WorkflowRecord,
    live: Sequence[LiveRun],
    starts: Sequence[Start],
    why: str,
) -> None:
    """Cancel runs and queue new ones in one transaction. The new runs take over the titles."""
    freed = _free_titles(rows=[(run.id,) for run in live])
    insertion = insert_query(workflow.name_key, workflow.version.number, starts)
    needless = _withdraw_needless(rows=[(start.start_key,) for start in starts])
    cancel(database, workflow.id, workflow.name, live, why, [freed, insertion, needless])
