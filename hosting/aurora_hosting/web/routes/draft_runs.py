"""The route that runs a draft as a test. It needs a deployer, since the code will run."""

from functools import partial
from typing import Any

from fastapi import APIRouter

from aurora_hosting.models import StartedRun
from aurora_hosting.parameters.typed_text import argument_lines
from aurora_hosting.web.access import TEAM_DEPLOYER, Pooled
from aurora_hosting.web.drafts import DraftBody
from aurora_hosting.web.idempotency import Once
from aurora_hosting.web.parameter_form import read_parameters

router = APIRouter(prefix="/api", tags=["runs"], dependencies=[TEAM_DEPLOYER])


class DraftRun(DraftBody):
    """A draft, and the same fields as in the start of a run."""

    parameters: dict[str, Any] | None = None
    typed: dict[str, str] | None = None
    lines: str = ""
    arguments: list[str] | None = None
    argument_lines: str = ""
    day: str | None = None
    only: str | None = None


@router.post("/test-runs", status_code=201)
def start_test_run(client: Pooled, once: Once, body: DraftRun) -> StartedRun:
    """Run a draft without publishing it. Its effects are real, but its workflow stays as it is."""
    start = partial(
        client.test_draft,
        body.name,
        body.files,
        read_parameters(body.parameters or {}, body.typed or {}, body.lines),
        base_version=body.base_version,
        base_sha256=body.base_sha256,
        entry=body.entry,
        team=body.team,
        arguments=argument_lines(body.argument_lines) or body.arguments,
        day=body.day,
        only=body.only,
    )
    return once(client, body, start, client.run_made_by)
