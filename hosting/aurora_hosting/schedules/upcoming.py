"""The next due times of cron expressions."""

from datetime import datetime


def next_times(expressions: list[str], zone: str, after: datetime, count: int) -> list[datetime]:
    if not expressions:
        return []
    from aurora_hosting.schedules.cron import Cron  # croniter is slow to import

    crons = [Cron(expression, zone) for expression in expressions]
    times = []
    for _ in range(count):
        after = min(cron.next_after(after) for cron in crons)
        times.append(after)
    return times
