"""Commands about a cron schedule's due times."""

from datetime import UTC, datetime
from typing import Annotated

from typer import Argument, Option

from aurora_hosting.cli.calendar_options import CalendarOptions
from aurora_hosting.cli.options import Shared, Text
from aurora_hosting.cli.output import note
from aurora_hosting.cli.views.values import due_time


def list_due_times(
    shared: Shared,
    days: CalendarOptions,
    expression: Annotated[str, Argument(metavar="EXPR", help='In quotes, as "0 6 * * MON-FRI".')],
    timezone: Annotated[Text, Option(metavar="ZONE", help="Default: this machine's.")] = None,
    after: Annotated[Text, Option(metavar="TIME", help="Default: now.")] = None,
    count: Annotated[int, Option(metavar="N", min=1, max=10_000, help="How many.")] = 5,
) -> None:
    """Print when a cron expression is due."""
    from aurora_hosting.options.layers import check_layer, options_of
    from aurora_hosting.schedules.checks import check_schedule
    from aurora_hosting.schedules.times import local_zone_name, parse_time, parse_zone
    from aurora_hosting.schedules.timetable import timetable_of
    from aurora_hosting.schedules.words import in_words

    zone = local_zone_name() if timezone is None else parse_zone(timezone).key
    layer = check_layer({**vars(days), "days_off": days.days_off_sources()})
    options = options_of({**layer, "cron": [" ".join(expression.split())]}, zone)
    now = datetime.now(UTC)
    start = now if after is None else parse_time(after, zone, now)
    check_schedule(options, layer, start)
    times = timetable_of(options).upcoming(start, count)
    if not shared.json:
        note(in_words(options.timing))
    shared.answer(times, (f"{due_time(time, zone)} ({zone})" for time in times))
    if len(times) < count:
        note("It has no later due time.")
