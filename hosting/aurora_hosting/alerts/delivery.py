"""Delivers alerts to a channel, whose URL may be stored as a secret."""

from collections.abc import Sequence

from aurora_config.settings import Settings
from aurora_hosting.access.reach import Reach
from aurora_hosting.alerts import sending
from aurora_hosting.errors import AuroraError, DatabaseError, DatabaseUnavailableError
from aurora_hosting.secrets.reader import URL_READER, SecretReader
from aurora_hosting.store.alerts.channels import Alert, ChannelRecord
from aurora_hosting.store.sql.database import Database


def url_secret_name(channel: str) -> str:
    return f"alerts/{channel}"


def deliver(
    database: Database, settings: Settings, channel: ChannelRecord, queued: Sequence[Alert]
) -> str | None:
    """Send the alerts as one message. Return the cause of a failure, or None on success."""
    try:
        secret = channel.secret or url_secret_name(channel.name)
        reach = Reach(channel.team if channel.secret else None)  # Aurora's own secret has no team.
        url = channel.url or SecretReader(database, settings).reveal(secret, URL_READER, reach)
        if channel.kind == sending.HEARTBEAT:
            sending.call(url)
        else:
            subject, body = sending.compose(database.address.target.describe(), queued)
            sending.send(url, subject, body, {alert.link for alert in queued if alert.link})
    except (DatabaseError, DatabaseUnavailableError):
        raise
    except AuroraError as error:
        return str(error)
    return None
