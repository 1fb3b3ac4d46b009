"""Saves a change to a workflow, and restarts the runs that it outdates."""

from aurora_hosting.editing import Change, Edit, plan_change
from aurora_hosting.errors import InputError
from aurora_hosting.lookup import find_workflow
from aurora_hosting.options import Mode
from aurora_hosting.requests import retry_of
from aurora_hosting.store import history, starts, workflows
from aurora_hosting.store.database import Database
from aurora_hosting.store.keys import digest
from aurora_hosting.store.statements import ConflictError
from aurora_hosting.store.workflows import WorkflowRecord


def save(database: Database, old: WorkflowRecord | None, change: Change) -> bool:
    """False if someone else changed the workflow first."""
    if change.workflow == old and not change.start:
        return True
    try:
        workflows.save(database, **change._asdict())
    except ConflictError:
        return False
    return True


def edit_workflow(database: Database, name: str, edit: Edit) -> WorkflowRecord:
    while True:
        now, old = workflows.find(database, name)
        if not old:
            name = find_workflow(database, name).name
        elif save(database, old, change := plan_change(old, edit, now)):
            return change.workflow


def restart_outdated(database: Database, workflow: WorkflowRecord, *, is_asked: bool) -> list[int]:
    """Replace live runs of older versions, and return their ids. A service needs no asking."""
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
                _, start = retry_of(workflow, run, latest=True)
            except InputError as error:
                cause = f"Version {version} is published, but run {run.id} cannot restart on it."
                raise InputError(f"{cause} {error}") from None
            again.append(start._replace(start_key=digest("restart", run.id)))
        starts.replace_runs(database, workflow, live, again, f"Restarted on version {version}.")
        stopped += [run.id for run in live]
    return stopped
