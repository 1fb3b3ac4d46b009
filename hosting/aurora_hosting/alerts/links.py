"""Makes the links from alerts to the pages of the panel."""

from functools import cached_property
from urllib.parse import quote

from aurora_hosting.store.alerts import panels
from aurora_hosting.store.sql.database import Database

OVERVIEW, NODES, CHANNELS = "", "nodes", "alerts"


def run_page(run_id: int) -> str:
    return f"runs/{run_id}"


def workflow_page(name: str) -> str:
    # A mail program would take a full stop at the end for the end of a sentence.
    escaped = quote(name, safe="")
    return f"workflows/{escaped[:-1]}%2E" if escaped.endswith(".") else f"workflows/{escaped}"


class Links:
    """Links to the public address. Without one, it links to a running panel, if there is any."""

    def __init__(self, database: Database, public_url: str | None) -> None:
        self._database = database
        self._public_url = public_url

    @cached_property
    def panel_url(self) -> str | None:
        return self._public_url or panels.best_url(self._database)

    def to(self, page: str) -> str | None:
        return self.panel_url and f"{self.panel_url}/#/{page}"
