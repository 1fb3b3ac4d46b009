"""Routes for secrets. None of them returns a secret's value."""

from functools import partial

from fastapi import APIRouter

from aurora_hosting.models import Secret
from aurora_hosting.web.access import ONE_TEAM, TEAM_DEPLOYER, Body, Names, Pooled
from aurora_hosting.web.idempotency import Once, still_there

router = APIRouter(prefix="/api/secrets", tags=["secrets"], dependencies=[TEAM_DEPLOYER])


class SecretValue(Body):
    value: str
    # Only these may read it. An empty list allows all, and null keeps the earlier list.
    workflows: Names | None = None
    team: str | None = None  # Null keeps the team that it has, and "none" removes it.


@router.get("", dependencies=[ONE_TEAM])
def list_secrets(client: Pooled) -> list[Secret]:
    return client.secrets.list()


@router.put("/{name:path}")
def set_secret(client: Pooled, once: Once, name: str, body: SecretValue) -> Secret:
    """Store a secret, encrypted with the key file of the panel's machine."""
    content = dict(body, value=once.disguised(body.value))
    act = partial(client.secrets.set, name, **dict(body))
    return once(client, content, act, lambda entry: still_there(client.secrets.list(), entry))


@router.delete("/{name:path}")
def delete_secret(client: Pooled, name: str) -> Secret:
    return client.secrets.delete(name)
