"""Saves or deletes a workflow, together with its version, schedules, triggers and next run."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import (
    ClauseElement,
    ColumnElement,
    case,
    delete,
    exists,
    false,
    insert,
    select,
    true,
    update,
)

from aurora_hosting.common.instants import micros
from aurora_hosting.options import Mode
from aurora_hosting.store.access import secrets
from aurora_hosting.store.access.audit import current_actor
from aurora_hosting.store.runs import days, draft_runs, queues, starts
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import title_key
from aurora_hosting.store.sql.statements import Kind, Query, Terms, guard, statement
from aurora_hosting.store.sql.wakeups import MASTER
from aurora_hosting.store.triggers import edits
from aurora_hosting.store.workflows import bundles
from aurora_hosting.store.workflows.definitions import (
    LABEL_SEPARATOR,
    ScheduleRow,
    WorkflowRecord,
    has_name_key,
)
from aurora_hosting.store.workflows.versions import Commit, options_query
from aurora_schema import tables
from aurora_schema.tables import runs, schedules, versions, workflows


def _id(terms: Terms) -> ColumnElement[int]:
    return select(workflows.c.id).where(has_name_key(terms)).scalar_subquery()


def _editable(terms: Terms) -> dict[str, Any]:
    texts = ("source", "overrides", "options", "parameters", "title", "project")
    return {
        **{name: terms.text(name) for name in (*texts, "description", "owner", "labels")},
        "title_key": terms.digest("title_key"),
        "version": terms.integer("version"),
        "concurrency": terms.integer("concurrency"),
        "deadline": terms.integer("deadline"),
        "team": terms.digest("team"),
        "paused": case((terms.integer("paused") == 1, true()), else_=false()),
        "revision": terms.integer("revision") + 1,
        "is_restoring": None,
        "modified_at": terms.now,
    }


@statement
def _insert(terms: Terms) -> ClauseElement:
    fixed = {"name": terms.text("name"), "timezone": terms.text("timezone")}
    return (
        insert(workflows)
        .inline()
        .values(name_key=terms.digest("name_key"), **fixed, **_editable(terms))
    )


@statement
def _insert_queue(terms: Terms) -> ClauseElement:
    return (
        insert(tables.queues).inline().values(workflow_id=_id(terms), ready_at=terms.now, changes=0)
    )


def _unchanged(terms: Terms) -> ColumnElement[bool]:
    return (workflows.c.id == terms.integer("id")) & (
        workflows.c.revision == terms.integer("revision")
    )


@guard
def _update(terms: Terms) -> ClauseElement:
    return update(workflows).where(_unchanged(terms)).values(**_editable(terms))


@statement
def _insert_version(terms: Terms) -> ClauseElement:
    return (
        insert(versions)
        .inline()
        .values(
            workflow_id=_id(terms),
            number=terms.integer("number"),
            sha256=terms.digest("sha256"),
            declared=terms.text("declared"),
            options=terms.text("options"),
            parameter_schema=terms.text("parameter_schema"),
            requires_python=terms.text("requires_python"),
            job=terms.text("job"),
            packages=terms.text("packages"),
            pipeline=terms.text("pipeline"),
            created_at=terms.now,
            published_by=terms.text("published_by"),
            git_commit=terms.digest("git_commit"),
            git_author=terms.text("git_author"),
            git_uncommitted=terms.integer("git_uncommitted"),
        )
    )


@statement
def _withdraw_next_run(terms: Terms) -> ClauseElement:
    """Delete the queued next run of a repeating workflow or service.

    Each change makes a new one.
    """
    repeating = select(schedules.c.id).where(
        schedules.c.workflow_id == terms.integer("id"),
        schedules.c.kind.in_([Mode.REPEAT.value, Mode.ALWAYS.value]),
    )
    return delete(runs).where(
        runs.c.workflow_id == terms.integer("id"),
        runs.c.ready_at.is_not(None),
        runs.c.claim == 0,
        runs.c.schedule_id.in_(repeating),
    )


@statement
def _delete_schedules(terms: Terms) -> ClauseElement:
    return delete(schedules).where(schedules.c.workflow_id == terms.integer("id"))


@statement
def _insert_schedules(terms: Terms) -> ClauseElement:
    given = terms.rows(
        kind=Kind.DIGEST, pause=Kind.INTEGER, next_due_at=Kind.INTEGER, postponed_since=Kind.INTEGER
    )
    source = select(_id(terms), *given.c)
    return insert(schedules).from_select(["workflow_id", *ScheduleRow._fields], source)


@guard
def _delete_if_idle(terms: Terms) -> ClauseElement:
    is_live = exists().where(runs.c.workflow_id == workflows.c.id, queues.is_live(terms))
    return delete(workflows).where(_unchanged(terms), ~is_live)


@statement
def _delete_queue(terms: Terms) -> ClauseElement:
    return delete(tables.queues).where(tables.queues.c.workflow_id == terms.integer("id"))


def _row_values(workflow: WorkflowRecord) -> dict[str, Any]:
    options = workflow.options
    return {
        **workflow._asdict(),
        "name_key": workflow.name_key,
        "paused": int(workflow.paused),
        "title_key": title_key(workflow.title),
        "overrides": json.dumps(workflow.overrides),
        "parameters": json.dumps(workflow.parameters),
        "project": workflow.project.to_json(),
        "options": options.to_described_json(),
        "version": workflow.version.number,
        "concurrency": options.concurrency,
        "team": options.team,
        "deadline": options.deadline and micros(options.deadline),
        "description": options.description,
        "owner": options.owner,
        "labels": LABEL_SEPARATOR.join(options.labels) or None,
    }


def save_descriptions(database: Database, workflow: WorkflowRecord) -> None:
    """Write only the workflow's own row, so that its queued next run stays as it is."""
    database.write([_update(**_row_values(workflow))])


