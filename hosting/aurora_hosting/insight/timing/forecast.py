"""Builds the forecast: the coming due times, the expected load, and the clashes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from aurora_hosting.common.instants import to_datetime
from aurora_hosting.common.messages import MOST_NAMED, some_of
from aurora_hosting.insight.status_reasons import Describer
from aurora_hosting.insight.timing.clashes import changes_of, find_clashes, load_of
from aurora_hosting.insight.timing.followers import add_followers, following_triggers
from aurora_hosting.insight.timing.models import DueTime, Forecast
from aurora_hosting.insight.timing.plans import Expected, Plan, fair_shares
from aurora_hosting.insight.timing.usual import in_seconds, remembered_lengths
from aurora_hosting.options import Mode
from aurora_hosting.scheduling.placement import active_nodes
from aurora_hosting.store.reports import lengths, overview
from aurora_hosting.store.reports.later_runs import later_runs
from aurora_hosting.store.sql.database import Database

MOST_CLASHES = 100


def forecast_of(
    database: Database, now: int, until: int, limit: int, only: str | None = None
) -> Forecast:
    """With `only`, show only that workflow's part of the forecast."""
    describer, plans = Describer(database), _plans(database, now, until, limit, only)
    slots = sum(node.slots for node in active_nodes(describer.cluster))
    pools = {pool.name.casefold(): pool.size for pool in describer.cluster.pools}
    changes = changes_of(plans, now)
    clashes = find_clashes(plans, changes, slots, pools, only)
    shown = [plan for plan in plans if only in (None, plan.workflow.name)]
    shown.sort(key=lambda plan: plan.workflow.name.casefold())
    coming = [time for plan in shown for time in _described(plan, plan.coming, describer)]
    coming.sort(key=lambda time: time.due_at)
    return Forecast(
        since=to_datetime(now),
        until=to_datetime(until),
        due_times=coming,
        live=[time for plan in shown for time in _described(plan, plan.live, describer)],
        slots=slots,
        load=load_of(changes, now, until),
        clashes=clashes[:MOST_CLASHES],
        clash_count=len(clashes),
        notes=list(_notes(shown, limit)),
    )


def _plans(database: Database, now: int, until: int, limit: int, only: str | None) -> list[Plan]:
    """Return the plans of the workflows that have anything live or coming."""
    states, live = overview.workflow_states(database), lengths.live(database)
    triggers, later = following_triggers(database), defaultdict(list)
    # Each workflow may get a first run beyond the limit, and one more shows that it was cut.
    for queued in later_runs(database, now, until, 2 * (limit + len(states))):
        later[queued.workflow_id].append(queued)
    busy = {*triggers, *later, *(run.workflow_id for run in live)}
    plans = {
        one.id: Plan(one)
        for one in states
        if one.id in busy
        or one.options.mode == Mode.REPEAT
        or (one.next_due_at is not None and one.next_due_at <= until)
    }
    jobs = [plan.workflow for plan in plans.values() if plan.workflow.options.mode != Mode.ALWAYS]
    for key, usual in remembered_lengths(database, jobs).items():
        plans[key].usual = usual
    for run in live:
        if run.workflow_id in plans:
            plans[run.workflow_id].add_live(run, now, until)
    streams = {
        key: plan.due_times(later.get(key, ()), now, until)
        for key, plan in plans.items()
        if not plan.workflow.paused
    }
    # A workflow that was asked for by name has the whole limit to itself.
    own = {key: streams.pop(key) for key in list(streams) if plans[key].workflow.name == only}
    for key, times, has_more in (*fair_shares(own, limit), *fair_shares(streams, limit)):
        plans[key].coming, plans[key].has_more = times, has_more
        if key not in triggers:
            plans[key].place_runs(until)
    if triggers:
        add_followers(database, plans, triggers, until, limit)
    return list(plans.values())


def _described(plan: Plan, runs: Sequence[Expected], describer: Describer) -> list[DueTime]:
    if not runs:
        return []
    name, options, usual = plan.workflow.name, plan.workflow.options, in_seconds(plan.usual)
    reason = None if runs is plan.live else describer.why_blocked(plan.workflow)
    return [
        DueTime(
            workflow=name,
            due_at=(due_at := to_datetime(run.due_at)),
            source=run.source,
            is_estimate=run.source in ("repeat", "after") and not run.run_id,
            usual_seconds=usual,
            starts_at=None
            if run.is_skipped
            else due_at
            if run.start == run.due_at
            else to_datetime(run.start),
            ends_at=None if run.is_skipped else to_datetime(run.end),
            pool=options.pool,
            team=options.team,
            run_id=run.run_id,
            reason=reason,
            clashes=list(run.clashes),
            has_more=plan.has_more and run.source != "live" and run is runs[-1],
        )
        for run in runs
    ]


def _notes(plans: Sequence[Plan], limit: int) -> Iterator[str]:
    if cut := [plan.workflow.name for plan in plans if plan.has_more]:
        yield (
            f"To stay near the limit of {limit:,} due times, the later ones of {some_of(cut)} are "
            "left out. They count in no clash."
        )
    unknown = [plan for plan in plans if plan.problem]
    for plan in unknown[:MOST_NAMED]:
        yield f"The later due times of {plan.workflow.name} are unknown. {plan.problem}"
    if len(unknown) > MOST_NAMED:
        yield f"The later due times of {len(unknown) - MOST_NAMED:,} more workflows are unknown."
