"""The objects that `client.insight` returns. Durations are in seconds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from aurora_hosting.insight.approvals import Approval
from aurora_hosting.insight.step_models import PipelineStep
from aurora_hosting.models import Node, Run, Status, Workflow, WorkflowSummary

ProblemKind = Literal[
    "no_master", "lost_node", "stuck", "late", "trigger", "fleet", "failing", "paused"
]
Severity = Literal["critical", "warning"]


@dataclass(frozen=True)
class WorkflowRow(WorkflowSummary):
    schedule_in_words: str
    recent: Sequence[Status]  # the statuses of the last ten ended runs, newest first
    triggers: list[str]  # what starts the workflow, besides its schedule
    trigger_problem: str | None  # the problem of the first trigger that does not work


@dataclass(frozen=True)
class Executor:
    """Where a run executes."""

    run_id: int
    attempt: int
    folder: str | None
    node: str
    host: str
    platform: str
    python: str  # the node's Python version
    last_health_check_at: datetime  # the node's last heartbeat, which also covers its runs


@dataclass(frozen=True)
class SignalWait:
    key: str  # Give it as `wait` to answer this wait and no other.
    signal: str
    started_at: datetime
    answered_at: datetime | None  # when the signal was sent, if the run has not continued yet


@dataclass(frozen=True)
class KeptSignal:
    """A signal that was sent before the run began to wait for it."""

    name: str | None  # None if a workflow sent the signal
    sent_at: datetime


@dataclass(frozen=True)
class Acknowledgement:
    by: str
    at: datetime
    note: str


@dataclass(frozen=True)
class Acknowledged:
    """The result of acknowledging failures."""

    workflow: str
    runs: int  # how many the request acknowledged
    unhandled: int  # how many the workflow still has


@dataclass(frozen=True)
class RunDetails(Run):
    executor: Executor | None = None
    retried_by: list[int] = field(default_factory=list)
    continued_by: int | None = None
    waits: list[SignalWait] = field(default_factory=list)
    signals: list[KeptSignal] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)  # its open questions
    steps: list[PipelineStep] = field(default_factory=list)  # empty unless it is a pipeline
    unhandled: bool = False  # True if it failed, and nobody has retried or acknowledged it
    acknowledgement: Acknowledgement | None = None


@dataclass(frozen=True)
class RunCount:
    runs: int
    is_cut: bool  # Counting stopped at the limit, so there are more.
    deleted: int  # runs that ended in the period and were deleted; the overview still counts them


@dataclass(frozen=True)
class WorkflowDetails(Workflow, WorkflowRow):
    live_run: Run | None  # a run that is on a node, or otherwise a waiting run
    last_run: Run | None  # the run that ended last
    executor: Executor | None
    followers: list[str]  # the workflows that have a trigger after this one


@dataclass(frozen=True)
class Problem:
    kind: ProblemKind
    severity: Severity
    summary: str  # a sentence that says what is wrong
    reason: str | None = None  # the cause, or what to do
    since: datetime | None = None
    workflow: str | None = None
    run_id: int | None = None
    node: str | None = None
    team: str | None = None  # the workflow's team
    unhandled: int = 0  # If it is `failing`, this counts the failures. `run_id` is the newest.

    @property
    def is_critical(self) -> bool:
        return self.severity == "critical"


@dataclass(frozen=True)
class PeriodTotals:
    """The numbers of runs that ended in a period that begins at `start`."""

    start: datetime
    completed: int
    failed: int
    cancelled: int
    mean_duration: float | None  # of the completed runs


@dataclass(frozen=True)
class Due:
    workflow: str
    due_at: datetime
    reason: str | None  # why a run would not start now


@dataclass(frozen=True)
class ClusterOverview:
    database: str
    now: datetime  # by the database's clock
    paused: bool
    master: str | None
    nodes: list[Node]
    workflows: int
    pending: int  # ready to start, or being loaded
    running: int
    waiting: int
    queue_age: float  # of the oldest ready run of a workflow that is not paused
    last_day: PeriodTotals
    hours: list[PeriodTotals]  # `last_day` by hour, oldest first; the first and last are partial
    problems: list[Problem]  # at most 100: the critical problems first, then the newest
    problem_counts: dict[ProblemKind, int]  # counts all problems, also those that are not listed
    due: list[Due]
    unhandled: int = 0  # the failed runs that nobody has handled


@dataclass(frozen=True)
class Bar:
    """A run's latest attempt, as the timeline shows it."""

    id: int
    workflow: str
    title: str | None
    status: Status
    started_at: datetime
    finished_at: datetime | None


@dataclass(frozen=True)
class Lane:
    node: str
    runs: list[Bar]  # sorted by start time


@dataclass(frozen=True)
class Timeline:
    since: datetime
    until: datetime
    complete_since: datetime  # later than `since` if the limit left out earlier runs
    nodes: list[Lane]


@dataclass(frozen=True)
class WorkflowTotals:
    name: str
    completed: int
    failed: int
    cancelled: int
    duration: float  # the sum for the completed runs
    is_failing: bool
    unhandled: int


@dataclass(frozen=True)
class Totals:
    """The totals of all runs since the database was created, including deleted runs."""

    completed: int
    failed: int
    cancelled: int
    duration: float  # the sum for the completed runs
    completed_within: dict[float, int]  # how many runs completed within each duration
    workflows: list[WorkflowTotals]
