"""Clocks that are wrong or step. On SQLite the nodes' clock is the database's too."""

import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.faults.rig import (
    LEASE,
    Ticker,
    clock_missed_nothing,
    heartbeats,
    publish_clock,
    start_pair,
)
from tests.rigs.cluster import Cluster, Place
from tests.rigs.database_clock import DatabaseClock
from tests.rigs.waiting import until

SKEWED = [sys.executable, str(Path(__file__).with_name("skewed_node.py"))]
TEN_MINUTES, DAY = 600, 86_400


class Clock:
    def __init__(self, path, offset):
        self._path = path
        self.options = {"command": SKEWED, "environment": {"CLOCK_OFFSET": str(path)}}
        self.set(offset)

    def set(self, offset):
        draft = self._path.with_suffix(".draft")
        draft.write_text(str(offset))
        draft.replace(self._path)


def test_nodes_whose_clocks_disagree_and_step_go_by_the_databases(remote):
    fast, slow = Clock(remote.folder / "a", TEN_MINUTES), Clock(remote.folder / "b", -TEN_MINUTES)
    first = remote.start_node("a", LeaseSeconds=LEASE, Placement="PreferMaster", **fast.options)
    remote.master()
    remote.start_node("b", LeaseSeconds=LEASE, **slow.options)
    ticker = Ticker(remote, retries=1, timeout="5m")
    ticker.executor()
    publish_clock(remote)
    fast.set(-TEN_MINUTES)
    slow.set(TEN_MINUTES)
    heartbeats(remote, "b", LEASE)
    clock_missed_nothing(remote)
    assert (remote.master(), ticker.run.attempt) == ("a", 1)
    remote.client.stop("clock")
    first.kill()
    ticker.executor(2)
    run = ticker.completes(2)
    times = [run.started_at, run.finished_at, *(log.logged_at for log in remote.client.logs(run))]
    assert all(abs(at - run.created_at) < timedelta(minutes=5) for at in times)


@pytest.mark.parametrize(("before", "after"), [(TEN_MINUTES, 0), (0, TEN_MINUTES)])
def test_a_step_of_the_databases_clock_loses_no_node_and_delays_no_failover(local, before, after):
    clock = Clock(local.folder / "clock", before)
    first, _ = start_pair(local, **clock.options)
    local.client.set_node_tags("b", "b")
    tickers = [Ticker(local, "a", retries=1), Ticker(local, "b", tags="b", retries=1)]
    for ticker in tickers:
        ticker.executor()
    clock.set(after)
    until(lambda: abs(local.node("b").last_seen_at.timestamp() - time.time() - after) < 60)
    heartbeats(local, "b", LEASE)
    assert [ticker.run.attempt for ticker in tickers] == [1, 1]
    tickers[1].completes()
    first.kill()
    assert tickers[0].completes(2).node == "b"


def test_a_node_that_died_before_the_clock_was_set_back_is_still_given_up(local):
    clock = Clock(local.folder / "clock", TEN_MINUTES)
    first, _ = start_pair(local, **clock.options)
    ticker = Ticker(local, retries=1)
    ticker.executor()
    first.kill()
    clock.set(0)
    assert ticker.completes(2).node == "b"


def test_a_cluster_that_was_down_for_a_day_catches_up_by_each_rule(local):
    node = local.start_node("a")
    ticker = Ticker(local, retries=1)
    ticker.executor()
    # Half an hour away, so that no due time falls within the test.
    hourly = f"{(datetime.now(UTC).minute + 30) % 60} * * * *"
    for rule in ("once", "skip", "all"):
        first = local.publish(rule, cron=hourly, timezone="UTC", missed=rule).next_run_at
        # Unpacked now: files get the true time, so the next node would take new ones for litter.
        local.finished(local.client.start(rule))
    node.kill()
    missed = [first + timedelta(hours=hours) for hours in reversed(range(24))]
    clock = Clock(local.folder / "clock", DAY)
    local.start_node("b", LeaseSeconds=LEASE, **clock.options)
    ticker.completes(2)
    until(lambda: len(local.client.runs("all", status="Completed")) == 1 + 24)
    assert [run.due_at for run in local.client.runs("all")[:-1]] == missed
    assert [local.finished(run).due_at for run in local.client.runs("once")[:-1]] == missed[:1]
    assert local.client.runs("skip")[:-1] == []
    assert local.client.workflow("skip").next_run_at == first + timedelta(days=1)


@pytest.fixture
def clocked(postgres, tmp_path):
    clock = DatabaseClock(postgres, url := postgres.new_database())
    with Cluster(Place(url), tmp_path) as cluster:
        yield cluster, clock


def repeats(cluster, times):
    newest = until(lambda: cluster.client.runs("loop", limit=1))[0].id
    until(lambda: cluster.client.runs("loop", limit=1)[0].id > newest + times)


def test_a_workflow_repeats_on_a_clock_that_ticks_and_is_set_back(clocked):
    cluster, clock = clocked
    clock.tick(0.25)
    node = cluster.start_node("a")
    cluster.publish("loop", repeat=0)
    for step in (0, -0.5, -0.5, -TEN_MINUTES, -DAY):
        clock.step(step)
        repeats(cluster, 30)
    for _ in range(15):  # Some of these steps fall into a read of the master.
        clock.step(-TEN_MINUTES)
        repeats(cluster, 3)
    assert (node.process.poll(), "WARNING" in node.output) == (None, False)


def test_a_run_that_was_queued_before_the_clock_was_set_back_starts(clocked):
    cluster, clock = clocked
    cluster.publish("job")
    run = cluster.client.start("job")
    clock.step(-DAY)
    cluster.start_node("a")
    assert cluster.finished(run).status == "Completed"
