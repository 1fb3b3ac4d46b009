"""Saves a change to a workflow, and restarts the runs that use an older version."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING

from aurora_hosting.bundles.package_spec import Packages
from aurora_hosting.common.field_errors import StaleError
from aurora_hosting.common.messages import name_runs
from aurora_hosting.errors import InputError
from aurora_hosting.insight.status_reasons import revision_of
from aurora_hosting.operations.live_tests import cancel_overreaching
from aurora_hosting.operations.lookup import find_workflow
from aurora_hosting.operations.pools import check_pools_exist, pools_named_by
from aurora_hosting.operations.teams import check_workflow
from aurora_hosting.options import Mode
from aurora_hosting.packages.environments import check_lock_covers
from aurora_hosting.packages.pythons import oldest_python
from aurora_hosting.store import publishing
from aurora_hosting.store.access import secrets
from aurora_hosting.store.access.audit import recorded
from aurora_hosting.store.runs import history, starts
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import digest
from aurora_hosting.store.sql.statements import ConflictError
from aurora_hosting.store.workflows import definitions, versions, zones
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_hosting.triggers.changes import declare_queries
from aurora_hosting.workflows.changes import (
    Edit,
    PlannedChange,
    only_describes,
    options_for,
    plan_change,
)
from aurora_hosting.workflows.start_requests import retry_of

if TYPE_CHECKING:
    from aurora_hosting.operations.env_files import EnvRequest

MOST_VERSIONS = 500  # Versions beyond this number keep the overrides that they had.
_MAY_HOLD_SECRETS = ("env", "args", "parameters")


def save(database: Database, old: WorkflowRecord | None, change: PlannedChange) -> bool:
    """Save the change. Return False if someone else changed the workflow first."""
    if change.workflow == old and not (change.start or change.env_file):
        return True
    new, env = change.workflow, change.env_file
    check_workflow(database, old, new)
    if not old or (pools_named_by(new), new.options.reached) != (
        pools_named_by(old),
        old.options.reached,
    ):
        check_pools_exist(database, new)
    if not old or old.options.timezone != new.options.timezone:
        zones.store(database, [new.options.timezone])
    detail, previous = _differences(old, change), old and _previous(old, change)
    start_key = change.start and change.start.start_key
    try:
        with recorded(
            _action(old, change), new.name, detail, previous=previous, start_key=start_key
        ):
            _write(database, old, change)
    except ConflictError:
        if env:  # The row does not show whose values were stored, so the caller plans again.
            return False
        # The conflict may come from our own first try, if that was committed but its reply was
        # lost.
        _, stored = definitions.find(database, new.name)
        is_own = stored and stored._replace(id=new.id) == new._replace(revision=new.revision + 1)
        return bool(
            is_own and (not change.start or starts.run_with_key(database, change.start.start_key))
        )
    cancel_overreaching(database, old, new)
    return True


def _write(database: Database, old: WorkflowRecord | None, change: PlannedChange) -> None:
    new, env, earlier = change.workflow, change.env_file, []
    if old and only_describes(old, change):
        publishing.save_descriptions(database, new)
        return
    if old and (env or (old.overrides, old.project) != (new.overrides, new.project)):
        found = versions.history_of(database, old.id)[:MOST_VERSIONS]
        others = [(at, version) for at, version in found if version.number != new.version.number]
        earlier = [(v.number, options_for(new, v, at).to_json()) for at, v in others]
    publishing.save(
        database,
        new,
        new_version=change.new_version,
        new_schedules=change.new_schedules,
        start=change.start,
        packages=change.packages,
        commit=change.commit,
        earlier_options=earlier,
        trigger_queries=declare_queries(database, new) if change.affects_triggers else (),
        env_file_queries=secrets.env_file_queries(new.name, env.sealed) if env else (),
        keeps_days=bool(old and old.options.timezone != new.options.timezone),
    )


def _action(old: WorkflowRecord | None, change: PlannedChange) -> str:
    new = change.workflow
    if not old or change.new_version:
        return "workflow.publish"
    if new.paused != old.paused:
        return "workflow.pause" if new.paused else "workflow.resume"
    return "workflow.set"


def _differences(old: WorkflowRecord | None, change: PlannedChange) -> str:
    """Describe the change for the audit log.

    Values that may hold secrets are left out, because the log keeps even a value set by mistake.
    """
    new, before = change.workflow, old.overrides if old else {}
    parts = []
    if change.new_version:
        parts.append(f"version {new.version.number}, bundle {new.version.sha256[:12]}")
        if change.commit:
            parts.append(f"commit {change.commit.id[:12]}")
    if old and new.source != old.source:
        parts.append(f"from {new.source}")
    if old and new.project != old.project:
        parts.append("project file changed")
    if change.env_file:
        parts.append("env file stored" if change.env_file.sealed else "env file removed")
    for name in sorted({*before, *new.overrides}):
        if name not in new.overrides:
            parts.append(f"{name} reset")
        elif name not in before or before[name] != new.overrides[name]:
            value = "changed" if name in _MAY_HOLD_SECRETS else json.dumps(new.overrides[name])
            parts.append(f"{name} {value}")
    return "; ".join(parts)


def _previous(old: WorkflowRecord, change: PlannedChange) -> str | None:
    """Describe the values that the change replaces, for the audit log."""
    new = change.workflow
    parts = [f"version {old.version.number}"] if change.new_version else []
    if new.source != old.source:
        parts.append(f"from {old.source}")
    parts += [
        f"{name} {json.dumps(value)}"
        for name, value in sorted(old.options.to_dict().items())
        if name not in _MAY_HOLD_SECRETS and value != getattr(new.options, name)
    ]
    return "; ".join(parts) or None


def edit_workflow(
    database: Database,
    name: str,
    edit: Edit,
    revision: str | None = None,
    env_file: "EnvRequest | None" = None,
) -> WorkflowRecord:
    """Apply the edit and return the workflow. Raise StaleError if `revision` is out of date."""
    while True:
        now, old = definitions.find(database, name)
        if not old:
            name = find_workflow(database, name).name
        elif revision not in (None, revision_of(old)):
            raise StaleError(
                f"Nothing was changed: someone has changed {old.name} since you read it. "
                "Look at it again, and then repeat your change."
            )
        else:
            if env_file:
                edit = replace(edit, env_file=env_file.plan(database, old.name, old))
            change = plan_change(old, edit, now)
            if (python := change.workflow.options.python) not in (None, old.options.python):
                _check_lock(database, old, python, edit)
            if save(database, old, change):
                return change.workflow


def _check_lock(database: Database, old: WorkflowRecord, python: str | None, edit: Edit) -> None:
    stored, _ = versions.packages_of(database, old.id, old.version.number)
    if packages := edit.packages if edit.version else stored:
        check_lock_covers(Packages.from_json(packages), oldest_python(python))


def restart_outdated(database: Database, workflow: WorkflowRecord, *, is_asked: bool) -> list[int]:
    """Replace the live runs of older versions, and return their ids.

    This happens if `is_asked` is set. A service's scheduled run is always replaced.
    """
    is_service = workflow.options.mode == Mode.ALWAYS
    if not workflow.id or not (is_asked or is_service):
        return []
    stopped: list[int] = []
    version = workflow.version.number
    while live := starts.outdated_runs(database, workflow.id, version, only_scheduled=not is_asked):
        # A service's next run is queued when this one has ended.
        repeated = [run.id for run in live if not (is_service and run.schedule_id)]
        again = []
        for run in history.runs_by_id(database, repeated):
            try:
                _, start = retry_of(workflow, run, latest=True, database=database)
            except InputError as error:
                cause = f"Version {version} is published, but run {run.id} cannot restart on it."
                raise InputError(f"{cause} {error}") from None
            again.append(start._replace(start_key=digest("restart", run.id)))
        with recorded("run.restart", workflow.name, name_runs(run.id for run in live)):
            starts.replace_runs(database, workflow, live, again, f"Restarted on version {version}.")
        stopped += [run.id for run in live]
    return stopped
