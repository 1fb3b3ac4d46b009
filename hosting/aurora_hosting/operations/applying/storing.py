"""The second half of an apply. It plans every change before it stores the first.

The bundles may come from another machine. So this reads no other file, and builds nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from aurora_config.settings import Settings
from aurora_hosting.building.project_file import ProjectFile
from aurora_hosting.common.messages import nearest
from aurora_hosting.errors import InputError
from aurora_hosting.models import Applied
from aurora_hosting.operations import publishing
from aurora_hosting.operations.applying import shared_settings
from aurora_hosting.operations.applying.descriptions import described
from aurora_hosting.operations.applying.leftovers import DELETED
from aurora_hosting.operations.applying.preparing import Application
from aurora_hosting.operations.env_files import EnvRequest
from aurora_hosting.operations.insight import Insight
from aurora_hosting.operations.live_tests import live_tests
from aurora_hosting.operations.pools import check_pools_exist
from aurora_hosting.operations.publishing import Draft
from aurora_hosting.secrets.env_file import GivenEnvFile
from aurora_hosting.store.reports import overview
from aurora_hosting.store.sql.database import Database
from aurora_hosting.triggers.changes import storing_order
from aurora_hosting.triggers.checks import check_declared
from aurora_hosting.workflows.ownership import NameTakenError

EnvRequests = Callable[[GivenEnvFile | None], EnvRequest | None]


def apply(
    database: Database,
    settings: Settings,
    application: Application,
    *,
    dry_run: bool,
    force: bool,
    env_request: EnvRequests,
    delete: Callable[[str], None],
) -> list[Applied]:
    project, overviews = application.project, overview.overviews(database)
    shared: list[shared_settings.PlannedWrite] = []
    if project:
        shared += shared_settings.plan_environment(database, project, force=force)
        shared += shared_settings.plan_pools(database, project)

    # A workflow that was deleted or published since the folder was read is no longer left over.
    stored = {one.workflow.name: one.workflow.version.number for one in overviews}
    rest = [
        _with_followers(database, one) if one.action == DELETED else one
        for one in application.leftovers
        if one.name in stored and stored[one.name] == one.version
    ]
    to_delete = [one.name for one in rest if one.action == DELETED]
    live = {one.workflow.name for one in overviews if one.live_status}
    if busy := [name for name in to_delete if name in live or live_tests(database, name)]:
        raise InputError(f"Cannot prune {', '.join(busy)}, which is live. Use `aurora stop` first.")
    if project:
        names = [*(one.name for one in application.workflows), *application.refusals]
        taken = {name.casefold() for name in (*names, *to_delete)}
        names += [name for name in stored if name.casefold() not in taken]
        shared += shared_settings.plan_channels(database, settings, project, names)
        _check_followed(project, names)
        project.toml.finish()

    drafts = _drafts(database, application, env_request)
    order = storing_order(database, [draft.change.workflow for draft in drafts.values()])
    applied = [described(database, draft) for draft in drafts.values()]
    if not dry_run:
        for planned in shared:
            planned.write()
        for name in order:
            publishing.store(database, drafts[name.casefold()], restart=False)
        for name in to_delete:
            delete(name)
    return [*applied, *rest, *(planned.applied for planned in shared)]


def _with_followers(database: Database, deleted: Applied) -> Applied:
    if not (later := Insight(database).workflow(deleted.name).followers):
        return deleted
    note = f"These ran after it, and it no longer starts them: {', '.join(later)}."
    return replace(deleted, warnings=[*deleted.warnings, note])


def _check_followed(project: ProjectFile, names: Sequence[str]) -> None:
    """Record each trigger that follows a workflow which will not exist."""
    known = set(map(str.casefold, names))
    for table in project.workflows.values():
        for spec in check_declared(table.triggers):
            for other in (name for name in spec.followed_workflows if name.casefold() not in known):
                cause = f"There is no workflow {other!r} to run after.{nearest(other, names)}"
                project.toml.refuse((*table.key, "triggers"), cause)


def _drafts(
    database: Database, application: Application, env_request: EnvRequests
) -> dict[str, Draft]:
    drafts, refusals = {}, dict(application.refusals)
    new_pools = [pool.name for pool in application.project.pools] if application.project else []
    for prepared in application.workflows:
        name = prepared.name
        try:
            draft = publishing.draft(database, prepared, env_request(prepared.intent.env_file))
            check_pools_exist(database, draft.change.workflow, new_pools)
            drafts[name.casefold()] = draft
        except NameTakenError as error:
            refusals[name] = (
                f"The workflow was published from {error.source}. "
                f"Give {prepared.path} another name, or give it that workflow's options and "
                f'secrets with --replace "{name}".'
            )
        except InputError as error:
            refusals[name] = str(error)
    if refusals:
        raise InputError("\n".join(f"{name}: {cause}" for name, cause in refusals.items()))
    return drafts
