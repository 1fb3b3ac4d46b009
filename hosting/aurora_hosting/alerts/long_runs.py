"""Writes the alert about runs that have passed their `warn_after`."""

from aurora_hosting.common.instants import SECOND
from aurora_hosting.models import Run
from aurora_hosting.store.alerts.causes import LongRun
from aurora_workflows.durations import format_duration

MOST_IN_AN_HOUR = 3  # for each workflow or step
NO_MORE = "Further long runs of it cause no alert for up to an hour."


def subject_of(run: Run) -> str:
    what = f"The step {run.step} of {run.workflow}" if run.step else run.workflow
    return f"{what} is slow"


def cause_of(run: Run, long: LongRun, others: int) -> str:
    which = f"Run {run.id}" + f", with {others} more," * (others > 0)
    limit = format_duration((long.warn_at - long.started_at) / SECOND)
    if run.started_at and run.finished_at:
        took = format_duration(round((run.finished_at - run.started_at).total_seconds(), 1))
        return f"{which} took longer than {limit}. It ended as {run.status} after {took}."
    cause = f"{which} has taken longer than {limit}. It is {run.status}, and it goes on."
    return " ".join(filter(None, [cause, run.reason, run.current_task]))
