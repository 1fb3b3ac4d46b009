"""The next due times that a workflow's options give."""

from datetime import datetime

from aurora_hosting.options.declarations import Options
from aurora_hosting.timetables.timetable import timetable_of

UPCOMING = 5


def next_times(options: Options, now: datetime) -> list[datetime]:
    if options.cron:
        return timetable_of(options.cron_schedule).upcoming(now, UPCOMING)
    return [at] if options.at and (at := datetime.fromisoformat(options.at)) > now else []
