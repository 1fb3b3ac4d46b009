"""The changes that a run makes outside itself. Each commits together with its saved step."""

from collections.abc import Sequence

from sqlalchemy import ClauseElement, Update, cast, func, select, update

from aurora_hosting.store.cluster.nodes import NodeRecord, present
from aurora_hosting.store.runs import queues, starts, unhandled
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import Query, Terms, guard, statement
from aurora_hosting.store.sql.wakeups import MASTER
from aurora_hosting.store.tasks.saved_steps import StepRow, save_queries, this_step
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_schema.columns import Digest
from aurora_schema.tables import runs, steps
from aurora_schema.values import WatchedBy


def owned_run(terms: Terms) -> Update:
    """Return an UPDATE that matches the run only while the node still holds this claim."""
    return update(runs).where(
        runs.c.id == terms.integer("run"),
        runs.c.claim == terms.integer("claim"),
        runs.c.node_id + 0 == terms.integer("node"),
    )


@guard
def _check_owner(terms: Terms) -> ClauseElement:
    is_done = select(steps.c.step_key).where(this_step(terms), steps.c.result.is_not(None))
    watched = func.coalesce(terms.integer("watched"), runs.c.watched)
    return owned_run(terms).where(is_done.scalar_subquery().is_(None)).values(watched=watched)


@guard
def _link_child(terms: Terms) -> ClauseElement:
    child = select(runs.c.id).where(runs.c.start_key == terms.digest("start_key")).scalar_subquery()
    linked = update(steps).values(child_id=child, result=cast(child, Digest))
    return linked.where(this_step(terms), child.is_not(None))


@statement
def _link_run(terms: Terms) -> ClauseElement:
    return update(steps).where(this_step(terms)).values(child_id=terms.integer("child"))


def _owner_check(node: int, row: StepRow, watched: int | None = None) -> Query:
    return _check_owner(node=node, run=row.id, claim=row.claim, key=row.step.key, watched=watched)


def commit(
    database: Database,
    node: NodeRecord,
    row: StepRow,
    effect: Sequence[Query] = (),
    *,
    queue: int | None = None,
) -> None:
    """Commit the `effect` queries and save the step, in one transaction.

    `queue` is the id of a workflow whose queue the effect needs locked. Raises ConflictError if the
    step has a result already, or if the node no longer holds the claim.
    """
    locks = [queues.lock([queue])] if queue else []
    writes = [
        present(node),
        *locks,
        _owner_check(node.id, row),
        *effect,
        *save_queries(node.id, [row]),
    ]
    database.write(writes, wake=[MASTER] if queue else [])


def link_existing_child(database: Database, node: NodeRecord, row: StepRow, child: int) -> None:
    """Save a start step whose child exists already. Raises ConflictError as `commit` does."""
    link = _link_run(run=row.id, key=row.step.key, child=child)
    database.write([present(node), _owner_check(node.id, row), *save_queries(node.id, [row]), link])


def start_child(
    database: Database,
    node: NodeRecord,
    row: StepRow,
    workflow: WorkflowRecord,
    start: starts.Start,
    *,
    displaces: int | None = None,
    inherited: Sequence[Query] = (),
) -> None:
    """Start a child run, and save its id as the step's result.

    The run `displaces` gives up its title to the child. The writes in `inherited` give it the
    finished steps of the run that it retries. Raises ConflictError as `commit` does, and also if
    another live run has the title.
    """
    database.write(
        [
            present(node),
            queues.lock_existing(workflow.id),
            _owner_check(node.id, row, watched=WatchedBy.OTHER_RUNS.value),
            *([starts._free_titles(rows=[(displaces,)])] if displaces else []),
            starts.insert_query(workflow.name_key, workflow.version.number, [start]),
            *inherited,
            *unhandled.note_retries([start.retry_of]),
            *save_queries(node.id, [row]),
            _link_child(run=row.id, key=row.step.key, start_key=start.start_key),
        ],
        wake=[MASTER],
    )
