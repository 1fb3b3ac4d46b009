"""A failure stays until someone handles it, on each database."""

import random
from datetime import UTC, datetime

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations

from aurora_hosting import AuroraError, InputError, Status
from aurora_hosting.common.instants import to_instant
from aurora_hosting.operations.lookup import find_workflow
from aurora_hosting.store.access.audit import acting_as
from aurora_hosting.store.reports.totals import DAY
from aurora_hosting.store.retention.failures import MOST_KEPT
from aurora_hosting.store.runs import assigning, inbox, unhandled
from aurora_hosting.store.runs.endings import ending_queries
from aurora_hosting.store.runs.starts import Start
from aurora_hosting.store.tasks import effects
from aurora_schema.migrations.second_release import failures as migration
from benchmarks.seeding import editing
from tests.store.reports.test_insight import ending, play, sql
from tests.store.retention.test_pruning import kept, prune, sizes, step_of
from tests.store.workflows.test_definitions import fire


def listed(store, name=None, **filters):
    return sorted(run.id for run in store.client.insight.runs(name, status="unhandled", **filters))


def rows(store):
    problems = store.client.insight.overview().problems
    return {one.workflow: (one.unhandled, one.run_id) for one in problems if one.kind == "failing"}


def fail(store, node, name="job", **start):
    return play(store, node, name, Status.ERROR, **start).id


def test_any_history_leaves_what_a_plain_list_leaves(store, node):
    client, dice = store.client, random.Random(21)
    left = {"a": [], "b": []}  # in the order in which they failed
    for name in left:
        store.publish(name, concurrency=0)
    live, done = [], set()
    for _ in range(150):
        name, move = dice.choice("ab"), dice.choice("ssssfffffcxrnaA")
        own = left[name]
        if move == "s":
            live.append(store.begin(client.start(name), node))
        elif move in "fcx" and live:
            held = live.pop(dice.randrange(len(live)))
            status = {"f": Status.ERROR, "c": Status.COMPLETED, "x": Status.CANCELLED}[move]
            for _ in ("once", "and as after a lost answer"):
                store.end(node, ending(held, status))
            left[held.workflow] += [held.id] * (move == "f")
        elif move in "rn" and own:
            repair = client.retry if move == "r" else client.continue_run
            live.append(store.begin(repair(own.pop(dice.randrange(len(own)))), node))
        elif move in "aA" and own:
            at = dice.randrange(len(own))
            chosen = own[: at + 1] if move == "A" else [own[at]]
            result = client.acknowledge(own[at], "seen", and_earlier=move == "A")
            own[:] = [run for run in own if run not in chosen]
            assert (result.runs, result.unhandled) == (len(chosen), len(own))
            move += "+" * (len(chosen) > 1)
        else:
            continue
        done.add(move)
        assert rows(store) == {name: (len(own), own[-1]) for name, own in left.items() if own}
        assert listed(store, name) == sorted(left[name])
    assert done >= {*"sfcxrna", "A+"}


def test_only_a_person_or_a_retry_ends_it(store, node):
    client = store.client
    store.publish("job", concurrency=0)
    friday, other = fail(store, node, title="Load"), fail(store, node, title="Other")
    good = play(store, node, "job", title="Load")
    sql(store, f"UPDATE aurora_runs SET finished_at = finished_at - {90 * DAY}")
    sql(store, f"UPDATE aurora_failures SET failed_at = failed_at - {90 * DAY}")
    holder = client.submit("job", title="Load")
    assert client.retry(friday).id == holder.id  # Nothing was started.
    client.pause("job")
    assert (listed(store), listed(store, title="loa")) == ([friday, other], [friday])
    assert client.insight.run(friday).unhandled

    for note in (" \n", "x" * 1001):
        with pytest.raises(InputError, match="The note"):
            client.acknowledge(friday, note)
    for run, status in ((good.id, "Completed"), (holder, "New")):
        with pytest.raises(AuroraError, match=f"is {status}, so it is no unhandled failure"):
            client.acknowledge(run, "no")
    with acting_as("Åsa"):
        client.acknowledge(friday, " Loaded by hand ✓\r\nTicket 7 ")
    with pytest.raises(AuroraError, match=r"Åsa already acknowledged .*: Loaded by hand"):
        client.acknowledge(friday, "me too")
    client.cancel(holder)
    client.retry(friday)  # The note stays.
    run, [entry] = client.insight.run(friday), client.audit(action="run.acknowledge")
    seen = run.acknowledgement
    assert (run.unhandled, seen.by, seen.note) == (False, "Åsa", "Loaded by hand ✓\nTicket 7")
    assert (entry.actor, entry.at, entry.run_id) == ("Åsa", seen.at, friday)
    assert entry.detail == f"run {friday}: {seen.note}"

    again = client.retry(other)
    with pytest.raises(AuroraError, match=f"already retried, by run {again.id}"):
        client.acknowledge(other, "late")


def test_of_two_people_only_one_acknowledges(store, node, monkeypatch):
    store.publish("job")
    run, write = fail(store, node), unhandled.acknowledge

    def overtaken(*arguments):
        sql(store, "UPDATE aurora_failures SET acknowledged_at = 1, acknowledged_by = 'Bo'")
        write(*arguments)

    monkeypatch.setattr(unhandled, "acknowledge", overtaken)
    with pytest.raises(AuroraError, match="Bo already acknowledged"):
        store.client.acknowledge(run, "mine")
    assert store.client.audit(action="run.acknowledge") == []


