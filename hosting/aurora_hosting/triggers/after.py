"""Starts workflows after the runs of others."""

from collections.abc import Sequence

from aurora_hosting.models import Run, Status
from aurora_hosting.requests import MOST_STARTS
from aurora_hosting.store import history, triggers
from aurora_hosting.store.database import Database
from aurora_hosting.store.keys import digest
from aurora_hosting.store.workflows import WorkflowRecord
from aurora_hosting.triggers.events import Event, run_for

BATCH = MOST_STARTS // 10  # results may be large
_STATUSES = {
    "completed": {Status.COMPLETED},
    "failed": {Status.ERROR},
    "ended": {Status.COMPLETED, Status.ERROR},
}
_FIELDS = ("id", "workflow", "status", "title", "parameters", "result", "error")


def start_followers(database: Database, ended: Sequence[int]) -> None:
    """Safe to repeat: a start's key is made of the trigger and the run that it follows."""
    for trigger, workflow, run_ids in triggers.followers(database, ended):
        for first in range(0, len(run_ids), BATCH):
            accepted = [
                run_for(workflow, trigger.spec, _event(workflow, run), digest(trigger.key, run.id))
                for run in history.runs_by_id(database, run_ids[first : first + BATCH])
                if run.status in _STATUSES[trigger.spec.on]
            ]
            if accepted:
                triggers.follow(database, trigger, accepted)


def _event(follower: WorkflowRecord, run: Run) -> Event:
    declared = (follower.version.parameter_schema or {}).get("properties", {}).get("run", {})
    wants_id = any(one.get("type") == "integer" for one in declared.get("anyOf", [declared]))
    value = run.id if wants_id else {name: getattr(run, name) for name in _FIELDS}
    return Event(f"run {run.id} of {run.workflow}", value)
