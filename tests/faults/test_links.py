"""One node is cut off from the database."""

from datetime import timedelta

import pytest

from tests.faults.rig import LEASE, Ticker, heartbeats, is_frozen, start_pair
from tests.rigs.cluster import is_gone
from tests.rigs.waiting import until


@pytest.mark.parametrize("fault", ["cut", "silence"])
def test_a_cut_off_master_freezes_its_run_in_time_and_rejoins(remote, link, fault):
    start_pair(remote, "--db", link.url, lease=3)
    ticker = Ticker(remote, retries=1)
    old = ticker.executor()
    getattr(link, fault)()
    ticker.executor(2)
    assert (is_frozen(old), remote.master(), remote.node("a").state) == (True, "b", "lost")
    link.heal()
    until(lambda: is_gone(old))
    heartbeats(remote, "a")
    assert (remote.node("a").state, remote.master()) == ("active", "b")
    [given_up] = remote.client.attempts(ticker.completes(2))
    # By the times too, since on one machine the lock alone would keep the attempts apart.
    assert ticker.marks(1)[-1][1] < given_up.finished_at

    remote.client.set_node_tags("a", "back")
    assert Ticker(remote, "next", tags="back").completes().node == "a"


def test_a_run_without_a_retry_is_in_doubt_at_once_and_given_up_later(remote, link):
    start_pair(remote, "--db", link.url)
    patient, hasty = Ticker(remote, "patient"), Ticker(remote, "hasty", lost_after="6s")
    patient.executor()
    executor = hasty.executor()
    link.cut()
    for ticker in (hasty, patient):
        assert "Its node a is unreachable" in until(lambda ticker=ticker: ticker.run.reason)
    lost = remote.finished(hasty.run)
    assert (lost.status, lost.attempt, "outcome is unknown" in lost.error) == ("Error", 1, True)
    assert lost.finished_at >= remote.node("a").last_seen_at + timedelta(seconds=6)
    assert hasty.marks()[-1][1] < lost.finished_at
    patient.goes_on()
    link.heal()
    until(lambda: is_gone(executor))
    assert (patient.completes().node, patient.notes(), hasty.run) == ("a", [], lost)


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_node_obeys_sigterm_while_its_link_is_silent(remote, link, is_busy):
    node = remote.start_node("a", "--db", link.url, LeaseSeconds=LEASE, ShutdownGraceSeconds=0.5)
    if is_busy:
        Ticker(remote).executor()
    family = node.handle.children(recursive=True)
    link.silence()
    until(lambda: "no answer" in node.output)
    assert node.stop() == 0
    until(lambda: all(map(is_gone, family)))


def test_a_node_whose_name_was_taken_meanwhile_kills_its_runs_and_exits(remote, link, postgres):
    old = remote.start_node("a", "--db", link.url, LeaseSeconds=LEASE)
    ticker = Ticker(remote, retries=1)
    executor = ticker.executor()
    link.cut()
    # Lock files are named for the cluster, so the next node shares none: it is as if elsewhere.
    postgres.execute("UPDATE aurora.aurora_lease SET cluster = NULL", remote.place.connection)
    new = remote.start_node("a", LeaseSeconds=LEASE)
    ticker.executor(2)
    link.heal()
    assert (old.exit_code(), "took this one's name" in old.output) == (1, True)
    assert is_gone(executor)
    assert [(node.pid, node.state) for node in remote.client.nodes()] == [(new.pid, "active")]
    ticker.completes(2)
