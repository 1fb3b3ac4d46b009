"""A node is killed or stopped, or its loop fails."""

import signal
from contextlib import suppress
from datetime import UTC, datetime

import psutil
import pytest

from tests.faults.rig import (
    LEASE,
    RIGGED,
    Ticker,
    clock_missed_nothing,
    heartbeats,
    is_frozen,
    let_pass,
    publish_clock,
    set_trap,
    start_pair,
    trapped,
)
from tests.rigs.cluster import is_gone
from tests.rigs.waiting import until

# A run's commits, and the attempt that completes it if its node is lost at that moment.
LIFE = {
    "before": {"fire": 1, "assign": 1, "begin": 1, "report": 2, "end": 2},
    "after": {"fire": 1, "assign": 1, "begin": 2, "report": 2, "end": 1},
}


def lose_node_at(cluster, fault, moment, verb):
    """Returns the run and the lost node, once the other node has taken over."""
    set_trap(cluster, fault, moment, verb)
    ticker = Ticker(cluster, verb, at=datetime.now(UTC).isoformat(), retries=1)
    if verb == "end":
        ticker.executor()
        ticker.open_gate()
    victim = trapped(cluster)
    until(lambda: any(n.role == "master" and n.pid != victim.pid for n in cluster.client.nodes()))
    if (moment, verb) != ("after", "end"):
        ticker.executor(LIFE[moment][verb])
    return ticker, victim


@pytest.mark.parametrize("moment", LIFE)
def test_a_master_is_killed_at_each_commit_of_a_run(remote, moment):
    options = {"command": RIGGED, "LeaseSeconds": LEASE, "Placement": "PreferMaster"}
    remote.start_node("first", **options)
    for verb, attempt in LIFE[moment].items():
        remote.start_node(f"heir-{verb}", **options)
        ticker, _ = lose_node_at(remote, "kill", moment, verb)
        ticker.completes(attempt)


@pytest.mark.parametrize("moment", LIFE)
def test_a_master_is_stopped_at_each_commit_and_what_it_then_writes_is_refused(cluster, moment):
    nodes = dict(zip(start_pair(cluster, command=RIGGED), "ab", strict=True))
    for verb, attempt in LIFE[moment].items():
        ticker, victim = lose_node_at(cluster, "stop", moment, verb)
        taken_over = ticker.run
        victim.handle.resume()
        heartbeats(cluster, nodes[victim])
        assert ticker.run == taken_over
        assert cluster.node(nodes[victim]).role == "backup"
        run = ticker.completes(attempt)
        if (moment, verb) == ("before", "report"):
            assert cluster.lines(run, attempt=1) == []
        if (moment, verb) == ("after", "begin"):
            assert ticker.marks(1) == []


@pytest.mark.parametrize(("moment", "attempt"), [("before", 1), ("after", 2)])
def test_a_master_is_stopped_as_it_gives_up_on_a_node_that_then_returns(remote, moment, attempt):
    first, second = start_pair(remote, command=RIGGED)
    ticker = Ticker(remote, retries=1)
    ticker.executor()
    set_trap(remote, "stop", moment, "give_up")
    first.handle.suspend()
    assert trapped(remote) is second
    first.handle.resume()
    heartbeats(remote, "a", 0)
    second.handle.resume()
    heartbeats(remote, "b")
    ticker.executor(attempt)
    ticker.goes_on()
    ticker.completes(attempt)


def test_a_stopped_node_does_not_block_a_failover_on_its_machine(remote):
    first, _ = start_pair(remote)
    ticker = Ticker(remote, retries=1)
    old = ticker.executor()
    first.handle.suspend()
    ticker.executor(2)
    assert is_frozen(old)
    first.handle.resume()
    until(lambda: is_gone(old))
    assert ticker.completes(2).node == "b"


def test_nothing_outlives_a_killed_node(local):
    node = local.start_node("a")
    source = """
        import os, time
        if not os.fork():
            os.setsid()
            if os.fork():
                os._exit(0)
            print("began", os.getpid(), flush=True)
        time.sleep(600)
    """
    local.publish("daemon", source)
    family = [local.executor_of(local.client.start("daemon")), *node.handle.children(True)]
    node.kill()
    until(lambda: all(map(is_gone, family)))


def test_a_node_outlives_each_of_its_helpers(local):
    local.start_node("a")
    ticker = Ticker(local, retries=2, retry_delay="1ms")
    executor = ticker.executor()
    launcher = executor.parent()
    supervisor = launcher.parent()
    launcher.kill()
    ticker.goes_on()
    executor.kill()
    executor = ticker.executor(2)
    supervisor.kill()
    ticker.executor(3)
    assert is_gone(executor)
    killed, lost = local.client.attempts(ticker.completes(3))
    assert "SIGKILL" in killed.error
    assert "supervisor process died" in lost.error


@pytest.mark.parametrize(
    ("fault", "verb", "message"),
    [
        ("hang", "report", "loop hangs"),
        ("raise", "report", "loop failed"),
        ("raise", "assign", "cannot do the master's work"),
    ],
)
def test_a_node_whose_loop_fails_exits_and_the_other_does_its_work(local, fault, verb, message):
    first, _ = start_pair(local, command=RIGGED)
    family = first.handle.children(recursive=True)
    set_trap(local, fault, "before", verb)
    ticker = Ticker(local, retries=1)
    assert (first.exit_code(), message in first.output) == (1, True)
    until(lambda: all(map(is_gone, family)))
    assert ticker.completes(2 if verb == "report" else 1).node == "b"


def signal_all(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def test_the_whole_cluster_is_paused_across_a_due_time(remote):
    nodes = start_pair(remote)
    ticker = Ticker(remote, retries=1)
    ticker.executor()
    publish_clock(remote)
    everyone = [each for node in nodes for each in [node.handle, *node.handle.children(True)]]
    signal_all(everyone, signal.SIGSTOP)
    let_pass(2 * LEASE)
    signal_all(everyone, signal.SIGCONT)
    ticker.goes_on()
    clock_missed_nothing(remote)
    ticker.completes()
