"""Builds a workflow's durations over time, and the lists of slow runs."""

import heapq

from aurora_hosting.common.instants import SECOND, to_datetime
from aurora_hosting.insight.timing.models import Durations, RunLength, SlowRuns
from aurora_hosting.insight.timing.usual import (
    in_seconds,
    is_slow,
    remembered_lengths,
    usual_lengths,
)
from aurora_hosting.models import Status
from aurora_hosting.options import Mode
from aurora_hosting.store.reports import counts, lengths
from aurora_hosting.store.reports.lengths import NamedWorkflow, TimedRun
from aurora_hosting.store.reports.totals import HOUR, TotalsScope
from aurora_hosting.store.sql.database import Database

MOST_SEARCHED = 100_000

_ONLY_THE_LAST = (
    f"Over {MOST_SEARCHED:,} runs have ended in this time, so only the last {lengths.LAST_FEW} of "
    "each workflow are compared. `aurora runs --slowest` compares all."
)


def durations_of(database: Database, workflow: NamedWorkflow, count: int) -> Durations:
    is_service = workflow.options.mode == Mode.ALWAYS
    usual = None if is_service else usual_lengths(database, [workflow.id]).get(workflow.id)
    found = reversed(lengths.newest(database, workflow.id, count))
    runs = [_described(run, workflow, usual, 0) for run in found]
    return Durations(workflow.name, in_seconds(usual), runs)


def slow_runs(database: Database, since: int, now: int, count: int) -> SlowRuns:
    live = sorted(lengths.live(database), key=lambda run: -run.started_at)
    oldest = {run.workflow_id: run for run in live}
    hours = counts.totals_by(database, TotalsScope.HOUR, since - since % HOUR).values()
    is_busy = sum(hour.completed + hour.failed + hour.cancelled for hour in hours) > MOST_SEARCHED
    ended = lengths.longest_of_each(database, since, among_last=is_busy)
    # A run that has ended between the two reads counts once, as ended.
    found = {run.id: run for run in (*oldest.values(), *ended)}
    workflows = lengths.named_workflows(database)
    # A service is meant to go on, so it is never slow.
    jobs = {key for key, one in workflows.items() if one.options.mode != Mode.ALWAYS}
    took = {run: _length(run, now) for run in found.values() if run.workflow_id in jobs}
    slowest = heapq.nlargest(count, took, key=took.__getitem__)
    doubtful = [run for run, length in took.items() if is_slow(length, 0)]
    wanted = [workflows[key] for key in {run.workflow_id for run in (*slowest, *doubtful)}]
    usual = remembered_lengths(database, wanted)
    unusual = [run for run in doubtful if is_slow(took[run], usual.get(run.workflow_id))]
    unusual.sort(key=lambda run: (bool(run.finished_at), (usual[run.workflow_id] or 0) - took[run]))

    def described(runs: list[TimedRun]) -> list[RunLength]:
        return [
            _described(r, workflows[r.workflow_id], usual.get(r.workflow_id), now) for r in runs
        ]

    lists = described(slowest), described(unusual[:count])
    return SlowRuns(to_datetime(since), *lists, len(unusual), [_ONLY_THE_LAST] * is_busy)


def _length(run: TimedRun, now: int) -> int:
    return max((run.finished_at or now) - run.started_at, 0)


def _described(run: TimedRun, workflow: NamedWorkflow, usual: int | None, now: int) -> RunLength:
    return RunLength(
        run_id=run.id,
        workflow=workflow.name,
        team=workflow.options.team,
        status=Status(run.status),
        started_at=to_datetime(run.started_at),
        finished_at=to_datetime(run.finished_at) if run.finished_at else None,
        seconds=_length(run, now) / SECOND,
        usual_seconds=in_seconds(usual),
        is_slow=is_slow(_length(run, now), usual),
        is_partial=bool(run.is_partial),
    )
