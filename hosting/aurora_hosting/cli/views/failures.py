"""Formats for the terminal whether a failed run is handled."""

from aurora_hosting.cli.views.values import local_time
from aurora_hosting.insight.models import RunDetails


def handling_fields(run: RunDetails) -> list[tuple[str, str]]:
    if seen := run.acknowledgement:
        return [("Acknowledged", f"by {seen.by} at {local_time(seen.at)}"), ("Note", seen.note)]
    advice = f"Retry it, continue it, or use `aurora acknowledge {run.id} --note TEXT`."
    return [("Unhandled", advice)] if run.unhandled else []
