from datetime import UTC, date, datetime, timedelta

import pytest

from aurora_hosting import InputError, Status
from aurora_hosting.common.instants import to_instant
from aurora_hosting.store.reports import day_filter, totals
from tests.store.reports.test_insight import play, sql

ZONES = {"east": "Pacific/Kiritimati", "west": "America/Los_Angeles", "moved": "Asia/Tokyo"}
DAY = date(2026, 3, 8)  # It has 23 hours in Los Angeles.


def test_a_day_finds_the_runs_that_show_that_day(store, node, monkeypatch):
    client, midnight = store.client, datetime(2026, 3, 8, tzinfo=UTC)
    for name, zone in ZONES.items():
        store.publish(name, timezone=zone, concurrency=0)
        for number, hours in enumerate((-15, -14, -9, 7, 8, 10, 15, 30, 31)):
            status = Status.ERROR if number % 2 else Status.COMPLETED
            run = play(store, node, name, status, title=f"Load {number % 3}")
            due_at = to_instant(midnight + timedelta(hours=hours))
            sql(store, f"UPDATE aurora_runs SET due_at = {due_at}, day = NULL WHERE id = {run.id}")
        totals.add_up(store.database)
    client.set("moved", timezone="Europe/Berlin")  # Its runs keep the days of Tokyo.
    play(store, node, "west", day=DAY)
    client.submit("east", day=DAY)
    every = client.runs(limit=100)
    choices = [
        ({}, lambda run: True),
        ({"workflow": "moved"}, lambda run: run.workflow == "moved"),
        ({"status": "Error"}, lambda run: run.status == "Error"),
        ({"status": "Unhandled"}, lambda run: run.status == "Error"),
        ({"status": "New"}, lambda run: run.status == "New"),
        ({"title": "load 1"}, lambda run: run.title == "Load 1"),
        ({"before": every[8].id}, lambda run: run.id < every[8].id),
    ]
    assert sum(run.day == DAY for run in every) == 14
    for scattered in (0, 1000):  # This forces each of the two ways to search.
        monkeypatch.setattr(day_filter, "_SCATTERED", scattered)
        for day in (DAY + timedelta(days) for days in (-1, 0, 1, 5)):
            for filters, matches in choices:
                wanted = [run.id for run in every if run.day == day and matches(run)]
                for limit in (2, 50):
                    found = client.insight.runs(day=day, limit=limit, **filters)
                    assert [run.id for run in found] == wanted[:limit], (day, filters)
        assert client.insight.count_runs("west", day="2026-03-08").runs == 5
    with pytest.raises(InputError, match="is not a day"):
        client.insight.runs(day="Friday")


def test_a_crowded_day_that_is_present_is_searched_without_counting(store, node, monkeypatch):
    store.publish("busy", timezone="UTC")
    first, second = (play(store, node, "busy") for _ in range(2))
    play(store, node, "busy", day=DAY)
    monkeypatch.setattr(day_filter, "_CROWDED", 0)
    today = store.client.run(second.id).day
    assert day_filter.day_filter(store.database, today).ids.start == 0
    assert day_filter.day_filter(store.database, DAY).ids.start > 0
    wanted = [run.id for run in (second, first) if store.client.run(run.id).day == today]
    assert [run.id for run in store.client.insight.runs(day=today)] == wanted
