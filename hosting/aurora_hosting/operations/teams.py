"""Checks that a caller may give something to a team."""

from aurora_hosting.access.reach import Reach
from aurora_hosting.access.rights import ALL_TEAMS, NO_TEAM, Role
from aurora_hosting.access.scope import (
    all_teams,
    current_scope,
    is_visible,
    may,
    require,
    team_for_new,
)
from aurora_hosting.common.field_errors import FieldError
from aurora_hosting.common.messages import some_of
from aurora_hosting.options.kinds import TEAM
from aurora_hosting.store.access import secrets
from aurora_hosting.store.cluster import nodes
from aurora_hosting.store.reports import search
from aurora_hosting.store.reports.run_filters import RunSearch
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.tasks import state
from aurora_hosting.store.workflows import definitions
from aurora_hosting.store.workflows.definitions import WorkflowRecord


def checked_team(given: str | None) -> str | None:
    """Return the team that a user names. The word `none` means no team."""
    try:
        team: str | None = None if given is None else TEAM.check(given)
    except ValueError as error:
        raise FieldError(str(error), {"team": str(error)}) from None
    return team


def team_of_new(given: str | None, what: str) -> str | None:
    """Return the team of a new secret, pool or channel. Without `given`, it is the caller's."""
    team = team_for_new(checked_team(given), what)
    if given and not checked_team(given):
        require(current_scope().role or Role.DEPLOYER, None, what)
    return team


def check_workflow(database: Database, old: WorkflowRecord | None, new: WorkflowRecord) -> None:
    """Raise an error unless the caller may store the workflow with this name and team."""
    _check_reach(old.options.reached if old else Reach(), new)
    if old:
        check_move(old.options.team, new.options.team, f"Moving {old.name} to another team")
        _check_keeps_state(database, old, new)
        return
    if current_scope().teams is not None:
        with all_teams():
            _, namesake = definitions.find(database, new.name)
        if namesake:
            check_not_foreign("workflow", new.name, namesake.options.team)
        _check_not_named_by_secret(database, new.name)
    what = f"Publishing {new.name}"
    team_for_new(new.options.team, what)  # It asks a caller with several teams to choose one.
    require(Role.DEPLOYER, new.options.team, what)


def _check_reach(old: Reach, new: WorkflowRecord) -> None:
    """Only an admin of both teams may let a workflow reach another team."""
    team, allowed = new.options.reached
    for added in sorted(set(allowed) - set(old.allowed if old.team == team else ())):
        for needed in (team, None if added in (ALL_TEAMS, NO_TEAM) else added):
            require(Role.ADMIN, needed, f"Letting {new.name} reach {added}")


def _check_keeps_state(database: Database, old: WorkflowRecord, new: WorkflowRecord) -> None:
    """Refuse a move after which a run could miss its keys, and so repeat work.

    No key says which workflows use it. A pause lets the user copy the right ones before a run.
    """
    before, after = old.options.team, new.options.team
    if before == after or new.paused or nodes.list_nodes(database)[0].paused_at:
        return
    keys = [entry.key for entry in state.entries(database, 3, before or NO_TEAM)]
    if keys and search.newest_ids(database, [RunSearch(old.id)], 1):
        source, target = (f" --team {team}" if team else "" for team in (before, after))
        cause = (
            f"State does not move with a workflow, so {old.name} would no longer find keys such as "
            f"{some_of(keys)}. Pause it or the cluster, and move it again. Before you resume, copy "
            f"each key that it uses with `aurora state get KEY{source}` and "
            f"`aurora state set KEY VALUE{target}`."
        )
        raise FieldError(cause, {"team": cause})


def _check_not_named_by_secret(database: Database, name: str) -> None:
    """A secret without a team goes to the workflows that it names, so no team may take a name."""
    with all_teams():
        shared = [one for one in secrets.find(database) if not (one.team or one.is_env_file)]
    if any(name.casefold() in secret.workflows for secret in shared):
        cause = (
            f"The workflow name {name!r} is reserved, because a secret without a team names it. "
            "Choose another, or ask an admin to publish it the first time."
        )
        raise FieldError(cause, {"name": cause})


def check_move(old: str | None, new: str | None, what: str) -> None:
    """A move takes something from one team and shows it to another, so both must agree."""
    for team in (old, new) if old != new else ():
        require(Role.ADMIN, team, what)


def check_not_foreign(kind: str, name: str, team: str | None) -> None:
    """Raise an error if the name belongs to something outside the caller's scope.

    All teams share one set of names. The error says that the name is taken, and nothing more.
    """
    if is_visible(team):
        return
    if (role := current_scope().role) and may(Role.VIEWER, team):
        require(role, team, f"Changing the {kind} {name}")
    cause = f"The {kind} name {name!r} is taken. Choose another, such as one with your team's name."
    raise FieldError(cause, {"name": cause})
