"""Reads a workflow's versions, and stores the package lock that a node makes for a version."""

import json
from collections.abc import Sequence
from dataclasses import fields
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, ColumnElement, Select, update

from aurora_hosting.bundles.jobs import Job
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import optional, returns, select_row
from aurora_hosting.store.sql.statements import Kind, Query, Terms, statement
from aurora_schema.tables import versions


class Version(NamedTuple):
    number: int
    sha256: str
    declared: dict[str, Any]
    parameter_schema: dict[str, Any] | None
    requires_python: str | None = None
    job: Job | None = None
    pipeline: str | None = None  # the JSON of its steps


@lru_cache(maxsize=1024)
def _read_job(text: str) -> Job:
    """Read a stored job. The keys that a later release adds are ignored."""
    stored = json.loads(text)
    values = {one.name: stored.get(one.name, one.default) for one in fields(Job)}
    tuples: dict[str, Any] = {k: tuple(v) for k, v in values.items() if isinstance(v, list)}
    return Job(**values | tuples)


version_row = returns(
    Version, declared=json.loads, parameter_schema=optional(json.loads), job=optional(_read_job)
)


class Commit(NamedTuple):
    """The Git commit that was checked out when someone published a version."""

    id: str
    author: str | None = None
    uncommitted: bool | None = None  # True if the published files differed from it


class Provenance(NamedTuple):
    """Where a version came from. It is no part of `Version`, as it never makes a new version."""

    number: int
    published_by: str | None
    git_commit: str | None
    git_author: str | None
    git_uncommitted: bool | None

    @property
    def commit(self) -> Commit | None:
        if self.git_commit is None:
            return None
        return Commit(self.git_commit, self.git_author, self.git_uncommitted)


class PublishedVersion(NamedTuple):
    created_at: int
    version: Version


class StoredPackages(NamedTuple):
    packages: str | None  # from the version's manifest
    node_lock: str | None


def _numbered(terms: Terms) -> ColumnElement[bool]:
    of_workflow = versions.c.workflow_id == terms.integer("workflow")
    return of_workflow & (versions.c.number == terms.integer("number"))


@returns(PublishedVersion, version=version_row)
def _all(terms: Terms) -> Select[Any]:
    found = select_row(PublishedVersion, versions, version=select_row(Version, versions))
    of_workflow = found.where(versions.c.workflow_id == terms.integer("workflow"))
    return of_workflow.order_by(versions.c.number.desc())


@returns(Provenance, git_uncommitted=optional(bool))
def _provenances(terms: Terms) -> Select[Any]:
    found = select_row(Provenance, versions)
    return found.where(versions.c.workflow_id == terms.integer("workflow"))


@version_row
def _one(terms: Terms) -> Select[Any]:
    return select_row(Version, versions).where(_numbered(terms))


@returns(StoredPackages)
def _packages(terms: Terms) -> Select[Any]:
    return select_row(StoredPackages, versions).where(_numbered(terms))


@statement
def _set_lock(terms: Terms) -> ClauseElement:
    unlocked = update(versions).where(_numbered(terms), versions.c.node_lock.is_(None))
    return unlocked.values(node_lock=terms.text("lock"))


@statement
def _set_options(terms: Terms) -> ClauseElement:
    given = terms.rows(number=Kind.INTEGER, options=Kind.TEXT)
    of_workflow = versions.c.workflow_id == terms.integer("workflow")
    found = update(versions).where(of_workflow, versions.c.number == given.c.number)
    return found.values(options=given.c.options)


def options_query(workflow_id: int, options: Sequence[tuple[int, str]]) -> Query:
    """Return a query that sets the options for future runs of each of these versions."""
    return _set_options(workflow=workflow_id, rows=options)


def history_of(database: Database, workflow_id: int) -> list[PublishedVersion]:
    """Return each version with the time when it was published, newest first."""
    return database.fetch(_all(workflow=workflow_id))


def provenances(database: Database, workflow_id: int) -> dict[int, Provenance]:
    """Return where each version came from, by its number."""
    return {row.number: row for row in database.fetch(_provenances(workflow=workflow_id))}


def numbered(database: Database, workflow_id: int, number: int) -> Version | None:
    return database.fetch_one(_one(workflow=workflow_id, number=number))


def packages_of(database: Database, workflow_id: int, number: int) -> StoredPackages:
    """Return the stored JSON of the version's packages, and of the lock that a node made."""
    found = database.fetch_one(_packages(workflow=workflow_id, number=number))
    return found or StoredPackages(None, None)


def keep_lock(database: Database, workflow_id: int, number: int, lock: str) -> str:
    """Store the package lock, unless another node stored one first. Return the stored lock."""
    values = {"workflow": workflow_id, "number": number}
    results = database.write([_set_lock(lock=lock, **values)], then=[_packages(**values)])
    return next((stored.node_lock for stored in results.of(_packages)), None) or lock
