"""The alert of `warn_after`, and the page that each kind of alert links to."""

import pytest

from aurora_hosting.alerts.detection import AlertCheck
from aurora_hosting.node import retry_or_end
from aurora_hosting.store.alerts import causes, channels, panels
from aurora_hosting.store.cluster import duty_problems
from aurora_hosting.store.cluster.duty_problems import DutyProblem
from aurora_hosting.store.runs import attempts
from aurora_schema.values import SkipKind
from tests.rigs.waiting import until
from tests.store.runs.test_runs import completed
from tests.store.workflows.test_definitions import fire


@pytest.fixture
def look(store):
    """Checks as a new master would, and takes the channel's alerts."""
    channels.add_channel(store.database, "all", "alerts", "shown", "url", [])

    def look(public_url=None):
        [channel] = channels.list_channels(store.database)
        AlertCheck(store.database, [channel], 0, (), public_url).report()
        queued = channels.queued(store.database, channel.id)
        channels.record_attempt(store.database, channel, queued, 0, None)
        return queued

    assert look() == []
    return look


def begin(store, node, run):
    held = store.assign(run, node)
    claim = held.id, held.claim
    attempts.begin(store.database, node, {claim: "folder"}, {claim: held.options})
    return held


def test_a_long_run_is_told_once_even_if_it_has_ended(store, node, look, monkeypatch):
    client = store.client

    def pass_its_limit(held):
        until(lambda: held.id in [run.id for run in causes.long_runs(store.database)])
        return held

    store.publish("job", warn_after="1ms", retries=1, retry_delay=0, concurrency=0)
    store.publish("quick", warn_after="1h")
    store.end(node, completed(begin(store, node, client.start("quick"))))
    begin(store, node, client.start("quick"))
    run = client.start("job")
    assert look() == []  # The time in the queue does not count.
    held = pass_its_limit(begin(store, node, run))
    [alert] = look()
    assert alert.subject == "job is slow"
    assert alert.body == f"Run {run.id} has taken longer than 1ms. It is Running, and it goes on."
    store.end(node, retry_or_end.failed(held, "No."))
    store.end(node, completed(begin(store, node, run)))
    assert (look(), causes.long_runs(store.database)) == ([], [])

    def two_runs_between_checks():
        for run in client.start_many("job", [{}, {}]):
            store.end(node, completed(pass_its_limit(begin(store, node, run))))
        return [alert.body for alert in look()]

    [second], [third], fourth = (two_runs_between_checks() for _ in range(3))
    assert ", with 1 more, took longer than 1ms. It ended as Completed after" in second
    assert ("no alert" in second, "no alert" in third, fourth) == (False, True, [])
    monkeypatch.delattr(causes, "long_runs")  # With nothing to tell, a check does not ask.
    assert look() == []


def test_each_alert_links_to_its_run_or_else_to_its_workflow_or_the_nodes(store, node, look):
    client, database = store.client, store.database
    store.publish("job", cron="0 0 1 1 *", tags="gpu")
    fire(store, skipped=[(2, SkipKind.OVERLAP, "Run 7 was still live.")])
    store.publish("late", deadline="1ms", warn_after="1ms")
    store.publish("flaky")
    store.publish("a (b) c.")
    misfit, late = client.start("job"), begin(store, node, client.start("late"))
    store.end(node, retry_or_end.failed(failed := begin(store, node, client.start("flaky")), "No."))
    attempts.give_up(database, store.fence(), store.join("gone"), [])
    duty_problems.note(database, DutyProblem("file", "Too large", "", "a (b) c."))
    for host, audience in [("laptop", 0), ("server", 1), ("stopped", 2), ("other", 0)]:
        panels.note(database, host, f"http://{host}", audience)
    panels.forget(database, "stopped")
    until(lambda: causes.long_runs(database))
    assert {alert.subject: alert.link.removeprefix("http://server/#/") for alert in look()} == {
        "flaky failed": f"runs/{failed.id}",
        "late missed its deadline": f"runs/{late.id}",
        "late is slow": f"runs/{late.id}",
        "job cannot start": f"runs/{misfit.id}",
        "job was skipped": "workflows/job",
        "Too large": "workflows/a%20%28b%29%20c%2E",
        "The node gone is lost": "nodes",
    }
    store.end(node, completed(mended := begin(store, node, client.start("flaky"))))
    [recovery] = look("https://public/aurora")
    assert recovery.link == f"https://public/aurora/#/runs/{mended.id}"
