"""Verbs that look back at earlier work: approvals, requests, children and a clock set back."""

from aurora_hosting.common.instants import SECOND
from aurora_hosting.models import Status
from aurora_hosting.operations.lookup import find_workflow
from aurora_hosting.store.access import audit
from aurora_hosting.store.cluster import nodes, snapshot
from aurora_hosting.store.runs import awaited_children, clock_steps, starts
from aurora_hosting.store.tasks import children, saved_steps, signals
from aurora_schema.values import FRONT_OF_QUEUE
from aurora_workflows._protocol.steps import SavedStep
from tests.store.reports.test_insight import sql
from tests.store.runs.test_runs import completed
from tests.store.tasks.test_saved_steps import Holder, holder, journal  # noqa: F401


def test_a_wait_takes_one_answer(store, holder):  # noqa: F811
    database, run = store.database, holder.run
    assert holder.wait("a", "approval") is None
    store.client.signal(run, "other")
    [wait], [untaken] = signals.waits_and_signals(database, run.id)
    assert (wait.key, wait.answered_at, untaken.name) == ("a", None, "other")
    assert signals.send(database, run, "approval", "1", "a")
    assert not signals.send(database, run, "approval", "2", "a")
    assert holder.wait("a", "approval")[:2] == ["Completed", 1]


def test_a_repeated_retry_finds_its_first_run(store, holder):  # noqa: F811
    holder.end(completed(holder.held)._replace(status=Status.ERROR))
    first, second = (store.client.retry(holder.run, key="once") for _ in range(2))
    assert first.id == second.id != holder.run.id


def test_only_a_start_that_makes_a_run_is_audited(store):
    store.publish("job")
    workflow = find_workflow(store.database, "job")
    entries = [audit.starts_query("someone", ["a", "unknown"])]
    [run] = starts.enqueue(store.database, workflow, [starts.Start("a", "{}")], after=entries)
    [entry] = audit.newest(store.database, audit.Filter(actor="someone"), 10)
    assert (entry.action, entry.subject, entry.run_id) == ("run.start", "job", run.id)


def test_a_parent_finds_its_child_and_the_retries_of_it(store, node, holder):  # noqa: F811
    store.publish("child")
    child = store.client.run(int(holder.call("start", "a", "child", "{}")))
    store.end(node, completed(store.begin(child, node))._replace(status=Status.ERROR))
    retry = store.client.retry(child)
    found = children.started_earlier(store.database, holder.run.id, "a")
    assert [(one.id, one.status) for one in found] == [(child.id, "Error"), (retry.id, "New")]
    assert children.completed_retry(store.database, child.id) is None
    store.end(node, completed(store.begin(retry, node))._replace(result="7"))
    assert children.completed_retry(store.database, child.id).result == "7"


def test_the_master_finds_awaited_and_woken_runs(store, node, holder):  # noqa: F811
    database = store.database
    store.publish("child")
    child = store.client.run(int(holder.call("start", "a", "child", "{}")))
    assert awaited_children.awaited_runs(database) == []
    holder.wait("b", child.id, lends=True)
    assert [run.id for run in awaited_children.awaited_runs(database)] == [child.id]
    assert [queue.name for queue in snapshot.queues_of(database, [child.workflow_id])] == ["child"]

    waiter = Holder(store, node, child)
    waiter.wait("a", "go")
    waiter.suspend()
    assert awaited_children.woken_runs(database, [child.workflow_id]) == []
    store.client.signal(child, "go")
    store.wake()
    [woken] = awaited_children.woken_runs(database, [child.workflow_id])
    assert (woken.id, woken.ready_at) == (child.id, FRONT_OF_QUEUE)
    assert store.client.run(child.id).ready_at == child.due_at


def test_steps_are_taken_over_and_forgotten_one_by_one(store, node, holder):  # noqa: F811
    for key in "ab":
        holder.save(key)
    saved_steps.take_over(store.database, node, holder.held[:2], ["a"], 9)
    saved = map(SavedStep._make, saved_steps.journal(store.database, holder.run.id, ""))
    assert [step.key for step in saved if step.attempt == 9] == ["a"]
    saved_steps.forget(store.database, node, holder.held[:2], ["a"])
    assert journal(store, holder.run) == {"b": "saved"}


def test_a_run_that_was_queued_in_the_future_is_moved_back(store):
    store.publish("job")
    run, hour = store.client.start("job"), 3600 * SECOND
    later = ", ".join(f"{name} = {name} + {hour}" for name in ("created_at", "ready_at"))
    sql(store, f"UPDATE aurora_runs SET {later}")
    assert clock_steps.move_back_queued_runs(store.database, store.fence())
    assert not clock_steps.move_back_queued_runs(store.database, store.fence())
    [[queued]] = snapshot.heads(store.database, {snapshot.QueueKey(run.workflow_id): 1}).values()
    assert queued.ready_at <= store.lease().now


def test_a_queue_that_was_locked_just_before_the_clock_was_set_back_is_read_again(store):
    store.publish("job")
    store.client.start("job")
    sql(store, f"UPDATE aurora_queues SET ready_at = ready_at + {3600 * SECOND}")
    assert clock_steps.move_back_queued_runs(store.database, store.fence())
    assert not clock_steps.move_back_queued_runs(store.database, store.fence())


def test_a_node_stores_the_interpreters_that_it_finds_later(store, node):
    nodes.set_interpreters(store.database, node, {"sh", "python3.9.1"})
    assert store.record(node).interpreters == {"sh", "python3.9.1"}


def test_a_node_stores_what_it_cannot_load(store, node):
    nodes.set_load_problems(store.database, node, "The disk is full.", {3, 1})
    now, [record] = nodes.read_without_lease(store.database)
    assert (record.disk_problem, record.cannot_load) == ("The disk is full.", {1, 3})
    assert record.last_seen_at <= now
    nodes.set_load_problems(store.database, node, None, ())
    assert store.record(node).can_load(1)
