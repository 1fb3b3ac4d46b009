"""Reports what will run when, and which runs are slow."""

from datetime import datetime

from aurora_hosting.common.instants import SECOND, to_instant, to_text
from aurora_hosting.errors import InputError
from aurora_hosting.insight.timing.forecast import forecast_of
from aurora_hosting.insight.timing.limits import DUE_TIMES, check_due_times, check_ranked
from aurora_hosting.insight.timing.models import DueTime, Durations, Forecast, SlowRuns
from aurora_hosting.insight.timing.slow import durations_of, slow_runs
from aurora_hosting.operations.lookup import find_workflow
from aurora_hosting.store.reports.lengths import NamedWorkflow
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.workflows.definitions import database_time

DAY = 24 * 3600 * SECOND
MOST_DAYS_AHEAD = 3660


class Timing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def upcoming(
        self, workflow: str | None = None, *, until: datetime | None = None, limit: int = DUE_TIMES
    ) -> list[DueTime]:
        """Return the due times of `forecast`."""
        return self.forecast(workflow, until=until, limit=limit).due_times

    def forecast(
        self, workflow: str | None = None, *, until: datetime | None = None, limit: int = DUE_TIMES
    ) -> Forecast:
        """Return the due times from now to `until`, or for 24 hours, with the load and the clashes.

        If there are more than `limit`, the workflows with the most due times lose their later ones.
        """
        count, now = check_due_times(limit), database_time(self._database)
        end = now + DAY if until is None else _instant(until)
        if end <= now:
            raise InputError(f"--until must be in the future, and {to_text(end)} has passed.")
        if end > now + MOST_DAYS_AHEAD * DAY:
            raise InputError("--until may be at most ten years ahead.")
        found = None if workflow is None else find_workflow(self._database, workflow)
        return forecast_of(self._database, now, end, count, found.name if found else None)

    def durations(self, workflow: str, *, limit: int = 100) -> Durations:
        """Return the workflow's usual length, and the lengths of its last ended runs."""
        count, found = check_ranked(limit), find_workflow(self._database, workflow)
        named = NamedWorkflow(found.id, found.name, found.options)
        return durations_of(self._database, named, count)

    def slow(self, *, since: datetime | None = None, limit: int = 20) -> SlowRuns:
        """Return the slow runs that are live, or that ended since then or in the last 24 hours."""
        count, now = check_ranked(limit), database_time(self._database)
        start = now - DAY if since is None else max(_instant(since), 0)
        return slow_runs(self._database, min(start, now), now, count)


def _instant(moment: datetime) -> int:
    if not moment.tzinfo:
        raise InputError(f"The time {moment} needs a zone, as in 2027-03-31T18:00:00Z.")
    return to_instant(moment)
