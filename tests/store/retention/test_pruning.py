import re
from pathlib import Path

import pytest
from sqlalchemy import func, select

from aurora_config.retention import RetentionOptions
from aurora_hosting.duties.retention import sweep
from aurora_hosting.models import Status
from aurora_hosting.store.alerts import channels
from aurora_hosting.store.cluster import nodes
from aurora_hosting.store.retention import delete, pruned_ranges
from aurora_hosting.store.runs import attempts, schedules
from aurora_hosting.store.runs.attempts import LogRow
from aurora_hosting.store.runs.endings import Ending
from aurora_hosting.store.runs.schedules import Firing
from aurora_hosting.store.runs.starts import Start
from aurora_hosting.store.sql.statements import statement
from aurora_hosting.store.tasks import effects, saved_steps, waits
from aurora_hosting.store.tasks.saved_steps import StepRow
from aurora_hosting.store.workflows import definitions
from aurora_schema.tables import metadata
from aurora_schema.values import SkipKind
from aurora_workflows._protocol.steps import Step

TABLES = {table.name.removeprefix("aurora_"): table for table in metadata.tables.values()}
OF_RUNS = ("runs", "attempts", "logs", "steps", "signals")


def sizes(store, *names):
    reads = [statement(lambda _, n=n: select(func.count()).select_from(TABLES[n]))() for n in names]
    return [rows[0][0] for rows in store.database.read(*reads)]


def prune(store, **options):
    """The periods that are given have passed for everything."""
    batches = sweep(store.database, RetentionOptions().model_copy(update=options))
    return len(list(batches))


def step_of(held, key, kind="task"):
    step = Step(key, kind, "name", None, None, "Completed", 1, 0, None, None, None, "1")
    return StepRow(held.id, held.claim, step)


def end(store, node, held, status=Status.COMPLETED, **details):
    store.end(node, Ending(held.id, held.claim, held.workflow_id, status, **details))


def ended_runs(store, name, count):
    made = [store.client.cancel(store.client.start(name)) for _ in range(count)]
    return [run.id for run in made]


def kept(store, name):
    return sorted(run.id for run in store.client.runs(name))


def test_every_table_has_a_stated_rule():
    page = (Path(__file__).parents[3] / "docs/internals/tables.md").read_text(encoding="utf-8")
    cells = re.findall(r"^\| (`.*?) \| \S.* \|$", page, re.MULTILINE)
    assert set(re.findall(r"`aurora_(\w+)`", " ".join(cells))) == set(TABLES)


def test_old_runs_go_but_the_latest_and_the_live_stay(store):
    store.publish("busy")
    store.publish("rare")
    live = store.client.start("busy")
    rare, busy = ended_runs(store, "rare", 2), ended_runs(store, "busy", 5)
    prune(store, latest_runs=1)
    assert kept(store, "busy") == [live.id, *busy]
    prune(store, runs=-1, latest_runs=3)
    assert (kept(store, "busy"), kept(store, "rare")) == ([live.id, *busy[2:]], rare)


def test_a_large_run_goes_whole_in_small_batches(store, node):
    store.publish("job", retries=1)
    run = store.client.submit("job", key="order-1")
    end(store, node, store.begin(run, node), Status.NEW)
    held = store.begin(run, node)
    count = 2 * delete.BATCH + 1
    lines = [LogRow(held.id, held.claim, n, 1, "stdout", "x") for n in range(count)]
    attempts.report(store.database, node, lines)
    saved_steps.save(store.database, node, [step_of(held, f"{n:032x}") for n in range(count)])
    for first in range(0, delete.BATCH + 1, 100):
        sent = (waits.signal_queries(run.id, "s", "1", f"{first + n}")[1] for n in range(100))
        store.database.write(list(sent))
    end(store, node, held)
    [latest] = ended_runs(store, "job", 1)
    assert store.client.submit("job", key="order-1").id == run.id

    options = RetentionOptions().model_copy(update={"runs": -1, "latest_runs": 1})
    before = sum(sizes(store, *OF_RUNS))
    for _ in sweep(store.database, options):
        now = sum(sizes(store, *OF_RUNS))
        assert before - now <= delete.BATCH
        before = now
    assert sizes(store, *OF_RUNS) == [1, 0, 0, 0, 0]
    assert store.client.submit("job", key="order-1").id > latest


def test_more_runs_than_a_batch_may_end_at_one_instant(store):
    store.publish("job")
    store.client.start_many("job", [{}] * (2 * delete.MOST_RUNS + 1))
    store.client.stop("job")
    latest = ended_runs(store, "job", 1)
    prune(store, runs=-1, latest_runs=1)
    assert kept(store, "job") == latest


