"""Routes that list workflows, and that describe them as the commands need them."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Depends, Query

from aurora_hosting.access.rights import Role
from aurora_hosting.access.scope import may
from aurora_hosting.insight.models import WorkflowRow
from aurora_hosting.insight.workflow_lists import WorkflowChoices, WorkflowGroup
from aurora_hosting.insight.workflow_search import Grouping
from aurora_hosting.models import Run, Workflow
from aurora_hosting.options.declarations import SPECS
from aurora_hosting.pipelines.definition import Step
from aurora_hosting.web.access import ONE_TEAM, TEAM_VIEWER, Caller, Pooled
from aurora_hosting.web.redaction import HIDDEN, as_seen_by

router = APIRouter(prefix="/api", tags=["workflows"], dependencies=[TEAM_VIEWER])


Text = Annotated[str | None, Query(max_length=1000)]
Labels = Annotated[tuple[str, ...], Query(max_length=100, description="It must have them all.")]


@dataclass(frozen=True)
class Listing:
    """The query of a list of workflows."""

    search: Text = None
    status: Text = None
    tag: Text = None
    name: Text = None
    owner: Text = None
    label: Labels = ()
    best_first: bool = False
    limit: Annotated[int | None, Query(ge=1)] = None
    offset: Annotated[int, Query(ge=0)] = 0


@router.get("/workflows", dependencies=[ONE_TEAM])
def list_workflows(client: Pooled, query: Annotated[Listing, Depends()]) -> list[WorkflowRow]:
    """List workflows, sorted by name.

    Each word of `search` must be a part of the name, description, owner, team, or of a label or
    tag. With `best_first`, matches in the name come first. `name` must be a part of the name, and
    names that start with it come first. For `owner` and `label`, `none` finds those without one.
    """
    return client.insight.workflows(**vars(query))


@router.get("/workflow-groups", dependencies=[ONE_TEAM])
def list_workflow_groups(
    client: Pooled, query: Annotated[Listing, Depends()], by: Grouping = "owner"
) -> list[WorkflowGroup]:
    """List workflows in groups. `limit` and `offset` count the workflows."""
    return client.insight.workflow_groups(by, **vars(query))


@router.get("/workflow-choices", dependencies=[ONE_TEAM])
def get_workflow_choices(client: Pooled) -> WorkflowChoices:
    """Return the owners and the labels that are in use."""
    return client.insight.workflow_choices()


@router.get("/definitions", dependencies=[ONE_TEAM])
def list_definitions(
    client: Pooled, caller: Caller, search: Text = None, owner: Text = None, label: Labels = ()
) -> list[Workflow]:
    """List the workflows, each with all its options."""
    return as_seen_by(caller, client.workflows(search, owner=owner, label=label))


@router.get("/workflows/{name}/runs/latest")
def get_latest_run(client: Pooled, caller: Caller, name: str) -> Run:
    """Return the run that began last, or else the newest queued one."""
    return as_seen_by(caller, client.latest_run(name))


@router.get("/workflows/{name}/steps")
def list_declared_steps(
    client: Pooled, name: str, version: Annotated[int | None, Query(ge=1)] = None
) -> list[Step]:
    """List a pipeline's steps. Only a deployer sees their values, SQL and arguments."""
    steps = client.code.steps(name, version)
    if may(Role.DEPLOYER, client.workflow(name).options["team"]):
        return steps
    return [_without_source(step) for step in steps]


def _without_source(step: Step) -> Step:
    job, items = step.job, step.for_each
    return Step(
        name=step.name,
        kind=step.kind,
        job=job and replace(job, command=job.command[:1] + (HIDDEN,) * (len(job.command) > 1)),
        workflow=step.workflow,
        seconds=step.seconds,
        question=step.question,
        by=step.by,
        options={k: v for k, v in step.options.items() if k in SPECS and not SPECS[k].is_sensitive},
        needs=step.needs,
        when=step.when,
        for_each=[HIDDEN] * len(items) if isinstance(items, list) else items,
        limit=step.limit,
        skip_on=step.skip_on,
    )
