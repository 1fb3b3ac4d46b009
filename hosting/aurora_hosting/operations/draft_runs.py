"""Runs a draft as a test. Its effects are real, but it changes nothing about its workflow."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aurora_hosting.common.field_errors import FieldError, StaleError
from aurora_hosting.models import StartedRun
from aurora_hosting.operations import publishing
from aurora_hosting.operations.catalog import Catalog
from aurora_hosting.operations.code import Code, Draft, publication_of, team_flags
from aurora_hosting.operations.live_tests import check_room_for_test
from aurora_hosting.operations.pools import check_pools_exist
from aurora_hosting.operations.preparing import Intent, Prepared, prepare
from aurora_hosting.operations.temp_folder import unnamed_folder
from aurora_hosting.options import Mode
from aurora_hosting.store.access.audit import recorded
from aurora_hosting.store.files import kept
from aurora_hosting.store.runs import draft_runs, starts
from aurora_hosting.store.runs.starts import Start
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import fresh_key
from aurora_hosting.store.sql.statements import ConflictError
from aurora_hosting.store.workflows import bundles, definitions, versions
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_hosting.triggers.changes import declare_queries
from aurora_hosting.workflows.gates import Gates

Plan = Callable[[WorkflowRecord], Start]


def start_test(
    database: Database, code: Code, draft: Draft, team: str | None, plan: Plan
) -> StartedRun:
    """Build the draft and queue its run. `team` counts only if the workflow does not exist."""
    with unnamed_folder() as folder, unnamed_folder() as scratch:
        prepared, key = _build(database, code, draft, team, folder, scratch), fresh_key()
        while True:
            with suppress(ConflictError):  # Someone has just changed the workflow.
                _enqueue(database, draft, prepared, plan, key)
            # This also finds the run of a try whose reply was lost.
            if run := starts.run_with_key(database, key):
                return StartedRun.of(run)


def _build(
    database: Database, code: Code, draft: Draft, team: str | None, folder: Path, scratch: Path
) -> Prepared:
    check_room_for_test(database, draft.name)
    if draft.based_on is None:
        _check_exists(draft, definitions.find(database, draft.name)[1])
    wanted = publication_of(code.write_draft(draft, folder))
    if draft.based_on is None:
        # With a source, the build treats the folder as a copy, as it does for a save.
        wanted = replace(wanted, source="a test", intent=Intent(team_flags(team)))
    prepared = prepare(Catalog(database), wanted, scratch)
    # The draft runs as it is, even if someone has published a newer version.
    return replace(prepared, intent=replace(prepared.intent, based_on=None))


def _check_exists(draft: Draft, found: WorkflowRecord | None) -> None:
    """A new draft must not get the secrets and files of a workflow that has the same name."""
    if found and draft.based_on is None:
        cause = f"The workflow {draft.name} exists already. Choose another name, or edit that one."
        raise FieldError(cause, {"name": cause})
    if not found and draft.based_on is not None:
        raise StaleError(f"Nothing was started: someone has just deleted {draft.name}.")


def _enqueue(database: Database, draft: Draft, prepared: Prepared, plan: Plan, key: str) -> None:
    _, _, edit, old, change = publishing.draft(database, prepared)
    _check_exists(draft, old)
    if change.affects_triggers:
        declare_queries(database, change.workflow)  # Only its checks are wanted.
    tested = _as_tested(old, change.workflow)
    check_pools_exist(database, tested)
    # Without a title key, no signal by title and no start of the real workflow finds this run.
    start = plan(tested)._replace(start_key=key, title_key=None)
    bundles.upload(database, prepared.bundle.sha256, prepared.bundle.path)
    Gates(database, tested).check_only(start.only_step)
    packages: tuple[str | None, str | None] = edit.packages, None
    if old and not change.new_version:
        packages = versions.packages_of(database, old.id, old.version.number)
    files = kept.copy_queries(kept.read(database, old.id), key) if old else []
    base = f"version {draft.based_on}" if old else "a new workflow"
    detail = f"draft of {base}, bundle {prepared.bundle.sha256[:12]}"
    detail += f", only {start.only_step}" if start.only_step else ""
    with recorded("run.test", tested.name, detail, start_key=key, team=tested.options.team):
        draft_runs.enqueue(database, tested, start, packages, files)


def _as_tested(old: WorkflowRecord | None, published: WorkflowRecord) -> WorkflowRecord:
    """Return what a publish would store, without a schedule, a deadline or a move to a new team."""
    options = replace(
        published.options, mode=Mode.MANUAL, cron=[], at=None, repeat=None, deadline=None
    )
    if old and old.options.team != options.team:
        options = replace(options, team=old.options.team, reach=old.options.reach)
    version = published.version._replace(number=draft_runs.DRAFT_VERSION)
    return published._replace(options=options, version=version)
