"""The body of a request that carries a draft of a workflow's code."""

from aurora_hosting.operations.code import Draft
from aurora_hosting.web.access import Body
from aurora_hosting.workflows.changes import check_name


class DraftBody(Body):
    name: str
    base_version: int | None = None  # null is a workflow that does not exist yet.
    base_sha256: str | None = None
    files: dict[str, str | None]  # null deletes a file. Files that are not named stay as they are.
    entry: str | None = None  # A new workflow needs it.
    team: str | None = None  # This is the team of a new workflow.

    def as_draft(self) -> Draft:
        name = check_name(self.name)
        return Draft(name, self.base_version, self.files, self.entry, self.base_sha256)
