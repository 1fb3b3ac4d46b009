"""Stores the addresses of the running panels, so that any master can link to one."""

from sqlalchemy import ClauseElement, delete, insert, or_, select

from aurora_hosting.common.instants import SECOND
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import Terms, statement
from aurora_schema.tables import panels

KEEP = 3600 * SECOND  # A panel that has been silent for this long counts as stopped.


@statement
def _delete(terms: Terms) -> ClauseElement:
    return delete(panels).where(panels.c.token == terms.digest("token"))


@statement
def _delete_silent(terms: Terms) -> ClauseElement:
    others = panels.alias("others")
    is_silent = or_(others.c.seen_at <= terms.now - KEEP, others.c.seen_at > terms.now + KEEP)
    return delete(panels).where(panels.c.token.in_(select(others.c.token).where(is_silent)))


@statement
def _insert(terms: Terms) -> ClauseElement:
    given = {"url": terms.text("url"), "audience": terms.integer("audience")}
    return insert(panels).inline().values(token=terms.digest("token"), seen_at=terms.now, **given)


@statement
def _best(terms: Terms) -> ClauseElement:
    found = select(panels.c.url).where(panels.c.seen_at > terms.now - KEEP)
    return found.order_by(panels.c.audience.desc(), panels.c.seen_at.desc()).limit(1)


def note(database: Database, token: str, url: str, audience: int) -> None:
    """Store that this panel is running. It must do so again within `KEEP`."""
    row = _insert(token=token, url=url, audience=audience)
    database.write([_delete(token=token), _delete_silent(), row])


def forget(database: Database, token: str) -> None:
    database.write([_delete(token=token)])


def best_url(database: Database) -> str | None:
    """Return the address of the running panel that the most people can open."""
    [rows] = database.read(_best())
    return str(rows[0][0]) if rows else None
