"""Questions about a database that leave it as it is."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import ClauseElement, Table, delete, false, insert, literal_column, select, update

from aurora_config.connection import PostgresTarget, SqlServerTarget
from aurora_config.odbc import choose_driver
from aurora_hosting.errors import DatabaseUnavailableError
from aurora_hosting.store.database import Database
from aurora_hosting.store.dialects.base import Address
from aurora_hosting.store.statements import Statement, Step, Terms
from aurora_schema.tables import metadata


def driver_of(address: Address) -> str:
    """Raises ConfigError, with how to install one, if there is none."""
    if isinstance(address.target, SqlServerTarget):
        from aurora_hosting.store.dialects.sqlserver_connection import pyodbc  # type: ignore[attr-defined]

        return choose_driver(pyodbc.drivers(), address.target.driver or address.driver)
    if isinstance(address.target, PostgresTarget):
        import psycopg

        return f"psycopg {psycopg.__version__}"
    return f"SQLite {sqlite3.sqlite_version}"


def is_in_use(file: Path) -> bool:
    """Whether Aurora has opened this SQLite file. If not, opening it would create or change it."""
    try:
        if not file.exists():
            return False
        with closing(sqlite3.connect(file)) as link:
            return link.execute("PRAGMA journal_mode").fetchall() == [("wal",)]
    except (OSError, sqlite3.Error) as error:
        raise DatabaseUnavailableError(f"Cannot use {file}: {error}.", str(error)) from None


def clock(database: Database) -> int:
    return int(_value(database, lambda terms: select(terms.now)))


def is_encrypted(database: Database) -> bool:
    """For PostgreSQL."""
    return _holds(database, "(SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid())")


def may_create_schema(database: Database) -> bool:
    if isinstance(database.address.target, SqlServerTarget):
        right = "HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'CREATE TABLE') = 1"
        return _holds(database, f"IS_MEMBER('db_owner') = 1 OR {right}")
    if isinstance(database.address.target, PostgresTarget):
        on_schema = (
            f"has_schema_privilege(to_regnamespace('\"{database.address.schema}\"'), 'CREATE')"
        )
        on_database = "has_database_privilege(current_database(), 'CREATE')"
        return _holds(database, f"COALESCE({on_schema}, {on_database})")
    return True


def try_rights(database: Database) -> None:
    """Reads and writes no row of every table. Raises DatabaseUnavailableError if it may not."""
    database.write([step for table in metadata.tables.values() for step in _empty_writes(table)])


def _empty_writes(table: Table) -> Iterator[Step]:
    column = next(column for column in table.c if column is not table.autoincrement_column)
    no_rows = select(column).where(false())
    yield _step(insert(table).from_select([column], no_rows, include_defaults=False).inline())
    yield _step(update(table).values({column: column}).where(false()))
    yield _step(delete(table).where(false()))


def _step(sql: ClauseElement) -> Step:
    return Statement(lambda terms: sql)()


def _holds(database: Database, condition: str) -> bool:
    answer: Any = literal_column(f"CASE WHEN {condition} THEN 1 ELSE 0 END")
    return bool(_value(database, lambda terms: select(answer)))


def _value(database: Database, build: Callable[[Terms], ClauseElement]) -> Any:
    [[(value,)]] = database.read(Statement(build)())
    return value
