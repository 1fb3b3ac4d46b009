"""Schedules on real nodes."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

from tests.rigs.waiting import until

EVERY_SECOND = "* * * * * *"


def completed(cluster, count, name=None):
    """The oldest so many, once there are as many."""

    def enough():
        runs = cluster.client.runs(name, status="Completed")
        return len(runs) >= count and runs[::-1][:count]

    return until(enough, 60)


def test_two_nodes_queue_each_due_time_once(cluster):
    cluster.start_node("a")
    cluster.start_node("b")
    cluster.publish("job", cron=EVERY_SECOND, overlap="queue", missed="all")
    runs = completed(cluster, 3)
    assert [b.due_at - a.due_at for a, b in pairwise(runs)] == [timedelta(seconds=1)] * 2
    assert all(run.started_at >= run.due_at for run in runs)


def test_two_expressions_that_agree_on_a_time_make_one_run(local):
    local.start_node("a")
    local.publish("job", cron=[EVERY_SECOND, "*/2 * * * * *"], overlap="queue")
    assert len({run.due_at for run in completed(local, 4)}) == 4


def test_repeat_waits_after_each_end(cluster):
    cluster.start_node("a")
    cluster.publish("job", repeat="200ms")
    for earlier, later in pairwise(completed(cluster, 3)):
        assert later.started_at >= later.due_at == earlier.finished_at + timedelta(seconds=0.2)


def test_at_runs_once_at_its_time(local):
    local.start_node("a")
    at = datetime.now(UTC) + timedelta(seconds=1)
    assert local.publish("job", at=at.isoformat()).version == 1
    [run] = completed(local, 1)
    assert run.started_at >= run.due_at == at
    assert local.publish("job", "pass", at=at.isoformat()).next_run_at is None


def test_a_service_is_started_again_when_it_ends(local):
    local.start_node("a")
    local.publish("job", "raise SystemExit(1)", always=True)
    until(lambda: len(local.client.runs(status="Error")) >= 2)


def test_an_overlap_is_skipped_and_recorded(local):
    local.start_node("a")
    local.publish_gated("job", cron=EVERY_SECOND)
    skip = until(lambda: local.client.skips("job"))[0]
    [run] = local.client.runs()
    assert skip.cause == f"Run {run.id} was still live."


def test_an_overlap_can_replace_the_live_run(local):
    local.start_node("a")
    local.publish_gated("job", cron=EVERY_SECOND, overlap="replace")
    replaced = until(lambda: [r for r in local.client.runs(status="Cancelled") if r.started_at])
    assert "Replaced" in replaced[0].error


def test_missed_due_times_follow_each_workflows_rule(local):
    soon = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=4)
    times = [soon + timedelta(seconds=n) for n in range(2)]
    crons = [f"{t.second} {t.minute} {t.hour} {t.day} {t.month} *" for t in times]
    for rule in ("once", "skip", "all"):
        local.publish(rule, cron=crons, timezone="UTC", missed=rule, overlap="queue")
    local.publish("paused", cron=crons, timezone="UTC", paused=True)
    until(lambda: datetime.now(UTC) > times[-1])
    local.client.resume("paused")
    local.start_node("a")
    assert [run.due_at for run in completed(local, 2, "all")] == times
    until(lambda: all(w.next_run_at > times[-1] for w in local.client.workflows()))
    assert [run.due_at for run in local.client.runs("once")] == times[1:]
    assert local.client.runs("skip") == local.client.runs("paused") == []
    assert "Missed" in local.client.skips("skip")[0].cause


def test_a_run_that_found_no_node_within_its_window_is_dropped(local):
    local.start_node("a")
    local.publish("job", cron=EVERY_SECOND, tags="late", missed_within="900ms")
    stale = until(lambda: local.client.runs(status="Cancelled"))[0]
    assert ("--missed-within" in stale.error, stale.started_at) == (True, None)
    local.client.set_node_tags("a", "late")
    completed(local, 1)
