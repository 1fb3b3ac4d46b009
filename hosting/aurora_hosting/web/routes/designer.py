"""Routes for the pipeline designer. All need a deployer, as publishing does."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from aurora_hosting.building.entries import PIPELINE_ENTRY
from aurora_hosting.designer.catalog import DesignerCatalog
from aurora_hosting.designer.editing import Edited, edit_pipeline
from aurora_hosting.designer.edits import Edit
from aurora_hosting.designer.findings import Findings
from aurora_hosting.operations.code import Draft, Saved
from aurora_hosting.store.access.audit import AuditEntry
from aurora_hosting.web.access import TEAM_DEPLOYER, Body, Caller, Pooled
from aurora_hosting.web.drafts import DraftBody
from aurora_hosting.web.idempotency import Once
from aurora_hosting.web.wording import without_flags

router = APIRouter(prefix="/api/designer", tags=["designer"], dependencies=[TEAM_DEPLOYER])


class Edits(Body):
    text: str
    edits: list[Annotated[Edit, Field(discriminator="op")]] = Field(default_factory=list)
    paths: list[str] = Field(default_factory=list)  # A new file gets none of these paths.
    entry: str = PIPELINE_ENTRY


@router.get("/catalog")
def get_designer_catalog(
    client: Pooled,
    team: Annotated[str | None, Query(description="The team of a new workflow.")] = None,
    workflow: Annotated[str | None, Query(description="Or a published workflow.")] = None,
) -> DesignerCatalog:
    """Return the palette, the forms, the starters, and the names that the pickers offer."""
    return client.designer.catalog(team, workflow)


@router.post("/edit")
def edit_pipeline_text(body: Edits) -> Edited:
    """Apply edits to the text of a pipeline's file, and outline the result. Nothing is stored."""
    return edit_pipeline(body.text, body.edits, body.paths, body.entry)


@router.post("/check")
def check_draft(client: Pooled, body: DraftBody) -> Findings:
    """Make the checks of a publish. Nothing is stored, and no package is locked."""
    # A wrong name is one of the mistakes.
    draft = Draft(body.name, body.base_version, body.files, body.entry, body.base_sha256)
    found = client.designer.check(draft, body.team)
    mistakes = [replace(one, message=without_flags(one.message)) for one in found.mistakes]
    return replace(found, mistakes=mistakes)


@router.post("/workflows", status_code=201)
def create_workflow(client: Pooled, caller: Caller, once: Once, body: DraftBody) -> Saved:
    """Publish the draft as a new workflow. A name that is taken gives status 409."""

    def repeated(entry: AuditEntry) -> Saved:
        return Saved(client.workflow(entry.subject).version, False, [], [])

    def create() -> Saved:
        return client.code.create(body.as_draft(), team=body.team, author=caller.name)

    return once(client, body, create, repeated)
