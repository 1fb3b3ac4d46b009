"""The parts of the client, such as `client.secrets`, as they work through the API."""

import builtins
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any, TypeVar

from aurora_hosting.access.rights import Grant
from aurora_hosting.errors import NotFoundError
from aurora_hosting.insight.limits import check_count
from aurora_hosting.insight.models import ClusterOverview, RunDetails, WorkflowDetails, WorkflowRow
from aurora_hosting.insight.timing.limits import check_ranked
from aurora_hosting.insight.workflow_lists import WorkflowChoices, WorkflowGroup
from aurora_hosting.models import Run, Secret, Trigger
from aurora_hosting.operations.fleet import Fleet, FleetStatus
from aurora_hosting.operations.insight import Insight
from aurora_hosting.operations.lookup import LARGEST_ID
from aurora_hosting.operations.pools import Pool, Pools
from aurora_hosting.operations.secrets import Secrets
from aurora_hosting.operations.tokens import NewToken, Token, Tokens
from aurora_hosting.operations.triggers import Triggers
from aurora_hosting.remote.api import Api, route, with_path
from aurora_hosting.remote.failures import needs_database
from aurora_hosting.store.access.audit import AuditEntry

Row = TypeVar("Row", Run, AuditEntry)

LARGEST_PAGE = 1000


class Part:
    """Overrides the methods that have a route. Any other method meets the missing database."""

    def __init__(self, api: Api) -> None:
        self._api = api

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_") and not name.startswith("__"):
                raise needs_database()
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


def run_route(run: Run | int, *rest: str) -> str:
    if not 0 < (run_id := run.id if isinstance(run, Run) else int(run)) <= LARGEST_ID:
        raise NotFoundError(f"There is no run {run_id}. `aurora runs` lists them.")
    return route("runs", run_id, *rest)


class RemoteInsight(Part, Insight):
    def overview(self) -> ClusterOverview:
        return self._api.get(ClusterOverview, "overview")

    def workflows(self, search: str | None = None, **query: Any) -> list[WorkflowRow]:
        return self._api.get(list[WorkflowRow], "workflows", search=search, **query)

    def workflow_groups(
        self, by: str, search: str | None = None, **query: Any
    ) -> list[WorkflowGroup]:
        return self._api.get(list[WorkflowGroup], "workflow-groups", by=by, search=search, **query)

    def workflow_choices(self) -> WorkflowChoices:
        return self._api.get(WorkflowChoices, "workflow-choices")

    def workflow_names(self) -> list[str]:
        return self._api.get(list[str], "workflow-names")

    def workflow(self, name: str) -> WorkflowDetails:
        return self._api.get(WorkflowDetails, route("workflows", name))

    def run(self, run: Run | int) -> RunDetails:
        return self._api.get(RunDetails, run_route(run))

    def runs(
        self,
        workflow: str | None = None,
        *,
        before: int | None = None,
        limit: int = 50,
        brief: bool = False,
        slowest: bool = False,
        **filters: str | date | None,
    ) -> list[Run]:
        query = {"workflow": workflow, "brief": brief, **filters}
        if slowest:  # A ranking has one page.
            query, limit = {**query, "slowest": True}, check_ranked(limit)
        return self._newest(list[Run], "runs", before, limit, query)

    def audit(
        self,
        subject: str | None = None,
        *,
        before: int | None = None,
        limit: int = 50,
        **filters: str | datetime | None,
    ) -> list[AuditEntry]:
        query = {"subject": subject, **filters}
        return self._newest(list[AuditEntry], "audit", before, limit, query)

    def _newest(
        self,
        kind: type[list[Row]],
        path: str,
        before: int | None,
        limit: int,
        query: dict[str, Any],
    ) -> list[Row]:
        found: list[Row] = []
        before = None if before is None else check_count("--before", before, 1)
        while size := min(check_count("--limit", limit, 1) - len(found), LARGEST_PAGE):
            found += (page := self._api.get(kind, path, before=before, limit=size, **query))
            if len(page) < size:
                break
            before = page[-1].id
        return found


class RemoteSecrets(Part, Secrets):
    def set(
        self,
        name: str,
        value: str,
        *,
        workflows: Iterable[str] | None = None,
        team: str | None = None,
    ) -> Secret:
        names = [workflows] if isinstance(workflows, str) else workflows
        body = {"value": value, "workflows": None if names is None else list(names), "team": team}
        return self._api.send(Secret, "PUT", with_path("secrets", name), body)

    def list(self) -> builtins.list[Secret]:
        return self._api.get(list[Secret], "secrets")

    def delete(self, name: str) -> Secret:
        return self._api.send(Secret, "DELETE", with_path("secrets", name))


class RemoteTriggers(Part, Triggers):
    def list(self, name: str | None = None) -> builtins.list[Trigger]:
        if name is None:
            raise needs_database()
        return self._api.get(list[Trigger], route("workflows", name, "triggers"))


class RemotePools(Part, Pools):
    def list(self) -> builtins.list[Pool]:
        return self._api.get(list[Pool], "pools")

    def set(self, name: str, size: int | str, team: str | None = None) -> Pool:
        return self._api.send(Pool, "PUT", route("pools", name), {"size": size, "team": team})

    def delete(self, name: str) -> Pool:
        return self._api.send(Pool, "DELETE", route("pools", name))


class RemoteTokens(Part, Tokens):
    def create(
        self,
        role: str,
        name: str | None = None,
        expires: str | float | timedelta | None = None,
        teams: Iterable[str] = (),
    ) -> NewToken:
        grant = Grant.of(role, teams)
        lasts = expires.total_seconds() if isinstance(expires, timedelta) else expires
        body = {"role": grant.role, "name": name, "expires": lasts, "teams": sorted(grant.teams)}
        return self._api.send(NewToken, "POST", "tokens", body)

    def list(self) -> builtins.list[Token]:
        return self._api.get(list[Token], "tokens")

    def revoke(self, id_or_name: int | str) -> Token:
        return self._api.send(Token, "DELETE", route("tokens", id_or_name))

    def sessions(self) -> builtins.list[Token]:
        return self._api.get(list[Token], "sessions")

    def end_sessions(self, id_or_name: int | str) -> builtins.list[Token]:
        return self._api.send(list[Token], "DELETE", route("sessions", id_or_name))


class RemoteFleet(Part, Fleet):
    def status(self) -> FleetStatus:
        return self._api.get(FleetStatus, "cluster")