def test_a_child_stays_while_its_parent_or_a_retry_of_it_could_ask(store, node):
    for name in ("parent", "child"):
        store.publish(name)
    parent = store.begin(store.client.start("parent"), node)
    _, workflow = definitions.find(store.database, "child")
    start = Start("key", "{}", parent_id=parent.id)
    effects.start_child(store.database, node, step_of(parent, "a", "start"), workflow, start)
    [child] = store.client.runs("child")
    end(store, node, store.begin(child, node))
    latest = ended_runs(store, "child", 1)
    prune(store, runs=-1, latest_runs=1)
    assert child.id in kept(store, "child")

    end(store, node, parent, Status.ERROR)
    retry = store.client.retry(parent.id)
    ended_runs(store, "parent", 1)
    prune(store, runs=-1, latest_runs=1)
    assert parent.id in kept(store, "parent")  # the master has not dealt with its end
    store.process_ends()
    for _ in range(2):
        prune(store, runs=-1, latest_runs=1)
    assert (parent.id in kept(store, "parent"), child.id in kept(store, "child")) == (False, True)
    assert [task.key for task in store.client.tasks(retry)] == ["a"]

    store.client.cancel(retry)
    ended_runs(store, "parent", 1)
    prune(store, runs=-1, latest_runs=1)
    assert kept(store, "child") == latest


def test_a_failure_stays_until_alerts_have_seen_it(store, node):
    store.publish("job")
    channels.add_channel(store.database, "c", "alerts", "url", "url", [])
    held = store.begin(store.client.start("job"), node)
    end(store, node, held, Status.ERROR)
    store.client.acknowledge(held.id, "Otherwise it would stay in any case.")
    latest = ended_runs(store, "job", 1)
    prune(store, runs=-1, latest_runs=1)
    assert kept(store, "job") == [held.id, *latest]
    [channel] = channels.list_channels(store.database)
    channels.raise_alerts(
        store.database, 0, {}, {channel.id: [("subject", "body", None)]}, [held.id]
    )
    prune(store, latest_runs=1)
    assert sizes(store, "alerts") == [1]
    prune(store, runs=-1, latest_runs=1)
    assert (kept(store, "job"), sizes(store, "alerts")) == (latest, [0])


def test_versions_stay_while_they_are_recent_or_a_stored_run_has_them(store):
    def numbers():
        return [version.version for version in store.client.code.versions("job")]

    store.publish("job", "print(1)")
    waiting = store.client.start("job")
    for source in ("print(2)", "print(3)", "print(2)", "print(5)"):
        store.publish("job", source)
    prune(store, latest_versions=1)
    assert numbers() == [5, 4, 3, 2, 1]
    prune(store, versions=-1, latest_versions=2)
    assert (numbers(), sizes(store, "bundles", "bundle_chunks")) == ([5, 4, 1], [3, 3])
    store.client.cancel(waiting)
    ended_runs(store, "job", 1)
    prune(store, versions=-1, latest_versions=2, runs=-1, latest_runs=1)
    assert (numbers(), store.client.code.rollback("job")) == ([5, 4], 6)


def test_pruned_due_times_are_remembered(store):
    workflow = store.publish("job", cron="0 6 * * *")
    times = []
    for day in ("2020-01-02", "2020-01-03", "2020-01-01"):
        [queued] = store.client.backfill("job", day, day)
        store.client.cancel(queued.run)
        times.append(int(queued.due_at.timestamp()) * 10**6)
        ended_runs(store, "job", 1)
        prune(store, runs=-1, latest_runs=1)
    assert pruned_ranges.range_of(store.database, workflow.id).first == min(times)
    assert pruned_ranges.range_of(store.database, workflow.id).last > max(times)
    again = store.client.backfill("job", "2019-12-31", "2020-01-02")
    assert [time.outcome for time in again] == ["queued", "forgotten", "forgotten"]
    again = store.client.backfill("job", "2019-12-31", "2020-01-02", forgotten=True)
    assert [time.outcome for time in again] == ["exists", "queued", "queued"]
    store.client.stop("job")
    store.client.delete("job")
    assert sizes(store, "forgotten") == [0]


def test_pruning_runs_nothing_again(store):
    store.publish("once", "print(1)", once=True)
    store.client.cancel(store.client.runs("once")[0])
    latest = ended_runs(store, "once", 1)
    prune(store, runs=-1, latest_runs=1)
    store.publish("once", "print(2)")
    assert kept(store, "once") == latest


def test_skips_the_audit_log_and_gone_nodes_have_their_periods(store, node):
    store.publish("job", cron="0 6 * * *")
    [due] = schedules.due_schedules(store.database, 2**62)
    skipped = [(1, SkipKind.MISSED, "Missed.")] * (delete.BATCH + 1) + [
        (due.next_due_at, SkipKind.MISSED, "Missed.")
    ]
    schedules.fire(store.database, store.fence(), [(due, Firing(due.next_due_at, [], skipped))])
    gone, holder = store.join("gone"), store.join("holder")
    store.begin(store.client.start("job"), holder)
    for leaving in (gone, holder):
        nodes.leave(store.database, leaving)
    audit, wakeups = sizes(store, "audit", "wakeups")
    prune(store, runs=-1)
    assert sizes(store, "skips", "audit", "nodes", "wakeups") == [1, audit, 3, wakeups]
    prune(store, audit=-1, nodes=-1)
    assert sizes(store, "audit", "wakeups") == [0, wakeups - 1]
    assert {one.name for one in store.client.nodes()} == {"one", "holder"}


def test_an_interrupted_deletion_is_finished(store, monkeypatch):
    store.publish("job")
    ended_runs(store, "job", 2)
    with monkeypatch.context() as patch:
        patch.setattr(delete, "delete_runs", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            store.client.delete("job")
    prune(store)
    assert sizes(store, "workflows", "runs", "versions", "bundles", "bundle_chunks") == [0] * 5