def test_work_that_never_began_counts_unless_a_person_cancelled_it(store):
    client = store.client
    for name in ("late", "refused"):
        store.publish(name)
    client.cancel(client.start("late"))
    late = client.start("late")
    assigning.assign(store.database, store.fence(), [], [], too_late=[late.id])
    bad = inbox.Accepted(find_workflow(store.database, "refused"), Start("key", "{}"), "No.")
    inbox.create_runs(store.database, store.fence(), [], [bad])
    assert [one.summary for one in client.insight.overview().problems if one.unhandled] == [
        f"refused failed in run {late.id + 1}.",
        f"late never started run {late.id}.",
    ]


def test_a_backfill_handles_only_the_missed_runs_that_it_queues_again(store):
    client, days = store.client, [datetime(2026, 3, day, 6, tzinfo=UTC) for day in (1, 2)]
    store.publish("job", cron="0 6 * * *", timezone="UTC", missed_within="1h")
    fire(store, queued=[(to_instant(day), None) for day in days])
    first, second = missed = sorted(run.id for run in client.runs("job"))
    assigning.assign(store.database, store.fence(), [], [], too_late=missed)
    client.backfill("job", "2026-03-01", "2026-03-01", dry_run=True)
    assert listed(store) == [first, second]
    client.backfill("job", "2026-03-01", "2026-03-01")
    assert listed(store) == [second]


def test_a_parent_handles_a_child_when_it_starts_it_again_or_gets_its_error(store, node):
    for name in ("parent", "child"):
        store.publish(name)
    parent = store.begin(store.client.start("parent"), node)
    stranger, child = fail(store, node, "child"), None
    for key in "ab":
        start = Start(key, "{}", parent_id=parent.id, retry_of=child)
        workflow = find_workflow(store.database, "child")
        effects.start_child(store.database, node, step_of(parent, key, "start"), workflow, start)
        held = store.begin(store.client.runs("child")[0], node)
        store.end(node, ending(held, Status.ERROR))
        child = held.id
        assert listed(store) == [stranger, child]
    # A run can wait for any other run, but it answers only for children.
    store.database.write([unhandled.pass_to_parent(run) for run in (stranger, child)])
    assert listed(store) == [stranger]


def test_a_success_writes_nothing_to_the_failures(store, node):
    store.publish("job")
    held = store.begin(store.client.start("job"), node)
    good, bad = (
        {query.statement for query in ending_queries(node.id, [ending(held, status)])}
        for status in (Status.COMPLETED, Status.ERROR)
    )
    assert bad - good == {unhandled.note_failures([held.id])[0].statement}


def test_the_overview_counts_the_workflows_that_it_cannot_list(store, node, monkeypatch):
    monkeypatch.setattr("aurora_hosting.insight.overview.MOST_PROBLEMS", 2)
    store.elect(node)
    for name in "abc":
        store.publish(name)
    for name in "abca":
        fail(store, node, name)
    overview = store.client.insight.overview()
    assert [one.workflow for one in overview.problems] == ["a", "c"]
    assert (overview.problem_counts, overview.unhandled) == ({"failing": 3}, 4)


def test_retention_keeps_them_up_to_a_limit_and_audits_the_rest(store, node):
    client = store.client
    store.publish("job")
    first, second, seen = (fail(store, node) for _ in range(3))
    last = play(store, node, "job").id
    client.acknowledge(seen, "seen")
    prune(store, runs=-1, latest_runs=1)
    assert (kept(store, "job"), sizes(store, "failures")) == ([first, second, last], [2])
    assert client.audit(action="run.prune") == []

    now, workflow = store.lease().now, client.workflow("job").id
    newer = ", ".join(f"({-n}, {workflow}, {now}, 0)" for n in range(1, MOST_KEPT))
    columns = "run_id, workflow_id, failed_at, acknowledged_at"
    sql(store, f"INSERT INTO aurora_failures ({columns}) VALUES {newer}")
    prune(store, runs=-1, latest_runs=1)
    assert kept(store, "job") == [second, last]
    sql(store, "DELETE FROM aurora_failures WHERE run_id < 0")
    client.delete("job")
    [entry] = client.audit(action="run.prune")
    assert (entry.subject, entry.detail) == ("job", "unhandled failures: 1")
    assert sizes(store, "failures") == [0]


def test_an_upgrade_takes_over_only_recent_and_current_failures(store, node, cluster):
    if not cluster.place.connection.startswith(("sqlite", "postgresql")):
        pytest.skip("It runs one part of a migration through SQLAlchemy.")
    for name in ("mended", "broken", "paused"):
        store.publish(name)
    *_, broken = (fail(store, node, name) for name in ("mended", "paused", "broken", "broken"))
    sql(store, f"UPDATE aurora_runs SET finished_at = finished_at - {2 * DAY}")
    recent, retried = fail(store, node, "mended"), fail(store, node, "mended")
    store.end(node, ending(store.begin(store.client.retry(retried), node)))
    store.client.pause("paused")
    sql(store, "DROP TABLE aurora_failures")
    with editing(cluster) as link:
        schema = "main" if link.dialect.name == "sqlite" else "aurora"
        migration.upgrade(Operations(MigrationContext.configure(link)), schema)
    assert listed(store) == [broken, recent]
