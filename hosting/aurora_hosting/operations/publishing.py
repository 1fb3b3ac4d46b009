"""The second half of a publish, which stores a built bundle as a new version of a workflow.

The bundle may come from another machine. So this reads no other file, and builds nothing.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from aurora_hosting.errors import AuroraError
from aurora_hosting.operations.changes import restart_outdated, save
from aurora_hosting.operations.preparing import Prepared
from aurora_hosting.operations.publish_warnings import hidden_options
from aurora_hosting.operations.teams import check_workflow
from aurora_hosting.store.runs import starts
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.workflows import bundles, definitions
from aurora_hosting.store.workflows.bundles import Progress
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_hosting.store.workflows.versions import Version
from aurora_hosting.triggers.checks import check_declared
from aurora_hosting.workflows.changes import Edit, PlannedChange, plan_change, unsaved_workflow
from aurora_hosting.workflows.ownership import takes_name

if TYPE_CHECKING:
    from aurora_hosting.operations.env_files import EnvRequest


class OvertakenError(AuroraError):
    """The version that an edit began from is no longer the current one."""


class Draft(NamedTuple):
    """A version that is built and checked, but not stored yet."""

    prepared: Prepared
    env_file: "EnvRequest | None"
    edit: Edit
    old: WorkflowRecord | None
    change: PlannedChange

    @property
    def warnings(self) -> list[str]:
        return [*self.prepared.bundle.warnings, *_notices(self)]


class Stored(NamedTuple):
    change: PlannedChange
    queued_run: int | None
    restarted: list[int]


def draft(database: Database, prepared: Prepared, env_file: "EnvRequest | None" = None) -> Draft:
    """Plan the change to the workflow. `env_file` seals the values that the intent gives."""
    now, old = definitions.find(database, prepared.name)
    bundle, intent, manifest = prepared.bundle, prepared.intent, prepared.bundle.manifest
    python = manifest.packages.requires_python if manifest.packages else None
    steps = None if manifest.pipeline is None else json.dumps(manifest.pipeline)
    edit = Edit(
        intent.flags,
        intent.reset,
        intent.paused or None,
        Version(
            0, bundle.sha256, manifest.options, manifest.parameters, python, manifest.job, steps
        ),
        prepared.place.source if prepared.place else None,
        manifest.packages.to_json() if manifest.packages else None,
        project=intent.project,
        env_file=env_file.plan(database, prepared.name, old) if env_file else None,
        commit=prepared.commit,
    )
    change = _plan(prepared, edit, old, now)
    check_workflow(database, old, change.workflow)  # A refusal must come before anything is stored.
    return Draft(prepared, env_file, edit, old, change)


def _notices(drafted: Draft) -> Iterator[str]:
    prepared, _, _, old, change = drafted
    yield from hidden_options(old, change.workflow, prepared.intent.flags)
    if old and change.new_version and prepared.place and not prepared.place.owns(old.source):
        yield f"It replaces code that was published from {old.source}."


def store(
    database: Database, drafted: Draft, *, restart: bool, on_progress: Progress | None = None
) -> Stored:
    """Upload the bundle and save the change. If someone else saved first, plan it again."""
    prepared, env_file, edit, old, change = drafted
    while True:
        if change.new_version:
            bundles.upload(database, prepared.bundle.sha256, prepared.bundle.path, on_progress)
        if save(database, old, change):
            break
        now, old = definitions.find(database, change.workflow.name)
        if env_file:
            edit = replace(edit, env_file=env_file.plan(database, change.workflow.name, old))
        change = _plan(prepared, edit, old, now)
    queued = change.start and starts.run_with_key(database, edit.key)
    restarted = restart_outdated(database, change.workflow, is_asked=restart)
    return Stored(change, queued.id if queued else None, restarted)


def _plan(prepared: Prepared, edit: Edit, old: WorkflowRecord | None, now: int) -> PlannedChange:
    name, place, intent = prepared.name, prepared.place, prepared.intent
    is_same = bool(old and edit.version and old.version.sha256 == edit.version.sha256)
    if old and place:
        is_asked = prepared.replaces
        takes = takes_name(place, old.name, old.source, is_same_code=is_same, is_asked=is_asked)
        edit = replace(edit, takes_over=takes or intent.takes_over)
    if intent.based_on and not (old and (is_same or old.version.number == intent.based_on)):
        what = f"published version {old.version.number} of" if old else "deleted"
        raise OvertakenError(f"Someone {what} {name} while you edited version {intent.based_on}.")
    zoned = replace(edit, flags={"timezone": prepared.timezone, **edit.flags})
    change = plan_change(old or unsaved_workflow(name, zoned), edit, now)
    if change.affects_triggers:
        check_declared(change.workflow.declared_triggers)  # A mistake shows before the upload.
    return change
