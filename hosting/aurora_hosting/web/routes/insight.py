"""Routes for the lists of workflows and runs, the overview and the metrics."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import AwareDatetime

from aurora_hosting.insight.models import ClusterOverview, RunCount, Timeline
from aurora_hosting.insight.step_models import MOST_DAYS, StepGrid
from aurora_hosting.models import Run
from aurora_hosting.operations.insight import MOST_HOURS
from aurora_hosting.web import metrics
from aurora_hosting.web.access import ONE_TEAM, TEAM_VIEWER, Before, Caller, Limit, Pooled
from aurora_hosting.web.redaction import as_seen_by

router = APIRouter(tags=["insight"], dependencies=[TEAM_VIEWER, ONE_TEAM])

MOST_BARS = 5000

Text = Annotated[str | None, Query(max_length=1000)]


@router.get("/api/overview")
def get_overview(client: Pooled) -> ClusterOverview:
    """Return the cluster's problems, its live runs, the last 24 hours, and the next due runs."""
    return client.insight.overview()


@router.get("/api/timeline")
def get_timeline(
    client: Pooled,
    hours: Annotated[float, Query(gt=0, le=MOST_HOURS)] = 1,
    limit: Annotated[int, Query(ge=1, le=MOST_BARS)] = 1000,
) -> Timeline:
    """Return the runs of each node in the last `hours`: all running, and the last `limit` ended."""
    return client.insight.timeline(hours, limit)


@router.get("/api/workflow-names")
def list_workflow_names(client: Pooled) -> list[str]:
    """List only the names of the workflows, sorted."""
    return client.insight.workflow_names()


@router.get("/api/workflows/{name}/grid")
def get_step_grid(
    client: Pooled, name: str, days: Annotated[int, Query(ge=1, le=MOST_DAYS)] = 14
) -> StepGrid:
    """Return a pipeline's steps, and their states in the newest run of each of its last days."""
    return client.insight.step_grid(name, days)


@router.get("/api/runs")
def list_runs(
    client: Pooled,
    caller: Caller,
    workflow: Text = None,
    status: Text = None,
    node: Text = None,
    title: Text = None,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
    day: Text = None,
    before: Before = None,
    limit: Limit = 50,
    brief: Annotated[bool, Query(description="Leave out long values.")] = True,
    slowest: Annotated[bool, Query(description="List the longest first.")] = False,
) -> list[Run]:
    """List runs, newest first.

    `status` may also be Queued or Unhandled. `day` is the date that a run is for, as 2027-03-31.
    `title` matches a part of the title. `since` and `until` limit the time at which a run ended.
    """
    found = client.insight.runs(
        workflow or None,
        status=status,
        node=node,
        title=title,
        since=since,
        until=until,
        day=day,
        before=before,
        limit=limit,
        brief=brief,
        slowest=slowest,
    )
    return as_seen_by(caller, found)


@router.get("/api/runs/count")
def count_runs(
    client: Pooled,
    workflow: Text = None,
    status: Text = None,
    node: Text = None,
    title: Text = None,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
    day: Text = None,
) -> RunCount:
    """Count the runs that the list has with the same filters, up to 10,000."""
    return client.insight.count_runs(
        workflow or None, status=status, node=node, title=title, since=since, until=until, day=day
    )


@router.get("/metrics", response_class=metrics.Exposition)
def get_metrics(client: Pooled) -> Response:
    """Return metrics for Prometheus. Every panel of a cluster gives the same values."""
    return metrics.Exposition(metrics.Metrics(*client.insight.metrics()).text())
