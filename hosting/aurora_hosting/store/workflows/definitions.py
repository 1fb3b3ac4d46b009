"""Reads the stored definition of a workflow. `store.publishing` writes it."""

import json
from typing import Any, NamedTuple

from sqlalchemy import (
    ClauseElement,
    ColumnElement,
    Select,
    select,
)

from aurora_hosting.access.reach import EVERYTHING, Reach
from aurora_hosting.options import Mode, Options, load_options
from aurora_hosting.options.project_layers import NO_PROJECT, ProjectLayers, load_project_layers
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import name_key
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Terms, statement
from aurora_hosting.store.workflows.versions import (
    Version,
    version_row,
)
from aurora_schema.tables import versions, workflows
from aurora_schema.tables.run_tables import is_no_test

LABEL_SEPARATOR = "; "  # in the column `labels`


class WorkflowRecord(NamedTuple):
    """A workflow with its current version."""

    id: int
    revision: int
    name: str
    source: str
    timezone: str
    paused: bool
    title: str | None
    overrides: dict[str, Any]
    parameters: dict[str, Any]
    options: Options
    version: Version
    project: ProjectLayers = NO_PROJECT

    @property
    def is_saved(self) -> bool:
        """Return False for a new workflow. The database has not given it an id yet."""
        return self.id > 0

    @property
    def name_key(self) -> str:
        return name_key(self.name)

    @property
    def declared_triggers(self) -> object:
        """Return the triggers as the project file or the code gives them, unchecked."""
        own = self.project.triggers
        return self.version.declared.get("triggers") if own is None else own


class ScheduleRow(NamedTuple):
    kind: Mode
    pause: int | None = None
    next_due_at: int | None = None
    postponed_since: int | None = None


workflow_row = returns(
    WorkflowRecord,
    paused=bool,
    overrides=json.loads,
    parameters=json.loads,
    options=load_options,
    version=version_row,
    project=load_project_layers,
)
CURRENT_VERSION = (versions.c.workflow_id == workflows.c.id) & (
    versions.c.number == workflows.c.version
)


def select_workflow() -> Select[Any]:
    """Return a SELECT for `workflow_row`. The caller must add the condition `CURRENT_VERSION`."""
    return select_row(WorkflowRecord, workflows, version=select_row(Version, versions))


def has_name_key(terms: Terms) -> ColumnElement[bool]:
    return workflows.c.name_key == terms.digest("name_key")


@workflow_row
def _find(terms: Terms) -> Select[Any]:
    return select_workflow().where(has_name_key(terms), CURRENT_VERSION)


@statement
def _now(terms: Terms) -> ClauseElement:
    return select(terms.now)


class _WorkflowName(NamedTuple):
    id: int
    name: str
    team: str | None


@returns(_WorkflowName)
def _names(terms: Terms) -> Select[Any]:
    return select_row(_WorkflowName, workflows).where(is_no_test(workflows))


class Ownership(NamedTuple):
    name: str
    owner: str | None
    labels: list[str]


@returns(Ownership, labels=lambda text: text.split(LABEL_SEPARATOR) if text else [])
def _ownerships(terms: Terms) -> Select[Any]:
    has_any = workflows.c.owner.is_not(None) | workflows.c.labels.is_not(None)
    return select_row(Ownership, workflows).where(has_any, is_no_test(workflows))


@statement
def _teams(terms: Terms) -> ClauseElement:
    return (
        select(workflows.c.team)
        .where(workflows.c.team.is_not(None), is_no_test(workflows))
        .distinct()
    )


def find(database: Database, name: str) -> tuple[int, WorkflowRecord | None]:
    """Return the database's time, and the workflow with this name or None."""
    results = database.read(_now(), _find(name_key=name_key(name)))
    [(now,)] = results[0]
    return now, next(iter(results.of(_find)), None)


def database_time(database: Database) -> int:
    [[(now,)]] = database.read(_now())
    return int(now)


def teams(database: Database) -> list[str]:
    """Return the teams that have a workflow."""
    return [team for (team,) in database.read(_teams())[0]]


def names(database: Database, reach: Reach = EVERYTHING) -> dict[int, str]:
    """Return the names of the workflows by id."""
    return {row.id: row.name for row in database.fetch(_names()) if reach.covers(row.team)}


def ownerships(database: Database) -> list[Ownership]:
    """Return the workflows that have an owner or a label."""
    return database.fetch(_ownerships())


def teams_by_name(database: Database) -> dict[str, str | None]:
    """Return the team of each workflow, by the workflow's casefolded name."""
    return {row.name.casefold(): row.team for row in database.fetch(_names())}
