"""The views for reports, read as a report reads them: with plain SQL."""

import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import psycopg
import pytest
from sqlalchemy import MetaData, Table, column, insert, literal_column, select, update

from aurora_config.connection import parse_connection
from aurora_hosting.common.instants import to_instant
from aurora_hosting.errors import DatabaseBusyError
from aurora_hosting.store.sql import migration
from aurora_hosting.store.sql.dialects import dialect_for
from aurora_hosting.store.sql.dialects.base import Address
from aurora_hosting.store.sql.statements import statement
from aurora_schema import NAMESPACE, tables
from aurora_schema.tables.workflow_tables import zone_offsets
from aurora_schema.upgrade import upgrade_statements
from tests.rigs.pipelines import step
from tests.store.pipelines.test_turns import stage  # noqa: F401
from tests.store.runs.test_runs import completed

TEXT, WHOLE, ID = "character varying", "integer", "bigint"
TIME = "timestamp without time zone"
DESCRIPTIONS = dict.fromkeys(("team", "owner", "labels", "description"), TEXT)
# People's reports depend on these. Add a column at the end, and never change or remove one.
COLUMNS = {
    "aurora_report_runs": {
        "id": ID,
        "workflow": TEXT,
        "version": WHOLE,
        "title": TEXT,
        "status": TEXT,
        "attempt": WHOLE,
        "exit_code": ID,
        "node": TEXT,
        "day": "date",
        **dict.fromkeys(("due_at", "created_at", "started_at", "finished_at"), TIME),
        "duration_seconds": "double precision",
        "parent_id": ID,
        "retry_of": ID,
        **DESCRIPTIONS,
    },
    "aurora_report_workflows": {
        "name": TEXT,
        **DESCRIPTIONS,
        "paused": WHOLE,
        "timezone": TEXT,
        "next_due_at": TIME,
        "last_status": TEXT,
        "last_finished_at": TIME,
        "version": WHOLE,
        "published_at": TIME,
        **dict.fromkeys(("published_by", "git_commit", "git_author"), TEXT),
        "modified_at": TIME,
    },
    "aurora_report_nodes": {
        **dict.fromkeys(("name", "host", "machine", "role", "state"), TEXT),
        "slots": WHOLE,
        "running": WHOLE,
        "platform": TEXT,
        "python": TEXT,
        "release": TEXT,
        "started_at": TIME,
        "last_seen_at": TIME,
    },
}

on_postgresql = pytest.mark.parametrize("place", ["postgresql"], indirect=True)


def report(store, subject):
    """The rows of a view by their first column. SQLite's texts become dates and times."""
    columns = COLUMNS[name := f"aurora_report_{subject}"]
    every = select(literal_column("*")).select_from(Table(name, MetaData(NAMESPACE)))
    [rows] = store.database.read(statement(lambda _: every)())
    readers = {TIME: datetime.fromisoformat, "date": date.fromisoformat}

    def typed(kind, value):
        return readers[kind](value) if kind in readers and isinstance(value, str) else value

    return {
        row[0]: dict(zip(columns, map(typed, columns.values(), row), strict=True)) for row in rows
    }


def write(store, clause):
    store.database.write([statement(lambda _: clause)()])


