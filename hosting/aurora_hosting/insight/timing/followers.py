"""Estimates when the triggers with `--after` will fire, from the usual ends of other runs."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import islice

from aurora_hosting.errors import InputError
from aurora_hosting.insight.timing.plans import BY_TIME, Expected, Plan
from aurora_hosting.models import Status
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import name_key
from aurora_hosting.store.triggers import joined_days
from aurora_hosting.timetables.days import day_of
from aurora_hosting.timetables.times import parse_zone
from aurora_hosting.triggers.kinds.after import AfterSpec
from aurora_hosting.triggers.listing import ListedTrigger, list_triggers


def following_triggers(database: Database) -> dict[int, list[ListedTrigger]]:
    """Return the triggers that a completed run would fire, by the ids of their workflows."""
    found = defaultdict(list)
    for one in list_triggers(database):
        is_off = one.is_paused or one.is_held or one.options.is_resting or one.problem
        if isinstance(one.spec, AfterSpec) and one.spec.fires_for(Status.COMPLETED) and not is_off:
            found[one.workflow_id].append(one)
    return found


def add_followers(
    database: Database,
    plans: Mapping[int, Plan],
    triggers: Mapping[int, Sequence[ListedTrigger]],
    until: int,
    limit: int,
) -> None:
    """Add the estimated times to the followers' plans, and place their runs.

    The other plans must be placed already.
    """
    by_name = {plan.workflow.name.casefold(): plan for plan in plans.values()}
    share = max(limit // max(len(triggers), 1), 1)

    def leaders(trigger: ListedTrigger) -> list[Plan]:
        names = map(str.casefold, trigger.spec.followed_workflows)
        return [by_name[name] for name in names if name in by_name]

    pending = {key: own for key, own in triggers.items() if key in plans}
    while pending:
        ready = [
            key
            for key, own in pending.items()
            if not any(plan.workflow.id in pending for one in own for plan in leaders(one))
        ]
        for key in ready or [min(pending)]:  # A circle of triggers is followed once around.
            plan, own = plans[key], pending.pop(key)
            streams = [_firings(database, one, leaders(one), until) for one in own]
            times = list(islice(heapq.merge(*streams, key=BY_TIME), share + 1))
            is_cut = any(leader.has_more for one in own for leader in leaders(one))
            plan.has_more |= is_cut or len(times) > share
            plan.coming = sorted([*plan.coming, *times[:share]], key=BY_TIME)
            plan.place_runs(until)


def _firings(
    database: Database, trigger: ListedTrigger, leaders: Sequence[Plan], until: int
) -> Iterator[Expected]:
    assert isinstance(trigger.spec, AfterSpec)
    if not trigger.spec.all:
        ends = (end for leader in leaders for end in _ends(leader, until))
        return (Expected(end, "after", day=str(day)) for end, day in ends)
    first_ends: dict[date, dict[str, int]] = defaultdict(dict)
    for leader in leaders:
        key = name_key(leader.workflow.name)
        for end, day in _ends(leader, until):
            first_ends[day].setdefault(key, end)
    wanted = [name_key(name) for name in trigger.spec.followed_workflows]
    days = joined_days.progress_of(database, trigger.id, first_ends, wanted) if first_ends else {}
    found = []
    for day, done in days.items():
        lacking = [key for key in wanted if key not in done]
        if lacking and all(key in first_ends[day] for key in lacking):
            last = max(first_ends[day][key] for key in lacking)
            found.append(Expected(last, "after", day=str(day)))
    return iter(sorted(found, key=BY_TIME))


def _ends(plan: Plan, until: int) -> Iterator[tuple[int, date]]:
    """Yield the expected ends of the workflow's runs in order, each with the run's day."""
    try:
        zone = parse_zone(plan.workflow.options.timezone).key
    except InputError:  # The publisher's machine may know a zone that this one does not.
        zone = "UTC"
    live = sorted(plan.live, key=lambda run: run.end)
    for run in heapq.merge(live, plan.coming, key=lambda run: run.end):
        if run.end and run.end < until and not run.is_replaced:
            yield run.end, day_of(run.day, run.due_at, zone)
