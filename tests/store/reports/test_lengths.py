"""Usual lengths, slow runs, and the ranking of runs."""

from datetime import UTC, datetime, timedelta

from aurora_hosting import Client
from aurora_hosting.insight.timing import slow
from tests.cli.conftest import aurora, both_ways, temporary  # noqa: F401
from tests.rigs.lengths import add_runs, began_earlier, daily_in
from tests.rigs.web import Panel
from tests.store.runs.test_runs import completed

DAY = 24 * 3600


def test_only_recent_whole_completed_runs_make_the_usual_length(store, cluster):
    timing = store.client.timing
    store.publish("job", cron=daily_in(hours=1)[1], timezone="UTC")
    assert timing.upcoming()[0].usual_seconds is timing.durations("job").usual_seconds is None
    add_runs(cluster, "job", *[5000] * 12, ago=900)
    assert timing.upcoming()[0].usual_seconds == 5000
    *_, outlier = add_runs(cluster, "job", 10, 20, 30, 40, 50, 60, 70, 80, 90, 4000, ago=600)
    for ago, columns in [
        (50, {"status": "Error"}),
        (40, {"status": "Cancelled"}),
        (30, {"only_step": "load"}),
        (20, {"retry_of": 1, "continues": 1}),
        (10, {"step": "load", "step_queue": 7}),
    ]:
        add_runs(cluster, "job", 1, 1, ago=ago, **columns)
    found = timing.durations("job", limit=9)
    assert found.usual_seconds == timing.upcoming()[0].usual_seconds == 55
    assert [(run.is_slow, run.is_partial) for run in found.runs] == [
        (True, False),
        *[(False, False)] * 4,
        *[(False, True)] * 4,
    ]
    assert found.runs[0].run_id == outlier


def test_slow_runs_and_the_ranking(store, node, cluster, monkeypatch):
    client = store.client
    for name in ("steady", "spiky", "tiny", "stuck", "new"):
        store.publish(name)
    store.publish("service", always=True)
    *_, steady = add_runs(cluster, "steady", 900, 910, 920, node="one")
    [old] = add_runs(cluster, "spiky", 9000, ago=2 * DAY)
    *_, spike = add_runs(cluster, "spiky", 60, 60, 300, ago=600)
    add_runs(cluster, "spiky", *[60] * 20)
    *_, tiny = add_runs(cluster, "tiny", 1, 1, 9)
    [failed] = add_runs(cluster, "new", 500, status="Error", title="Big Order")
    [step] = add_runs(cluster, "new", 400, step="load", step_queue=7, node="one")
    add_runs(cluster, "stuck", 20)
    began_earlier(cluster, stuck := store.begin(client.start("stuck"), node), 100)
    began_earlier(cluster, service := store.begin(client.runs("service")[0], node), 20_000)
    client.start("new")

    found = client.timing.slow()
    assert [run.run_id for run in found.unusual] == [stuck.id, spike]
    assert [run.run_id for run in found.slowest][:4] == [steady, failed, spike, stuck.id]
    assert (found.slowest[-1].run_id, found.notes) == (tiny, [])
    week = client.timing.slow(since=datetime.now(UTC) - timedelta(days=7), limit=1)
    assert (week.slowest[0].run_id, len(week.unusual), week.unusual_count) == (old, 1, 2)

    def ranked(*name, limit=2, **filters):
        return [run.id for run in client.insight.runs(*name, slowest=True, limit=limit, **filters)]

    yesterday = datetime.now(UTC) - timedelta(days=1)
    assert ranked() == [service.id, old]
    assert ranked("spiky") == [old, spike]
    assert ranked(since=yesterday, status="Completed", limit=1) == [steady]
    assert ranked(until=yesterday) == ranked("spiky", before=old + 1) == [old]
    assert ranked(status="Running") == [service.id, stuck.id]
    assert ranked(status="Error") == ranked(title="big order") == ranked("new") == [failed]
    assert ranked(status="Queued") == []
    assert ranked("new", node="one") == [step]

    store.end(node, completed(stuck))
    monkeypatch.setattr(slow, "MOST_SEARCHED", 0)
    busy = client.timing.slow()
    assert "only the last 20 of each workflow" in busy.notes[0]
    assert [run.run_id for run in busy.slowest][:3] == [steady, failed, stuck.id]


@both_ways
def test_the_commands(aurora, local):  # noqa: F811
    assert "No run is live" in aurora("slow").out
    local.publish("job")
    quick, long, middle = add_runs(local, "job", 60, 600, 90)
    assert [run["id"] for run in aurora("runs", "--slowest", "--json").json] == [
        long,
        middle,
        quick,
    ]
    assert "10m" in aurora("runs", "job", "--slowest", "--since", "1h", "--limit", 1).out
    assert "from 1 to 1,000" in aurora("runs", "--slowest", "--limit", 1001, code=2).err
    assert aurora("slow").out.splitlines()[2].split()[-3:] == ["10m", "1m30s", "slow"]
    assert aurora("slow", "--since", "1s", "--json").json["slowest"] == []
    assert [run["seconds"] for run in aurora("slow", "job", "--json").json["runs"]] == [60, 600, 90]


def test_a_team_sees_only_its_own(cluster):
    for team in ("sales", "finance"):
        cluster.publish(team, team=team, cron=daily_in(hours=1)[1], timezone="UTC")
        add_runs(cluster, team, 60, 60, 600)
    with Panel(cluster) as panel:
        assert len(panel.caller("viewer").get("/api/upcoming").json()["due_times"]) == 2
        with Client(url=panel.url, token=panel.token("viewer", ["sales"])) as client:
            found, forecast = client.timing.slow(), client.timing.forecast()
            lists = found.slowest, found.unusual, forecast.due_times
            for own in (*lists, client.insight.runs(slowest=True)):
                assert {one.workflow for one in own} == {"sales"}
            assert max(forecast.load) == 1
