"""Prunes each workflow's old runs and versions."""

from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Select, case, delete, select

from aurora_hosting.common.instants import SECOND
from aurora_hosting.store.retention import failures, pruned_ranges
from aurora_hosting.store.retention.delete import MOST_RUNS, Batches, delete_runs
from aurora_hosting.store.retention.pruned_ranges import PrunedRange
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import RowStatement, returns, select_row
from aurora_hosting.store.sql.statements import Terms, no_row, statement
from aurora_hosting.store.workflows import bundles
from aurora_schema.tables import pipeline_steps, runs, steps, versions, workflows

PAGE = 200
# A failure that alerts have not reported is kept for this long. It needs a limit, because the
# failure is never reported if its alert channel is removed.
ALERTED_WITHIN = 3600 * SECOND


class Keep(NamedTuple):
    """What to keep: everything younger than `period`, and each workflow's `latest` items."""

    period: int
    latest: int


class _Oldest(NamedTuple):
    """The times that tell whether a workflow has anything to prune."""

    now: int
    id: int
    first_end: int  # when the workflow's oldest run ended; read it only if `first_kept` is set
    first_kept: int | None  # when the oldest of the latest runs, which are always kept, ended
    first_outdated: int | None  # when the oldest version that is not among the latest was created


class _OldRun(NamedTuple):
    finished_at: int
    id: int
    due_at: int
    is_deletable: int
    step: str | None


class _OldVersion(NamedTuple):
    number: int
    sha256: str


@cache
def _oldest_statement(latest_runs: int) -> RowStatement[_Oldest]:
    """Return one statement for each number, as SQLAlchemy needs a literal OFFSET on SQL Server."""
    return returns(_Oldest)(lambda terms: _oldest(terms, latest_runs))


def _oldest(terms: Terms, latest_runs: int) -> Select[Any]:
    ended = select(runs.c.finished_at).where(
        runs.c.workflow_id == workflows.c.id, runs.c.finished_at.is_not(None)
    )
    newest_first = ended.where(runs.c.step.is_(None)).order_by(runs.c.finished_at.desc())
    outdated = select(versions.c.created_at).where(
        versions.c.workflow_id == workflows.c.id,
        versions.c.number <= workflows.c.version - terms.integer("versions"),
    )
    found = select_row(
        _Oldest,
        workflows,
        now=terms.now,
        first_end=ended.order_by(runs.c.finished_at).limit(1).scalar_subquery(),
        first_kept=newest_first.offset(latest_runs - 1).limit(1).scalar_subquery(),
        first_outdated=outdated.order_by(versions.c.number).limit(1).scalar_subquery(),
    )
    return found.where(workflows.c.id > terms.integer("after")).order_by(workflows.c.id).limit(PAGE)


@returns(_OldRun)
def _old_runs(terms: Terms) -> Select[Any]:
    # A child is kept while its parent is stored, because a replay or a retry of the parent may read
    # the child's result again. A younger run that only joined the child by its title keeps it only
    # while that run is live. Otherwise two runs could keep each other for ever.
    reader = runs.alias("reader")
    may_read = (
        (reader.c.id < runs.c.id) | reader.c.finished_at.is_(None) | reader.c.retry_of.is_not(None)
    )
    # A step goes with its pipeline's run, unless a retry of that run has kept it.
    is_kept_by_pipeline = ~no_row(
        pipeline_steps.c.child_id == runs.c.id, reader.c.id == pipeline_steps.c.run_id + 0, may_read
    ) | (runs.c.step.is_not(None) & ~no_row(reader.c.id == runs.c.parent_id))
    is_deletable = (
        runs.c.watched.is_(None)
        & (runs.c.unreported.is_(None) | (runs.c.finished_at < terms.now - ALERTED_WITHIN))
        & no_row(steps.c.child_id == runs.c.id, reader.c.id == steps.c.run_id, may_read)
        & ~is_kept_by_pipeline
        & ~failures.is_kept(terms)
    )
    return (
        select_row(_OldRun, runs, is_deletable=case((is_deletable, 1), else_=0))
        .where(
            runs.c.workflow_id == terms.integer("workflow"),
            runs.c.finished_at >= terms.integer("since"),
            runs.c.finished_at < terms.integer("before"),
        )
        .order_by(runs.c.finished_at)
        .limit(MOST_RUNS)
    )


@returns(_OldVersion)
def _old_versions(terms: Terms) -> Select[Any]:
    """Find the versions to prune. A version's age counts from when the next one replaced it."""
    later = versions.alias("later")
    successor = select(later.c.created_at).where(
        later.c.workflow_id == versions.c.workflow_id, later.c.number > versions.c.number
    )
    return select_row(_OldVersion, versions).where(
        workflows.c.id == terms.integer("workflow"),
        versions.c.workflow_id == workflows.c.id,
        versions.c.number <= workflows.c.version - terms.integer("latest"),
        successor.order_by(later.c.number).limit(1).scalar_subquery() < terms.integer("before"),
    )


@statement
def _versions_of_runs(terms: Terms) -> ClauseElement:
    of_workflow = runs.c.workflow_id == terms.integer("workflow")
    return select(runs.c.version).distinct().where(of_workflow)


@statement
def _delete_version(terms: Terms) -> ClauseElement:
    workflow, number = terms.integer("workflow"), terms.integer("number")
    is_idle = no_row(
        runs.c.workflow_id == workflow, runs.c.finished_at.is_(None), runs.c.version == number
    )
    return delete(versions).where(
        versions.c.workflow_id == workflow, versions.c.number == number, is_idle
    )


def prune(database: Database, of_runs: Keep, of_versions: Keep) -> Batches:
    after, oldest = 0, _oldest_statement(of_runs.latest)
    while page := database.fetch(oldest(after=after, versions=of_versions.latest)):
        for row in page:
            if row.first_kept:
                before = min(row.first_kept, row.now - of_runs.period)
                if row.first_end < before:
                    yield from _prune_runs(database, row.id, before)
            before = row.now - of_versions.period
            if row.first_outdated and row.first_outdated < before:
                yield from _prune_versions(database, row.id, before, of_versions.latest)
        after = page[-1].id
        yield page


def _prune_runs(database: Database, workflow_id: int, before: int) -> Batches:
    since, has_met_steps, has_deleted = 0, False, False
    while page := database.fetch(_old_runs(workflow=workflow_id, since=since, before=before)):
        has_met_steps |= any(run.step and not run.is_deletable for run in page)
        if due_times := {run.id: run.due_at for run in page if run.is_deletable}:
            pruned = PrunedRange(min(due_times.values()), max(due_times.values()))
            noted = pruned_ranges.widen_queries(workflow_id, pruned)
            yield from delete_runs(database, [(run_id,) for run_id in due_times], *noted)
            has_deleted = True
            since = page[-1].finished_at  # More runs may have ended at the same time.
        else:
            since = page[-1].finished_at + 1
            yield page
    if has_met_steps and has_deleted:  # Steps end before their pipeline, and may now follow it.
        yield from _prune_runs(database, workflow_id, before)


def _prune_versions(database: Database, workflow_id: int, before: int, latest: int) -> Batches:
    old = database.fetch(_old_versions(workflow=workflow_id, before=before, latest=latest))
    if not old:
        return
    used = {number for (number,) in database.read(_versions_of_runs(workflow=workflow_id))[0]}
    for version in old:
        if version.number not in used:
            database.write([_delete_version(workflow=workflow_id, number=version.number)])
            bundles.delete_if_unused(database, version.sha256)
            yield version.number
