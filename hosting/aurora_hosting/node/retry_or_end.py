"""Decides what follows the end of an attempt: another attempt, or the end of the run."""

from aurora_hosting.common.instants import SECOND, micros
from aurora_hosting.models import Status
from aurora_hosting.options import Options
from aurora_hosting.store.runs.attempts import Assignment
from aurora_hosting.store.runs.endings import Ending
from aurora_hosting.store.runs.queues import NextRun
from aurora_hosting.store.runs.warning_times import warn_after
from aurora_hosting.supervisor.messages import Ended, LaunchOutcome

LONGEST_RETRY_DELAY = 3600.0
LONGEST_SERVICE_DELAY = 300.0
STEADY_SECONDS = 60.0  # If a service ran for this long, its back-off starts again.


def back_off(first: float, failures: int, longest: float) -> int:
    """Return a delay in microseconds that doubles with each failure, up to `longest` seconds."""
    return micros(min(first * 2 ** min(failures, 32), max(longest, first)))


def retry_delay(options: Options, attempt: int) -> int:
    """Return the microseconds between this failed attempt and the next."""
    return back_off(options.retry_delay, attempt - 1, LONGEST_RETRY_DELAY)


def _ending(run: Assignment, status: Status, next_run: NextRun) -> Ending:
    is_scheduled = run.schedule_id is not None
    return Ending(
        run.id, run.claim, run.workflow_id, status, next_run=next_run if is_scheduled else None
    )


def _again_or_error(run: Assignment) -> Status:
    return Status.NEW if run.attempt <= run.options.retries else Status.ERROR


def released(run: Assignment) -> Ending:
    """Queue the run again. None of its code ran, so this does not count as an attempt."""
    return _ending(run, Status.NEW, NextRun(run.workflow))._replace(counts=False)


def begun_pipeline(run: Assignment) -> Ending:
    """Leave the run to the master, which starts its steps."""
    waiting = _ending(run, Status.WAITING, NextRun(run.workflow))
    return waiting._replace(begins_pipeline=True, warn_after=warn_after(run.options))


def completed(run: Assignment) -> Ending:
    return _ending(run, Status.COMPLETED, NextRun(run.workflow, SECOND))


def cancelled(run: Assignment) -> Ending:
    return _ending(run, Status.CANCELLED, NextRun(run.workflow, SECOND))


def lost(run: Assignment, cause: str) -> Ending:
    """Return the ending of an attempt whose outcome is unknown."""
    error = f"{cause} The outcome is unknown: some or all of the work may have been done."
    return _ending(run, _again_or_error(run), NextRun(run.workflow))._replace(error=error)


def failed(run: Assignment, error: str | None, seconds: float = 0) -> Ending:
    """Return the ending of an attempt that failed after so many seconds."""
    streak = run.streak if seconds < STEADY_SECONDS else 0
    next_run = NextRun(run.workflow, back_off(1, streak, LONGEST_SERVICE_DELAY), streak + 1)
    delay = retry_delay(run.options, run.attempt)
    return _ending(run, _again_or_error(run), next_run)._replace(delay=delay, error=error)


def after(
    run: Assignment, end: Ended, seconds: float, *, was_cancelled: bool, may_retry: bool = True
) -> Ending:
    """Return the ending for a process that ended after so many seconds."""
    if end.outcome == LaunchOutcome.COMPLETED:
        ending = completed(run)
    elif was_cancelled:
        ending = cancelled(run)
    elif end.outcome == LaunchOutcome.SUSPENDED:
        time_left = None if end.time_left is None else micros(end.time_left)
        ending = _ending(run, Status.WAITING, NextRun(run.workflow))._replace(time_left=time_left)
    elif end.outcome == LaunchOutcome.FAILED:
        ending = failed(run, end.error, seconds)
    elif end.outcome == LaunchOutcome.UNSTARTED:
        # The delay keeps a node that cannot start processes from spinning.
        ending = released(run)._replace(delay=SECOND, error=end.error)
    elif end.outcome == LaunchOutcome.KILLED:
        ending = lost(run, "Its node was told to stop, and killed it after the grace period.")
    else:
        ending = lost(run, end.error or "A helper process of its node died.")
    if ending.status == Status.NEW and not may_retry:
        ending = ending._replace(status=Status.ERROR)
    return ending._replace(exit_code=end.exit_code, result=end.result, traceback=end.traceback)
