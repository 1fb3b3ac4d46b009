"""Nodes that join, stop, restart and die."""

import socket

from tests.rigs.cluster import is_gone
from tests.rigs.console import press_ctrl_c
from tests.rigs.postgres import free_port
from tests.rigs.waiting import until

# So long that whatever a test sees cannot have come from a lease running out.
NEVER = 3600


def test_nodes_that_start_together_get_a_name_each_and_one_master(cluster):
    for _ in range(3):
        cluster.spawn()
    until(lambda: len(cluster.client.nodes()) == 3, 120)
    cluster.master()
    host, nodes = socket.gethostname(), cluster.client.nodes()
    assert [node.name for node in nodes] == [host, f"{host}-2", f"{host}-3"]
    assert sorted(node.role for node in nodes) == ["backup", "backup", "master"]
    assert all(0 <= node.score <= 100 and node.state == "active" for node in nodes)


def test_a_given_name_that_is_live_is_refused(local):
    local.start_node("a")
    second = local.spawn("--name", "A")
    assert (second.exit_code(), "already named" in second.output) == (2, True)


def test_a_restarted_node_keeps_its_tags_and_adds_its_hostgroup(local):
    node = local.start_node("a", "--tags", "first")
    local.client.set_node_tags("a", "changed")
    node.stop()
    assert local.node("a").state == "stopped"
    node = local.start_node("a", "--tags", "first", "--hostgroup", "Sales")
    assert local.node("a").tags == ["changed", "sales"]
    until(lambda: "keeps its stored tags" in node.output)


def test_a_restarted_node_ends_its_dead_runs_at_once(cluster):
    node = cluster.start_node("a", LeaseSeconds=NEVER)
    cluster.publish_gated("once")
    cluster.publish_gated("again", retries=1)
    once, again = cluster.client.start("once"), cluster.client.start("again")
    executors = [cluster.executor_of(run) for run in (once, again)]
    node.kill()
    until(lambda: all(map(is_gone, executors)))
    cluster.start_node("a", LeaseSeconds=NEVER)
    assert "outcome is unknown" in cluster.finished(once).error
    cluster.reached(again, attempt=2)


def test_a_dead_masters_work_moves_to_the_new_master(cluster):
    first = cluster.start_node("a", LeaseSeconds=3)
    cluster.publish_gated("job", retries=1)
    run = cluster.client.start("job")
    cluster.executor_of(run)
    cluster.start_node("b", LeaseSeconds=3)
    first.kill()
    assert cluster.reached(run, attempt=2).node == cluster.master() == "b"
    assert cluster.node("a").state == "lost"
    cluster.open_gate("job")
    assert cluster.finished(run).status == "Completed"


def test_a_stopping_node_hands_over_at_once_and_lets_its_runs_end(cluster):
    first = cluster.start_node("a", LeaseSeconds=NEVER)
    cluster.publish_gated("job")
    cluster.publish("next")
    run = cluster.client.start("job")
    cluster.executor_of(run)
    cluster.start_node("b", LeaseSeconds=NEVER)
    first.ask_to_stop()
    until(lambda: cluster.node("b").role == "master")
    assert cluster.node("a").state == "draining"
    assert cluster.finished(cluster.client.start("next")).node == "b"
    cluster.open_gate("job")
    assert (first.exit_code(), cluster.finished(run).status) == (0, "Completed")


def test_a_run_that_outlasts_the_grace_period_counts_as_lost(local):
    node = local.start_node("a", ShutdownGraceSeconds=0.2)
    local.publish_gated("once")
    local.publish_gated("again", retries=1, retry_delay="1h")
    once, again = local.client.start("once"), local.client.start("again")
    executors = [local.executor_of(run) for run in (once, again)]
    assert (node.stop(), all(map(is_gone, executors))) == (0, True)
    assert "grace period" in local.client.run(once).error
    local.start_node("b")
    local.reached(again, attempt=2)


def test_a_second_ctrl_c_cuts_the_grace_period_short(local):
    node = local.start_node("a", ShutdownGraceSeconds=NEVER)
    local.publish_gated("job")
    run = local.client.start("job")
    local.executor_of(run)
    press_ctrl_c(node.process)
    until(lambda: local.node("a").state == "draining")
    press_ctrl_c(node.process)
    assert (node.exit_code(), local.client.run(run).status) == (0, "Error")


def test_a_node_gives_up_on_a_database_that_never_answers(local):
    settings = {
        "ResilienceOptions__MaxDatabaseConnectionRetries": "3",
        "ResilienceOptions__DatabaseRetryDelaySeconds": "0",
    }
    url = f"postgresql://user:hidden@127.0.0.1:{free_port()}/x"
    node = local.spawn(environment={**settings, "ConnectionStrings__Database": url})
    assert (node.exit_code(), node.output.count("Cannot use the database")) == (1, 3)
    assert "hidden" not in node.output
    assert "Traceback" not in node.output
    assert (local.folder / "log" / "log.log").read_text().splitlines() == node.output.splitlines()
