"""Fills an empty database with workflows and ended runs: python -m benchmarks.history CONNECTION

The workflows are real, so a node can run them. The runs are written by SQL and have no logs.
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import Unicode, case, cast, delete, func, insert, literal, select
from sqlalchemy.schema import CreateIndex, DropIndex

from aurora_hosting import Client
from aurora_hosting.common.instants import SECOND, to_datetime, to_instant
from aurora_hosting.options import Mode, Options
from aurora_hosting.store.reports import counts, totals
from aurora_hosting.store.reports.totals import DAY, TotalsScope
from aurora_hosting.store.runs import end_log
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.dialects import dialect_for
from aurora_hosting.store.sql.dialects.base import Address
from aurora_hosting.store.sql.digests import name_key
from aurora_hosting.store.sql.statements import Kind, statement
from aurora_hosting.store.workflows.definitions import database_time
from aurora_hosting.timetables.timetable import timetable_of
from aurora_schema import tables
from tests.rigs.cluster import Place

TEAMS = ("sales", "finance", "hr", "shop", "warehouse", "support", "web", "data")
SMALL_TEAM = "legal"  # It has one quiet workflow.
JOBS = ("import", "export", "report", "sync", "backup", "cleanup", "check")
NODES = [f"node-{number}" for number in range(1, 9)]
BUSY = 20  # workflows that have 60% of the runs. Every third one of them gives its runs titles.
RUNS_AT_ONCE = 1000


def name_of(number):
    """The first BUSY are the busy ones."""
    return f"{TEAMS[number % len(TEAMS)]}_{JOBS[number % len(JOBS)]}_{number}"


def seed(place, workflows=2000, runs=1_000_000, days=365):
    """The runs ended evenly over the last `days`, and 20% have titles.

    3% have failed, and nobody has handled any of those.
    """
    with Client(settings=place.settings) as client, tempfile.TemporaryDirectory() as folder:
        if client.workflows():
            raise SystemExit(f"{client.database} has workflows. Name an empty database.")
        (script := Path(folder, "job.py")).write_text("print('done')\n")
        first = client.publish(script, name=name_of(0)).id
    with closing(Database(Address.of(place.settings), 3600)) as database:
        now = database_time(database)
        _copy_workflow(database, first, workflows, now)
        # An index is built several times faster than it is filled.
        _change_indexes(database, DropIndex)
        _insert_runs(database, first, workflows, runs, now, round(days * DAY))
        _change_indexes(database, CreateIndex)
        _add_totals(database, runs, now)
        _leave_failures_unhandled(database)
        if place.connection.startswith("postgres"):
            database.run_script("VACUUM ANALYZE")  # as autovacuum would have long ago


def _write(database, build, **values):
    database.write([statement(build)(**values)])


def _options(number):
    tags = [TEAMS[number % len(TEAMS)]] if number % 5 == 0 else []
    common = {"timezone": "Europe/Berlin", "tags": tags, "retries": number % 4}
    common |= {
        "description": f"Job {number} reads the orders of the last day, and checks their totals.",
        "owner": f"desk {number % 40}",
        "labels": [JOBS[number % len(JOBS)], f"tier {number % 3}"],
    }
    common["team"] = SMALL_TEAM if number == 150 else TEAMS[number % len(TEAMS)]
    if number < BUSY or number % 4 == 0:
        return Options(**common)
    cron = f"{number % 60} {number % 24} * * {'MON-FRI' if number % 3 else '*'}"
    return Options(mode=Mode.CRON, cron=[cron], **common)


def _copy_workflow(database, first, count, now):
    workflows, versions = tables.workflows, tables.versions
    options = {number: _options(number) for number in range(1, count)}

    def copies(terms):
        given = terms.rows(
            n=Kind.INTEGER,
            name=Kind.DIGEST,
            name_key=Kind.DIGEST,
            team=Kind.DIGEST,
            **dict.fromkeys(("options", "description", "owner", "labels"), Kind.TEXT),
        )
        names = [name for name in workflows.c.keys() if name != "id"]  # noqa: SIM118
        source = select(*(given.c.get(name, workflows.c[name]) for name in names))
        source = source.where(workflows.c.id == first, given.c.n > 0).order_by(given.c.n)
        return insert(workflows).from_select(names, source)

    def described(one):
        return one.team, one.to_described_json(), one.description, one.owner, "; ".join(one.labels)

    rows = [(n, name_of(n), name_key(name_of(n)), *described(one)) for n, one in options.items()]
    _write(database, copies, rows=rows)
    own = {"workflow_id": workflows.c.id, "options": workflows.c.options}
    is_copy = workflows.c.id > first
    copied = select(*(own.get(c.name, c) for c in versions.c)).where(
        versions.c.workflow_id == first, is_copy
    )
    _write(database, lambda _: insert(versions).from_select(versions.c, copied))
    empty = select(workflows.c.id, literal(0)).where(is_copy)
    _write(database, lambda _: insert(tables.queues).from_select(["workflow_id", "changes"], empty))

    def schedules(terms):
        given = terms.rows(workflow_id=Kind.INTEGER, kind=Kind.DIGEST, next_due_at=Kind.INTEGER)
        return insert(tables.schedules).from_select(given.c.keys(), select(given))

    due = [
        (
            first + number,
            Mode.CRON,
            to_instant(timetable_of(one.cron_schedule).next_after(to_datetime(now))),
        )
        for number, one in options.items()
        if one.cron
    ]
    _write(database, schedules, rows=due)


def _change_indexes(database, change):
    dialect = dialect_for(database.address)
    for index in tables.runs.indexes:
        database.run_script(dialect.compile(statement(lambda _, i=index: change(i))).sql)


def _insert_runs(database, first, workflows, count, now, span):
    def batch(terms):
        number = terms.rows(n=Kind.INTEGER).c.n
        dice = (number * 2_654_435_761 % 1_000_003) * (number % 9973 + 7919) % 999_983
        busy = min(BUSY, workflows)
        own = case((dice % 10 < 6, dice // 10 % busy), else_=dice // 10 % workflows)
        fate = dice // 7 % 200
        finished_at = now - SECOND - (count - number) * (span // count)
        started_at = finished_at - 20_000 - (dice % 211) * (dice % 223) * 1500
        text = cast(number, Unicode(20))
        values = {
            "workflow_id": first + own,
            "status": case((fate < 6, "Error"), (fate == 6, "Cancelled"), else_="Completed"),
            **dict.fromkeys(("version", "attempt", "claim"), literal(1)),
            **dict.fromkeys(("lends_slot", "streak"), literal(0)),
            **dict.fromkeys(("created_at", "due_at"), started_at - 4000),
            **dict.fromkeys(("started_at", "attempt_started_at"), started_at),
            "finished_at": finished_at,
            "start_key": case((own < busy, "seeded" + text)),
            "title": case(((own < busy) & (own % 3 == 0), "Order " + text)),
            "node": case(dict(enumerate(NODES)), value=dice // 3 % len(NODES)),
            "parameters": '{"region": "north", "order": ' + text + "}",
            "options": literal('{"timezone": "Europe/Berlin", "retries": 3}'),
            "folder": "/var/lib/aurora/.work/job/" + text,
            "exit_code": case((fate < 6, 1), (fate > 6, 0)),
            "result": case((fate > 6, '{"rows": ' + cast(dice, Unicode(20)) + "}")),
            "error": case(
                (fate < 6, "TimeoutError: no answer from erp"), (fate == 6, "Cancelled.")
            ),
        }
        labelled = (value.label(name) for name, value in values.items())
        return insert(tables.runs).from_select(list(values), select(*labelled))

    write = statement(batch)
    starts = range(0, count, RUNS_AT_ONCE)
    for at in range(0, len(starts), 50):
        numbers = (range(s, min(s + RUNS_AT_ONCE, count)) for s in starts[at : at + 50])
        database.write([write(rows=[(n,) for n in some]) for some in numbers])


def _add_totals(database, count, now):
    """Most by SQL. The newest go the master's way, which also gives the recent results."""
    runs, ends, newest = tables.runs, tables.ends, 50_000

    def note(condition):
        ended = select(*runs.c["finished_at", "id", "workflow_id", "status"], end_log.DURATION)
        _write(database, lambda _: insert(ends).from_select(ends.c, ended.where(condition)))

    note(runs.c.id <= count - newest)
    for scope in TotalsScope:
        since = now - 2 * DAY if scope == TotalsScope.MINUTE else 0
        grouped = counts.ends_by(scope).where(ends.c.finished_at > since)
        named = grouped.add_columns(literal(scope.value))
        into = insert(tables.totals).from_select(["item", *totals.Total._fields, "scope"], named)
        _write(database, lambda _, into=into: into)
    titled = select(runs.c.id, runs.c.workflow_id, func.lower(runs.c.title))
    titled = titled.where(runs.c.title.is_not(None), runs.c.id <= count - newest)
    _write(database, lambda _: insert(tables.titles).from_select(tables.titles.c, titled))
    _write(database, lambda _: delete(ends))
    note(runs.c.id > count - newest)
    while not totals.add_up(database):
        pass


def _leave_failures_unhandled(database):
    runs, failures = tables.runs, tables.failures
    failed = select(*runs.c["id", "workflow_id", "finished_at"], literal(0))
    source = failed.where(runs.c.status == "Error").order_by(runs.c.id)
    _write(database, lambda _: insert(failures).from_select(failures.c.keys()[:4], source))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("connection")
    parser.add_argument("--workflows", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--days", type=float, default=365)
    given = parser.parse_args()
    seed(Place(given.connection), given.workflows, given.runs, given.days)


if __name__ == "__main__":
    main()
