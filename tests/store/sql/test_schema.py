import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine

from aurora_hosting import AuroraError, Client
from aurora_hosting.errors import DatabaseError
from aurora_hosting.store.sql import migration
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.dialects import dialect_for
from aurora_hosting.store.sql.dialects.base import Address
from aurora_schema import REVISION, VERSION_TABLE
from aurora_schema.tables import metadata


def set_revision(store, revision):
    schema = dialect_for(store.address).schema
    store.database.run_script(f"UPDATE {schema}.{VERSION_TABLE} SET version_num = '{revision}'")


def test_many_at_once_make_one_schema(place):
    def prepare(_):
        with closing(Database(Address.of(place.settings), 120)) as database:
            migration.prepare(database, upgrade=False)
            return migration.revision_of(database)

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(prepare, range(6))) == {REVISION}


def test_a_newer_schema_is_refused_by_commands_and_upgrades(store):
    set_revision(store, "9999")
    for operation in (store.client.workflows, store.client.upgrade):
        with pytest.raises(AuroraError, match="schema 9999, which is newer"):
            operation()


def test_a_command_leaves_an_older_schema_alone(store):
    set_revision(store, "0000")
    with pytest.raises(AuroraError, match="aurora db upgrade"):
        store.client.workflows()
    assert migration.revision_of(store.database) == "0000"


def test_a_migration_that_the_database_rejects_is_reported_and_changes_nothing(store):
    set_revision(store, "0002")  # Its columns exist already.
    with pytest.raises(DatabaseError, match="rejected a statement"):
        store.client.upgrade()
    assert migration.revision_of(store.database) == "0002"


def test_the_migrations_make_the_declared_schema(postgres):
    url = postgres.new_database()
    with Client(url) as client:
        client.upgrade()
    made = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    options = {
        "include_schemas": True,
        "version_table": VERSION_TABLE,
        "version_table_schema": "aurora",
    }
    with made.connect() as connection:
        assert (
            compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
        )
    made.dispose()


def test_the_migrations_make_the_declared_checks_and_filters(tmp_path):
    def definitions(path):
        with closing(sqlite3.connect(path)) as connection:
            rows = connection.execute("SELECT name, sql FROM sqlite_master").fetchall()
        # A column that a later migration adds comes last, so the order of parts does not count.
        return {
            name: sorted(" ".join(part.split()) for part in re.split("[,()]", sql) if part.strip())
            if sql.startswith("CREATE TABLE")
            else sql.split()
            for name, sql in rows
            if sql and VERSION_TABLE not in name and not sql.startswith("CREATE VIEW")
        }

    with Client(f"sqlite:///{tmp_path}/migrated.db") as client:
        client.upgrade()
    declared = MetaData()
    for table in metadata.tables.values():
        table.to_metadata(declared, schema=None)
    engine = create_engine(f"sqlite:///{tmp_path}/declared.db")
    declared.create_all(engine)
    engine.dispose()
    assert definitions(tmp_path / "migrated.db") == definitions(tmp_path / "declared.db")


def test_it_shares_a_database_with_tables_of_the_same_names(postgres):
    url = postgres.new_database()
    postgres.execute(
        "CREATE TABLE runs AS SELECT 7 AS x; CREATE TABLE alembic_version (x int)", url
    )
    with Client(url) as client:
        assert client.runs() == []
    assert postgres.execute("SELECT x FROM runs", url) == [(7,)]
