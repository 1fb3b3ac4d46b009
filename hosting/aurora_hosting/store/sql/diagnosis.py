"""Checks of a database for `aurora doctor`. None of them changes the database."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import (
    Column,
    Table,
    delete,
    false,
    insert,
    literal_column,
    select,
    update,
)

from aurora_config.connection import PostgresTarget, SqliteTarget, SqlServerTarget
from aurora_config.connection_strings.odbc_drivers import choose_driver
from aurora_hosting.errors import DatabaseUnavailableError
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.dialects.base import Address
from aurora_hosting.store.sql.rows import (
    RowQuery,
    returns,
    select_row,
)
from aurora_hosting.store.sql.statements import Builder, Statement
from aurora_schema.tables import metadata


class SessionFacts(NamedTuple):
    now: int
    is_encrypted: bool  # Only PostgreSQL reports this to every login. It is False elsewhere.
    may_create_tables: bool


def driver_of(address: Address) -> str:
    """Return the name of the database driver.

    If there is no driver, it raises a ConfigError that says how to install one.
    """
    if isinstance(address.target, SqlServerTarget):
        from aurora_hosting.store.sql.dialects.sqlserver_connection import pyodbc  # type: ignore[attr-defined]

        return choose_driver(pyodbc.drivers(), address.target.driver or address.driver)
    if isinstance(address.target, PostgresTarget):
        import psycopg

        return f"psycopg {psycopg.__version__}"
    return f"SQLite {sqlite3.sqlite_version}"


def is_in_use(file: Path) -> bool:
    """Return True if Aurora has used this SQLite file before.

    Connecting to any other file would create or change it.
    """
    try:
        if not file.exists():
            return False
        with closing(sqlite3.connect(file)) as link:
            return link.execute("PRAGMA journal_mode").fetchall() == [("wal",)]
    except (OSError, sqlite3.Error) as error:
        raise DatabaseUnavailableError(f"Cannot use {file}: {error}.", str(error)) from None


def session_of(database: Database) -> SessionFacts:
    [facts] = database.fetch(session_query(database.address))
    return facts


def session_query(address: Address) -> RowQuery[SessionFacts]:
    is_encrypted, may_create = "1 = 0", "1 = 1"
    if isinstance(address.target, SqlServerTarget):
        rights = " AND ".join(
            f"HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'CREATE {what}') = 1"
            for what in ("TABLE", "VIEW")
        )
        may_create = f"IS_MEMBER('db_owner') = 1 OR {rights}"
    elif isinstance(address.target, PostgresTarget):
        is_encrypted = "(SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid())"
        in_schema = f"has_schema_privilege(to_regnamespace('\"{address.schema}\"'), 'CREATE')"
        may_create = f"COALESCE({in_schema}, has_database_privilege(current_database(), 'CREATE'))"
    facts = {"is_encrypted": is_encrypted, "may_create_tables": may_create}
    answers: dict[str, Any] = {
        name: literal_column(f"CASE WHEN {fact} THEN 1 ELSE 0 END") for name, fact in facts.items()
    }
    facts_row = returns(SessionFacts, is_encrypted=bool, may_create_tables=bool)
    return facts_row(lambda terms: select_row(SessionFacts, now=terms.now, **answers))()


def try_rights(database: Database) -> None:
    """Test the login's rights on every table, with statements that match no row.

    Raises DatabaseError if a right is missing.
    """
    tables = list(metadata.tables.values())
    # SQLite has no rights by table, and even an INSERT of no rows would change its file.
    is_file = isinstance(database.address.target, SqliteTarget)
    writes = [
        *map(_delete, tables),
        *map(_update, tables),
        *map(_insert, [] if is_file else tables),
    ]
    database.write([Statement(write)() for write in writes])


def _delete(table: Table) -> Builder:
    return lambda terms: delete(table).where(false())


def _update(table: Table) -> Builder:
    column = _plain_column(table)
    return lambda terms: update(table).values({column: column}).where(false())


def _insert(table: Table) -> Builder:
    column = _plain_column(table)
    no_rows = select(column).where(false())
    return lambda terms: insert(table).from_select([column], no_rows, include_defaults=False)


def _plain_column(table: Table) -> Column[Any]:
    return next(column for column in table.c if column is not table.autoincrement_column)
