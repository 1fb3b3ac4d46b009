"""The coming due times, and their clashes."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from aurora_hosting import InputError
from aurora_hosting.common.instants import to_instant
from aurora_hosting.insight.timing.clashes import LOAD_PARTS, Change, load_of
from aurora_hosting.insight.timing.plans import Expected, fair_shares
from aurora_hosting.node import retry_or_end
from aurora_hosting.scheduling.due import decide
from aurora_hosting.store.runs import schedules
from aurora_schema import tables
from benchmarks.seeding import editing
from tests.cli.conftest import aurora, both_ways, temporary  # noqa: F401
from tests.rigs.lengths import add_runs, daily_in
from tests.store.runs.test_runs import completed

HOUR, MINUTE = timedelta(hours=1), timedelta(minutes=1)


def by_workflow(times):
    found = {}
    for time in times:
        found.setdefault(time.workflow, []).append(time)
    return found


def test_the_due_times_are_those_that_the_scheduler_queues(store, node, cluster, tmp_path):
    client, now = store.client, datetime.now(UTC)
    end, day = now + timedelta(days=400), (now + timedelta(days=3)).date()
    store.publish("berlin", cron="30 2 * * SUN", timezone="Europe/Berlin")
    store.publish("two", cron=["0 6 1 * *", "0 6 1,15 * *"], calendar="US", shift="previous")
    store.publish("off", cron="0 9 * * *", days_off=str(day), ends=str(day + timedelta(days=2)))
    store.publish("at", at=(now + 5 * HOUR).isoformat())
    store.publish("paused", cron="0 * * * *", paused=True)
    store.publish("manual")
    (folder := tmp_path / "project").mkdir()
    (folder / "resting.py").write_text("")
    (folder / "aurora.toml").write_text(
        '[workflows.resting]\npath = "resting.py"\nrepeat = "1h"\n'
        "[environments.dev]\nschedules = false\n"
    )
    client.apply(folder, environment="dev")

    queued = []
    for due in schedules.due_schedules(store.database, to_instant(end)):
        while (at := due.next_due_at) and at <= to_instant(end):
            firing = decide(due, at, 0, None)
            queued += [(time, due.workflow) for time, _ in firing.queued]
            due = due._replace(next_due_at=firing.next_due_at)
    listed = client.timing.upcoming(until=end)
    assert [(to_instant(one.due_at), one.workflow) for one in listed] == sorted(queued)
    assert set(by_workflow(listed)) == {"berlin", "two", "off", "at"}

    with editing(cluster) as link:  # No master has run for two days.
        past = to_instant(now - 48 * HOUR)
        is_cron = tables.schedules.c.kind == "cron"
        link.execute(update(tables.schedules).where(is_cron).values(next_due_at=past))
    assert client.timing.upcoming(until=end) == listed
    client.fleet.pause()
    assert {one.reason[:21] for one in client.timing.upcoming()} == {"The cluster is paused"}


def test_repeats_retries_and_followers(store, node, cluster):
    client = store.client
    store.publish("poll", repeat="5h")
    store.end(node, completed(store.begin(client.runs("poll")[0], node)))
    add_runs(cluster, "poll", 3600, 3600)
    store.publish("flaky", retries=1, retry_delay="30m")
    held = store.begin(client.start("flaky"), node)
    store.end(node, retry_or_end.failed(held, "No."))
    at, cron = daily_in(hours=2)
    for name, length in [("orders", 600), ("customers", 1200)]:
        store.publish(name, cron=cron, timezone="UTC")
        add_runs(cluster, name, length)
    for name in ("report", "mail", "repair", "asleep"):
        store.publish(name, paused=name == "asleep")
    add_runs(cluster, "report", 300)
    client.triggers.add("report", after=["orders", "customers"], all=True)
    client.triggers.add("mail", after="report")
    client.triggers.add("asleep", after="report")
    client.triggers.add("repair", after="orders", on="failed")

    found = by_workflow(client.timing.upcoming())
    assert set(found) == {"poll", "flaky", "orders", "customers", "report", "mail"}
    queued = client.runs("poll", status="New")[0]
    assert [(one.due_at - queued.due_at, one.run_id, one.is_estimate) for one in found["poll"]] == [
        (0 * HOUR, queued.id, False),
        *((hours * HOUR, None, True) for hours in (6, 12, 18)),
    ]
    [retry] = found["flaky"]
    assert (retry.source, retry.due_at) == ("retry", client.run(held.id).ready_at)
    assert [one.due_at - at for one in found["report"] + found["mail"]] == [
        20 * MINUTE,
        25 * MINUTE,
    ]
    assert client.timing.upcoming("MAIL") == found["mail"]
    client.pause("flaky")
    client.pause("poll")
    assert not {"flaky", "poll"} & set(by_workflow(client.timing.upcoming()))


def test_clashes_of_slots_pools_overlaps_and_deadlines(store, node, cluster):
    client, (at, cron), (_, later) = store.client, daily_in(hours=3), daily_in(hours=4)
    client.pools.set("erp", 1)
    for name, when in [("first", cron), ("second", cron), ("in-time", later)]:
        store.publish(name, cron=when, timezone="UTC", pool="ERP", deadline="1h")
        add_runs(cluster, name, 3600)
    for overlap in ("skip", "queue", "replace"):
        store.publish(overlap, cron=[cron, later], timezone="UTC", overlap=overlap, deadline="100m")
        add_runs(cluster, overlap, 5400)

    forecast = client.timing.forecast()
    assert {(one.kind, *one.workflows, one.at - at) for one in forecast.clashes} == {
        ("pool", "first", "second", 0 * HOUR),
        *(("overlap", name, HOUR) for name in ("skip", "queue", "replace")),
        ("deadline", "queue", HOUR),
    }
    found = by_workflow(forecast.due_times)
    assert [found[name][0].clashes for name in ("first", "in-time")] == [["pool"], []]
    assert (found["skip"][1].starts_at, found["queue"][1].starts_at) == (None, at + 90 * MINUTE)
    assert found["replace"][0].ends_at == at + HOUR
    assert (max(forecast.load), forecast.slots) == (5, 8)

    store.publish("live", concurrency=0)
    add_runs(cluster, "live", 3.5 * 3600)
    for _ in range(4):
        store.begin(client.start("live"), node)
    [crowd] = [one for one in client.timing.forecast().clashes if one.kind == "slots"]
    assert (crowd.at, crowd.message) == (at, "9 runs at once, and the nodes have 8 slots.")
    assert client.timing.forecast("in-time").clashes == []
    assert [one.kind for one in client.timing.forecast("skip").clashes] == ["slots", "overlap"]


def test_a_delayed_retry_overlaps_a_due_time_and_a_backfill_does_not(store, node, cluster):
    client, (at, cron) = store.client, daily_in(hours=1)
    for overlap in ("skip", "replace"):
        options = {"overlap": overlap, "retries": 1, "retry_delay": "3h"}
        store.publish(overlap, cron=cron, timezone="UTC", **options)
        store.end(node, retry_or_end.failed(store.begin(client.start(overlap), node), "No."))
    store.publish("filled", cron=cron, timezone="UTC")
    add_runs(cluster, "filled", 7200)
    [queued] = client.backfill("filled", "2026-03-01", "2026-03-01")
    store.begin(client.run(queued.run), node)
    due = schedules.due_schedules(store.database, to_instant(at))
    assert {one.workflow for one in due if one.live_run} == {"skip", "replace"}

    def outcomes(hours):
        times = by_workflow(client.timing.upcoming(until=at + hours * HOUR))
        return {name: [(t.source, bool(t.starts_at)) for t in own] for name, own in times.items()}

    assert outcomes(5) == {
        "skip": [("cron", False), ("retry", True)],
        "replace": [("cron", True), ("retry", False)],
        "filled": [("cron", True)],
    }
    assert outcomes(1)["skip"] == [("cron", False)]
    assert client.timing.upcoming("filled", until=at)[0].starts_at > at


@both_ways
def test_the_command_cuts_only_the_frequent_workflows_and_says_so(aurora, local):  # noqa: F811
    at, cron = daily_in(hours=20)
    local.client.pools.set("erp", 1, team="finance")
    local.publish("nightly", cron=cron, timezone="UTC", pool="erp", team="finance")
    local.publish("hourly", cron="7 * * * *")
    local.publish("ticking", cron="* * * * * *")
    add_runs(local, "nightly", 100, 120, 7000)
    shown = aurora("upcoming", "--limit", 100, "--json")
    counts = Counter(one["workflow"] for one in shown.json)
    assert counts == {"nightly": 1, "hourly": 24, "ticking": 75}
    assert [one["workflow"] for one in shown.json if one["has_more"]] == ["ticking"]
    assert "the later ones of ticking are left out" in shown.err
    [nightly] = aurora("upcoming", "nightly", "--until", "21h", "--json").json
    assert datetime.fromisoformat(nightly["due_at"]) == at
    assert [nightly[key] for key in ("usual_seconds", "pool", "team")] == [120, "erp", "finance"]
    text = aurora("upcoming", "nightly", "--until", f"{at + MINUTE:%H:%M}Z").out
    assert text.splitlines()[1].split()[3:8] == ["nightly", "cron", "2m", "erp", "finance"]
    assert "Nothing is due" in aurora("upcoming", "nightly", "--until", "1h").out
    for flags, cause in [
        (["--until", "2020-01-01"], "has passed"),
        (["--until", "6"], "cannot be '6'"),
        (["--until", "8000-01-01"], "ten years"),
        (["--limit", "0"], "from 1 to 50,000"),
        (["nightlx"], "Did you mean"),
    ]:
        assert cause in aurora("upcoming", *flags, code=2).err


def test_a_schedule_that_cannot_be_read_hides_no_other(local):
    for name in ("good", "bad"):
        local.publish(name, cron="0 * * * *", timezone="UTC")
    with editing(local) as link:
        options = '{"mode": "cron", "cron": ["0 * * * *"], "timezone": "Mars/Olympus"}'
        bad = update(tables.workflows).where(tables.workflows.c.name == "bad")
        link.execute(bad.values(options=options))
    local.publish("follower")
    local.client.triggers.add("follower", after="bad")
    forecast = local.client.timing.forecast()
    counts = Counter(one.workflow for one in forecast.due_times)
    assert (counts["good"], counts["bad"]) == (24, 1)
    assert "of bad are unknown. Unknown time zone" in forecast.notes[0]
    with pytest.raises(InputError, match="needs a zone"):
        local.client.timing.forecast(until=datetime(2100, 1, 1))  # noqa: DTZ001


@pytest.mark.parametrize("seed", range(3))
def test_shares_are_fair_and_the_load_is_the_peak_of_each_part(seed):
    dice = random.Random(seed)
    for _ in range(30):
        sizes, limit = [dice.randrange(9) for _ in range(6)], dice.randrange(1, 40)
        streams = {key: iter(range(1, size + 1)) for key, size in enumerate(sizes)}
        cap = max(n for n in range(1, 10) if n == 1 or sum(min(s, n) for s in sizes) <= limit)
        assert sorted(fair_shares(streams, limit)) == [
            (key, list(range(1, min(size, cap) + 1)), size > cap)
            for key, size in enumerate(sizes)
            if size
        ]
        length, run = 3 * LOAD_PARTS, Expected(0, "cron")
        spans = [(at := dice.randrange(length), at + dice.randrange(1, 60)) for _ in range(12)]
        changes = [Change(span[end], not end, "", run) for span in spans for end in (0, 1)]
        busy = [sum(start <= at < end for start, end in spans) for at in range(length)]
        assert load_of(sorted(changes, key=lambda change: change[:2]), 0, length - 1) == [
            max(busy[at : at + 3]) for at in range(0, length, 3)
        ]
