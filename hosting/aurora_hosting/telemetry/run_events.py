"""Logs what happens to runs, and passes their output and their ends on to any sinks."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from loguru import logger

from aurora_hosting.models import Status
from aurora_hosting.store.runs.attempts import Assignment, LogRow
from aurora_hosting.store.runs.endings import Ending
from aurora_hosting.telemetry.records import (
    ERROR,
    INFO,
    WARNING,
    Level,
    Properties,
    RunKey,
)
from aurora_workflows._protocol.steps import Step

if TYPE_CHECKING:
    from aurora_hosting.telemetry.export import Export

_GOES_ON = {Status.NEW: "is queued again", Status.WAITING: "is waiting"}


class RunEvent(NamedTuple):
    """The fields of a log message about a run. The log's handler finds them under `run_event`."""

    run: RunKey
    details: Properties | None
    traceback: str | None


class RunEvents:
    """The caller must mask all secrets in what it passes here."""

    def __init__(self) -> None:
        self.export: Export | None = None  # `node_log` sets this if the settings name a sink.

    def use_clock(self, database_time: Callable[[float], int]) -> None:
        """Set the function that converts local times to the database's time, for spans."""
        if self.export:
            self.export.database_time = database_time

    def began(self, run: Assignment) -> None:
        _log(INFO, run, f"{_subject(run)} began, attempt {run.attempt}.")

    def printed(self, run: Assignment, rows: Sequence[LogRow]) -> None:
        """Export lines of a run's output."""
        if self.export:
            self.export.printed(_key(run), rows)

    def saved(self, run: Assignment, step: Step) -> None:
        """Export the span of a step that has just been saved."""
        if self.export:
            self.export.saved(_key(run), run.claim, step)

    def ended(self, run: Assignment, ending: Ending) -> None:
        """Log that the ending of a claim was committed, by its own node or by the master."""
        outcome = _GOES_ON.get(ending.status) or f"ended {ending.status}"
        text = f"{_subject(run)} {outcome}. {ending.error or ''}".rstrip()
        # People set alerts on the errors in a node's log, and a test raises no alert.
        is_error = ending.status == Status.ERROR and not run.test_of
        level = ERROR if is_error else WARNING if ending.error else INFO
        _log(level, run, text, {"Status": ending.status}, ending.traceback)
        if self.export:
            self.export.ended(_key(run), ending)

    def disowned(self, run: Assignment) -> None:
        """Log that this node killed a run because the master had taken the run back."""
        text = f"Run {run.id} was given up while this node was out of touch. Killed it."
        _log(WARNING, run, text)
        if self.export:
            self.export.disowned(run.id, run.claim)

    def unconfirmed(self, run: Assignment) -> None:
        """Export the end of a claim whose report came too late, or got no answer."""
        if self.export:
            self.export.unconfirmed(_key(run), run.claim)

    def ends_processed(self, run_ids: Sequence[int]) -> None:
        """Export that the master has finished the work that follows the end of these runs."""
        if self.export:
            self.export.ends_processed(run_ids)


def _log(
    level: Level,
    run: Assignment,
    text: str,
    details: Properties | None = None,
    traceback: str | None = None,
) -> None:
    logger.bind(run_event=RunEvent(_key(run), details, traceback)).log(level.name, text)


def _subject(run: Assignment) -> str:
    step = f", the step {run.step} of run {run.parent_id}," if run.step else ""
    return f"{'Test run' if run.test_of else 'Run'} {run.id} of {run.workflow}{step}"


def _key(run: Assignment) -> RunKey:
    return RunKey(run.id, run.workflow, run.version, run.attempt)


run_events = RunEvents()
