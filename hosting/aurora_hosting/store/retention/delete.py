"""Deletes runs and the data of deleted workflows, in batches that never lock a whole table."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any, NamedTuple

from sqlalchemy import (
    ClauseElement,
    Column,
    ColumnElement,
    FromClause,
    Select,
    Table,
    delete,
    func,
    select,
)

from aurora_hosting.store.files import outputs
from aurora_hosting.store.reports.totals import lock_totals
from aurora_hosting.store.retention import failures, files, pruned_ranges
from aurora_hosting.store.runs.draft_runs import DRAFT_VERSION
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.dialects.base import Rows
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Kind, Query, Terms, no_row, statement
from aurora_hosting.store.triggers import edits
from aurora_hosting.store.workflows import bundles
from aurora_schema.tables import (
    approvals,
    attempts,
    logs,
    pipeline_steps,
    runs,
    signals,
    skips,
    steps,
    titles,
    versions,
    workflows,
)
from aurora_schema.values import WatchedBy

BATCH = 1000
# These rows and their index entries need too few locks for SQL Server to lock the whole table.
MOST_RUNS = 250
MOST_STATEMENTS = 200

# Work that happens while the caller iterates. Each item is one short transaction.
Batches = Iterator[object]


class _RunToDelete(NamedTuple):
    id: int
    watched: int | None


class _LogSize(NamedTuple):
    run_id: int
    claim: int
    lines: int


class _PipelineStepKey(NamedTuple):
    run_id: int
    position: int
    item: int


class _StepKey(NamedTuple):
    run_id: int
    step_key: str


def _some_ids(terms: Terms, table: Table) -> Select[Any]:
    of_workflow = table.c.workflow_id == terms.integer("workflow")
    return select(table.c.id).where(of_workflow).order_by(table.c.id).limit(MOST_RUNS)


def _delete_given(terms: Terms, key: Column[Any]) -> ClauseElement:
    return delete(key.table).where(key.in_(select(terms.rows(id=Kind.INTEGER))))


_some_runs = returns(_RunToDelete)(lambda terms: _some_ids(terms, runs).add_columns(runs.c.watched))
_some_skips = statement(lambda terms: _some_ids(terms, skips))
_delete_runs = statement(lambda terms: _delete_given(terms, runs.c.id))
_delete_attempts = statement(lambda terms: _delete_given(terms, attempts.c.run_id))
_delete_titles = statement(lambda terms: _delete_given(terms, titles.c.run_id))
_delete_logs = statement(lambda terms: _delete_given(terms, logs.c.run_id))
_delete_signals = statement(lambda terms: _delete_given(terms, signals.c.run_id))
_delete_last_steps = statement(lambda terms: _delete_given(terms, steps.c.run_id))
_delete_pipeline_steps = statement(lambda terms: _delete_given(terms, pipeline_steps.c.run_id))
_delete_some_signals = statement(lambda terms: _delete_given(terms, signals.c.id))
_delete_approvals = statement(lambda terms: _delete_given(terms, approvals.c.run_id))
_delete_some_approvals = statement(lambda terms: _delete_given(terms, approvals.c.id))
_delete_skips = statement(lambda terms: _delete_given(terms, skips.c.id))


@returns(_LogSize)
def _log_sizes(terms: Terms) -> Select[Any]:
    given = terms.rows(id=Kind.INTEGER)
    found = select_row(_LogSize, logs, lines=func.count()).where(logs.c.run_id == given.c.id)
    return found.group_by(logs.c.run_id, logs.c.claim)


@statement
def _delete_some_lines(terms: Terms) -> ClauseElement:
    def of_claim(table: FromClause) -> ColumnElement[bool]:
        return (table.c.run_id == terms.integer("run")) & (table.c.claim == terms.integer("claim"))

    others = logs.alias("others")
    first = select(others.c.number).where(of_claim(others)).order_by(others.c.number).limit(BATCH)
    # With IN, PostgreSQL may read the batch again for each line of the log.
    last = select(func.max(first.subquery("batch").c.number)).scalar_subquery()
    return delete(logs).where(of_claim(logs), logs.c.number <= last)


@returns(_StepKey)
def _some_steps(terms: Terms) -> Select[Any]:
    given = terms.rows(id=Kind.INTEGER)
    return select_row(_StepKey, steps).where(steps.c.run_id == given.c.id).limit(BATCH)


@statement
def _delete_steps(terms: Terms) -> ClauseElement:
    wanted = select(terms.rows(step_key=Kind.DIGEST))
    return delete(steps).where(steps.c.run_id == terms.integer("run"), steps.c.step_key.in_(wanted))


@returns(_PipelineStepKey)
def _some_pipeline_steps(terms: Terms) -> Select[Any]:
    is_given = pipeline_steps.c.run_id == terms.rows(id=Kind.INTEGER).c.id
    found = select_row(_PipelineStepKey, pipeline_steps).where(is_given)
    return found.order_by(*pipeline_steps.primary_key).limit(BATCH)


@statement
def _delete_some_pipeline_steps(terms: Terms) -> ClauseElement:
    """Delete the rows of these runs up to the given one."""
    run_id, position, item = pipeline_steps.primary_key
    last_run, last_position, last_item = map(terms.integer, _PipelineStepKey._fields)
    in_last_run = (position < last_position) | ((position == last_position) & (item <= last_item))
    return delete(pipeline_steps).where(
        run_id.in_(select(terms.rows(id=Kind.INTEGER))),
        (run_id < last_run) | ((run_id == last_run) & in_last_run),
    )


@statement
def _bundles(terms: Terms) -> ClauseElement:
    return select(versions.c.sha256).where(versions.c.workflow_id == terms.integer("workflow"))


@statement
def _delete_versions(terms: Terms) -> ClauseElement:
    return delete(versions).where(versions.c.workflow_id == terms.integer("workflow"))


def _some_of_runs(terms: Terms, table: Table) -> ClauseElement:
    given = terms.rows(id=Kind.INTEGER)
    return select(table.c.id).where(table.c.run_id == given.c.id).limit(BATCH)


_some_signals = statement(lambda terms: _some_of_runs(terms, signals))
_some_approvals = statement(lambda terms: _some_of_runs(terms, approvals))


def _select_deleted() -> Select[Any]:
    is_deleted = no_row(workflows.c.id == versions.c.workflow_id)
    return select(versions.c.workflow_id).distinct().where(is_deleted)


_deleted_workflows = statement(lambda terms: _select_deleted())
_deleted_tests = statement(
    lambda terms: _select_deleted().where(versions.c.number == DRAFT_VERSION)
)


def _delete_logs_of(database: Database, run_ids: Rows) -> Batches:
    """Delete the logs of these runs: a long log in pieces, and short logs several at a time."""
    gathered: Rows = []
    lines = 0
    sizes = sorted(database.fetch(_log_sizes(rows=run_ids)))
    for run_id, of_run in groupby(sizes, lambda size: size.run_id):
        for size in of_run:
            for _ in range(size.lines // BATCH):
                yield database.write([_delete_some_lines(run=run_id, claim=size.claim)])
            lines += size.lines % BATCH
        gathered.append((run_id,))
        if lines >= BATCH:
            yield database.write([_delete_logs(rows=gathered)])
            gathered, lines = [], 0
    if gathered:
        yield database.write([_delete_logs(rows=gathered)])


def delete_runs(database: Database, run_ids: Rows, *also: Query) -> Batches:
    """Delete these runs with their logs, outputs, files, steps, signals, questions and attempts.

    The runs are deleted last, so an interruption leaves no rows without a run. The queries `also`
    commit in that last transaction.
    """
    yield from _delete_logs_of(database, run_ids)
    while outputs.delete_some(database, run_ids):
        yield None
    yield from files.delete_own(database, run_ids)
    while len(keys := database.fetch(_some_steps(rows=run_ids))) == BATCH:
        groups = islice(groupby(sorted(keys), lambda key: key.run_id), MOST_STATEMENTS)
        yield database.write(
            [_delete_steps(run=run, rows=[(key.step_key,) for key in own]) for run, own in groups]
        )
    while len(last := database.fetch(_some_pipeline_steps(rows=run_ids))) == BATCH:
        yield database.write([_delete_some_pipeline_steps(rows=run_ids, **last[-1]._asdict())])
    while len(found := database.read(_some_signals(rows=run_ids))[0]) == BATCH:
        yield database.write([_delete_some_signals(rows=found)])
    while len(found := database.read(_some_approvals(rows=run_ids))[0]) == BATCH:
        yield database.write([_delete_some_approvals(rows=found)])
    rest = (
        _delete_approvals,
        _delete_last_steps,
        _delete_signals,
        _delete_attempts,
        _delete_runs,
        _delete_titles,
        failures.audit_unhandled,
        failures.delete_given,
        _delete_pipeline_steps,
    )
    yield database.write([lock_totals(), *(write(rows=run_ids) for write in rest), *also])


def _delete_remaining_data(database: Database, workflow_id: int) -> Batches:
    """Delete the runs, skips, kept files, versions and bundles of a deleted workflow.

    The versions are deleted after the runs and skips, because remaining versions tell the master
    that a deletion is unfinished.
    """
    while found := database.fetch(_some_runs(workflow=workflow_id)):
        deletable = [(run.id,) for run in found if run.watched != WatchedBy.OTHER_RUNS]
        if not deletable:
            return  # The master must first tell the related runs that these runs have ended.
        yield from delete_runs(database, deletable)
    while ids := database.read(_some_skips(workflow=workflow_id))[0]:
        yield database.write([_delete_skips(rows=ids)])
    yield from files.KEPT.delete(database, workflow_id)
    [used] = database.read(_bundles(workflow=workflow_id))
    database.write(
        [pruned_ranges.drop(workflow=workflow_id), _delete_versions(workflow=workflow_id)]
    )
    for (sha256,) in used:
        bundles.delete_if_unused(database, sha256)
        yield sha256


def purge(database: Database, workflow_id: int) -> None:
    """Delete at once all data that remains of a deleted workflow, and of deleted tests."""
    edits.sweep(database)
    tests = [hidden for (hidden,) in database.read(_deleted_tests())[0]]
    for deleted in (workflow_id, *tests):
        for _ in _delete_remaining_data(database, deleted):
            pass


def finish_deletions(database: Database) -> Batches:
    """Finish the deletions of workflows that were interrupted."""
    edits.sweep(database)
    for (workflow_id,) in database.read(_deleted_workflows())[0]:
        yield from _delete_remaining_data(database, workflow_id)