def save(
    database: Database,
    workflow: WorkflowRecord,
    *,
    new_version: bool,
    new_schedules: Sequence[ScheduleRow] | None,
    start: starts.Start | None,
    packages: str | None,
    commit: Commit | None = None,
    earlier_options: Sequence[tuple[int, str]] = (),
    trigger_queries: Sequence[Query] = (),
    env_file_queries: Sequence[Query] = (),
    keeps_days: bool = False,
) -> None:
    """Save the workflow and all its parts in one transaction.

    With `keeps_days`, existing runs keep their days although the time zone changes. Raises
    ConflictError if someone changed, created or deleted the workflow since it was read.
    """
    named, version = workflow.name_key, workflow.version
    values, run_options = _row_values(workflow), workflow.options.to_json()
    queries: list[Query]
    if workflow.is_saved:
        queries = [
            queues.lock([workflow.id]),
            _update(**values),
            _withdraw_next_run(id=workflow.id),
        ]
    else:
        queries = [_insert(**values), _insert_queue(name_key=named)]
    if new_version:
        schema = version.parameter_schema
        commit_id, author, uncommitted = commit or (None, None, None)
        queries += [
            bundles.use(version.sha256),
            _insert_version(
                name_key=named,
                number=version.number,
                sha256=version.sha256,
                declared=json.dumps(version.declared),
                options=run_options,
                parameter_schema=None if schema is None else json.dumps(schema),
                requires_python=version.requires_python,
                job=version.job and json.dumps(asdict(version.job)),
                packages=packages,
                pipeline=version.pipeline,
                published_by=current_actor(),
                git_commit=commit_id,
                git_author=author,
                git_uncommitted=None if uncommitted is None else int(uncommitted),
            ),
        ]
    queries.append(options_query(workflow.id, [*earlier_options, (version.number, run_options)]))
    if new_schedules is not None:
        queries += [
            _delete_schedules(id=workflow.id),
            _insert_schedules(name_key=named, rows=new_schedules),
        ]
    queries += [*trigger_queries, *env_file_queries]
    if keeps_days:
        queries.append(days.keep_days_query(database, workflow.id))
    if start:
        queries.append(starts.insert_query(named, version.number, [start]))
    database.write([*queries, queues.queue_next([queues.NextRun(workflow.name)])], wake=[MASTER])
    if trigger_queries:
        edits.sweep(database)


def delete_if_idle(database: Database, workflow: WorkflowRecord) -> None:
    """Delete the workflow.

    Raises ConflictError if it has a live run or changed since it was read.
    """
    database.write(
        [
            queues.lock([workflow.id]),
            *draft_runs.queries_before_deleting(database, workflow),
            _delete_if_idle(id=workflow.id, revision=workflow.revision),
            _withdraw_next_run(id=workflow.id),
            _delete_schedules(id=workflow.id),
            edits.remove_all(workflow=workflow.id),
            _delete_queue(id=workflow.id),
            *secrets.env_file_queries(workflow.name, None),
        ]
    )