def as_reported(time):
    return time.astimezone(UTC).replace(tzinfo=None, microsecond=time.microsecond // 1000 * 1000)


def test_the_views_say_what_the_client_says(store, node, stage):  # noqa: F811
    client, about = store.client, {"team": "sales", "owner": "Zoë", "description": "=1+1"}
    hidden = {"env": {"KEY": "s3cret"}, "args": ["s3cret"], "cron": "0 6 1 1 *"}
    store.publish("job", labels=["b", "a"], timezone="Asia/Tokyo", **about, **hidden)
    stage.publish("batch", step("a"), step("b"))
    store.elect(node)
    run = client.submit("job", {"key": "s3cret"}, title="+Order", day="2020-02-29")
    store.end(node, completed(store.begin(run, node)))
    batch = stage.begin(client.start("batch"))
    stage.play("a")
    queued = client.start("job")
    client.pause("batch")

    runs, run = report(store, "runs"), client.run(run)
    assert runs.keys() == {run.id, batch.id, queued.id}  # The steps have no rows.
    times = ("due_at", "created_at", "started_at", "finished_at")
    seconds = (run.finished_at - run.started_at).total_seconds()
    assert runs[run.id] == {
        **{name: getattr(run, name, None) for name in COLUMNS["aurora_report_runs"]},
        **{name: as_reported(getattr(run, name)) for name in times},
        "duration_seconds": pytest.approx(seconds, abs=0.001),
        "labels": "b; a",
        **about,
    }
    assert (runs[queued.id]["day"], runs[queued.id]["duration_seconds"]) == (queued.day, None)

    workflows, job = report(store, "workflows"), client.workflow("job")
    [version] = client.code.versions("job")
    assert workflows["job"] == {
        "name": "job",
        "labels": "b; a",
        **about,
        "paused": 0,
        "timezone": "Asia/Tokyo",
        "last_status": "Completed",
        "last_finished_at": as_reported(run.finished_at),
        "version": 1,
        "published_at": as_reported(version.published_at),
        "published_by": version.published_by,
        "git_commit": None,
        "git_author": None,
        "next_due_at": as_reported(job.next_run_at),
        "modified_at": as_reported(job.modified_at),
    }
    assert (workflows["batch"]["paused"], workflows["batch"]["last_status"]) == (1, None)
    assert "s3cret" not in repr([runs, workflows])

    silent = store.join("two")
    write(store, update(tables.nodes).where(tables.nodes.c.id == silent.id).values(last_seen_at=1))
    nodes = report(store, "nodes")
    assert [(one["role"], one["state"], one["running"]) for _, one in sorted(nodes.items())] == [
        ("master", "active", 1),
        ("backup", "lost", 0),
    ]
    for known in client.nodes():
        times = {n: as_reported(getattr(known, n)) for n in ("started_at", "last_seen_at")}
        assert nodes[known.name] == {n: getattr(known, n) for n in nodes[known.name]} | times


def test_the_day_is_that_of_the_runs_zone_in_summer_and_winter(store, node):
    client, runs = store.client, tables.runs
    store.publish("job", timezone="Europe/Berlin", concurrency=0)
    dues = [
        datetime(2041, month, 1, hour, tzinfo=UTC) - timedelta(microseconds=earlier)
        for month, hour in ((1, 23), (7, 22))
        for earlier in (0, 1)
    ]
    for due in dues:
        run = store.begin(client.start("job"), node)
        write(store, update(runs).where(runs.c.id == run.id).values(due_at=to_instant(due)))
    client.set("job", timezone="Pacific/Honolulu")  # A run keeps the zone that it began with.
    days = [date(2041, 1, 2), date(2041, 1, 1), date(2041, 7, 2), date(2041, 7, 1)]
    assert [row["day"] for _, row in sorted(report(store, "runs").items())] == days
    assert [run.day for run in client.runs()][::-1] == days

    # A database of the last release has no offsets, and a later tzdata has other ones.
    late = client.start("job")
    write(store, update(runs).where(runs.c.id == late.id).values(due_at=to_instant(dues[0])))
    wrong = {"zone": "Pacific/Honolulu", "since": 1, "ahead": 86_400_000_000}
    write(store, insert(zone_offsets).values(wrong))
    assert report(store, "runs")[late.id]["day"] == date(2041, 1, 2)
    client.upgrade()
    assert report(store, "runs")[late.id]["day"] == date(2041, 1, 1)

    write(store, update(runs).values(options="{damaged"))
    assert len(report(store, "runs")) == 5


@on_postgresql
def test_a_role_needs_only_the_views_and_cannot_block_a_node(store, node, postgres, monkeypatch):
    url = store.address.target.url
    views = ", ".join(f"aurora.{name}" for name in COLUMNS)
    postgres.execute(
        "CREATE ROLE reports LOGIN; ALTER ROLE reports SET timezone = 'Asia/Tokyo';"
        f"GRANT USAGE ON SCHEMA aurora TO reports; GRANT SELECT ON {views} TO reports",
        url,
    )
    store.publish("job")
    run = store.client.start("job")
    with psycopg.connect(url.replace("postgres@", "reports@")) as reader:
        seen = {}
        for view, name, kind, length in reader.execute(
            "SELECT table_name, column_name, data_type, character_maximum_length FROM "
            "information_schema.columns WHERE table_schema = 'aurora' ORDER BY ordinal_position"
        ):
            seen.setdefault(view, []).append((name, kind))
            assert kind != TEXT or length <= 4000
        assert seen == {view: list(columns.items()) for view, columns in COLUMNS.items()}
        for forbidden in (
            "SELECT 1 FROM aurora.aurora_runs",
            "SELECT 1 FROM aurora.aurora_report_nodes FOR UPDATE",
            "LOCK aurora.aurora_report_runs IN SHARE MODE",
        ):
            reader.rollback()
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                reader.execute(forbidden)
        reader.rollback()

        reader.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
        [(due_at,)] = reader.execute("SELECT due_at FROM aurora.aurora_report_runs")
        assert due_at == as_reported(run.due_at)
        reader.execute(f"SELECT 1 FROM {views}")
        store.elect(node)
        store.end(node, completed(store.begin(run, node)))
        store.client.delete("job")

        # Only a migration waits for the open transaction, and it gives way before nodes suffer.
        later = "ALTER TABLE aurora.aurora_runs ADD later INT"
        monkeypatch.setattr(migration, "REVISION", "9999")
        monkeypatch.setattr(
            "aurora_hosting.store.sql.dialects.postgresql.MIGRATION_LOCK_TIMEOUT", 9
        )
        script = dialect_for(store.address).transaction_script([later])
        monkeypatch.setattr(migration, "upgrade_script", lambda *_: script)
        monkeypatch.setattr(migration, "PAUSE", 0)
        with pytest.raises(DatabaseBusyError, match="End the reports"):
            migration.prepare(store.database, upgrade=True)
        monkeypatch.setattr(migration, "time", SimpleNamespace(sleep=lambda _: reader.rollback()))
        migration.prepare(store.database, upgrade=True)
    assert store.database.read(
        statement(lambda _: select(column("later")).select_from(tables.runs))()
    )


@pytest.mark.parametrize("place", ["sqlite"], indirect=True)
def test_an_open_reader_of_the_file_blocks_no_node(store, node):
    store.publish("job")
    runs = store.client.start_many("job", [{}, {}])
    with closing(sqlite3.connect("file::memory:", uri=True)) as reader:
        reader.execute("ATTACH ? AS jobs", [f"{store.address.target.path.as_uri()}?mode=ro"])
        for view, columns in COLUMNS.items():
            assert [one[0] for one in reader.execute(f"SELECT * FROM {view}").description] == [
                *columns
            ]
        unfinished = reader.execute("SELECT status FROM jobs.aurora_report_runs")
        store.end(node, completed(store.begin(runs[0], node)))
        assert unfinished.fetchall() == [("New",), ("New",)]
    assert report(store, "runs")[runs[0].id]["status"] == "Completed"


@pytest.mark.parametrize("connection", ["Server=any", "postgresql://any/any"])
def test_the_views_are_in_the_schema_and_take_no_row_lock_on_sql_server(connection):
    dialect = dialect_for(Address(parse_connection(connection), "Odd_Schema"))
    is_sql_server = dialect.core.name == "mssql"
    prefix = "[Odd_Schema].aurora_" if is_sql_server else '"Odd_Schema".aurora_'
    made = upgrade_statements(dialect.core, dialect.schema, "0002")
    views = [sql for sql in made if sql.startswith("CREATE VIEW")]
    assert len(views) == len(COLUMNS)
    for view in views:
        # With one schema there is one owner, so SQL Server checks only the right on the view.
        assert view.count("aurora_") == view.count(prefix)
        assert view.count("WITH (NOLOCK)") == (view.count(prefix) - 1) * is_sql_server
