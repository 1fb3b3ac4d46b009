"""Sends a channel's alerts as one message, through Apprise, or calls a heartbeat URL."""

import re
from collections.abc import Collection, Sequence
from typing import Any
from urllib.parse import urlsplit

import apprise
import requests
from apprise.conversion import text_to_markdown

from aurora_hosting.alerts.questions import NEEDS_APPROVAL
from aurora_hosting.errors import AuroraError, InputError
from aurora_hosting.store.alerts.channels import Alert

ALERTS, HEARTBEAT = "alerts", "heartbeat"
MOST_IN_FULL = 10

_TIMEOUT = 10
_LONGEST_FOR_TEAMS = 4000  # Apprise would cut at 1,000 characters. Teams takes 28 KB.
_TOKEN = re.compile(r"[^/]{16}")
_MENTION = re.compile(r"@(?=everyone|here|&?\d{5})")
_ASSET = apprise.AppriseAsset(app_id="Aurora", app_desc="Aurora Hosting", async_mode=False)


def inspect_url(url: str, kind: str) -> tuple[str, bool]:
    """Return a form of the URL that is safe to show, and whether the URL has credentials."""
    is_web_address = re.match(r"https?://[^/\s]", url)
    if kind == HEARTBEAT and not is_web_address:
        raise InputError("A heartbeat URL starts with http:// or https://.")
    service = None if kind == HEARTBEAT else _service(url)
    if is_web_address and (service is None or type(service).__name__ == "NotifyJSON"):
        parts = urlsplit(url)  # The path is not shown, because it may be a token.
        shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/..."
        return shown, "@" in parts.netloc or bool(parts.query or _TOKEN.search(parts.path))
    assert service is not None
    if len(service) > 1:  # If one recipient failed, each retry would reach the others again.
        raise InputError("That URL has several recipients. Add a channel for each.")
    shown = str(service.url(privacy=True))
    return shown.partition("?")[0], shown != service.url(privacy=False)


def compose(database: str, alerts: Sequence[Alert]) -> tuple[str, str]:
    """Return one subject and body for all the alerts.

    The links come first and the details last, because a service may cut off a long body.
    """
    more = f", and {len(alerts) - 1} more" * (len(alerts) > 1)
    parts = [f"Database: {database}"]
    if more:
        parts.append("\n".join(" ".join(filter(None, [a.subject, a.link])) for a in alerts))
    # Every question is shown in full, because its reader needs the link.
    asking = [alert for alert in alerts if alert.subject.endswith(NEEDS_APPROVAL)]
    others = [alert for alert in alerts[:MOST_IN_FULL] if alert not in asking]
    parts += [f"{alert.subject}\n{alert.body}" for alert in asking]
    for alert in others:
        link = None if more else alert.link
        parts.append("\n".join(filter(None, [alert.subject, link, alert.body])))
    return f"Aurora: {alerts[0].subject}{more}", _MENTION.sub("@\u200b", "\n\n".join(parts))


def send(url: str, subject: str, body: str, links: Collection[str] = ()) -> None:
    """Send a message. A failure raises AuroraError, whose text never contains the URL."""
    service, sender = _service(url), apprise.Apprise(asset=_ASSET)
    service.overflow_mode = apprise.OverflowMode.TRUNCATE
    if type(service).__name__ == "NotifyWorkflows":
        service.body_maxlen = _LONGEST_FOR_TEAMS
    sender.add(service)
    # The body is sent as plain text, so Apprise escapes it for services that read markup.
    body_format = apprise.NotifyFormat.TEXT
    if service.resolve_format(body_format) == apprise.NotifyFormat.MARKDOWN:
        body, body_format = _as_markdown(body, links), apprise.NotifyFormat.MARKDOWN
    if not sender.notify(body, subject, body_format=body_format):
        raise AuroraError("The service could not be reached, or refused the message.")


def _as_markdown(text: str, links: Collection[str]) -> str:
    """Escape the text, but not these links, which the escapes would break."""
    return "".join(
        f"[Open in Aurora]({word.replace('(', '%28').replace(')', '%29')})"
        if word in links
        else text_to_markdown(word)  # type: ignore[no-untyped-call]
        for word in re.split(r"(\s+)", text)
    )


def call(url: str) -> None:
    """Send a GET request to a heartbeat URL. A failure raises AuroraError."""
    try:
        with requests.get(url, timeout=_TIMEOUT, stream=True) as answer:
            if not answer.ok:
                raise AuroraError(f"The monitor answered {answer.status_code}.")
    except requests.RequestException as error:
        raise AuroraError(f"The monitor could not be reached ({type(error).__name__}).") from None


def _service(url: str) -> Any:
    service = apprise.Apprise.instantiate(url, asset=_ASSET)
    if service is None and url.startswith("http"):
        # Any other web address gets JSON. Apprise forwards only query keys that start with a dash.
        base, mark, query = url.replace("http", "json", 1).partition("?")
        as_json = base + mark + re.sub(r"(^|&)(?=[^&])", r"\1-", query)
        service = apprise.Apprise.instantiate(as_json, asset=_ASSET)
    if service is None:
        raise InputError(
            "That is no Apprise URL, such as mailtos://USER:PASSWORD@HOST?to=ADDRESS, "
            "a Teams or Slack webhook's address, or https://HOST/PATH."
        )
    return service
