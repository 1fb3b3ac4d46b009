"""The objects that the client returns. The JSON of the CLI and the API has the same fields."""

from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from typing import Any, Literal


class Status(StrEnum):
    NEW = "New"
    SCHEDULED = "Scheduled"
    RUNNING = "Running"
    WAITING = "Waiting"
    COMPLETED = "Completed"
    ERROR = "Error"
    CANCELLED = "Cancelled"

    @property
    def has_ended(self) -> bool:
        return self in (Status.COMPLETED, Status.ERROR, Status.CANCELLED)


@dataclass(frozen=True)
class Run:
    id: int
    workflow: str
    workflow_id: int
    version: int
    status: Status
    attempt: int
    node: str | None
    node_id: int | None  # set only while a node holds the run
    title: str | None
    parameters: dict[str, Any]
    arguments: list[str] | None  # given when the run was started; they replace the workflow's
    result: Any
    exit_code: int | None
    error: str | None
    traceback: str | None
    folder: str | None
    retry_of: int | None
    parent_id: int | None
    due_at: datetime
    day: date  # the day that the run was given, or else that of `due_at` in the workflow's zone
    ready_at: datetime | None  # the earliest time at which a New run may start
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    step: str | None = None  # set if the run is a step of the pipeline run `parent_id`
    item: int | None = None  # its position in the step's `for_each`, from 0
    only_step: str | None = None  # the one step that this run of a pipeline was started for
    continues: int | None = None  # the run that this one continues; `retry_of` names it too
    cancel_reason: str | None = None  # A live run that has this reason is being cancelled.
    file_conflict: str | None = None  # how another run has overwritten its changes to kept files
    reason: str | None = None  # why the run has not started, or why its status is uncertain
    current_task: str | None = None
    omitted: tuple[str, ...] = ()  # the fields that a brief list left empty because they are long
    team: str | None = None  # the team that its workflow has now
    is_test: bool = False  # True for the run of a draft, and for its steps. Its version is 0.

    @property
    def ended(self) -> bool:
        return self.finished_at is not None


@dataclass(frozen=True, kw_only=True)
class StartedRun(Run):
    """The result of a start or a retry: a new run, or an existing run that was found instead."""

    created: bool
    found_by: Literal["key", "title"] | None

    @classmethod
    def of(cls, run: Run, found_by: Literal["key", "title"] | None = None) -> "StartedRun":
        return cls(**vars(run), created=found_by is None, found_by=found_by)


@dataclass(frozen=True, kw_only=True)
class Continuation:
    """What continuing a run keeps and runs. The names are those of steps, or else of tasks."""

    continues: int
    workflow: str
    version: int  # the current one, which the new run uses
    day: date
    is_pipeline: bool
    kept: list[str]
    to_run: list[str]  # Of a Python workflow, only the tasks that are repeated on request.
    skipped: list[str]
    notes: list[str]  # sentences for people


@dataclass(frozen=True, kw_only=True)
class ContinuedRun(StartedRun):
    plan: Continuation | None  # None if an earlier request with the same key made the run


@dataclass(frozen=True, kw_only=True)
class SignalledRun(Run):
    sent: bool  # False if an earlier request with the same key sent the signal


@dataclass(frozen=True)
class Attempt:
    """An earlier attempt of a run. The `Run` itself describes the latest attempt."""

    attempt: int
    node: str | None
    started_at: datetime | None
    finished_at: datetime
    exit_code: int | None
    error: str | None
    traceback: str | None


@dataclass(frozen=True)
class LogLine:
    attempt: int
    logged_at: datetime
    source: str  # stdout, stderr, system, or a logging level in lower case
    line: str
    task: str | None = None  # the name of the task that printed the line
    step: str | None = None  # in the log of a pipeline: the step, or an item as `load 3`


@dataclass(frozen=True)
class Task:
    """A task, or another saved step of a run."""

    key: str
    kind: str  # task, sleep, signal, child, start, send, state, now or progress
    name: str
    parent: str | None  # the key of the enclosing task
    status: str  # Running, Waiting, Completed, Error, or Interrupted if its process ended first
    tries: int
    progress: float | None  # from 0 to 1
    detail: str | None  # the text of its progress, or a preview of its result
    error: str | None
    child_id: int | None
    started_at: datetime
    finished_at: datetime | None

    def describe(self) -> str:
        parts = [self.name if self.kind != "progress" else None, self.detail]
        share = "" if self.progress is None else f" {self.progress:.0%}"
        return (": ".join(filter(None, parts)) + share).strip()


