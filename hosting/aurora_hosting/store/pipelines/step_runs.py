"""The queries that create the runs of a pipeline's steps, and the queues in which they wait."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import ClauseElement, delete, func, insert, literal, null, select, update

from aurora_hosting.store.runs import queues, starts, unhandled
from aurora_hosting.store.sql.digests import digest
from aurora_hosting.store.sql.statements import Kind, Query, Terms, no_row, statement
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_schema import tables
from aurora_schema.tables import runs, workflows
from aurora_schema.values import OWN_QUEUE, WatchedBy


class StepQueue(NamedTuple):
    workflow_id: int
    step_queue: int
    options: str

    @classmethod
    def of(cls, workflow_id: int, options: str) -> "StepQueue":
        """Return the queue of the workflow's steps that are placed by these options."""
        return cls(workflow_id, int(digest(options)[:15], 16) + 1, options)


class StepRun(NamedTuple):
    """The values of a new run that runs a job of its pipeline's bundle."""

    start_key: str
    parent_id: int
    step: str
    item: int | None
    step_queue: int
    day: str
    options: str
    parameters: str
    sealed_parameters: str | None
    retry_of: int | None


class StepStart(NamedTuple):
    queue: StepQueue
    run: StepRun
    inherited: Sequence[Query] = ()  # These give it the finished tasks of the run that it retries.


class ChildStart(NamedTuple):
    """A run of another workflow. If a live run has its title, the step waits for that run."""

    workflow: WorkflowRecord
    run: starts.Start
    inherited: Sequence[Query] = ()


@statement
def _add_queues(terms: Terms) -> ClauseElement:
    given = terms.rows(workflow_id=Kind.INTEGER, step_queue=Kind.INTEGER, options=Kind.TEXT)
    is_new = no_row(*(column == given.c[column.name] for column in tables.queues.primary_key))
    # The master may remember the counter of an earlier row with this key, so it starts higher.
    source = select(*given.c, terms.now).where(is_new)
    return insert(tables.queues).from_select([*StepQueue._fields, "changes"], source)


@statement
def _lock_queues(terms: Terms) -> ClauseElement:
    given = terms.rows(workflow_id=Kind.INTEGER, step_queue=Kind.INTEGER)
    is_given = (column == given.c[column.name] for column in tables.queues.primary_key)
    return queues.mark_changed(terms).where(*is_given)


@statement
def drop_unused_queues(terms: Terms) -> ClauseElement:
    """Delete the step queues of a workflow that has no live run."""
    workflow = terms.integer("workflow")
    return delete(tables.queues).where(
        tables.queues.c.workflow_id == workflow,
        tables.queues.c.step_queue != OWN_QUEUE,
        queues.first_live(runs, runs.c.workflow_id == workflow, runs.c.claim > 0).is_(None),
    )


@statement
def _insert(terms: Terms) -> ClauseElement:
    given = terms.rows(
        position=Kind.INTEGER,
        start_key=Kind.DIGEST,
        parent_id=Kind.INTEGER,
        step=Kind.TEXT,
        item=Kind.INTEGER,
        step_queue=Kind.INTEGER,
        day=Kind.DIGEST,
        options=Kind.TEXT,
        parameters=Kind.TEXT,
        sealed_parameters=Kind.TEXT,
        retry_of=Kind.INTEGER,
    )
    parent, retried = runs.alias("parent"), runs.alias("retried")
    is_retried = retried.c.id == given.c.retry_of
    origin = select(func.coalesce(retried.c.origin_id, retried.c.id)).where(is_retried)
    salt = select(retried.c.key_salt).where(is_retried)
    source = select(given).where(
        parent.c.id == given.c.parent_id, workflows.c.id == parent.c.workflow_id + 0
    )
    return queues.insert_runs(
        terms,
        source.order_by(given.c.position),
        version=parent.c.version,
        due_at=parent.c.due_at,
        ready_at=terms.now,
        title=null(),
        title_key=null(),
        watched=literal(WatchedBy.OTHER_RUNS.value),
        origin_id=origin.scalar_subquery(),
        key_salt=func.coalesce(salt.scalar_subquery(), terms.now),
        **{name: given.c[name] for name in StepRun._fields},
    )


@statement
def _watch_titled(terms: Terms) -> ClauseElement:
    """Watch the runs that have these titles. This also keeps them live until the commit."""
    given = terms.rows(title_key=Kind.DIGEST, workflow_id=Kind.INTEGER)
    is_given = runs.c.title_key == given.c.title_key, runs.c.workflow_id + 0 == given.c.workflow_id
    return update(runs).where(*is_given).values(watched=WatchedBy.OTHER_RUNS.value)


@statement
def _watch_started(terms: Terms) -> ClauseElement:
    is_given = runs.c.start_key == terms.rows(start_key=Kind.DIGEST).c.start_key
    return update(runs).where(is_given).values(watched=WatchedBy.OTHER_RUNS.value)


def lock_queries(steps: Sequence[StepStart], children: Sequence[ChildStart]) -> list[Query]:
    """Return the queries that lock the queues. They fail if a child's workflow was deleted."""
    locks = list(map(queues.lock_existing, sorted({child.workflow.id for child in children})))
    if own := sorted({step.queue for step in steps}):
        locks += [_add_queues(rows=own), _lock_queues(rows=[queue[:2] for queue in own])]
    return locks


def start_queries(steps: Sequence[StepStart], children: Sequence[ChildStart]) -> list[Query]:
    """Return the queries that create these runs. They must come after `lock_queries`."""
    queries = []
    if steps:
        queries.append(_insert(rows=[(place, *step.run) for place, step in enumerate(steps)]))
    if titled := {(one.run.title_key, one.workflow.id) for one in children if one.run.title_key}:
        queries.append(_watch_titled(rows=list(titled)))
    for version, own in groupby(sorted(children, key=_version_of), _version_of):
        queries.append(starts.insert_query(*version, [child.run for child in own]))
    if children:
        queries.append(_watch_started(rows=[(child.run.start_key,) for child in children]))
        queries += unhandled.note_retries(child.run.retry_of for child in children)
    everything: list[StepStart | ChildStart] = [*steps, *children]
    return queries + [query for start in everything for query in start.inherited]


def _version_of(child: ChildStart) -> tuple[str, int]:
    return child.workflow.name_key, child.workflow.version.number
