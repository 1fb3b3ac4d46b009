"""Formats the overview of the cluster for the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from aurora_hosting.cli.output import Lines, StyledText, fields
from aurora_hosting.cli.views.nodes import node_table
from aurora_hosting.cli.views.runs import run_table
from aurora_hosting.cli.views.values import count, duration, local_time
from aurora_hosting.models import Run

if TYPE_CHECKING:
    from aurora_hosting.insight.models import ClusterOverview, Problem

MOST_PROBLEMS = 20
MOST_RUNS = 20
MOST_DUE = 3


def overview_lines(overview: "ClusterOverview", live: Sequence[Run]) -> Lines:
    day = overview.last_day
    mean = "" if day.mean_duration is None else f", mean duration {duration(day.mean_duration)}"
    ends = f"{day.completed:,} completed, {day.failed:,} failed, {day.cancelled:,} cancelled"
    due = (f"{local_time(one.due_at)}  {one.workflow}" for one in overview.due[:MOST_DUE])
    yield from fields(
        [
            ("Database", overview.database),
            ("Runs", _live_counts(overview)),
            ("Queue age", duration(overview.queue_age) if overview.queue_age else None),
            ("Last 24 hours", ends + mean),
            ("Unhandled", _unhandled(overview)),
            ("Due next", "\n".join(due)),
        ]
    )
    if overview.problems:
        yield ""
        yield from _problem_lines(overview)
    yield from ["", *node_table(overview.nodes), ""]
    yield from run_table(live[:MOST_RUNS]) if live else ["No run is live."]
    if len(live) > MOST_RUNS:
        yield "There are more. `aurora runs --status STATUS` lists them."


def monitor_lines(overview: "ClusterOverview") -> Lines:
    """Return the lines for a monitor.

    The worst problem is first, as monitors show only one line.
    """
    if not overview.problems:
        active = count(sum(node.state == "active" for node in overview.nodes), "active node")
        return [f"OK: {active}; {_live_counts(overview)}."]
    return _problem_lines(overview)


def _live_counts(overview: "ClusterOverview") -> str:
    return (
        f"{overview.pending:,} pending, {overview.running:,} running, {overview.waiting:,} waiting"
    )


def _unhandled(overview: "ClusterOverview") -> str | None:
    if not overview.unhandled:
        return None
    workflows = count(overview.problem_counts.get("failing", 0), "workflow")
    return (
        f"{count(overview.unhandled, 'failure')} in {workflows}. See `aurora runs --unhandled`.\n"
        "Retry or continue a run, or use `aurora acknowledge RUN --note TEXT`."
    )


def _problem_lines(overview: "ClusterOverview") -> Lines:
    yield from map(_problem_line, overview.problems[:MOST_PROBLEMS])
    if (more := sum(overview.problem_counts.values()) - MOST_PROBLEMS) > 0:
        yield f"And {more:,} more. `aurora workflows` shows each workflow's state."


def _problem_line(problem: "Problem") -> list[StyledText]:
    label = StyledText(f"{problem.severity.upper()}: ", "red" if problem.is_critical else "yellow")
    reason = (problem.reason or "").partition("\n")[0]
    return [label, StyledText(f"{problem.summary} {reason}".rstrip())]
