"""Names a workflow's owner in its alerts, so that the reader knows whom to ask."""

from functools import cached_property

from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.workflows import definitions


class Owners:
    """Reads the owners at most once, and only if an alert is about a workflow."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def added_to(self, body: str, workflow: str | None) -> str:
        owner = workflow and self._by_name.get(workflow.casefold())
        return f"{body}\nOwner: {owner}" if owner else body

    @cached_property
    def _by_name(self) -> dict[str, str | None]:
        return {one.name.casefold(): one.owner for one in definitions.ownerships(self._database)}
