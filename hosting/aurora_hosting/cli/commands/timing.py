"""Commands that show what will run, and what is slow."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated

from typer import Argument, Option

from aurora_hosting.cli.flags import SharedFlags, Text
from aurora_hosting.cli.output import note
from aurora_hosting.cli.times import past_time
from aurora_hosting.cli.views.timing import duration_lines, forecast_lines, slow_lines
from aurora_hosting.errors import InputError
from aurora_hosting.insight.timing.limits import DUE_TIMES
from aurora_workflows.durations import parse_duration


def upcoming(
    shared: SharedFlags,
    name: Annotated[Text, Argument(metavar="NAME", help="Only this workflow's.")] = None,
    until: Annotated[
        Text, Option(metavar="TIME", help="As 06:00, 2027-03-31 or 12h. Default: 24h.")
    ] = None,
    limit: Annotated[
        int, Option(metavar="N", help="Beyond so many, the frequent ones are cut short.")
    ] = DUE_TIMES,
) -> None:
    """List the coming due times, with their usual lengths and their clashes."""
    end = None if until is None else _future_time(until)
    with shared.client() as client:
        forecast = client.timing.forecast(name, until=end, limit=limit)
    shared.answer(forecast.due_times, forecast_lines(forecast))
    note(*forecast.notes)


def slow(
    shared: SharedFlags,
    name: Annotated[
        Text, Argument(metavar="NAME", help="Show the lengths of this workflow's last runs.")
    ] = None,
    since: Annotated[
        Text, Option(metavar="TIME", help="Not those that ended earlier. Default: 24h.")
    ] = None,
    limit: Annotated[int, Option(metavar="N", help="At most so many in each list.")] = 20,
) -> None:
    """List the runs that are far above their usual length, and the slowest."""
    if name is not None and since is not None:
        raise InputError("Give NAME or --since. For both, use `aurora runs NAME --slowest`.")
    with shared.client() as client:
        if name is None:
            found = client.timing.slow(since=past_time("--since", since), limit=limit)
            shared.answer(found, slow_lines(found))
            note(*found.notes)
        else:
            durations = client.timing.durations(name, limit=limit)
            shared.answer(durations, duration_lines(durations))


def _future_time(text: str) -> datetime:
    """Read a time of day, a date with or without a time, or a duration from now."""
    from aurora_hosting.timetables.times import local_zone_name, parse_end, parse_time

    now = datetime.now(UTC)
    if re.match(r"\s*\d{4}-?\d\d-?\d\d", text):
        return parse_end(text, local_zone_name())
    if ":" in text:
        return parse_time(text, local_zone_name(), now)
    with suppress(ValueError, OverflowError):
        if text.strip()[-1:].isalpha():  # A number with no unit could be a year or a time of day.
            return now + timedelta(seconds=parse_duration(text))
    raise InputError(
        f"--until cannot be {text[:100]!r}. Write 06:00, 2027-03-31 18:00, or 12h for the next "
        "twelve hours."
    )
