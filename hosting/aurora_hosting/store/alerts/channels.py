"""Stores alert channels, their queued alerts, and the memory of what has been reported."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Select, Table, case, delete, func, insert, select, update

from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import name_key
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import Kind, Query, Terms, guard, no_row, statement
from aurora_hosting.store.sql.wakeups import MASTER
from aurora_schema.tables import alert_memory, alerts, channels, runs, skips

MOST_IN_A_MESSAGE = 500


class ChannelRecord(NamedTuple):
    id: int
    name: str
    kind: str
    created_at: int
    next_try_at: int
    failures: int
    shown_url: str
    url: str | None
    error: str | None
    pending: int
    oldest_at: int | None
    workflows: list[str]
    secret: str | None = None  # A project file names the secret that holds this channel's URL.
    team: str | None = None
    approver: str | None = None


class Alert(NamedTuple):
    id: int
    subject: str
    body: str
    link: str | None = None


class AlertMemory(NamedTuple):
    """What the checks for alerts have reported so far."""

    revision: int  # 0 until the first check is stored
    content: dict[str, Any]
    # This comes with the memory, so that a check of an idle cluster needs no further statement.
    has_long_runs: bool = True


@returns(ChannelRecord, workflows=json.loads)
def _channels(terms: Terms) -> Select[Any]:
    of_channel = alerts.c.channel_id == channels.c.id
    return select_row(
        ChannelRecord,
        channels,
        pending=select(func.count(alerts.c.id)).where(of_channel).scalar_subquery(),
        oldest_at=select(func.min(alerts.c.created_at)).where(of_channel).scalar_subquery(),
    ).order_by(channels.c.id)


@statement
def _insert_channel(terms: Terms) -> ClauseElement:
    named = "name", "workflows", "shown_url", "url", "secret", "approver"
    texts = {name: terms.text(name) for name in named}
    words = {name: terms.digest(name) for name in ("name_key", "kind", "team")}
    fixed = {"created_at": terms.now, "next_try_at": terms.now, "failures": 0}
    return insert(channels).inline().values(**texts, **words, **fixed)


@statement
def _update_channel(terms: Terms) -> ClauseElement:
    texts = {name: terms.text(name) for name in ("workflows", "shown_url", "secret", "approver")}
    changed = update(channels).where(channels.c.id == terms.integer("channel"))
    return changed.values(**texts, kind=terms.digest("kind"), next_try_at=terms.now)


@statement
def _delete_channel(terms: Terms) -> ClauseElement:
    return delete(channels).where(channels.c.id == terms.integer("channel"))


@returns(Alert)
def _queued(terms: Terms) -> Select[Any]:
    found = select_row(Alert, alerts).where(alerts.c.channel_id == terms.integer("channel"))
    return found.order_by(alerts.c.id).limit(MOST_IN_A_MESSAGE)


@statement
def _delete_alerts(terms: Terms) -> ClauseElement:
    return delete(alerts).where(alerts.c.id.in_(select(terms.rows(id=Kind.INTEGER))))


@guard
def _reserve(terms: Terms) -> ClauseElement:
    return (
        update(channels)
        .where(
            channels.c.id == terms.integer("channel"),
            channels.c.next_try_at == terms.integer("seen"),
        )
        .values(next_try_at=terms.now + terms.integer("pause"))
    )


@statement
def _record_attempt(terms: Terms) -> ClauseElement:
    return (
        update(channels)
        .where(channels.c.id == terms.integer("channel"))
        .values(
            next_try_at=terms.now + terms.integer("pause"),
            failures=terms.integer("failures"),
            error=terms.text("error"),
        )
    )


@returns(AlertMemory, content=json.loads, has_long_runs=bool)
def _memory(terms: Terms) -> Select[Any]:
    has_none = no_row(runs.c.warn_at.is_not(None), runs.c.warn_at < terms.now)
    found = select_row(AlertMemory, alert_memory, has_long_runs=case((has_none, 0), else_=1))
    return found.where(alert_memory.c.id == 1)


@statement
def _first_memory(terms: Terms) -> ClauseElement:
    return insert(alert_memory).inline().values(id=1, revision=1, content=terms.text("content"))


@guard
def _next_memory(terms: Terms) -> ClauseElement:
    unchanged = (alert_memory.c.id == 1) & (alert_memory.c.revision == terms.integer("revision"))
    changed = {"revision": alert_memory.c.revision + 1, "content": terms.text("content")}
    return update(alert_memory).where(unchanged).values(changed)


@statement
def _queue(terms: Terms) -> ClauseElement:
    given = terms.rows(position=Kind.INTEGER, subject=Kind.TEXT, body=Kind.TEXT, link=Kind.TEXT)
    texts = "subject", "body", "link"
    source = select(channels.c.id, terms.now, *given.c[texts])
    source = source.where(channels.c.id == terms.integer("channel")).order_by(given.c.position)
    return insert(alerts).from_select(["channel_id", "created_at", *texts], source)


def _reported(terms: Terms, table: Table) -> ClauseElement:
    given = terms.rows(id=Kind.INTEGER)
    return update(table).where(table.c.id == given.c.id).values(unreported=None)


_runs_reported = statement(lambda terms: _reported(terms, runs))
_skips_reported = statement(lambda terms: _reported(terms, skips))


def list_channels(database: Database) -> list[ChannelRecord]:
    return database.fetch(_channels())


def add_channel(
    database: Database,
    name: str,
    kind: str,
    shown_url: str,
    url: str | None,
    workflows: list[str],
    secret: str | None = None,
    team: str | None = None,
    approver: str | None = None,
) -> None:
    """Add a channel. Raise ConflictError if its name is taken."""
    values = {"kind": kind, "shown_url": shown_url, "url": url, "workflows": json.dumps(workflows)}
    insertion = _insert_channel(
        name=name, name_key=name_key(name), secret=secret, team=team, approver=approver, **values
    )
    database.write([insertion], wake=[MASTER])


def change_channel(
    database: Database,
    channel: int,
    kind: str,
    shown_url: str,
    workflows: list[str],
    secret: str,
    approver: str | None = None,
) -> None:
    """Change a channel whose URL is in a named secret. Its queued alerts stay."""
    values = {"kind": kind, "shown_url": shown_url, "workflows": json.dumps(workflows)}
    change = _update_channel(channel=channel, secret=secret, approver=approver, **values)
    database.write([change], wake=[MASTER])


def remove_channel(database: Database, channel: int) -> None:
    database.write([_delete_channel(channel=channel)])
    while left := queued(database, channel):
        database.write([_delete_alerts(rows=[(alert.id,) for alert in left])])


def queued(database: Database, channel: int) -> list[Alert]:
    return database.fetch(_queued(channel=channel))


def reserve(database: Database, channel: ChannelRecord, pause: int) -> None:
    """Stop other masters from sending to the channel for `pause` microseconds.

    Raise ConflictError if another master has reserved the channel since it was read.
    """
    database.write([_reserve(channel=channel.id, seen=channel.next_try_at, pause=pause)])


def record_attempt(
    database: Database, channel: ChannelRecord, sent: Sequence[Alert], pause: int, error: str | None
) -> None:
    """Delete the alerts that were sent, and store the error and the time of the next attempt."""
    failures = channel.failures + 1 if error else 0
    noted = _record_attempt(channel=channel.id, pause=pause, failures=failures, error=error)
    database.write([noted, _delete_alerts(rows=[(alert.id,) for alert in sent])])


def read_memory(database: Database) -> AlertMemory:
    return database.fetch_one(_memory()) or AlertMemory(0, {})


def raise_alerts(
    database: Database,
    revision: int,
    memory: dict[str, Any],
    messages: dict[int, list[tuple[str, str, str | None]]],
    failed_runs: Sequence[int],
    skip_ids: Sequence[int] = (),
    *,
    also: Sequence[Query] = (),
) -> None:
    """Queue each channel's messages and store the new memory, in one transaction.

    Raise ConflictError if the stored memory no longer has that revision.
    """
    save_memory = _next_memory if revision else _first_memory
    remembered = save_memory(revision=revision, content=json.dumps(memory))
    queueing = [
        _queue(channel=channel, rows=[(position, *texts) for position, texts in enumerate(rows)])
        for channel, rows in messages.items()
    ]
    reported = [
        _runs_reported(rows=[(run,) for run in failed_runs]),
        _skips_reported(rows=[(skip,) for skip in skip_ids]),
    ]
    database.write([remembered, *reported, *also, *queueing])
