"""The reads and writes of a node about its runs: it begins them, logs, and reports their ends."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import (
    ClauseElement,
    Select,
    case,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from aurora_hosting.access.reach import Reach
from aurora_hosting.common.fault_points import fault_point
from aurora_hosting.models import Status
from aurora_hosting.options import Options, load_options
from aurora_hosting.store.cluster.lease import Fence, fenced
from aurora_hosting.store.cluster.nodes import NodeRecord, NodeState, is_own_row, present
from aurora_hosting.store.runs import warning_times
from aurora_hosting.store.runs.claims import claims
from aurora_hosting.store.runs.endings import Ending, ending_queries, lock_queries
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import Results, returns, select_row
from aurora_hosting.store.sql.statements import Kind, Query, Terms, guard, no_row, statement
from aurora_hosting.store.sql.wakeups import MASTER
from aurora_hosting.timetables.days import day_of
from aurora_schema.tables import logs, nodes, own_files, runs, versions, workflows


class Held(NamedTuple):
    """A run that is assigned to a node."""

    id: int
    claim: int
    status: str
    cancel_reason: str | None


class Assignment(NamedTuple):
    """Everything that a node needs in order to begin a run."""

    id: int
    claim: int
    status: str
    attempt: int
    streak: int
    workflow_id: int
    version: int
    schedule_id: int | None
    origin_id: int | None
    key_salt: int | None
    due_at: int
    given_day: str | None
    pool_key: str | None
    time_left: int | None
    parameters: str
    arguments: str | None
    sealed_parameters: str | None
    workflow: str
    sha256: str
    options: Options
    parent_id: int | None = None
    step: str | None = None
    item: int | None = None  # the position in the step's `for_each`
    files_revision: int | None = None  # that of the workflow's kept files
    has_own_files: int = 0
    files_node: str | None = None  # It was sent to this node for one of its own files.
    # This is what the workflow reaches now. The run's own options may be older than that.
    reach: Reach = Reach()
    test_of: str | None = None  # This is set if the run is a test, or a step of one.

    @property
    def files_owner(self) -> int:
        """Return the id of the run whose own files this run gets."""
        return self.pipeline_id or self.id

    @property
    def pipeline_id(self) -> int | None:
        """Return the id of the pipeline's run, if this run is one of its steps."""
        return self.parent_id if self.step else None

    @property
    def day(self) -> date:
        return day_of(self.given_day, self.due_at, self.options.timezone)


class Holdings(NamedTuple):
    """All runs that a node holds, and the details of the runs that it has not begun."""

    held: list[Held]
    unbegun: list[Assignment]


class LogRow(NamedTuple):
    id: int
    claim: int
    number: int
    logged_at: int
    source: str
    line: str
    step: str | None = None


class LogGap(NamedTuple):
    """A range of log lines to delete, because the log has grown past its size limit."""

    id: int
    claim: int
    first: int
    last: int


@returns(Held)
def _held(terms: Terms) -> Select[Any]:
    # A node launches what this shows as Running, so it must not see another node's runs.
    is_known = ~no_row(is_own_row(terms))
    return select_row(Held, runs).where(runs.c.node_id == terms.integer("node"), is_known)


def select_assignment() -> Select[Any]:
    name = select(workflows.c.name).where(workflows.c.id == runs.c.workflow_id)
    bundle = select(versions.c.sha256).where(
        versions.c.workflow_id == runs.c.workflow_id, versions.c.number == runs.c.version
    )
    owner = case((runs.c.step.is_(None), runs.c.id), else_=runs.c.parent_id)
    return select_row(
        Assignment,
        runs,
        given_day=runs.c.day,
        workflow=name,
        sha256=bundle,
        reach=name.with_only_columns(workflows.c.options),
        files_revision=name.with_only_columns(workflows.c.files_revision),
        has_own_files=case((no_row(own_files.c.owner_id == owner), 0), else_=1),
    )


def _assignments(terms: Terms) -> Select[Any]:
    return select_assignment().where(runs.c.node_id == terms.integer("node"))


assignment_row = returns(
    Assignment, options=load_options, reach=lambda stored: load_options(stored).reached
)
_all_assignments = assignment_row(_assignments)


@assignment_row
def _unbegun(terms: Terms) -> Select[Any]:
    return _assignments(terms).where(runs.c.status == Status.SCHEDULED.value)


@statement
def _begin(terms: Terms) -> ClauseElement:
    given, owned = claims(terms, folder=Kind.TEXT, warn_after=Kind.INTEGER)
    return (
        update(runs)
        .where(owned, runs.c.status == Status.SCHEDULED.value)
        .values(
            status=Status.RUNNING.value,
            started_at=func.coalesce(runs.c.started_at, terms.now),
            attempt_started_at=func.coalesce(runs.c.attempt_started_at, terms.now),
            warn_at=warning_times.on_begin(terms, given.c.warn_after),
            folder=given.c.folder,
            error=None,
        )
    )


