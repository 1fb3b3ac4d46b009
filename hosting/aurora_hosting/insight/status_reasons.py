"""Derives statuses, reasons and scores from the stored runs, workflows and nodes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any

from aurora_hosting.access.rights import ALL_TEAMS
from aurora_hosting.access.scope import all_teams, current_scope, is_visible
from aurora_hosting.bundles.entry_text import text_of_job
from aurora_hosting.bundles.jobs import PYTHON
from aurora_hosting.common.instants import to_datetime, to_instant, to_text
from aurora_hosting.common.messages import some_of
from aurora_hosting.models import Node, Run, Status, Workflow
from aurora_hosting.options import Options
from aurora_hosting.options.placing import options_to_begin
from aurora_hosting.scheduling.placement import Capacity, is_responsive, score
from aurora_hosting.store.cluster import nodes, snapshot
from aurora_hosting.store.cluster.nodes import NodeState
from aurora_hosting.store.cluster.pools import UNNAMED_HOLDER, PoolState
from aurora_hosting.store.cluster.snapshot import Cluster
from aurora_hosting.store.files import kept
from aurora_hosting.store.pipelines import views
from aurora_hosting.store.reports.overview import Overview, WorkflowState
from aurora_hosting.store.runs.draft_runs import workflow_with_id
from aurora_hosting.store.runs.queued import still_queued
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.tasks import saved_steps
from aurora_hosting.store.workflows import definitions
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_hosting.timetables.timetable import timetable_of

UPCOMING = 3
PAUSED = "The workflow is paused. `aurora resume` lets it start."
UNASSIGNED = "Waiting for the master to assign it."
POSTPONED = (
    "The master cannot work out when it is due. `aurora show` lists the cause among the skips; "
    "upgrading tzdata and holidays on the nodes usually mends it."
)


class Describer:
    """Adds the derived fields to runs, workflows and nodes.

    The reasons are computed on each read and never stored, so they are right even with no master.
    """

    def __init__(self, database: Database, known: WorkflowRecord | None = None) -> None:
        self._database = database
        self._obstacles: dict[int, str | None] = {}  # None if nothing blocks the workflow
        self._misfits: dict[tuple[object, ...], str | None] = {}
        self._known = known
        self._step_options: dict[int, Options] = {}  # for the queued runs of steps

    @cached_property
    def cluster(self) -> Cluster:
        """Return the cluster with the runs of all teams, since any of them can be in the way."""
        with all_teams():
            cluster = snapshot.read_cluster(self._database)
        return cluster._replace(pools=[self._without_others(pool) for pool in cluster.pools])

    @cached_property
    def _own_workflows(self) -> dict[int, str] | None:
        """Return the workflows in the caller's scope, or None if that is not limited."""
        return None if current_scope().teams is None else definitions.names(self._database)

    def _without_others(self, pool: PoolState) -> PoolState:
        if not pool.holders or self._own_workflows is None:
            return pool
        names = set(self._own_workflows.values())
        return pool._replace(
            holders=[one if one.workflow in names else UNNAMED_HOLDER for one in pool.holders]
        )

    @cached_property
    def capacity(self) -> Capacity:
        return Capacity(self.cluster)

    @cached_property
    def _allowed_names(self) -> set[str]:
        return {name for node in self.cluster.nodes for name in node.allowed or ()}

    def runs(self, runs: Sequence[Run]) -> list[Run]:
        tasks = self._current_tasks(run.id for run in runs if run.started_at and not run.ended)
        if queued_steps := [run.id for run in runs if run.step and run.status == Status.NEW]:
            self._step_options |= views.queue_options(self._database, queued_steps)
        runs = self._with_live_steps(runs)
        described = [
            run
            if run.ended
            else replace(
                run, reason=self._reason(run), current_task=run.current_task or tasks.get(run.id)
            )
            for run in runs
        ]
        # Drop the reason of a run that was assigned after it was read. The reason could name
        # the slot that the run itself now uses.
        held = {
            run.id
            for run in described
            if run.status == Status.NEW and (run.step or self._obstacles.get(run.workflow_id))
        }
        moved = held - still_queued(self._database, held) if held else held
        return [replace(run, reason=None) if run.id in moved else run for run in described]

    def summaries(self, states: Sequence[WorkflowState]) -> list[dict[str, Any]]:
        """Return the fields of each workflow's WorkflowSummary, which larger models also have."""
        tasks = self._current_tasks(filter(None, (one.live_run for one in states)))
        return [
            {
                "id": one.id,
                "name": one.name,
                "status": status_of(one),
                "paused": bool(one.paused),
                "version": one.version,
                "schedule": one.options.describe_schedule(),
                "tags": list(one.options.tags),
                "retries": one.options.retries,
                "current_task": tasks.get(one.live_run or 0),
                "next_run_at": to_datetime(at) if (at := next_run_at(one)) else None,
                "modified_at": to_datetime(one.modified_at),
                "last_error": one.last_error,
                "reason": self.why_blocked(one),
                "team": one.options.team,
                "description": one.options.description,
                "owner": one.options.owner,
                "labels": list(one.options.labels),
            }
            for one in states
        ]

    def workflows(self, overviews: Sequence[Overview], upcoming: int = 1) -> list[Workflow]:
        return [
            Workflow(
                **summary,
                options=one.options.to_dict(),
                overridden=sorted(one.workflow.overrides),
                parameters=one.workflow.parameters,
                parameter_schema=one.workflow.version.parameter_schema,
                upcoming=_upcoming(one.options, summary["next_run_at"], upcoming),
                revision=revision_of(one.workflow),
                kind=job.kind if (job := one.workflow.version.job) else PYTHON,
                entry=text_of_job(job) if job else None,
            )
            for one, summary in zip(overviews, self.summaries(overviews), strict=True)
        ]

    def why_blocked(self, workflow: WorkflowState) -> str | None:
        """Return why a run of the workflow could not start even if all nodes were idle, or None."""
        if workflow.paused:
            return PAUSED
        if is_postponed(workflow):
            return POSTPONED
        # The answer is cached, because it checks every node and many workflows share it.
        name, options = workflow.name.casefold(), options_to_begin(workflow.options)
        own_name = name if name in self._allowed_names or options.unknown else None
        names = (*options.interpreters,), options.pool, options.team, *options.tags
        needs = own_name, options.python, options.used, *names
        if needs not in self._misfits:
            self._misfits[needs] = self.capacity.why_no_node_fits(name, options)
        return self._misfits[needs]

    def why_queued(self, workflow: WorkflowState | WorkflowRecord) -> str:
        """Return why the workflow's ready runs have not started."""
        if workflow.id not in self._obstacles:
            self._obstacles[workflow.id] = self._obstacle(workflow)
        return self._obstacles[workflow.id] or UNASSIGNED

    def unreachable(self, node_id: int | None) -> str | None:
        """Return a message if this node has stopped sending heartbeats, or None."""
        for node in self.cluster.nodes:
            if node.id == node_id and not is_responsive(node, self.cluster.now):
                since = to_text(node.last_seen_at)
                return f"Its node {node.name} is unreachable, and was last seen at {since}."
        return None

    def nodes(self) -> list[Node]:
        lease, records = nodes.list_nodes(self._database)
        described = []
        for node in sorted(filter(lambda node: node.name_key, records), key=lambda n: n.name):
            is_silent = lease.now - node.last_seen_at > node.lease
            state = NodeState.LOST if is_silent and node.state != NodeState.STOPPED else node.state
            if state == NodeState.ACTIVE and node.disk_problem:
                state = NodeState.DRAINING
            loads = [load for load in self.cluster.loads if load.node_id == node.id]
            running = sum(load.runs for load in loads)
            is_master = lease.holder == node.id and lease.now < lease.expires_at
            described.append(
                Node(
                    role="master" if is_master else "backup",
                    state=str(state),
                    score=round(score(node, running)) if state == NodeState.ACTIVE else 0,
                    running=sum(load.runs for load in loads if self._is_own(load.workflow_id)),
                    started_at=to_datetime(node.started_at),
                    last_seen_at=to_datetime(node.last_seen_at),
                    machine=node.machine_name,
                    drain="manual" if node.drained_at else node.held_for,
                    problem=node.disk_problem or _damaged_json_message(node),
                    interpreters=sorted(map(str, node.interpreters)),
                    teams=node.teams and _as_caller_sees(node.teams),
                    restart_pending=node.restart_wanted_at is not None,
                    **{name: getattr(node, name) for name in _AS_STORED},
                )
            )
        return described

    def _is_own(self, workflow_id: int) -> bool:
        return self._own_workflows is None or workflow_id in self._own_workflows

    def _current_tasks(self, run_ids: Iterable[int]) -> dict[int, str]:
        tasks = saved_steps.current_tasks(self._database, ids) if (ids := list(run_ids)) else {}
        return {run_id: task.describe() for run_id, task in tasks.items()}

    def _with_live_steps(self, runs: Sequence[Run]) -> Sequence[Run]:
        """Give the run of a pipeline its running steps, and the reason of one that cannot start."""
        waiting = {run.id: run for run in runs if run.status == Status.WAITING}
        live = views.live_steps(self._database, waiting) if waiting else []
        queued = {one.first_run: one for one in live if one.status == Status.NEW}
        options = views.queue_options(self._database, queued) if queued else {}
        reasons: dict[int, str] = {}
        for run_id, own in sorted(options.items()):
            step = queued[run_id]
            if misfit := self.capacity.why_no_node_fits(waiting[step.run_id].workflow, own):
                reasons.setdefault(step.run_id, f"Its step {step.name} cannot start. {misfit}")
        running = defaultdict(list)
        for step in live:
            if step.status == Status.RUNNING:
                running[step.run_id].append(step.name)
        return [
            replace(run, reason=reasons.get(run.id), current_task=some_of(running[run.id]) or None)
            if run.id in waiting
            else run
            for run in runs
        ]

    def _reason(self, run: Run) -> str | None:
        if unreachable := self.unreachable(run.node_id):
            return unreachable
        if run.cancel_reason:
            return f"{run.cancel_reason} It goes on until its node has ended its processes."
        if run.status == Status.SCHEDULED:
            return f"The node {run.node} is loading it."
        if pool := next((one for one in self.cluster.pools if run.id in one.returning), None):
            return self.capacity.pools.why_full(pool.name)
        if run.status != Status.NEW:
            return run.reason
        if run.ready_at and (ready_at := to_instant(run.ready_at)) > self.cluster.now:
            what = f"Attempt {run.attempt}" if run.error else "It"
            return f"{what} is due at {to_text(ready_at)}."
        if run.step:
            options = self._step_options.get(run.id)
            blocked = options and self.capacity.why_blocked(run.workflow_id, run.workflow, options)
            return blocked or UNASSIGNED
        if run.workflow_id in self._obstacles:
            return self._obstacles[run.workflow_id] or UNASSIGNED
        workflow = self._known or workflow_with_id(self._database, run.workflow_id)
        return self.why_queued(workflow) if workflow else None

    def _obstacle(self, workflow: WorkflowState | WorkflowRecord) -> str | None:
        if workflow.paused:
            return PAUSED
        if workflow.options.concurrency:
            capacity = self.capacity
            capacity.count_waiting(workflow.id, snapshot.count_waiting(self._database, workflow.id))
        placed = workflow.id, workflow.name, options_to_begin(workflow.options)
        if cause := self.capacity.why_blocked(*placed):
            return cause
        holder = kept.holder_of(self._database, workflow.id)
        if holder and not self.capacity.room(*placed, holder):
            return f"Waiting for room on the node {holder}, which has the only copy of a kept file."
        return None


