"""The client that `Client(url=...)` returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from aurora_hosting.client import Client, Runs, chosen_url
from aurora_hosting.insight.limits import check_count
from aurora_hosting.insight.models import Acknowledged
from aurora_hosting.insight.step_logs import reader_of
from aurora_hosting.models import (
    Applied,
    Attempt,
    Continuation,
    ContinuedRun,
    LogLine,
    Node,
    Published,
    Run,
    SignalledRun,
    Skip,
    StartedRun,
    Task,
    Workflow,
)
from aurora_hosting.operations import waiting
from aurora_hosting.operations.backfill import Backfilled
from aurora_hosting.options.layers import check_layer
from aurora_hosting.options.values import check_arguments
from aurora_hosting.remote import parts
from aurora_hosting.remote.address import PanelAddress
from aurora_hosting.remote.api import Api, route
from aurora_hosting.remote.failures import needs_database
from aurora_hosting.remote.logs import RemoteLogs
from aurora_hosting.remote.parts import run_route
from aurora_hosting.remote.values import confirmed, options_body, parameters_body

if TYPE_CHECKING:
    from aurora_hosting.operations.applying.preparing import Application
    from aurora_hosting.operations.env_files import Confirm
    from aurora_hosting.operations.preparing import Prepared
    from aurora_hosting.remote.approvals import RemoteApprovals
    from aurora_hosting.remote.code import RemoteCatalog, RemoteCode
    from aurora_hosting.remote.files import RemoteKeptFiles, RemoteOutputs
    from aurora_hosting.remote.timing import RemoteTiming
    from aurora_hosting.secrets.env_file import EnvSource
    from aurora_hosting.store.workflows.bundles import Progress

Started = TypeVar("Started", bound=StartedRun)

SLOWEST_POLL = 1.0


class RemoteClient(Client):
    """Overrides each method that has a route. Any other method meets the missing database."""

    def __init__(
        self,
        connection: None = None,
        *,
        settings: None = None,
        url: str | None = None,
        token: str | None = None,
        allow_http: bool = False,
    ) -> None:
        chosen = chosen_url(connection, settings, url) or ""
        self._api = Api(PanelAddress.of(chosen, token, allow_http=allow_http))

    def _missing(self) -> NoReturn:
        raise needs_database()

    if not TYPE_CHECKING:
        _store = _link = _settings = property(_missing)

    def close(self) -> None:
        self._api.close()

    @property
    def database(self) -> str:
        return self._api.database

    @property
    def approvals(self) -> "RemoteApprovals":
        from aurora_hosting.remote.approvals import RemoteApprovals

        return RemoteApprovals(self._api)

    @property
    def catalog(self) -> "RemoteCatalog":
        from aurora_hosting.remote.code import RemoteCatalog

        return RemoteCatalog(self._api)

    @property
    def code(self) -> "RemoteCode":
        from aurora_hosting.remote.code import RemoteCode

        return RemoteCode(self._api)

    @property
    def fleet(self) -> parts.RemoteFleet:
        return parts.RemoteFleet(self._api)

    @property
    def insight(self) -> parts.RemoteInsight:
        return parts.RemoteInsight(self._api)

    @property
    def files(self) -> "RemoteKeptFiles":
        from aurora_hosting.remote.files import RemoteKeptFiles

        return RemoteKeptFiles(self._api)

    @property
    def outputs(self) -> "RemoteOutputs":
        from aurora_hosting.remote.files import RemoteOutputs

        return RemoteOutputs(self._api)

    @property
    def pools(self) -> parts.RemotePools:
        return parts.RemotePools(self._api)

    @property
    def secrets(self) -> parts.RemoteSecrets:
        return parts.RemoteSecrets(self._api)

    @property
    def timing(self) -> "RemoteTiming":
        from aurora_hosting.remote.timing import RemoteTiming

        return RemoteTiming(self._api)

    @property
    def tokens(self) -> parts.RemoteTokens:
        return parts.RemoteTokens(self._api)

    @property
    def triggers(self) -> parts.RemoteTriggers:
        return parts.RemoteTriggers(self._api)

    def publish_prepared(
        self,
        prepared: "Prepared",
        *,
        restart: bool = False,
        replace_env: "Confirm" = False,
        on_progress: "Progress | None" = None,
    ) -> Published:
        from aurora_hosting.remote.deploying import publish

        return publish(self._api, prepared, replace_env, on_progress, restart=restart)

    def apply_prepared(
        self,
        application: "Application",
        *,
        dry_run: bool = False,
        force: bool = False,
        replace_env: "Confirm" = False,
    ) -> list[Applied]:
        from aurora_hosting.remote.deploying import apply

        return apply(self._api, application, replace_env, dry_run=dry_run, force=force)

    def set(
        self,
        name: str,
        /,
        *,
        reset: bool = False,
        unset: Sequence[str] = (),
        revision: str | None = None,
        env_file: "EnvSource | None" = None,
        replace_env: "Confirm" = False,
        **options: Any,
    ) -> Workflow:
        from aurora_hosting.secrets.env_file import read_given

        body = options_body(check_layer(options))
        body |= {"reset": reset, "unset": list(unset), "revision": revision}
        body |= {"env_file": (given := read_given(env_file)) and vars(given)}
        send = partial(self._api.send, Workflow, "PATCH", route("workflows", name, "options"))
        return confirmed(replace_env, lambda agreed: send({**body, "confirmed": agreed}))

    def pause(self, name: str) -> Workflow:
        return self._api.send(Workflow, "POST", route("workflows", name, "pause"))

    def resume(self, name: str) -> Workflow:
        return self._api.send(Workflow, "POST", route("workflows", name, "resume"))

    def stop(self, name: str) -> Workflow:
        return self._api.send(Workflow, "POST", route("workflows", name, "stop"))

    def delete(self, name: str) -> None:
        self._api.request("DELETE", route("workflows", name))

    def submit(
        self,
        name: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        title: str | None = None,
        key: str | None = None,
        arguments: Sequence[str] | None = None,
        day: date | str | None = None,
        only: str | None = None,
    ) -> StartedRun:
        body = {
            **parameters_body(parameters),
            "title": title,
            "key": None if key is None else str(key),
            "arguments": None if arguments is None else check_arguments(arguments),
            "day": day.isoformat() if isinstance(day, date) else day,
            "only": only,
        }
        return self._start(StartedRun, route("workflows", name, "runs"), body)

    def test_draft(
        self,
        name: str,
        files: Mapping[str, str | None],
        parameters: Mapping[str, Any] | None = None,
        *,
        base_version: int | None = None,
        base_sha256: str | None = None,
        entry: str | None = None,
        team: str | None = None,
        arguments: Sequence[str] | None = None,
        day: date | str | None = None,
        only: str | None = None,
    ) -> StartedRun:
        body = {
            **parameters_body(parameters),
            "name": name,
            "files": dict(files),
            "base_version": base_version,
            "base_sha256": base_sha256,
            "entry": entry,
            "team": team,
            "arguments": None if arguments is None else check_arguments(arguments),
            "day": day.isoformat() if isinstance(day, date) else day,
            "only": only,
        }
        return self._start(StartedRun, "test-runs", body)

    def backfill(
        self,
        name: str,
        start: str | date,
        end: str | date,
        *,
        dry_run: bool = False,
        forgotten: bool = False,
    ) -> list[Backfilled]:
        body = {"from": str(start), "to": str(end), "dry_run": dry_run, "forgotten": forgotten}
        return self._api.send(list[Backfilled], "POST", route("workflows", name, "backfill"), body)

    def cancel(self, run: Run | int) -> Run:
        return self._api.send(Run, "POST", run_route(run, "cancel"))

    def retry(
        self,
        run: Run | int,
        *,
        latest: bool | None = None,
        fresh: bool = False,
        key: str | None = None,
    ) -> StartedRun:
        body = {"latest": latest, "fresh": fresh, "key": key}
        return self._start(StartedRun, run_route(run, "retry"), body)

    def continue_run(
        self,
        run: Run | int,
        parameters: Mapping[str, Any] | None = None,
        *,
        repeat: Sequence[str] = (),
        skip: Sequence[str] = (),
        key: str | None = None,
    ) -> ContinuedRun:
        body = {**parameters_body(parameters), "from": repeat, "skip": skip, "key": key}
        return self._start(ContinuedRun, run_route(run, "continue"), body)

    def plan_continuation(
        self,
        run: Run | int,
        parameters: Mapping[str, Any] | None = None,
        *,
        repeat: Sequence[str] = (),
        skip: Sequence[str] = (),
    ) -> Continuation:
        body = {**parameters_body(parameters), "from": repeat, "skip": skip, "dry_run": True}
        return self._api.send(Continuation, "POST", run_route(run, "continue"), body)

    def acknowledge(self, run: Run | int, note: str, *, and_earlier: bool = False) -> Acknowledged:
        body = {"note": note, "and_earlier": and_earlier}
        return self._api.send(Acknowledged, "POST", run_route(run, "acknowledge"), body)

    def signal(
        self,
        run_or_title: Run | int | str,
        name: str,
        value: object = None,
        *,
        wait: str | None = None,
        key: str | None = None,
    ) -> SignalledRun:
        body = {"name": name, "value": value, "wait": wait, "key": key}
        if isinstance(run_or_title, str):
            return self._api.send(SignalledRun, "POST", "signals", {**body, "title": run_or_title})
        return self._api.send(SignalledRun, "POST", run_route(run_or_title, "signals"), body)

    def wait(self, run: Run | int, timeout: float | None = None) -> Run:
        with self._api.giving_up_after(timeout):
            return waiting.wait(partial(self.run, run), timeout, SLOWEST_POLL)

    def run(self, run: Run | int) -> Run:
        return self._api.get(Run, run_route(run))

    def attempts(self, run: Run | int) -> list[Attempt]:
        return self._api.get(list[Attempt], run_route(run, "attempts"))

    def tasks(self, run: Run | int, limit: int = 1000) -> list[Task]:
        count = check_count("--limit", limit, 1)
        return self._api.get(list[Task], run_route(run, "tasks"), limit=count)

    def children(self, run: Run | int, limit: int = 1000, *, brief: bool = False) -> Runs:
        count = check_count("--limit", limit, 1)
        return self._api.get(list[Run], run_route(run, "children"), limit=count, brief=brief)

    def latest_run(self, name: str) -> Run:
        return self._api.get(Run, route("workflows", name, "runs", "latest"))

    def logs(
        self,
        run_or_name: Run | int | str,
        *,
        follow: bool = False,
        tail: int | None = None,
        attempt: int | None = None,
        step: str | None = None,
    ) -> Iterator[LogLine]:
        run = self._logged_run(run_or_name)
        reader = reader_of(RemoteLogs(self._api), run, attempt, tail, step)
        read_run = partial(self.run, run)
        return waiting.follow(read_run, reader, SLOWEST_POLL) if follow else reader.new_lines()

    def workflow(self, name: str) -> Workflow:
        return self._api.get(Workflow, route("workflows", name))

    def _workflows(self) -> list[Workflow]:
        return self._api.get(list[Workflow], "definitions")

    def skips(self, name: str, limit: int = 10) -> list[Skip]:
        count = check_count("--limit", limit, 1)
        return self._api.get(list[Skip], route("workflows", name, "skips"), limit=count)

    def nodes(self) -> list[Node]:
        return self._api.get(list[Node], "nodes")

    def _start(self, kind: type[Started], path: str, body: object) -> Started:
        answer = self._api.request("POST", path, body)
        run = answer.read(kind)
        # The run that an earlier try of this request made is new to the caller.
        return replace(run, created=True, found_by=None) if answer.is_replayed else run