@statement
def _lend_slot(terms: Terms) -> ClauseElement:
    _, owned = claims(terms)
    return update(runs).where(owned).values(lends_slot=1)


@statement
def _append_logs(terms: Terms) -> ClauseElement:
    given, owned = claims(
        terms,
        number=Kind.INTEGER,
        logged_at=Kind.INTEGER,
        source=Kind.DIGEST,
        line=Kind.TEXT,
        step=Kind.DIGEST,
    )
    is_new = no_row(
        logs.c.run_id == given.c.id, logs.c.claim == given.c.claim, logs.c.number == given.c.number
    )
    lines = select(*given.c, runs.c.attempt).where(owned, is_new)
    return insert(logs).from_select(["run_id", *LogRow._fields[1:], "attempt"], lines)


@statement
def _drop_logs(terms: Terms) -> ClauseElement:
    return delete(logs).where(
        logs.c.run_id == terms.integer("id"),
        logs.c.claim == terms.integer("claim"),
        logs.c.number.between(terms.integer("first"), terms.integer("last")),
        exists().where(
            runs.c.id == terms.integer("id"),
            runs.c.claim == terms.integer("claim"),
            runs.c.node_id == terms.integer("node"),
        ),
    )


@guard
def _give_up(terms: Terms) -> ClauseElement:
    is_present = nodes.c.state.in_([NodeState.ACTIVE.value, NodeState.DRAINING.value])
    return (
        update(nodes)
        .where(
            nodes.c.id == terms.integer("node"),
            nodes.c.last_seen_at == terms.integer("last_seen_at"),
        )
        .values(state=case((is_present, NodeState.LOST.value), else_=nodes.c.state))
    )


def holding_reads(node: NodeRecord) -> list[Query]:
    return [_held(node=node.id, token=node.token), _unbegun(node=node.id)]


def holdings_of(results: Results) -> Holdings:
    return Holdings(results.of(_held), results.of(_unbegun))


def holdings(database: Database, node: NodeRecord) -> Holdings:
    """Return all runs that a node holds, and the details of the runs that it has not begun."""
    return holdings_of(database.read(*holding_reads(node)))


def assignments(database: Database, node: int) -> list[Assignment]:
    """Return the details of all runs that a node holds."""
    return database.fetch(_all_assignments(node=node))


@fault_point("begin")
def begin(
    database: Database,
    node: NodeRecord,
    folders: dict[tuple[int, int], str],
    options: Mapping[tuple[int, int], Options] | None = None,
) -> list[Held]:
    """Mark the runs as Running, and return all runs that the node then holds.

    `folders` maps each pair of run id and claim to the run's folder, and `options` to its options.
    """
    limits = {claim: warning_times.warn_after(own) for claim, own in (options or {}).items()}
    rows = [(*claim, folder, limits.get(claim)) for claim, folder in folders.items()]
    results = database.write(
        [present(node), _begin(node=node.id, rows=rows)],
        then=[_held(node=node.id, token=node.token)],
    )
    return results.of(_held)


def lend_slots(database: Database, node: NodeRecord, loading: Sequence[tuple[int, int]]) -> None:
    """Let other workflows use the slots of these runs, because the runs are slow to load."""
    database.write([present(node), _lend_slot(node=node.id, rows=loading)], wake=[MASTER])


@fault_point("report")
def report(
    database: Database,
    node: NodeRecord,
    lines: Sequence[LogRow] = (),
    gaps: Sequence[LogGap] = (),
    endings: Sequence[Ending] = (),
    *,
    is_master: bool = False,
) -> None:
    """Store a node's log lines and endings. Ignore any whose claim the node no longer holds."""
    queries = [present(node), *lock_queries(endings)]
    if lines:
        queries.append(_append_logs(node=node.id, rows=lines))
    queries += [_drop_logs(node=node.id, **gap._asdict()) for gap in gaps]
    wake = [MASTER] if endings and not is_master else []
    database.write([*queries, *ending_queries(node.id, endings)], wake=wake)


@fault_point("give_up")
def give_up(database: Database, fence: Fence, node: NodeRecord, endings: Sequence[Ending]) -> None:
    """Mark a silent node as lost, and apply these endings to its runs.

    Raises ConflictError if the node has written anything since `node` was read.
    """
    silent = _give_up(node=node.id, last_seen_at=node.last_seen_at)
    queries = [fenced(fence), silent, *lock_queries(endings), *ending_queries(node.id, endings)]
    database.write(queries)
