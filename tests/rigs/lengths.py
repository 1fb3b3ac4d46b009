"""Gives workflows a history of runs with chosen lengths."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import insert, update

from aurora_hosting.common.instants import micros, to_instant
from aurora_schema.tables import runs
from benchmarks.seeding import editing


def add_runs(cluster, name, *lengths, ago=60, apart=1, status="Completed", **columns):
    """The last one ended `ago` seconds ago. Returns their ids."""
    workflow, rows = cluster.client.workflow(name), []
    for place, length in enumerate(lengths, 1):
        end = to_instant(datetime.now(UTC)) - micros(ago + (len(lengths) - place) * apart)
        times = dict.fromkeys(("created_at", "due_at", "started_at"), end - micros(length))
        counts = {"version": 1, "attempt": 1, "claim": 1, "lends_slot": 0, "streak": 0}
        own = {"workflow_id": workflow.id, "status": status, "parameters": "{}", "finished_at": end}
        rows.append({**times, **counts, **own, **columns})
    with editing(cluster) as link:
        return sorted(link.scalars(insert(runs).returning(runs.c.id), rows))


def began_earlier(cluster, run, seconds):
    with editing(cluster) as link:
        earlier = runs.c.started_at - micros(seconds)
        link.execute(update(runs).where(runs.c.id == run.id).values(started_at=earlier))


def daily_in(**distance):
    """A time so far ahead, and the cron expression that is due then, in UTC."""
    time = (datetime.now(UTC) + timedelta(**distance)).replace(second=0, microsecond=0)
    return time, f"{time.minute} {time.hour} * * *"
