"""Stores the offsets of the workflows' time zones, from which the report views get a run's day."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from sqlalchemy import ClauseElement, Select, delete, insert, select

from aurora_hosting.options import load_options
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.rows import returns, select_row
from aurora_hosting.store.sql.statements import ConflictError, Kind, Terms, statement
from aurora_hosting.timetables.offsets import Offset, offsets_of
from aurora_schema.tables import workflows
from aurora_schema.tables.workflow_tables import zone_offsets


@statement
def _all_options(terms: Terms) -> ClauseElement:
    return select(workflows.c.options)


@returns(Offset)
def _stored(terms: Terms) -> Select[Any]:
    found = select_row(Offset, zone_offsets).where(zone_offsets.c.zone == terms.digest("zone"))
    return found.order_by(zone_offsets.c.since)


@statement
def _delete(terms: Terms) -> ClauseElement:
    return delete(zone_offsets).where(zone_offsets.c.zone == terms.digest("zone"))


@statement
def _insert(terms: Terms) -> ClauseElement:
    given = terms.rows(since=Kind.INTEGER, ahead=Kind.INTEGER)
    source = select(terms.digest("zone"), *given.c)
    return insert(zone_offsets).from_select(["zone", *Offset._fields], source)


def store(database: Database, zones: Iterable[str]) -> None:
    """Store the offsets of these zones, if they are missing or this machine has other rules."""
    for zone in sorted(set(zones) - {"UTC"}):
        if (offsets := offsets_of(zone)) and database.fetch(_stored(zone=zone)) != list(offsets):
            with suppress(ConflictError):  # Someone else has just stored them.
                database.write([_delete(zone=zone), _insert(zone=zone, rows=offsets)])


def store_all(database: Database) -> None:
    """Store the zones of all workflows. A migration cannot, and a new tzdata can change them."""
    [rows] = database.read(_all_options())
    store(database, (load_options(options).timezone for (options,) in rows))
