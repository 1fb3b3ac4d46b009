"""The tables of alerts and their channels."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table

from aurora_schema.columns import Digest, Id, LongText, Micros, Name, Team, Word
from aurora_schema.tables.base import metadata

# The places that alerts go to, and the URLs that the master calls to show that the cluster is up.
channels = Table(
    "aurora_channels",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Name, nullable=False),
    Column("name_key", Digest, nullable=False),
    Column("kind", Word, nullable=False),
    Column("created_at", Micros, nullable=False),
    Column("next_try_at", Micros, nullable=False),
    Column("failures", Integer, nullable=False),  # failed deliveries in a row
    # The workflows that the channel reports on. If empty, it reports on all and on the cluster.
    Column("workflows", LongText, nullable=False),
    Column("shown_url", LongText, nullable=False),
    Column("url", LongText),  # NULL if the URL is stored as a secret
    Column("error", LongText),
    Column("secret", Name),  # the secret that holds the URL, if a project file names one
    Column("team", Team),
    Column("approver", Name),  # If set, it gets only the questions put to this person or group.
    Index("aurora_channels_name", "name_key", unique=True),
    sqlite_autoincrement=True,
)

# The alerts that are not yet delivered to their channel.
alerts = Table(
    "aurora_alerts",
    metadata,
    Column("id", Id, primary_key=True),
    Column("channel_id", BigInteger, nullable=False),
    Column("created_at", Micros, nullable=False),
    Column("subject", LongText, nullable=False),
    Column("body", LongText, nullable=False),
    Column("link", LongText),  # the page of the panel that shows what the alert is about
    Index("aurora_alerts_channel", "channel_id", "id"),
    sqlite_autoincrement=True,
)

# The single row that lists what was reported, so a new master neither repeats nor misses an alert.
alert_memory = Table(
    "aurora_alert_memory",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("turn", BigInteger, nullable=False, key="revision"),
    Column("content", LongText, nullable=False),
)

# A row for each running panel, so that alerts can link to one.
panels = Table(
    "aurora_panels",
    metadata,
    Column("token", Digest, primary_key=True),
    Column("url", LongText, nullable=False),
    Column("audience", Integer, nullable=False),  # It is higher if more people can open the URL.
    Column("seen_at", Micros, nullable=False),
)
