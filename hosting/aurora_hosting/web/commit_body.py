"""The Git commit that a caller sends with a bundle. The server cannot verify it."""

from typing import Annotated

from pydantic import Field

from aurora_hosting.store.workflows.versions import Commit
from aurora_hosting.web.access import Body
from aurora_hosting.workflows.commits import LONGEST_AUTHOR
from aurora_hosting.workflows.git_folders import COMMIT_ID


class SentCommit(Body):
    id: Annotated[str, Field(pattern=f"^{COMMIT_ID}$")]
    author: Annotated[str, Field(max_length=LONGEST_AUTHOR, pattern=r"^[^\x00-\x1f]+$")] | None = (
        None
    )
    uncommitted: bool | None = None

    def checked(self) -> Commit:
        return Commit(self.id, self.author, self.uncommitted)
