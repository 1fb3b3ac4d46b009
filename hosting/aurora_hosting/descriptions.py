"""Adds to what is stored the things that follow from it: statuses, reasons and scores."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property

from aurora_hosting.instants import to_datetime, to_instant, to_text
from aurora_hosting.models import Node, Run, Status, Workflow
from aurora_hosting.placement import Capacity, is_responsive, score
from aurora_hosting.schedules.postponement import postponed_since
from aurora_hosting.schedules.timetable import timetable_of
from aurora_hosting.store import dispatch, nodes, steps, workflows
from aurora_hosting.store.database import Database
from aurora_hosting.store.dispatch import Cluster
from aurora_hosting.store.nodes import NodeState
from aurora_hosting.store.overview import Overview
from aurora_hosting.store.workflows import WorkflowRecord

PAUSED = "The workflow is paused. `aurora resume` lets it start."
POSTPONED = (
    "The master cannot work out when it is due. `aurora show` lists the cause among the skips; "
    "upgrading tzdata and holidays on the nodes usually mends it."
)


class Describer:
    """Reasons are worked out when they are read, so they are right even with no master."""

    def __init__(self, database: Database, known: WorkflowRecord | None = None) -> None:
        self._database = database
        self._obstacles: dict[str, str | None] = {}
        self._known = known

    @cached_property
    def _cluster(self) -> Cluster:
        return dispatch.read_cluster(self._database)

    @cached_property
    def _capacity(self) -> Capacity:
        return Capacity(self._cluster)

    def runs(self, runs: Sequence[Run]) -> list[Run]:
        tasks = self._current_tasks(run.id for run in runs if run.started_at and not run.ended)
        return [
            run
            if run.ended
            else replace(run, reason=self._reason(run), current_task=tasks.get(run.id))
            for run in runs
        ]

    def workflows(self, overviews: Sequence[Overview], upcoming: int = 1) -> list[Workflow]:
        tasks = self._current_tasks(filter(None, (overview.live_run for overview in overviews)))
        return [self._workflow(one, tasks.get(one.live_run or 0), upcoming) for one in overviews]

    def _current_tasks(self, run_ids: Iterable[int]) -> dict[int, str]:
        tasks = steps.current_tasks(self._database, ids) if (ids := list(run_ids)) else {}
        return {run_id: task.describe() for run_id, task in tasks.items()}

    def _workflow(self, overview: Overview, current_task: str | None, upcoming: int) -> Workflow:
        record, options = overview.workflow, overview.workflow.options
        at_rest = "Paused" if record.paused else "Error" if overview.last_error else "Stopped"
        is_postponed = bool(options.cron and postponed_since(overview.next_due_at or 0))
        next_due_at = None if is_postponed else overview.next_due_at
        next_at = min(filter(None, [next_due_at, overview.next_ready_at]), default=None)
        times = [to_datetime(next_at)] if next_at and not record.paused else []
        if times and options.cron and upcoming > 1:
            with suppress(ValueError):  # this machine may lack its zone or its country
                times += timetable_of(options).upcoming(times[0], upcoming - 1)
        obstacle = POSTPONED if is_postponed else self._capacity.misfit(record.name, options)
        return Workflow(
            id=record.id,
            name=record.name,
            status=overview.live_status or at_rest,
            paused=record.paused,
            version=record.version.number,
            schedule=options.describe_schedule(),
            tags=list(options.tags),
            retries=options.retries,
            current_task=current_task,
            next_run_at=times[0] if times else None,
            modified_at=to_datetime(overview.modified_at),
            last_error=overview.last_error,
            options=asdict(options),
            overridden=sorted(record.overrides),
            parameters=record.parameters,
            parameter_schema=record.version.parameter_schema,
            upcoming=times,
            reason=PAUSED if record.paused else obstacle,
        )

    def nodes(self) -> list[Node]:
        lease, records = nodes.list_nodes(self._database)
        described = []
        for node in sorted(filter(lambda node: node.name_key, records), key=lambda n: n.name):
            is_silent = lease.now - node.last_seen_at > node.lease
            state = NodeState.LOST if is_silent and node.state != NodeState.STOPPED else node.state
            running = sum(load.runs for load in self._cluster.loads if load.node_id == node.id)
            is_master = lease.holder == node.id and lease.now < lease.expires_at
            described.append(
                Node(
                    role="master" if is_master else "backup",
                    state=str(state),
                    score=round(score(node, running)) if state == NodeState.ACTIVE else 0,
                    running=running,
                    started_at=to_datetime(node.started_at),
                    last_seen_at=to_datetime(node.last_seen_at),
                    **{name: getattr(node, name) for name in _AS_STORED},
                )
            )
        return described

    def _reason(self, run: Run) -> str | None:
        now = self._cluster.now
        for node in self._cluster.nodes:
            if node.id == run.node_id and not is_responsive(node, now):
                since = to_text(node.last_seen_at)
                return f"Its node {node.name} is unreachable, and was last seen at {since}."
        if run.status == Status.SCHEDULED:
            return f"The node {run.node} is loading it."
        if run.status != Status.NEW:
            return None
        if run.ready_at and (ready_at := to_instant(run.ready_at)) > now:
            what = f"Attempt {run.attempt}" if run.error else "It"
            return f"{what} is due at {to_text(ready_at)}."
        if run.workflow not in self._obstacles:
            self._obstacles[run.workflow] = self._obstacle(run.workflow)
        return self._obstacles[run.workflow]

    def _obstacle(self, name: str) -> str | None:
        workflow = self._known or workflows.find(self._database, name)[1]
        if not workflow or workflow.paused:
            return workflow and PAUSED
        if workflow.options.concurrency:
            capacity = self._capacity
            capacity.count_waiting(workflow.id, dispatch.count_waiting(self._database, workflow.id))
        obstacle = self._capacity.obstacle(workflow.id, workflow.name, workflow.options)
        return obstacle or "Waiting for the master to assign it."


_AS_STORED = ("name", "host", "tags", "slots", "priority", "pid", "platform", "python", "release")
