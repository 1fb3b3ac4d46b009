"""A figure of the overview agrees with the list that it opens."""

from aurora_hosting import Status
from tests.store.reports.test_insight import play


def test_each_figure_counts_the_runs_that_its_filter_lists(store, node):
    client, insight = store.client, store.client.insight
    store.publish("job", concurrency=0)
    store.publish("gone")
    store.publish("repeating", repeat="1h")
    play(store, node, "job", Status.ERROR)
    play(store, node, "gone", Status.ERROR)
    [first] = client.runs("repeating")
    client.cancel(first)  # Its next run is New, and not due for an hour.
    client.delete("gone")
    loading = store.assign(client.start("job"), node)
    ready = client.start("job")

    overview = insight.overview()
    assert [run.id for run in insight.runs(status="queued")] == [ready.id, loading.id]
    assert overview.pending == insight.count_runs(status="Queued").runs == 2
    assert insight.count_runs(status="New").runs == 2
    failed = insight.count_runs(status="Error", since=overview.last_day.start)
    assert (overview.last_day.failed, failed.runs, failed.deleted) == (2, 1, 1)


def test_workflows_are_found_as_people_read_them(store):
    client, insight = store.client, store.client.insight
    for name in ("a-load", "load", "loader", "tagged"):
        store.publish(name, tags="load")
    client.pause("loader")
    client.start("loader")
    client.triggers.add("tagged", after="a-load")

    def names(**filters):
        return [one.name for one in insight.workflows(**filters)]

    assert names(name="LOAD") == ["load", "loader", "a-load"]
    assert names(status="Paused") == ["loader"]
    assert names(status="idle") == names(status="Stopped") == ["a-load", "load", "tagged"]
    assert insight.workflow("a-load").followers == ["tagged"]
    [follower] = insight.workflows(name="tagged")
    assert follower.schedule_in_words == "When a run of a-load has completed."
    assert follower.trigger_problem is None
    client.delete("a-load")
    assert "no workflow 'a-load'" in insight.workflows(name="tagged")[0].trigger_problem
