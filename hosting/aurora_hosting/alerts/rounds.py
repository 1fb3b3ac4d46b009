"""Runs one round of alerting: it checks for problems, and then sends the messages that are due."""

from contextlib import suppress

from loguru import logger

from aurora_config.settings import Settings
from aurora_hosting.alerts.delivery import deliver
from aurora_hosting.alerts.detection import AlertCheck
from aurora_hosting.alerts.sending import ALERTS, HEARTBEAT
from aurora_hosting.common.instants import SECOND, micros
from aurora_hosting.scheduling.placement import standby_machines
from aurora_hosting.store.alerts import channels
from aurora_hosting.store.alerts.channels import ChannelRecord
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import ConflictError
from aurora_hosting.store.workflows import definitions

LONGEST_RETRY_DELAY = 900 * SECOND
# These three times are multiples of the lease.
GATHERING = 2  # A message waits this long after its first alert, to collect related alerts.
PAUSE = 10  # between a channel's messages, and between heartbeats
GRACE_PERIOD = 5  # how long a trigger may be broken, or a run fit no node, without an alert


def look_and_send(database: Database, settings: Settings) -> None:
    lease = micros(settings.scheduler.lease_seconds)
    if listening := [c for c in channels.list_channels(database) if c.kind == ALERTS]:
        standby, public_url = standby_machines(settings.fleet), settings.panel.public_url
        AlertCheck(database, listening, GRACE_PERIOD * lease, standby, public_url).report()
    now = definitions.database_time(database)
    for channel in channels.list_channels(database):
        has_gathered = channel.oldest_at and now - channel.oldest_at >= GATHERING * lease
        if channel.next_try_at <= now and (has_gathered or channel.kind == HEARTBEAT):
            with suppress(ConflictError):  # Another master is sending the message.
                _send(database, settings, channel, lease)


def _send(database: Database, settings: Settings, channel: ChannelRecord, lease: int) -> None:
    channels.reserve(database, channel, PAUSE * lease)
    queued = channels.queued(database, channel.id)
    if channel.kind == ALERTS and not queued:
        return
    if error := deliver(database, settings, channel, queued):
        logger.warning("Cannot send to the channel {}. {}", channel.name, error)
        longest = LONGEST_RETRY_DELAY if channel.kind == ALERTS else PAUSE * lease
        channels.record_attempt(
            database, channel, [], min(lease << min(channel.failures, 20), longest), error
        )
    else:
        channels.record_attempt(database, channel, queued, PAUSE * lease, None)