def revision_of(workflow: WorkflowRecord) -> str:
    """Return a text that changes with every edit of the workflow.

    It includes the id, because a new workflow with the same name counts its revisions from the
    start.
    """
    return f"{workflow.id}-{workflow.revision}"


def status_of(workflow: WorkflowState) -> str:
    idle_status = "Paused" if workflow.paused else "Error" if workflow.last_error else "Stopped"
    return workflow.live_status or idle_status


def is_postponed(workflow: WorkflowState) -> bool:
    return bool(workflow.options.cron and workflow.postponed_since)


def next_run_at(workflow: WorkflowState) -> int | None:
    due_at, ready_at = (
        None if is_postponed(workflow) else workflow.next_due_at,
        workflow.next_ready_at,
    )
    if workflow.paused:
        return None
    return min(due_at, ready_at) if due_at and ready_at else due_at or ready_at


def _upcoming(options: Options, first: datetime | None, count: int) -> list[datetime]:
    if first and options.cron and count > 1:
        with suppress(ValueError):  # This machine may not know the time zone or the country.
            return [first, *timetable_of(options.cron_schedule).upcoming(first, count - 1)]
    return [first] if first else []


_AS_STORED = ("name", "host", "tags", "slots", "priority", "pid", "platform", "python", "release")


def _as_caller_sees(teams: list[str]) -> list[str]:
    """Return a node's teams, with one word in the place of those that the caller does not see."""
    shown = [team for team in teams if team == ALL_TEAMS or is_visible(team)]
    return shown + ["(others)"] * (shown != teams)


def _damaged_json_message(node: nodes.NodeRecord) -> str | None:
    if not node.unreadable:
        return None
    fix = "Set them with `aurora node tags`" if node.unreadable == ("tags",) else "Restart it"
    return f"Its row in aurora_nodes has damaged JSON in {', '.join(node.unreadable)}. {fix}."
