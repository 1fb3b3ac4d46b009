"""Stores test runs. Each has a hidden workflow of its own, which holds the draft as its version.

The hidden workflow has the name of the real one, so it gets the same secrets and nodes. Its
`name_key` is random, so no lookup, trigger or join finds it, and the name stays free. Queues,
limits and kept files go by a workflow's id, so the test has its own.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from sqlalchemy import (
    ClauseElement,
    ColumnElement,
    Select,
    case,
    delete,
    false,
    insert,
    literal,
    select,
    update,
)

from aurora_hosting.access.scope import all_teams
from aurora_hosting.options import Options, load_options
from aurora_hosting.store.runs import queues, starts
from aurora_hosting.store.runs.starts import LiveRun, Start
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import name_key
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Kind, Query, Terms, guard, no_row, statement
from aurora_hosting.store.sql.wakeups import MASTER
from aurora_hosting.store.workflows import bundles
from aurora_hosting.store.workflows.definitions import (
    CURRENT_VERSION,
    WorkflowRecord,
    has_name_key,
    select_workflow,
    workflow_row,
)
from aurora_schema import tables
from aurora_schema.tables import runs, versions, workflows

DRAFT_VERSION = 0  # Published versions count from 1.
PAGE = 200


class StoredTest(NamedTuple):
    """A test run, with its hidden workflow."""

    workflow_id: int
    test_of: str
    options: Options
    has_kept_files: bool
    age: int
    run_id: int
    node_id: int | None
    is_live: bool


def _hidden_id(terms: Terms) -> ColumnElement[int]:
    return select(workflows.c.id).where(has_name_key(terms)).scalar_subquery()


@statement
def _insert_workflow(terms: Terms) -> ClauseElement:
    return (
        insert(workflows)
        .inline()
        .values(
            **{name: terms.text(name) for name in ("name", "timezone", "options")},
            **{name: terms.digest(name) for name in ("name_key", "test_of", "team")},
            concurrency=terms.integer("concurrency"),
            revision=1,
            version=DRAFT_VERSION,
            source="",
            overrides="{}",
            parameters="{}",
            paused=false(),
            modified_at=terms.now,
        )
    )


@statement
def _insert_queue(terms: Terms) -> ClauseElement:
    values = {"workflow_id": _hidden_id(terms), "ready_at": terms.now, "changes": 0}
    return insert(tables.queues).inline().values(**values)


@statement
def _insert_version(terms: Terms) -> ClauseElement:
    texts = ("options", "parameter_schema", "requires_python", "job", "packages", "pipeline")
    return (
        insert(versions)
        .inline()
        .values(
            **{name: terms.text(name) for name in (*texts, "declared", "node_lock")},
            workflow_id=_hidden_id(terms),
            number=literal(DRAFT_VERSION),
            sha256=terms.digest("sha256"),
            created_at=terms.now,
        )
    )


@workflow_row
def _with_id(terms: Terms) -> Select[Any]:
    return select_workflow().where(workflows.c.id == terms.integer("id"), CURRENT_VERSION)


def _select_tests(terms: Terms) -> Select[Any]:
    found = select_row(
        StoredTest,
        workflows,
        runs,
        has_kept_files=case(
            (no_row(tables.kept_files.c.workflow_id == workflows.c.id), 0), else_=1
        ),
        test_of=workflows.c.test_of,
        age=terms.now - workflows.c.modified_at,
        run_id=runs.c.id,
        is_live=case((runs.c.finished_at.is_(None), 1), else_=0),
    )
    # Adding `""` keeps the planner from going through all runs to find their workflows.
    is_its_run = runs.c.start_key == workflows.c.name_key + ""
    return found.where(workflows.c.test_of.is_not(None), is_its_run)


_test_row = returns(StoredTest, options=load_options, has_kept_files=bool, is_live=bool)


@_test_row
def _of_name(terms: Terms) -> Select[Any]:
    return _select_tests(terms).where(workflows.c.test_of == terms.digest("name_key"))


@_test_row
def _page(terms: Terms) -> Select[Any]:
    position = workflows.c.id + 0  # The sum keeps the query on the index of tests.
    later = _select_tests(terms).where(position > terms.integer("after"))
    return later.order_by(position).limit(PAGE)


@statement
def _delete_queues(terms: Terms) -> ClauseElement:
    is_given = tables.queues.c.workflow_id.in_(select(terms.rows(id=Kind.INTEGER)))
    return delete(tables.queues).where(is_given)


@statement
def _delete_workflows(terms: Terms) -> ClauseElement:
    return delete(workflows).where(workflows.c.id.in_(select(terms.rows(id=Kind.INTEGER))))


@guard
def _has_no_test(terms: Terms) -> ClauseElement:
    hidden = workflows.alias("hidden")
    has_none = no_row(hidden.c.test_of == terms.digest("name_key"))
    return (
        update(workflows).where(has_name_key(terms), has_none).values(revision=workflows.c.revision)
    )


def enqueue(
    database: Database,
    tested: WorkflowRecord,
    start: Start,
    packages: tuple[str | None, str | None],
    after: Sequence[Query],
) -> None:
    """Make the hidden workflow and its run. The start's key becomes the workflow's `name_key`.

    `tested` is the workflow as the test sees it, and `packages` is as in `versions.packages_of`.
    Raises ConflictError if the real workflow was edited or deleted since it was read.
    """
    version, options, key = tested.version, tested.options, start.start_key
    schema = version.parameter_schema
    unchanged = queues.lock_unchanged(workflow=tested.id, revision=tested.revision)
    queries = [
        *([unchanged] if tested.is_saved else []),
        _insert_workflow(
            name=tested.name,
            name_key=key,
            test_of=tested.name_key,
            timezone=tested.timezone,
            options=options.to_json(),
            team=options.team,
            concurrency=options.concurrency,
        ),
        _insert_queue(name_key=key),
        bundles.use(version.sha256),
        _insert_version(
            name_key=key,
            sha256=version.sha256,
            declared=json.dumps(version.declared),
            options=options.to_json(),
            parameter_schema=None if schema is None else json.dumps(schema),
            requires_python=version.requires_python,
            job=version.job and json.dumps(asdict(version.job)),
            pipeline=version.pipeline,
            packages=packages[0],
            node_lock=packages[1],
        ),
        starts.insert_query(key, DRAFT_VERSION, [start]),
    ]
    database.write([*queries, *after], wake=[MASTER])


def workflow_with_id(database: Database, workflow_id: int) -> WorkflowRecord | None:
    """Return the workflow that a run belongs to. For a test, that is the hidden one."""
    return database.fetch_one(_with_id(id=workflow_id))


def of_workflow(database: Database, name: str) -> list[StoredTest]:
    """Return the tests of this name in every team, since any team may test a name that is free."""
    with all_teams():
        return database.fetch(_of_name(name_key=name_key(name)))


def page_after(database: Database, workflow_id: int) -> list[StoredTest]:
    return database.fetch(_page(after=workflow_id))


def cancel(database: Database, test: StoredTest, why: str) -> None:
    starts.cancel(database, test.workflow_id, None, [LiveRun(test.run_id, test.node_id)], why)


def delete_queries(ended: Sequence[StoredTest]) -> list[Query]:
    """Return the writes that delete these tests' workflows. Retention then finds the rest."""
    rows = sorted((test.workflow_id,) for test in ended)
    return [_delete_queues(rows=rows), _delete_workflows(rows=rows)]


def queries_before_deleting(database: Database, workflow: WorkflowRecord) -> list[Query]:
    """Return the writes that delete a workflow's tests. They fail if one of those is live."""
    ended = [test for test in of_workflow(database, workflow.name) if not test.is_live]
    return [*delete_queries(ended), _has_no_test(name_key=workflow.name_key)]
