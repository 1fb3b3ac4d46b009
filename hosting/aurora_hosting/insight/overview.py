"""Builds the cluster's overview and its totals."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import accumulate

from aurora_hosting.common.instants import SECOND, to_datetime
from aurora_hosting.insight.models import ClusterOverview, Due, PeriodTotals, Totals, WorkflowTotals
from aurora_hosting.insight.problems import ClusterState, find_problems
from aurora_hosting.insight.status_reasons import Describer, next_run_at
from aurora_hosting.models import Status
from aurora_hosting.store.cluster import duty_problems
from aurora_hosting.store.reports import activity, counts, failures, overview
from aurora_hosting.store.reports.totals import (
    BANDS,
    DAY,
    HOUR,
    MINUTE,
    Total,
    TotalsScope,
)
from aurora_hosting.store.sql.database import Database
from aurora_hosting.triggers.joins import overdue_days
from aurora_hosting.triggers.listing import list_triggers

MOST_PROBLEMS = 100
MOST_DUE = 10

_NO_RUNS = Total(0, 0, 0, 0, 0, 0)


def read_cluster_state(database: Database) -> ClusterState:
    """Read everything that the overview and the list of problems need."""
    describer, triggers = Describer(database), list_triggers(database)
    now = describer.cluster.now
    workflows = {one.id: one for one in overview.live_states(database)}
    unhandled = failures.unhandled(database, workflows)
    return ClusterState(
        describer,
        describer.nodes(),
        workflows,
        activity.read_activity(database),
        triggers,
        duty_problems.current(database),
        unhandled,
        failures.newest_unhandled(database, (one.workflow_id for one in unhandled[:MOST_PROBLEMS])),
        [(one.workflow_id, day) for one in triggers for day in overdue_days(database, one, now)],
    )


def overview_of(database: Database, state: ClusterState) -> ClusterOverview:
    now, live, found = state.now, state.activity, find_problems(state)
    on_nodes = Counter(run.status for run in live.on_nodes if not run.step)
    unpaused = {one.id for one in state.workflows.values() if not one.paused}
    ready_since = (b.since for b in live.backlogs if b.since and b.workflow_id in unpaused)
    last_day, hours = _last_day(database, now)
    kinds = Counter(problem.kind for problem in found)
    kinds["failing"] = len(state.unhandled)  # Only the newest of these were described.
    return ClusterOverview(
        database=database.address.target.describe(),
        now=to_datetime(now),
        paused=state.is_paused,
        master=state.master,
        nodes=state.nodes,
        workflows=len(state.workflows),
        pending=sum(backlog.runs for backlog in live.backlogs) + on_nodes[Status.SCHEDULED],
        running=on_nodes[Status.RUNNING],
        waiting=live.waiting,
        queue_age=max(now - min(ready_since, default=now), 0) / SECOND,
        last_day=last_day,
        hours=hours,
        problems=found[:MOST_PROBLEMS],
        problem_counts=dict(+kinds),
        due=_due(state),
        unhandled=sum(one.runs for one in state.unhandled),
    )


def totals_of(database: Database, state: ClusterState) -> Totals:
    failing = overview.failing_workflows(database)
    unhandled = {one.workflow_id: one.runs for one in state.unhandled}
    bands, own = (
        counts.totals_by(database, scope) for scope in (TotalsScope.BAND, TotalsScope.WORKFLOW)
    )
    limits = [*(band / SECOND for band in BANDS[:-1]), math.inf]
    within = accumulate(bands.get(band, _NO_RUNS).completed for band in BANDS)
    return Totals(
        *_sums(bands.values()),
        dict(zip(limits, within, strict=True)),
        [
            WorkflowTotals(
                one.name,
                *_sums([own.get(one.id, _NO_RUNS)]),
                one.id in failing,
                unhandled.get(one.id, 0),
            )
            for one in state.workflows.values()
        ],
    )


def _sums(totals: Collection[Total]) -> tuple[int, int, int, float]:
    """Return the numbers of completed, failed and cancelled runs, and the duration in seconds."""
    completed = failed = cancelled = duration = 0
    for total in totals:
        completed += total.completed
        failed += total.failed
        cancelled += total.cancelled
        duration += total.duration
    return completed, failed, cancelled, duration / SECOND


def _period_totals(start: int, totals: Collection[Total]) -> PeriodTotals:
    completed, failed, cancelled, duration = _sums(totals)
    mean = duration / completed if completed else None
    return PeriodTotals(to_datetime(start), completed, failed, cancelled, mean)


def _last_day(database: Database, now: int) -> tuple[PeriodTotals, list[PeriodTotals]]:
    start = now - now % MINUTE - DAY
    minutes = counts.totals_by(database, TotalsScope.MINUTE, start)
    by_hour = defaultdict(list)
    for minute, total in minutes.items():
        by_hour[min(minute, now) // HOUR].append(total)  # The clock may have been set back.
    hours = range(start // HOUR, now // HOUR + 1)
    return _period_totals(start, minutes.values()), [
        _period_totals(h * HOUR, by_hour[h]) for h in hours
    ]


def ended_since(database: Database, status: Status, since: int) -> int:
    """Return how many runs have ended with this status since then, including deleted runs.

    `since` must be the start of a minute within the last day.
    """
    completed, failed, cancelled, _ = _sums(
        counts.totals_by(database, TotalsScope.MINUTE, since).values()
    )
    by_status = {Status.COMPLETED: completed, Status.ERROR: failed, Status.CANCELLED: cancelled}
    return by_status.get(status, 0)


def _due(state: ClusterState) -> list[Due]:
    timed = ((at, one.id) for one in state.workflows.values() if (at := next_run_at(one)))
    first = [(at, state.workflows[key]) for at, key in heapq.nsmallest(MOST_DUE, timed)]
    return [Due(one.name, to_datetime(at), state.describer.why_blocked(one)) for at, one in first]
