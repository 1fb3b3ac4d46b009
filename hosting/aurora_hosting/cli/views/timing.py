"""Formats the coming due times and the lengths of runs for the terminal."""

from collections.abc import Iterable, Sequence

from aurora_hosting.cli.output import Cell, Lines, StyledText, styled, table
from aurora_hosting.cli.views.values import count, duration, local_time, state
from aurora_hosting.common.messages import some_of
from aurora_hosting.insight.timing.models import DueTime, Durations, Forecast, RunLength, SlowRuns

_CLASHES = {
    "slots": "too few slots",
    "pool": "pool full",
    "overlap": "overlaps its last run",
    "deadline": "misses its deadline",
}


def forecast_lines(forecast: Forecast) -> Lines:
    if not forecast.due_times:
        yield f"Nothing is due until {local_time(forecast.until)}."
        return
    reasons = {time.reason for time in forecast.due_times}
    common = reasons.pop() if len(reasons) == 1 else None
    rows: Iterable[list[Cell]] = (
        [
            local_time(time.due_at),
            time.workflow,
            time.source,
            _length(time.usual_seconds),
            time.pool or "",
            time.team or "",
            _remark(time, None if common else time.reason),
        ]
        for time in forecast.due_times
    )
    headers = ["DUE", "WORKFLOW", "SOURCE", "USUAL", "POOL", "TEAM", "NOTE"]
    yield from table(headers, rows, ends_in_remark=True)
    if common:
        yield f"\n{common}"
    if forecast.clashes:
        yield ""
        yield styled("Clashes", "bold")
    for clash in forecast.clashes:
        again = f", and {count(clash.times - 1, 'more time')}" * (clash.times > 1)
        who = f" ({some_of(clash.workflows)})" * (clash.kind in ("slots", "pool"))
        yield f"{local_time(clash.at)}{again}: {clash.message}{who}"
    if rest := forecast.clash_count - len(forecast.clashes):
        yield f"There are {rest:,} more."


def slow_lines(found: SlowRuns) -> Lines:
    if not found.slowest:
        yield f"No run is live, and none has ended since {local_time(found.since)}."
        return
    if found.unusual:
        yield styled(f"Far above their usual length: {found.unusual_count:,}", "bold")
        yield from _length_table(found.unusual)
    else:
        yield "No run is far above its usual length."
    yield ""
    yield styled(f"The slowest since {local_time(found.since)}", "bold")
    yield from _length_table(found.slowest)


def duration_lines(found: Durations) -> Lines:
    if not found.runs:
        return [f"No run of {found.workflow} has ended."]
    return _length_table(found.runs)


def _length_table(runs: Sequence[RunLength]) -> Lines:
    rows: Iterable[list[Cell]] = (
        [
            str(run.run_id),
            run.workflow,
            state(run.status),
            local_time(run.started_at),
            duration(run.seconds),
            _length(run.usual_seconds),
            StyledText("slow", "yellow") if run.is_slow else "partial" * run.is_partial,
        ]
        for run in runs
    )
    return table(["RUN", "WORKFLOW", "STATUS", "STARTED", "TOOK", "USUAL", "NOTE"], rows)


def _remark(time: DueTime, reason: str | None) -> Cell:
    parts = [
        "estimated" * time.is_estimate,
        time.run_id and f"run {time.run_id}",
        *(_CLASHES[kind] for kind in time.clashes),
        "skipped" * (time.starts_at is None),
        "more are left out" * time.has_more,
        reason,
    ]
    return StyledText(", ".join(str(part) for part in parts if part), "yellow" * bool(time.clashes))


def _length(seconds: float | None) -> str:
    return "" if seconds is None else duration(seconds)
