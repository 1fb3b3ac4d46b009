"""Finds what is failing, late or stuck in the cluster, and says why."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from aurora_hosting.common.instants import to_datetime, to_instant, to_text
from aurora_hosting.insight.models import Problem, ProblemKind, Severity
from aurora_hosting.insight.status_reasons import POSTPONED, Describer, is_postponed
from aurora_hosting.models import IncompleteDay, Node, Status
from aurora_hosting.options.placing import options_to_begin
from aurora_hosting.scheduling.placement import unknown_options
from aurora_hosting.store.cluster import duty_problems
from aurora_hosting.store.cluster.nodes import NodeState
from aurora_hosting.store.reports.activity import ClusterActivity
from aurora_hosting.store.reports.failures import FailedRun, Unhandled
from aurora_hosting.store.reports.overview import WorkflowState
from aurora_hosting.store.reports.totals import DAY, MINUTE
from aurora_hosting.triggers.joins import what_it_lacks
from aurora_hosting.triggers.listing import ListedTrigger
from aurora_workflows._protocol.steps import shorten
from aurora_workflows.durations import format_duration

# A run becomes a problem once it has been queued, or has blocked its schedule, for this long.
REPORT_AFTER = 15 * MINUTE
LONGEST_REASON = 300


@dataclass(frozen=True)
class ClusterState:
    """The cluster's state at one moment, in which the problems are found."""

    describer: Describer
    nodes: list[Node]
    workflows: dict[int, WorkflowState]
    activity: ClusterActivity
    triggers: list[ListedTrigger]
    fleet_problems: list[duty_problems.DutyProblem]
    unhandled: list[Unhandled]  # for each workflow that has any
    newest_failures: dict[int, FailedRun]  # for as many of those workflows as a list can show
    overdue_days: list[tuple[int, IncompleteDay]]  # with the id of the workflow that waits

    @property
    def now(self) -> int:
        return self.describer.cluster.now

    @property
    def is_paused(self) -> bool:
        return self.describer.cluster.paused_at is not None

    @property
    def master(self) -> str | None:
        return next((node.name for node in self.nodes if node.role == "master"), None)


def find_problems(state: ClusterState) -> list[Problem]:
    """Return the problems, the critical ones first.

    Within each severity the problems of the cluster come first, and then those of workflows, newest
    first.
    """
    checks = [_unreachable, _overdue, _overruns, _triggers, _incomplete, _failing]
    # A missing master or a paused cluster already explains why nothing starts.
    if state.master and not state.is_paused:
        checks += [_queues, _schedules]
    found = [problem for check in checks for problem in check(state)]
    found.sort(key=lambda one: (one.severity, -one.since.timestamp() if one.since else 0))
    return sorted([*_cluster(state), *found], key=lambda one: one.severity)


def _runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count:,} runs"


def _workflow_problem(
    workflow: WorkflowState,
    kind: ProblemKind,
    what: str,
    reason: str | None,
    since: int | None,
    severity: Severity = "critical",
    **more: Any,
) -> Problem:
    began = to_datetime(since) if since else None
    summary, reason = f"{workflow.name} {what}.", reason and shorten(reason, LONGEST_REASON)
    team = workflow.options.team
    return Problem(kind, severity, summary, reason, began, workflow.name, team=team, **more)


def _cluster(state: ClusterState) -> Iterator[Problem]:
    if not state.master:
        has_active_node = any(node.state == NodeState.ACTIVE for node in state.nodes)
        reason = (
            "The active nodes elect one within a lease. If they do not, see their logs."
            if has_active_node
            else "No node is active. Start one with `aurora-node`."
        )
        yield Problem("no_master", "critical", "There is no master, so nothing starts.", reason)
    if paused_at := state.describer.cluster.paused_at:
        summary, advice = "The cluster is paused.", "`aurora cluster resume` lets runs start."
        yield Problem("paused", "warning", summary, advice, to_datetime(paused_at))
    for problem in state.fleet_problems:
        yield Problem("fleet", "critical", f"{problem.subject}.", problem.body)
    for node in state.nodes:
        if node.state == NodeState.LOST:
            seen = to_instant(node.last_seen_at)
            yield Problem(
                "lost_node",
                "critical" if state.now - seen < DAY else "warning",
                f"The node {node.name} is lost.",
                f"It was last seen at {to_text(seen)}, on {node.host}.",
                node.last_seen_at,
                node=node.name,
            )


def _unreachable(state: ClusterState) -> Iterator[Problem]:
    lost = {node.name for node in state.nodes if node.state == NodeState.LOST}
    for run in state.activity.on_nodes:
        workflow = state.workflows.get(run.workflow_id)
        if workflow and run.node in lost:
            reason = state.describer.unreachable(run.node_id)
            what = f"has run {run.id} on a lost node"
            yield _workflow_problem(
                workflow, "stuck", what, reason, None, run_id=run.id, node=run.node
            )


