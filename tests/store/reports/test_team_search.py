"""A search has its own limit to the caller's teams, so each of its ways is checked."""

import itertools

from aurora_hosting import Status
from aurora_hosting.access.scope import seeing
from aurora_hosting.store.reports import day_filter, search, totals
from tests.store.reports.test_insight import play


def test_every_search_finds_and_counts_only_the_runs_of_the_teams(store, node, monkeypatch):
    insight, teams = store.client.insight, {"own": "sales", "other": "finance", "old": None}
    for name, team in teams.items():
        store.publish(name, concurrency=0, team=team)
    statuses = Status.COMPLETED, Status.ERROR, Status.ERROR, Status.WAITING, Status.NEW
    for number, (status, name) in enumerate(itertools.product(statuses, teams)):
        play(store, node, name, status, title=f"Order {number}", day="2026-03-01")
        if number == 5:
            totals.add_up(store.database)
    filters = [
        {},
        *({"status": one} for one in ("Completed", "Error", "Unhandled", "Waiting", "Queued")),
        {"node": "one"},
        {"title": "order"},
        {"day": "2026-03-01"},
        {"since": insight.runs()[-2].finished_at},
    ]
    for few, given in itertools.product((0, 1000), filters):
        monkeypatch.setattr(search, "FEW_RUNS", few)
        monkeypatch.setattr(day_filter, "_SCATTERED", few)
        wanted = [run.id for run in insight.runs(**given) if run.team == "sales"]
        assert wanted, given
        with seeing(frozenset({"sales"})):
            assert [run.id for run in insight.runs(**given, limit=2)] == wanted[:2], given
            assert insight.count_runs(**given).runs == len(wanted), given
        with seeing(frozenset()):
            assert insight.count_runs(**given).runs == 0, given
