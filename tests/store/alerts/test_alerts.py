"""Which alerts are raised, and their queues."""

import pytest

from aurora_hosting.alerts.detection import AlertCheck
from aurora_hosting.node import retry_or_end
from aurora_hosting.store.alerts import channels as alerts
from aurora_hosting.store.runs import attempts
from aurora_hosting.store.runs.attempts import LogRow
from aurora_hosting.store.sql.statements import ConflictError
from aurora_schema.values import SkipKind
from tests.rigs.waiting import until
from tests.store.runs.test_runs import completed
from tests.store.workflows.test_definitions import fire


@pytest.fixture
def news(store):
    """Looks, and takes the first channel's alerts as a dictionary."""
    alerts.add_channel(store.database, "all", "alerts", "shown", "url", [])

    def look():
        channels = alerts.list_channels(store.database)
        AlertCheck(store.database, channels, grace_period=1).report()
        queued = alerts.queued(store.database, channels[0].id)
        alerts.record_attempt(store.database, channels[0], queued, 0, None)
        assert len({alert.subject for alert in queued}) == len(queued)
        return {alert.subject: alert.body for alert in queued}

    assert look() == {}
    return look


def fail(store, node, name, error):
    held = store.begin(store.client.start(name), node)
    line = LogRow(held.id, held.claim, 1, 0, "stderr", "last words")
    attempts.report(store.database, node, [line], endings=[retry_or_end.failed(held, error)])


def test_a_failure_for_good_is_told_once_and_so_is_the_recovery(store, node, news):
    store.publish("job")
    store.publish("retried", retries=1, retry_delay="1h")
    alerts.add_channel(store.database, "some", "alerts", "shown", "url", ["retried"])
    for name in ("job", "job", "retried"):
        fail(store, node, name, "ValueError: row 1")
    assert news() == {
        "job failed": "Run 1 failed in attempt 1: ValueError: row 1\n"
        "Its last lines:\n    last words"
    }
    fail(store, node, "job", "ValueError: row 2")
    assert news() == {}
    fail(store, node, "job", "KeyError: 'new'")
    assert list(news()) == ["job failed"]
    store.end(node, completed(store.begin(store.client.start("job"), node)))
    assert (list(news()), news()) == (["job recovered"], {})
    fail(store, node, "job", "ValueError: row 3")
    assert list(news()) == ["job failed"]
    assert [channel.pending for channel in store.client.alerts.list()] == [0, 0]


def test_a_deadline_counts_for_runs_that_never_start_or_end_late(store, node, news):
    for name, deadline in [("unstarted", "1ms"), ("late", "1ms"), ("timely", "1h")]:
        store.publish(name, deadline=deadline)
        run = store.client.start(name)
        if name != "unstarted":
            store.end(node, completed(store.begin(run, node)))
    found = news()
    assert set(found) == {"unstarted missed its deadline", "late missed its deadline"}
    assert "It is New." in found["unstarted missed its deadline"]
    assert news() == {}


def test_overlaps_lost_nodes_and_misfits_are_told_once(store, node, news):
    store.publish("job", cron="0 0 1 1 *", tags="gpu")
    fire(
        store,
        skipped=[
            (1, SkipKind.MISSED, "Missed. As asked."),
            (2, SkipKind.OVERLAP, "Run 7 was still live."),
            (3, SkipKind.OVERLAP, "Run 7 was still live."),
        ],
    )
    store.client.start("job")
    attempts.give_up(store.database, store.fence(), store.join("gone"), [])
    found = news()
    assert set(found) == {"job was skipped", "The node gone is lost"}
    assert "Run 7" in found["job was skipped"]
    assert 'tags "gpu"' in until(news)["job cannot start"]
    assert news() == {}


def test_two_masters_neither_raise_nor_send_an_alert_twice(store, node, news):
    store.publish("job")
    fail(store, node, "job", "No.")
    channels = alerts.list_channels(store.database)
    revision, memory, _ = alerts.read_memory(store.database)
    AlertCheck(store.database, channels, 1).report()
    alerts.reserve(store.database, channels[0], 10**9)
    with pytest.raises(ConflictError):
        alerts.raise_alerts(
            store.database, revision, memory, {channels[0].id: [("a", "b", None)]}, []
        )
    with pytest.raises(ConflictError):
        alerts.reserve(store.database, channels[0], 10**9)
    assert store.client.alerts.remove("ALL").pending == 1
    assert alerts.queued(store.database, channels[0].id) == []
