"""The master's making of runs for the schedules that are due."""

from loguru import logger

from aurora_hosting.instants import to_text
from aurora_hosting.placement import Capacity
from aurora_hosting.schedules.due import decide
from aurora_hosting.store import schedules
from aurora_hosting.store.database import Database
from aurora_hosting.store.dispatch import Cluster
from aurora_hosting.store.schedules import DueSchedule, Firing


def queue_due_runs(database: Database, cluster: Cluster, awake_since: int) -> bool:
    """Whether it wrote anything, which uses up the fence."""
    if cluster.next_due_at is None or cluster.next_due_at > cluster.now:
        return False
    capacity = Capacity(cluster)
    firings: dict[int, tuple[DueSchedule, Firing]] = {}
    for schedule in schedules.due_schedules(database, cluster.now):
        # A workflow's other schedules wait for the next look, which shows what this one queued.
        if schedule.workflow_id not in firings:
            misfit = capacity.misfit(schedule.workflow, schedule.options)
            firing = decide(schedule, cluster.now, awake_since, misfit)
            firings[schedule.workflow_id] = schedule, firing
    schedules.fire(database, cluster.fence, list(firings.values()))
    for schedule, firing in firings.values():
        for due_at, cause in firing.skipped:
            logger.warning("Skipped {} at {}. {}", schedule.workflow, to_text(due_at), cause)
    return True
