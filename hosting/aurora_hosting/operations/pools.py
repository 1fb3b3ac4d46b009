"""Creates, lists and deletes pools, which limit the runs of several workflows together."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from aurora_hosting.access.scope import all_teams, is_visible
from aurora_hosting.common.field_errors import Checks, FieldError
from aurora_hosting.common.messages import name_runs, nearest, some_of
from aurora_hosting.errors import AuroraError, NotFoundError
from aurora_hosting.operations.lookup import refuse_if_viewable
from aurora_hosting.operations.teams import check_move, check_not_foreign, checked_team, team_of_new
from aurora_hosting.options.values import pool_name, whole_number
from aurora_hosting.pipelines.stored import load_pipeline
from aurora_hosting.store.access.audit import recorded
from aurora_hosting.store.cluster import pools
from aurora_hosting.store.cluster.pools import PoolState
from aurora_hosting.store.reports import overview
from aurora_hosting.store.runs import history
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import ConflictError
from aurora_hosting.store.workflows.definitions import WorkflowRecord


@dataclass(frozen=True)
class PoolHolder:
    run: int
    workflow: str


@dataclass(frozen=True)
class Pool:
    name: str
    size: int
    used: int  # This is more than `size` only if the pool was made smaller while runs were live.
    holders: list[PoolHolder]
    workflows: list[str]  # those that name the pool, for themselves or for a step
    team: str | None = None  # The workflows of every team may use a pool that has none.


Found = list[Pool]
Workflows = list[WorkflowRecord]


class Pools:
    def __init__(self, database: Database) -> None:
        self._database = database

    def set(self, name: str, size: int | str, team: str | None = None) -> Pool:
        """Create a pool, or change its size or team. A smaller size stops no run that has begun.

        Without `team`, a pool keeps the team that it has. The word "none" removes it.
        """
        name, size = check_pool(name, size)
        while True:
            old = find_pool(self._database, name)
            owner = self.team_after_change(name, old, team)
            if old and (old.size, old.team) == (size, owner):
                break
            detail, previous = _summary(size, owner), old and _summary(old.size, old.team)
            with suppress(ConflictError):
                with recorded("pool.set", name, detail, previous=previous, team=owner):
                    pools.save(self._database, name, size, owner)
                break
        return self._find(name)

    def team_after_change(self, name: str, old: PoolState | None, given: str | None) -> str | None:
        """Return the team that `set` would leave the pool with, or raise an error."""
        if not old:
            return team_of_new(given, "A new pool")
        team = checked_team(given)
        check_not_foreign("pool", name, old.team)
        if given is None or team == old.team:
            return old.team
        check_move(old.team, team, f"Moving the pool {old.name} to another team")
        users = self._users(name)
        if others := [one for one in users if not one.options.reached.may_use_pool_of(team)]:
            raise AuroraError(
                f"The pool {old.name} is used by {_named(others)}, outside the team {team}. "
                "Take it from them first, or leave the pool without a team."
            )
        return team

    def list(self) -> Found:
        users: dict[str, set[str]] = {}
        for one in overview.overviews(self._database):
            for name in pools_named_by(one.workflow):
                users.setdefault(name.casefold(), set()).add(one.name)
        with all_teams():  # With `reach`, the runs of other teams take places too.
            stored = pools.list_pools(self._database)
        held = [holder.run_id for pool in stored for holder in pool.holders]
        own = {run.id for run in history.runs_by_id(self._database, held, brief=True)}
        return [
            Pool(
                pool.name,
                pool.size,
                len(pool.holders),
                [PoolHolder(*holder) for holder in pool.holders if holder.run_id in own],
                sorted(users.get(pool.name.casefold(), ()), key=str.casefold),
                pool.team,
            )
            for pool in stored
            if is_visible(pool.team)
        ]

    def delete(self, name: str) -> Pool:
        """Delete a pool that no workflow names and no run holds."""
        pool = self._find(name)
        if users := self._users(name):
            raise AuroraError(
                f"The pool {pool.name} is used by {_named(users)}. Take it from them "
                "first, in their files or with `aurora set NAME --pool none`."
            )
        if pool.used:
            seen = [holder.run for holder in pool.holders[:10]]
            holders = name_runs(seen) if seen else "runs that you may not see"
            raise AuroraError(f"The pool {pool.name} is held by {holders}. Wait, or cancel them.")
        with recorded("pool.delete", pool.name, previous=f"size {pool.size}", team=pool.team):
            pools.remove(self._database, pool.name)
        return pool

    def _users(self, name: str) -> Workflows:
        with all_teams():
            found = overview.overviews(self._database)
        return [one.workflow for one in found if _uses(one.workflow, name)]

    def _find(self, name: str) -> Pool:
        found = {pool.name.casefold(): pool for pool in self.list()}
        if pool := found.get(name.strip().casefold()):
            return pool
        refuse_if_viewable(lambda: [p.team for p in self.list() if _is_named(p.name, name)])
        hint = nearest(name, found) or " `aurora pool list` lists them."
        raise NotFoundError(f"There is no pool {name[:100]!r}.{hint}")


def find_pool(database: Database, name: str) -> PoolState | None:
    """Return the pool with this name, whichever team has it."""
    with all_teams():
        return next((one for one in pools.list_pools(database) if _is_named(one.name, name)), None)


def _is_named(pool: str, name: str) -> bool:
    return pool.casefold() == name.strip().casefold()


def _uses(workflow: WorkflowRecord, name: str) -> bool:
    return any(_is_named(pool, name) for pool in pools_named_by(workflow))


def _named(users: Workflows) -> str:
    seen = sorted((one.name for one in users if is_visible(one.options.team)), key=str.casefold)
    return some_of(seen) if seen else "workflows that you may not see"


def _summary(size: int, team: str | None) -> str:
    return f"size {size}" + (f", team {team}" if team else "")


def check_pool(name: object, size: object) -> tuple[str, int]:
    """Return the name and the size to store. Raises FieldError if either is wrong."""
    checks = Checks()
    for field, check, value in (("name", pool_name, name), ("size", whole_number(1), size)):
        try:
            check(value)
        except ValueError as error:
            checks.refuse(field, f"Bad {field} for a pool: {error}")
    checks.finish()
    return pool_name(name), whole_number(1)(size)


def pools_named_by(workflow: WorkflowRecord) -> set[str]:
    """Return the pools that the workflow names, for itself or for its steps."""
    stored = workflow.version.pipeline
    steps = load_pipeline(stored).steps.values() if stored else ()
    return set(filter(None, [workflow.options.pool, *(step.options.get("pool") for step in steps)]))


def check_pools_exist(
    database: Database, workflow: WorkflowRecord, planned: Collection[str] = ()
) -> None:
    """Raise FieldError unless each pool that the workflow names is `planned`, or stored for it.

    A workflow may use the pools of the teams that it reaches, and those without a team.
    """
    if not (named := pools_named_by(workflow)):
        return
    with all_teams():
        stored = {pool.name.casefold(): pool for pool in pools.list_pools(database)}
    for name in sorted(named):
        pool = stored.get(name.casefold())
        is_planned = not pool and any(_is_named(one, name) for one in planned)
        if is_planned or (pool and workflow.options.reached.may_use_pool_of(pool.team)):
            continue
        if pool and is_visible(pool.team):
            cause = (
                f"The pool {pool.name} is only for the team {pool.team}. "
                f"To share it, run `aurora pool set {pool.name} {pool.size} --team none`."
            )
        else:
            known = [*(one.name for one in stored.values() if is_visible(one.team)), *planned]
            advice = f"Create it with `aurora pool set {name} SIZE`."
            cause = f"There is no pool {name!r}.{nearest(name, known)} {advice}"
        raise FieldError(cause, {"pool": cause})
