"""Routes for pools."""

from functools import partial

from fastapi import APIRouter

from aurora_hosting.operations.pools import Pool
from aurora_hosting.web.access import ONE_TEAM, TEAM_ADMIN, TEAM_OPERATOR, TEAM_VIEWER, Body, Pooled
from aurora_hosting.web.idempotency import Once, still_there

router = APIRouter(prefix="/api/pools", tags=["pools"])


class PoolSize(Body):
    size: int | str
    team: str | None = None  # Without it, the pool keeps its team. "none" removes that.


@router.get("", dependencies=[TEAM_VIEWER, ONE_TEAM])
def list_pools(client: Pooled) -> list[Pool]:
    return client.pools.list()


@router.put("/{name}", dependencies=[TEAM_OPERATOR])
def set_pool(client: Pooled, once: Once, name: str, body: PoolSize) -> Pool:
    """Create a pool, or change its size. A smaller size stops no run that has begun."""
    act = partial(client.pools.set, name, body.size, body.team)
    return once(client, body, act, lambda entry: still_there(client.pools.list(), entry))


@router.delete("/{name}", dependencies=[TEAM_ADMIN])
def delete_pool(client: Pooled, name: str) -> Pool:
    """Delete a pool that no workflow names and no run holds."""
    return client.pools.delete(name)
