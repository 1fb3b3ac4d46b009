"""Creates, checks and upgrades the schema."""

import time
from contextlib import closing, suppress
from dataclasses import replace

from sqlalchemy import ClauseElement, Column, MetaData, Table, select

from aurora_config.connection import SqlServerTarget
from aurora_hosting.errors import (
    AuroraError,
    DatabaseBusyError,
    DatabaseError,
    DatabaseUnavailableError,
    InputError,
)
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.database_options import refuse_unusable
from aurora_hosting.store.sql.dialects import dialect_for
from aurora_hosting.store.sql.dialects.base import Address
from aurora_hosting.store.sql.statements import ConflictError, Terms, statement
from aurora_schema import FIRST_REVISION, NAMESPACE, REVISION, VERSION_TABLE
from aurora_schema.columns import Word

CREATION_TIMEOUT = 120
TRIES, PAUSE = 6, 3  # for a migration that finds a table locked. Nodes work during the pauses.
STORED_REVISION = select(Table(VERSION_TABLE, MetaData(NAMESPACE), Column("version_num", Word)))


class OutdatedError(AuroraError):
    """A later release has upgraded the schema."""


@statement
def _find_table(terms: Terms) -> ClauseElement:
    return select(terms.table_id(VERSION_TABLE))


@statement
def _revision(terms: Terms) -> ClauseElement:
    return STORED_REVISION


def revision_of(database: Database) -> str | None:
    if database.read(_find_table()) == [[(None,)]]:
        return None
    [[(revision,)]] = database.read(_revision())
    return str(revision)


def refuse_newer(address: Address, found: str | None) -> None:
    if found and found > REVISION:
        raise OutdatedError(
            f"The database {address.target.describe()} has schema {found}, which is newer than "
            f"this release's ({REVISION}). Upgrade aurora-hosting on this machine."
        )


def upgrade_script(address: Address, revision: str | None) -> str:
    from aurora_schema.upgrade import upgrade_statements  # Alembic is slow to import

    known = [f"{number:04}" for number in range(int(FIRST_REVISION), int(REVISION) + 1)]
    if revision is not None and revision not in known:
        raise InputError(f"There is no revision {revision!r}. This release has {', '.join(known)}.")
    dialect = dialect_for(address)
    return dialect.transaction_script(upgrade_statements(dialect.core, dialect.schema, revision))


def _create_database(database: Database, failure: DatabaseUnavailableError) -> None:
    """Create a missing SQL Server database. Raise `failure` again if it has another cause."""
    address, target = database.address, database.address.target
    if not isinstance(target, SqlServerTarget) or target.database not in failure.cause:
        raise failure
    from aurora_hosting.store.sql.dialects.sqlserver import SqlServer

    master = replace(address, target=replace(target, database="master"))
    with closing(Database(master, CREATION_TIMEOUT)) as server:
        try:
            server.run_script(SqlServer(address.schema).create_database(target.database))
        except (DatabaseError, DatabaseUnavailableError) as refusal:
            # Another node may have made it first, or only one of its options may have failed.
            with suppress(DatabaseUnavailableError):
                revision_of(database)
                return
            hint = f"Creating it failed too ({refusal.cause}), so ask a DBA to."
            raise DatabaseUnavailableError(f"{failure} {hint}", failure.cause) from None


def prepare(database: Database, *, upgrade: bool) -> str | None:
    """Make the schema ready for use, and return the revision that it had."""
    try:
        found = revision_of(database)
    except DatabaseUnavailableError as error:
        if not upgrade:
            raise
        _create_database(database, error)
        found = revision_of(database)
    if upgrade or not found:
        refuse_unusable(database)
    if found == REVISION:
        return found
    name = database.address.target.describe()
    refuse_newer(database.address, found)
    if found and not upgrade:
        raise AuroraError(
            f"The database {name} has schema {found}, and this release needs {REVISION}. "
            "Run `aurora db upgrade`, or start a node of this release."
        )
    _migrate(database, upgrade_script(database.address, found))
    return found


def _migrate(database: Database, script: str) -> None:
    for tries_left in reversed(range(TRIES)):
        try:
            with closing(database):  # On SQL Server, the script's lock timeout would outlast it.
                return database.run_script(script)
        except (ConflictError, DatabaseError, DatabaseUnavailableError) as error:
            # The script is one transaction. If several nodes run it at once, all but one fail.
            if revision_of(database) == REVISION:
                return None
            if not isinstance(error, DatabaseBusyError):
                raise
            if not tries_left:
                advice = "Nothing was upgraded. End the reports that have its tables open."
                raise DatabaseBusyError(f"{error} {advice}", error.cause) from None
        time.sleep(PAUSE)
    return None
