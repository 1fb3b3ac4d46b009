"""Routes for alert channels. They need a deployer, who can also declare one with `apply`."""

from functools import partial

from fastapi import APIRouter

from aurora_hosting.models import Channel
from aurora_hosting.web.access import ONE_TEAM, TEAM_DEPLOYER, Body, Names, Pooled
from aurora_hosting.web.idempotency import Once

router = APIRouter(prefix="/api/alerts", tags=["alerts"], dependencies=[TEAM_DEPLOYER])


class WantedChannel(Body):
    url: str
    name: str | None = None
    workflows: Names = ()  # With none, the channel covers all of its team, or the whole cluster.
    heartbeat: bool = False
    team: str | None = None
    approver: str | None = None  # It then gets only the questions put to this person or group.


@router.get("", dependencies=[ONE_TEAM])
def list_channels(client: Pooled) -> list[Channel]:
    return client.alerts.list()


@router.post("", status_code=201)
def add_channel(client: Pooled, once: Once, body: WantedChannel) -> Channel:
    """Add a channel. No response ever has the credentials of its URL."""
    content = dict(body, url=once.disguised(body.url))
    add = partial(client.alerts.add, **dict(body))
    return once(client, content, add, lambda entry: client.alerts.get(entry.subject))


@router.post("/{name}/test")
def test_channel(client: Pooled, name: str) -> Channel:
    """Send a test message from the panel's machine. `error` says why it failed, or is null."""
    return client.alerts.test(name)[0]


@router.delete("/{name}")
def remove_channel(client: Pooled, name: str) -> Channel:
    """Remove a channel, with the alerts that wait for it."""
    return client.alerts.remove(name)
