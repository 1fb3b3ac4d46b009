"""Routes for the coming due times and the lengths of runs."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import AwareDatetime

from aurora_hosting.insight.timing.limits import DUE_TIMES
from aurora_hosting.insight.timing.models import Durations, Forecast, SlowRuns
from aurora_hosting.web.access import ONE_TEAM, TEAM_VIEWER, Pooled

router = APIRouter(tags=["timing"], dependencies=[TEAM_VIEWER, ONE_TEAM])


@router.get("/api/upcoming")
def get_forecast(
    client: Pooled,
    workflow: Annotated[str | None, Query(max_length=1000)] = None,
    until: AwareDatetime | None = None,
    limit: int = DUE_TIMES,
) -> Forecast:
    """Return the due times from now to `until`, or for 24 hours, with the load and the clashes."""
    return client.timing.forecast(workflow or None, until=until, limit=limit)


@router.get("/api/slow")
def get_slow_runs(client: Pooled, since: AwareDatetime | None = None, limit: int = 20) -> SlowRuns:
    """Return the slow runs that are live, or that ended since then or in the last 24 hours."""
    return client.timing.slow(since=since, limit=limit)


@router.get("/api/workflows/{name}/durations")
def get_durations(client: Pooled, name: str, limit: int = 100) -> Durations:
    """Return the workflow's usual length, and the lengths of its last ended runs."""
    return client.timing.durations(name, limit=limit)