@dataclass(frozen=True)
class StateEntry:
    key: str
    value: Any
    expires_at: datetime | None
    modified_at: datetime
    team: str | None = None


@dataclass(frozen=True)
class Secret:
    """A secret's description, without its value."""

    name: str
    workflows: list[str]  # the workflows that may read the secret; empty if all may
    key_id: str
    modified_at: datetime
    team: str | None = None


@dataclass(frozen=True)
class IncompleteDay:
    """A day for which a trigger with `--all` still waits."""

    day: date
    lacks: list[str]  # the workflows that have not completed it
    since: datetime  # when the first workflow completed it


@dataclass(frozen=True)
class Trigger:
    id: int
    workflow: str
    kind: str  # folder, table, after, webhook or unknown
    when: str
    declared: bool  # True if the workflow's code declares the trigger
    state: str  # watching, paused, resting, delayed, unwatched, broken or held
    node: str | None
    problem: str | None
    problem_at: datetime | None
    fired_at: datetime | None
    incomplete: list[IncompleteDay]  # the newest day first
    team: str | None  # the team of its workflow


@dataclass(frozen=True)
class Skip:
    due_at: datetime
    cause: str


@dataclass(frozen=True)
class WorkflowSummary:
    id: int
    name: str
    status: str  # the status of a live run; otherwise Paused, Error or Stopped (shown as Idle)
    paused: bool
    version: int
    schedule: str
    tags: list[str]
    retries: int
    current_task: str | None
    next_run_at: datetime | None
    modified_at: datetime
    last_error: str | None
    reason: str | None  # why a run would not start now
    team: str | None
    description: str | None
    owner: str | None
    labels: list[str]


@dataclass(frozen=True)
class Workflow(WorkflowSummary):
    options: dict[str, Any]  # all options that are in effect
    overridden: list[str]  # the options that were set by a flag, and that a publish keeps
    parameters: dict[str, Any]  # stored values
    parameter_schema: dict[str, Any] | None  # None for a script
    upcoming: list[datetime]  # the next few due times
    revision: str  # changes with every edit
    kind: str  # python, module, command, shell, powershell, batch, sql, notebook or pipeline
    entry: str | None  # as in `Pulled`; None for a version that release 0.1.0 published


@dataclass(frozen=True)
class Published(Workflow):
    files: list[str]
    left_out: list[str]
    new_version: bool
    queued_run: int | None  # the run that --once created
    restarted: list[int]  # the runs that were stopped so that the new version could start
    warnings: list[str]


@dataclass(frozen=True)
class VersionInfo:
    version: int
    sha256: str
    published_at: datetime
    current: bool
    same_as: int | None  # an earlier version with the same bundle, as after a rollback
    published_by: str | None = None  # as in the audit log
    commit: str | None = None  # the Git commit that was checked out
    author: str | None = None  # of that commit
    uncommitted: bool | None = None  # True if the files differed from it, and None if unknown


@dataclass(frozen=True)
class Pulled:
    workflow: str
    version: int
    folder: str
    entry: str  # FILE, FILE:FUNCTION, --module NAME or --command TEXT
    files: list[str]
    sha256: str | None = None  # of the version's bundle


@dataclass(frozen=True)
class Difference:
    file: str
    change: str  # added, changed or removed
    diff: str


@dataclass(frozen=True)
class Applied:
    name: str
    action: str  # created, updated, unchanged, deleted, kept, or not in the folder
    version: int | None
    path: str | None
    warnings: list[str]
    changes: list[str] = field(default_factory=list)
    kind: str = "workflow"  # or pool, alert or environment


@dataclass(frozen=True)
class Node:
    name: str
    host: str
    role: str  # master or backup
    state: str  # active, draining, lost or stopped
    score: int
    tags: list[str]
    slots: int
    running: int
    priority: int
    pid: int
    platform: str
    python: str
    release: str
    started_at: datetime
    last_seen_at: datetime
    machine: str
    drain: str | None  # why the node is drained, even while it is down: manual, restart or idle
    restart_pending: bool
    interpreters: list[str]  # such as bash and pwsh
    problem: str | None = None  # why the node gets fewer runs than it should
    teams: list[str] | None = None  # None if the node runs the workflows of all teams


@dataclass(frozen=True)
class Channel:
    name: str
    kind: str  # alerts or heartbeat
    url: str  # without its credentials
    workflows: list[str]  # If it is empty, the channel covers all workflows and the cluster.
    pending: int
    error: str | None  # the error of the last delivery, if that failed
    team: str | None = None
    approver: str | None = None  # If set, it gets only the questions put to this name.