def _queues(state: ClusterState) -> Iterator[Problem]:
    capacity = state.describer.capacity
    for ready in state.activity.backlogs:
        run_id, since = ready.first_run, ready.since
        workflow = state.workflows.get(ready.workflow_id)
        if not workflow or workflow.paused or workflow.options.unknown:
            continue
        if misfit := capacity.why_no_node_fits(workflow.name, options_to_begin(workflow.options)):
            what = f"has {_runs(ready.runs)} that no node can take"
            yield _workflow_problem(workflow, "stuck", what, misfit, since, run_id=run_id)
        elif since and state.now - since > REPORT_AFTER:
            what = f"has {_runs(ready.runs)} queued, the first since {to_text(since)}"
            reason = state.describer.why_queued(workflow)
            yield _workflow_problem(workflow, "late", what, reason, since, "warning", run_id=run_id)
    for step in state.activity.first_steps:
        workflow = state.workflows.get(step.workflow_id)
        if workflow and (misfit := capacity.why_no_node_fits(workflow.name, step.options)):
            what = f"has the step {step.name}, which no node can take"
            yield _workflow_problem(workflow, "stuck", what, misfit, None, run_id=step.pipeline_id)


def _schedules(state: ClusterState) -> Iterator[Problem]:
    for workflow in state.workflows.values():
        if workflow.options.unknown:
            reason = unknown_options(workflow.options)
            yield _workflow_problem(workflow, "stuck", "cannot be run", reason, None)
        elif is_postponed(workflow):
            yield _workflow_problem(workflow, "stuck", "cannot be scheduled", POSTPONED, None)
        elif (due_at := workflow.next_due_at) and state.now - due_at > MINUTE:
            reason = "The master has made no run for it yet. If that lasts, see its log."
            yield _workflow_problem(
                workflow, "late", f"was due at {to_text(due_at)}", reason, due_at
            )


def _overdue(state: ClusterState) -> Iterator[Problem]:
    for overdue in state.activity.overdue:
        if (workflow := state.workflows.get(overdue.workflow_id)) and workflow.options.deadline:
            limit = format_duration(workflow.options.deadline)
            what = f"has {_runs(overdue.runs)} past its deadline of {limit}"
            reason = (
                f"Run {workflow.live_run} is still {workflow.live_status}."
                if workflow.live_run
                else state.describer.why_queued(workflow)
            )
            yield _workflow_problem(
                workflow, "late", what, reason, overdue.since, run_id=overdue.first_run
            )


def _overruns(state: ClusterState) -> Iterator[Problem]:
    for overrun in state.activity.overruns:
        run_id, since = overrun.run_id, overrun.started_at
        if (
            workflow := state.workflows.get(overrun.workflow_id)
        ) and state.now - since > REPORT_AFTER:
            reason = (
                f"Run {run_id} has been going since {to_text(since)}. "
                "`aurora cancel` ends it, and a timeout prevents this."
            )
            what = f"skipped its due time {to_text(overrun.skipped_at)}"
            yield _workflow_problem(workflow, "stuck", what, reason, since, run_id=run_id)


def _triggers(state: ClusterState) -> Iterator[Problem]:
    for trigger in state.triggers:
        workflow = state.workflows.get(trigger.workflow_id)
        if workflow and not workflow.paused and (problem := trigger.problem):
            if trigger.is_delayed:
                what = "has a trigger whose events wait"
                yield _workflow_problem(
                    workflow, "trigger", what, problem, trigger.problem_at, "warning"
                )
            else:
                what = "has a trigger that does not work"
                yield _workflow_problem(workflow, "trigger", what, problem, trigger.problem_at)


def _incomplete(state: ClusterState) -> Iterator[Problem]:
    for workflow_id, day in state.overdue_days:
        if workflow := state.workflows.get(workflow_id):
            what, since = f"still waits for {day.day}", to_instant(day.since)
            yield _workflow_problem(workflow, "trigger", what, what_it_lacks(day), since, "warning")


def _failing(state: ClusterState) -> Iterator[Problem]:
    """Yield a problem for each workflow with unhandled failures. A later success clears none."""
    for one in state.unhandled:
        if run := state.newest_failures.get(one.workflow_id):
            named = f"run {run.id}" + (f" ({shorten(run.title, 100)})" if run.title else "")
            what = f"failed in {named}" if run.status == Status.ERROR else f"never started {named}"
            if one.runs > 1:
                what += f", and has {one.runs:,} unhandled failures since {to_text(one.first_at)}"
            yield _workflow_problem(
                state.workflows[one.workflow_id],
                "failing",
                what,
                run.error,
                one.last_at,
                "warning",
                run_id=run.id,
                unhandled=one.runs,
            )
