"""The Python client. The command line and the HTTP API do all their work through it."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import cached_property, partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from aurora_config.settings import Settings, load_settings
from aurora_config.variables import url_in_environment
from aurora_hosting.access.scope import all_teams
from aurora_hosting.errors import AuroraError, DatabaseError, DatabaseUnavailableError, InputError
from aurora_hosting.insight.limits import check_count
from aurora_hosting.insight.log_reader import NumberedLine
from aurora_hosting.insight.models import Acknowledged
from aurora_hosting.insight.status_reasons import UPCOMING, Describer
from aurora_hosting.insight.step_logs import LogParts, StoredLogs, numbered_lines, reader_of
from aurora_hosting.insight.workflow_search import WorkflowSearch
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
from aurora_hosting.operations import acknowledging, runs, waiting
from aurora_hosting.operations.backfill import Backfilled, backfill
from aurora_hosting.operations.changes import edit_workflow
from aurora_hosting.operations.idempotency import once
from aurora_hosting.operations.live_tests import check_no_live_test
from aurora_hosting.operations.lookup import find_live_run, find_run, find_workflow
from aurora_hosting.operations.pools import Pools
from aurora_hosting.operations.state import SharedState
from aurora_hosting.options.layers import check_layer
from aurora_hosting.store import publishing
from aurora_hosting.store.access.audit import AuditEntry, recorded
from aurora_hosting.store.reports import overview
from aurora_hosting.store.retention import delete as purge
from aurora_hosting.store.runs import history
from aurora_hosting.store.sql import migration
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.dialects.base import Address
from aurora_hosting.store.sql.statements import ConflictError
from aurora_hosting.store.tasks import saved_steps
from aurora_hosting.store.workflows import definitions, zones
from aurora_hosting.store.workflows.bundles import Progress
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_hosting.workflows.changes import Edit, check_name
from aurora_hosting.workflows.start_requests import start_of

if TYPE_CHECKING:
    from aurora_hosting.building.discovery import PassedOver
    from aurora_hosting.operations.alerts import Alerts
    from aurora_hosting.operations.applying.preparing import Application
    from aurora_hosting.operations.approvals import Approvals
    from aurora_hosting.operations.catalog import Catalog
    from aurora_hosting.operations.code import Code
    from aurora_hosting.operations.designing.designer import Designer
    from aurora_hosting.operations.env_files import Confirm, EnvRequest
    from aurora_hosting.operations.fleet import Fleet
    from aurora_hosting.operations.importing import Imports
    from aurora_hosting.operations.insight import Insight
    from aurora_hosting.operations.kept_files import KeptFiles
    from aurora_hosting.operations.outputs import Outputs
    from aurora_hosting.operations.preparing import Prepared
    from aurora_hosting.operations.preview import Preview
    from aurora_hosting.operations.secrets import Secrets
    from aurora_hosting.operations.timing import Timing
    from aurora_hosting.operations.tokens import Tokens
    from aurora_hosting.operations.transfer import Transfer
    from aurora_hosting.operations.triggers import Triggers
    from aurora_hosting.secrets.env_file import EnvSource, GivenEnvFile

T = TypeVar("T")

Runs = list[Run]
Started = list[StartedRun]


def chosen_url(connection: str | None, settings: Settings | None, url: str | None) -> str | None:
    """Return the URL of the panel to work through, or None to use a database."""
    if connection is None and settings is None:  # An empty connection is a mistake, not a choice.
        return url_in_environment() if url is None else url
    if url is not None:
        raise InputError("Give either the URL of a panel or a database, and not both.")
    return None


class Client:
    """A connection to a cluster. Threads may share a client, but processes may not.

    With `url` or AURORA_URL, it works through a panel's API, with `token` or AURORA_TOKEN. Only
    `allow_http` lets the token go to another machine without HTTPS. With neither a URL nor
    `connection`, the client finds the database in the settings, as the command line does.
    """

    def __new__(cls, connection: str | None = None, **keywords: Any) -> Self:
        url = chosen_url(connection, keywords.get("settings"), keywords.get("url"))
        if cls is not Client or url is None:
            return super().__new__(cls)
        from aurora_hosting.remote.client import RemoteClient

        return cast(Self, super().__new__(RemoteClient))

    def __init__(
        self,
        connection: str | None = None,
        *,
        settings: Settings | None = None,
        url: str | None = None,
        token: str | None = None,
        allow_http: bool = False,
    ) -> None:
        if url is not None or token is not None:
            raise InputError("A token is for the API of a panel. Give Client that panel's url.")
        self._settings = settings or load_settings(connection=connection)
        timeout = self._settings.sql_server.command_timeout
        self._link = Database(Address.of(self._settings), timeout, tries_twice=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._link.close()

    @property
    def database(self) -> str:
        """Return a description of the database, without its password."""
        return self._settings.target.describe()

    @cached_property
    def _store(self) -> Database:
        migration.prepare(self._link, upgrade=False)
        return self._link

    @cached_property
    def _starter(self) -> runs.Starter:
        return runs.Starter(self._store)

    @property
    def alerts(self) -> "Alerts":
        from aurora_hosting.operations.alerts import Alerts

        return Alerts(self._store, self._settings)

    @property
    def catalog(self) -> "Catalog":
        from aurora_hosting.operations.catalog import Catalog

        return Catalog(self._store)

    @property
    def approvals(self) -> "Approvals":
        from aurora_hosting.operations.approvals import Approvals

        return Approvals(self._store, self._settings)

    @property
    def code(self) -> "Code":
        from aurora_hosting.operations.code import Code

        return Code(self._store, lambda name: self.files.notices(name))

    @property
    def designer(self) -> "Designer":
        from aurora_hosting.operations.designing.designer import Designer

        return Designer(self._store, self.code)

    @property
    def files(self) -> "KeptFiles":
        from aurora_hosting.operations.kept_files import KeptFiles

        return KeptFiles(self._store, self._settings)

    @property
    def outputs(self) -> "Outputs":
        from aurora_hosting.operations.outputs import Outputs

        return Outputs(self._store, self._settings)

    @property
    def pools(self) -> Pools:
        return Pools(self._store)

    @property
    def secrets(self) -> "Secrets":
        from aurora_hosting.operations.secrets import Secrets

        return Secrets(self._store, self._settings)

    @property
    def state(self) -> SharedState:
        return SharedState(self._store, self._settings)

    @property
    def triggers(self) -> "Triggers":
        from aurora_hosting.operations.triggers import Triggers

        return Triggers(self._store, self._settings)

    @property
    def fleet(self) -> "Fleet":
        from aurora_hosting.operations.fleet import Fleet

        return Fleet(self._store, self._settings)

    @property
    def imports(self) -> "Imports":
        from aurora_hosting.operations.importing import Imports

        return Imports(self._store, self._settings)

    @property
    def insight(self) -> "Insight":
        from aurora_hosting.operations.insight import Insight

        return Insight(self._store)

    @property
    def timing(self) -> "Timing":
        from aurora_hosting.operations.timing import Timing

        return Timing(self._store)

    @property
    def tokens(self) -> "Tokens":
        from aurora_hosting.operations.tokens import Tokens

        return Tokens(self._store, self._settings)

    @property
    def transfer(self) -> "Transfer":
        from aurora_hosting.operations.transfer import Transfer

        return Transfer(self._store, self._settings)

    def upgrade(self) -> str | None:
        """Create or migrate the schema, and return the revision that it had before."""
        revision = migration.prepare(self._link, upgrade=True)
        zones.store_all(self._link)
        return revision

    def upgrade_script(self, revision: str | None = None) -> str:
        """Return the SQL that `upgrade` would run from `revision`. This needs no connection."""
        return migration.upgrade_script(self._link.address, revision)

    def publish(
        self,
        path: str | PathLike[str],
        *,
        name: str | None = None,
        entry: str | None = None,
        command: str | None = None,
        module: str | None = None,
        include: Sequence[str] = (),
        requirements: str | PathLike[str] | None = None,
        embed: bool | Sequence[str] | None = None,
        relock: bool = False,
        paused: bool = False,
        reset: bool = False,
        restart: bool = False,
        source: str | None = None,
        env_file: str | PathLike[str] | None = None,
        replace_env: "Confirm" = False,
        on_progress: Progress | None = None,
        **options: Any,
    ) -> Published:
        """Store a script, folder or bundle. `options` are the keywords of `@workflow`.

        A folder runs its `entry`, a `command` or a `module`.

        `embed` names the platforms to embed wheels for. True means Windows and Linux, and None
        keeps the previous version's choice. `source` says where the code came from, if `path` is a
        copy. `env_file` and `replace_env` are as in `set`.
        """
        from aurora_hosting.bundles.entry_text import entry_text
        from aurora_hosting.operations.preparing import Intent, Publication, prepare
        from aurora_hosting.secrets.env_file import read_given
        from aurora_hosting.workflows.commits import Repositories

        wanted = Publication(
            Path(path),
            name,
            entry_text(entry, command=command, module=module),
            include,
            None if requirements is None else Path(requirements),
            [] if embed is True else ["none"] if embed is False else embed,
            relock,
            source=source,
            intent=Intent(check_layer(options), paused, reset, env_file=read_given(env_file)),
        )
        with tempfile.TemporaryDirectory(prefix="aurora-") as scratch:
            prepared = prepare(self.catalog, wanted, Path(scratch), Repositories())
            return self.publish_prepared(
                prepared, restart=restart, replace_env=replace_env, on_progress=on_progress
            )

    def publish_prepared(
        self,
        prepared: "Prepared",
        *,
        restart: bool = False,
        replace_env: "Confirm" = False,
        on_progress: Progress | None = None,
    ) -> Published:
        """Do the second half of `publish`, which reads no file but the built bundle."""
        from aurora_hosting.operations import publishing

        env_file = self._env_request(replace_env, prepared.intent.env_file)
        draft = publishing.draft(self._store, prepared, env_file)
        stored = publishing.store(self._store, draft, restart=restart, on_progress=on_progress)
        unread = self.triggers.begin(stored.change.workflow.name) if stored.change.triggers else []
        return Published(
            **vars(self.workflow(stored.change.workflow.name)),
            files=list(prepared.bundle.manifest.files),
            left_out=list(prepared.bundle.left_out),
            new_version=stored.change.new_version,
            queued_run=stored.queued_run,
            restarted=stored.restarted,
            warnings=[
                *draft.warnings,
                *unread,
                *self.files.notices(stored.change.workflow.name),
            ],
        )

    def apply(
        self,
        folder: str | PathLike[str],
        *,
        environment: str | None = None,
        dry_run: bool = False,
        prune: bool = False,
        force: bool = False,
        replace: Sequence[str] = (),
        env_files: Mapping[str, str | PathLike[str]] | None = None,
        replace_env: "Confirm" = False,
        on_passed_over: "Callable[[list[PassedOver]], None] | None" = None,
    ) -> list[Applied]:
        """Publish the workflows of a folder, with the options from its aurora.toml.

        `force` accepts another `environment` than the one that the database remembers. `prune`
        deletes the workflows that are no longer in the folder. `replace` names workflows that were
        published from elsewhere, and whose code the folder may replace. `env_files` maps a
        workflow's name, or "*" for all, to what `set` takes as `env_file`.
        """
        from aurora_hosting.operations.applying.preparing import ApplyRequest, prepare_folder
        from aurora_hosting.secrets.env_file import GivenEnvFile

        request = ApplyRequest(
            folder=Path(folder),
            environment=environment,
            prune=prune,
            replace=replace,
            env_files={name: GivenEnvFile.read(path) for name, path in (env_files or {}).items()},
            on_passed_over=on_passed_over or (lambda _: None),
        )
        with tempfile.TemporaryDirectory(prefix="aurora-") as scratch:
            application = prepare_folder(self.catalog, request, Path(scratch))
            return self.apply_prepared(
                application, dry_run=dry_run, force=force, replace_env=dry_run or replace_env
            )

    def apply_prepared(
        self,
        application: "Application",
        *,
        dry_run: bool = False,
        force: bool = False,
        replace_env: "Confirm" = False,
    ) -> list[Applied]:
        """Do the second half of `apply`, which reads no file but the built bundles."""
        from aurora_hosting.operations.applying.storing import apply

        applied = apply(
            self._store,
            self._settings,
            application,
            dry_run=dry_run,
            force=force,
            env_request=partial(self._env_request, replace_env),
            delete=self.delete,
        )
        for one in () if dry_run else applied:
            if one.kind == "workflow" and one.action in ("created", "updated"):
                one.warnings.extend([*self.triggers.begin(one.name), *self.files.notices(one.name)])
        return applied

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
        """Override a workflow's options.

        `reset` first drops all earlier overrides, and `unset` drops single ones, such as
        "env.NAME". If you pass the `revision` that you read, a change since then raises StaleError.
        `env_file` stores a .env file's values, and "none" removes them. A stored value is replaced
        or removed only with `replace_env`.
        """
        from aurora_hosting.secrets.env_file import read_given

        edit = Edit(check_layer(options), reset, unset=unset)
        request = self._env_request(replace_env, read_given(env_file))
        return self.workflow(edit_workflow(self._store, name, edit, revision, request).name)

    def preview(
        self, name: str, /, *, reset: bool = False, unset: Sequence[str] = (), **options: Any
    ) -> "Preview":
        """Return the options and schedule that `set` would produce. Nothing is stored."""
        from aurora_hosting.operations.preview import preview

        return preview(self._store, name, Edit(check_layer(options), reset, unset=unset))

    def pause(self, name: str) -> Workflow:
        return self._edit(name, Edit(paused=True))

    def resume(self, name: str) -> Workflow:
        return self._edit(name, Edit(paused=False))

    def stop(self, name: str) -> Workflow:
        """Pause the workflow and cancel its live runs.

        A running one ends when its node kills it.
        """
        workflow = self.pause(name)
        runs.cancel_live(self._store, workflow)
        return self.workflow(workflow.name)

    def delete(self, name: str) -> None:
        """Delete a workflow with its versions and history."""
        workflow = find_workflow(self._store, name)
        check_no_live_test(self._store, workflow.name)
        entry = recorded("workflow.delete", workflow.name, team=workflow.options.team)
        with suppress(ConflictError), entry:
            publishing.delete_if_idle(self._store, workflow)
        if workflow.id in definitions.names(self._store):
            raise AuroraError(
                f"{workflow.name} has a live run. Let it end, or use `aurora stop`, and try again."
            )
        with all_teams():  # Without their workflow, these rows have no team.
            purge.purge(self._store, workflow.id)

    def start(self, name: str, /, **parameters: Any) -> StartedRun:
        return self.submit(name, parameters)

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
        """Queue a run like `start` does, with an optional title, key, arguments or day.

        If a run has that key, or a live run has that title, that run is returned instead. The
        result's `created` and `found_by` tell which happened. `only` names the one step of a
        pipeline that is to run.
        """
        plan = partial(
            start_of,
            parameters=parameters or {},
            title=title,
            key=key,
            arguments=arguments,
            day=day,
            only=only,
        )
        workflow, queued = self._starter.start(name, plan, has_key=key is not None)
        return self._queued([queued], workflow)[0]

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
        """Run code without publishing it. Its effects are real, but its workflow stays as it is.

        `files` has the text of each file that differs from `base_version`, and None deletes one.
        Without `base_version` the workflow must not exist, and `entry` and `team` describe it.
        """
        from aurora_hosting.operations.code import Draft
        from aurora_hosting.operations.draft_runs import start_test

        draft = Draft(check_name(name), base_version, files, entry, base_sha256)
        plan = partial(
            start_of, parameters=parameters or {}, arguments=arguments, day=day, only=only
        )
        return self._queued([start_test(self._store, self.code, draft, team, plan)])[0]

    def start_many(self, name: str, parameters: Iterable[Mapping[str, Any]], /) -> Started:
        """Queue a run for each set of parameters. All sets are checked before any run is queued."""
        workflow = find_workflow(self._store, name)
        wanted = [start_of(workflow, values) for values in parameters]
        return self._queued(runs.start(self._store, workflow, wanted), workflow)

    def backfill(
        self,
        name: str,
        start: str | date,
        end: str | date,
        *,
        dry_run: bool = False,
        forgotten: bool = False,
    ) -> list[Backfilled]:
        """Queue a run for each past due time in the range that has no run yet."""
        return backfill(self._store, name, start, end, dry_run=dry_run, forgotten=forgotten)

    def cancel(self, run: Run | int) -> Run:
        """Cancel a run. A running one ends only when its node has killed it, so use `wait`."""
        runs.cancel(self._store, find_run(self._store, run))
        return self.run(run)

    def retry(
        self,
        run: Run | int,
        *,
        latest: bool | None = None,
        fresh: bool = False,
        key: str | None = None,
    ) -> StartedRun:
        """Queue a new run that repeats one that has ended.

        The new run reuses the finished tasks, unless `latest` or `fresh` is set. If a newer version
        exists, `latest` must say whether to use it. A second call with the same `key` returns the
        run that the first call made.
        """
        old = find_run(self._store, run)
        act = partial(runs.retry, self._store, old, latest=latest, fresh=fresh)
        own_key = key and f"retry {old.id} {key}"
        return self._queued([self.once(own_key, (latest, fresh), act, self.run_made_by)])[0]

    def continue_run(
        self,
        run: Run | int,
        parameters: Mapping[str, Any] | None = None,
        *,
        repeat: Sequence[str] = (),
        skip: Sequence[str] = (),
        key: str | None = None,
    ) -> ContinuedRun:
        """Queue a run for the same day on the current code, which keeps finished steps or tasks.

        `repeat` names steps to run again with all that follow them, and `skip` those to count as
        done. `parameters` replace those of the run. `key` is as in `retry`.
        """
        from aurora_hosting.operations import continuing

        old, asked = find_run(self._store, run), (repeat, skip, parameters or {})

        def act() -> ContinuedRun:
            return continuing.store(self._store, continuing.draft(self._store, old, *asked))

        made = self.once(key and f"continue {old.id} {key}", asked, act, self.continuation_made_by)
        return cast(ContinuedRun, self._queued([made])[0])

    def plan_continuation(
        self,
        run: Run | int,
        parameters: Mapping[str, Any] | None = None,
        *,
        repeat: Sequence[str] = (),
        skip: Sequence[str] = (),
    ) -> Continuation:
        """Return what `continue_run` would keep and run. Nothing is stored."""
        from aurora_hosting.operations.continuing import draft

        return draft(self._store, find_run(self._store, run), repeat, skip, parameters or {}).plan

    def acknowledge(self, run: Run | int, note: str, *, and_earlier: bool = False) -> Acknowledged:
        """Take a failed run off the overview. `and_earlier` adds its workflow's earlier ones."""
        found = find_run(self._store, run)
        return acknowledging.acknowledge(self._store, found, note, and_earlier=and_earlier)

    def signal(
        self,
        run_or_title: Run | int | str,
        name: str,
        value: object = None,
        *,
        wait: str | None = None,
        key: str | None = None,
    ) -> SignalledRun:
        """Send a JSON value to a live run. The value is kept until the run waits for it.

        `wait` is the key of one of `insight.run(run).waits`. The signal then answers that wait, or
        raises StaleError if the wait is over. A second call with the same `key` sends nothing.
        """

        def send() -> tuple[int, bool]:
            run = find_live_run(self._store, run_or_title)
            runs.signal(self._store, run, name, value, wait)
            return run.id, True

        target = run_or_title.id if isinstance(run_or_title, Run) else run_or_title
        own_key, content = key and f"signal {target!r} {key}", (name, value, wait)
        run_id, sent = self.once(own_key, content, send, lambda entry: (entry.run_id or 0, False))
        return SignalledRun(**vars(self.run(run_id)), sent=sent)

    def once(
        self,
        key: str | None,
        content: object,
        act: Callable[[], T],
        repeated: Callable[[AuditEntry], T],
    ) -> T:
        """Call `act`, unless an earlier call with this key has made its change.

        `act` must make one change through this client. For a repeated key, `repeated` builds the
        result from the audit entry of that change, and `content` must be the same as the first
        time.
        """
        return once(self._store, key, content, act, repeated)

    def run_made_by(self, entry: AuditEntry) -> StartedRun:
        """Return the run of an audit entry, as the result of a repeated start or retry."""
        return StartedRun.of(self.run(entry.run_id or 0), "key")

    def continuation_made_by(self, entry: AuditEntry) -> ContinuedRun:
        return ContinuedRun(**vars(self.run_made_by(entry)), plan=None)

    def acknowledgement_made_by(self, entry: AuditEntry) -> Acknowledged:
        return acknowledging.acknowledged_by(self._store, self.run(entry.run_id or 0), entry)

    def wait(self, run: Run | int, timeout: float | None = None) -> Run:
        """Wait until the run ends with any status, and return it.

        This survives a database outage.
        """
        return waiting.wait(partial(find_run, self._store, run), timeout)

    def run(self, run: Run | int) -> Run:
        return Describer(self._store).runs([find_run(self._store, run)])[0]

    def latest_run(self, name: str) -> Run:
        """Return the workflow's run that began last, or else its newest queued run."""
        return waiting.latest_run(self._store, name)

    def runs(self, name: str | None = None, *, status: str | None = None, limit: int = 50) -> Runs:
        """Return runs, newest first."""
        return self.insight.runs(name, status=status, limit=limit)

    def attempts(self, run: Run | int) -> list[Attempt]:
        """Return the run's earlier attempts. The run itself describes its latest attempt."""
        return history.earlier_attempts(self._store, find_run(self._store, run).id)

    def tasks(self, run: Run | int, limit: int = 1000) -> list[Task]:
        """Return the run's last tasks, waits and other saved steps, oldest first."""
        run = find_run(self._store, run)
        return saved_steps.newest_tasks(self._store, run.id, check_count("--limit", limit, 1))

    def children(self, run: Run | int, limit: int = 1000, *, brief: bool = False) -> Runs:
        parent, count = find_run(self._store, run), check_count("--limit", limit, 1)
        found = history.children(self._store, parent.id, count, brief=brief)
        return Describer(self._store).runs(found)

    def logs(
        self,
        run_or_name: Run | int | str,
        *,
        follow: bool = False,
        tail: int | None = None,
        attempt: int | None = None,
        step: str | None = None,
    ) -> Iterator[LogLine]:
        """Yield the lines of a run's log. With `follow`, keep yielding until the run ends.

        A workflow's name means the latest run of that workflow that has begun. The log of a
        pipeline has the lines of all its steps, or only those of `step`.
        """
        run = self._logged_run(run_or_name)
        reader = reader_of(StoredLogs(self._store), run, attempt, tail, step)
        read_run = partial(find_run, self._store, run)
        return waiting.follow(read_run, reader) if follow else reader.new_lines()

    def log_parts(self, run: Run | int, step: str | None = None) -> LogParts:
        """Return the runs that hold the log of a pipeline, or of one of its steps."""
        return StoredLogs(self._store).parts(find_run(self._store, run), step)

    def log_page(
        self,
        run: Run | int,
        *,
        after: str | None = None,
        tail: int | None = None,
        attempt: int | None = None,
        limit: int = 1000,
    ) -> list[NumberedLine]:
        """Return log lines with their ids. Pass the last id as `after` to get the next page."""
        lines = numbered_lines(self._store, find_run(self._store, run), attempt, tail, after)
        return list(islice(lines, check_count("--limit", limit, 1)))

    def workflow(self, name: str) -> Workflow:
        found = overview.overviews(self._store, name)
        if not found:
            return self.workflow(find_workflow(self._store, name).name)
        return Describer(self._store).workflows(found, UPCOMING)[0]

    def workflows(
        self,
        search: str | None = None,
        *,
        owner: str | None = None,
        label: str | Sequence[str] = (),
        team: str | None = None,
    ) -> list[Workflow]:
        """Return the workflows that pass all filters. "none" finds those without such a value."""
        wanted = WorkflowSearch.of(search, owner, label, team)
        return [one for one in self._workflows() if wanted.finds(one.name, one)]

    def _workflows(self) -> list[Workflow]:
        described = Describer(self._store).workflows(overview.overviews(self._store))
        return sorted(described, key=lambda workflow: workflow.name.casefold())

    def skips(self, name: str, limit: int = 10) -> list[Skip]:
        """Return the due times and events for which no run was made, newest first."""
        workflow = find_workflow(self._store, name)
        return history.newest_skips(self._store, workflow.id, check_count("--limit", limit, 1))

    def nodes(self) -> list[Node]:
        return Describer(self._store).nodes()

    def set_node_tags(
        self, name: str, tags: str | Iterable[str], *, previous: str | Iterable[str] | None = None
    ) -> Node:
        """Set a node's tags.

        If `previous` gives the tags that your edit began from, changes by other people are kept.
        """
        return self.fleet.set_tags(name, tags, previous)

    def audit(
        self,
        subject: str | None = None,
        *,
        actor: str | None = None,
        action: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        before: int | None = None,
        limit: int = 50,
    ) -> list[AuditEntry]:
        """Return audit entries, newest first. `before` is the id of an entry."""
        return self.insight.audit(
            subject,
            actor=actor,
            action=action,
            since=since,
            until=until,
            before=before,
            limit=limit,
        )

    def _logged_run(self, target: Run | int | str) -> Run:
        return self.latest_run(target) if isinstance(target, str) else self.run(target)

    def _edit(self, name: str, edit: Edit) -> Workflow:
        return self.workflow(edit_workflow(self._store, name, edit).name)

    def _env_request(self, replace: "Confirm", given: "GivenEnvFile | None") -> "EnvRequest | None":
        if given is None:
            return None
        from aurora_hosting.operations.env_files import EnvRequest
        from aurora_hosting.secrets.keyring import Keyring

        return EnvRequest(given, Keyring.of(self._settings), replace)

    def _queued(self, queued: Started, workflow: WorkflowRecord | None = None) -> Started:
        # The runs are queued. The caller must get them even if their status reasons cannot be read.
        with suppress(DatabaseError, DatabaseUnavailableError):
            return cast(Started, Describer(self._store, workflow).runs(queued))
        return queued
