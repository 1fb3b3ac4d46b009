"""Sends a channel's alerts as one message, through Apprise, or calls a heartbeat URL."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import apprise
import requests

from aurora_hosting.errors import AuroraError, InputError
from aurora_hosting.store.alerts import Alert

ALERTS, HEARTBEAT = "alerts", "heartbeat"
MOST_IN_FULL = 10

_TIMEOUT = 10
_ASSET = apprise.AppriseAsset(app_id="Aurora", app_desc="Aurora Hosting", async_mode=False)


def inspect_url(url: str, kind: str) -> tuple[str, bool]:
    """The URL as it may be shown, and whether it holds credentials."""
    if kind == HEARTBEAT:
        if not re.match(r"https?://[^/\s]", url):
            raise InputError("A heartbeat URL starts with http:// or https://.")
        parts = urlsplit(url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/...", "@" in parts.netloc
    service = _service(url)
    shown = str(service.url(privacy=True))
    return shown.partition("?")[0], shown != service.url(privacy=False)


def compose(database: str, alerts: Sequence[Alert]) -> tuple[str, str]:
    """One subject and body for all."""
    more = f", and {len(alerts) - 1} more" * (len(alerts) > 1)
    parts = [f"{alert.subject}\n{alert.body}" for alert in alerts[:MOST_IN_FULL]]
    parts += filter(None, ["\n".join(alert.subject for alert in alerts[MOST_IN_FULL:])])
    return f"Aurora: {alerts[0].subject}{more}", "\n\n".join([*parts, f"Database: {database}"])


def send(url: str, subject: str, body: str) -> None:
    """Raises AuroraError, which never quotes the URL."""
    sender = apprise.Apprise(asset=_ASSET)
    sender.add(_service(url))
    # As text, which Apprise escapes for a service that reads markup.
    if not sender.notify(body, subject, body_format=apprise.NotifyFormat.TEXT):
        raise AuroraError("The service could not be reached, or refused the message.")


def call(url: str) -> None:
    try:
        with requests.get(url, timeout=_TIMEOUT, stream=True) as answer:
            if not answer.ok:
                raise AuroraError(f"The monitor answered {answer.status_code}.")
    except requests.RequestException as error:
        raise AuroraError(f"The monitor could not be reached ({type(error).__name__}).") from None


def _service(url: str) -> Any:
    service = apprise.Apprise.instantiate(url, asset=_ASSET)
    # Any other web address is taken for a webhook that accepts JSON.
    service = service or apprise.Apprise.instantiate(re.sub(r"^http", "json", url), asset=_ASSET)
    if not service:
        raise InputError(
            "That is no Apprise URL, such as mailtos://USER:PASSWORD@HOST?to=ADDRESS, "
            "a Teams or Slack webhook's address, or https://HOST/PATH."
        )
    return service
