"""Builds the grid of days by steps, which shows how a pipeline has been doing."""

from collections.abc import Sequence
from datetime import date

from aurora_hosting.insight.step_models import DeclaredStep, GridCell, GridDay, StepGrid
from aurora_hosting.insight.steps import declared, not_begun, pipeline_of, progress_of
from aurora_hosting.models import Run
from aurora_hosting.pipelines.definition import Pipeline
from aurora_hosting.pipelines.stored import load_pipeline
from aurora_hosting.store.pipelines import views
from aurora_hosting.store.pipelines.views import SeenStep
from aurora_hosting.store.reports import search
from aurora_hosting.store.reports.run_filters import RunSearch
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.workflows.definitions import WorkflowRecord

MOST_RUNS = 1000  # The days come from this many of the newest runs.


def grid_of(database: Database, workflow: WorkflowRecord, days: int) -> StepGrid:
    """Return the newest run of each of the last days that have one."""
    if not workflow.version.pipeline:
        return StepGrid([], [])
    newest: dict[date, Run] = {}
    for run in search.newest_runs(database, [RunSearch(workflow.id)], MOST_RUNS, brief=True):
        newest.setdefault(run.day, run)
    runs = [newest[day] for day in sorted(newest, reverse=True)[:days]]
    of_version = {run.version: run for run in runs}
    pipelines = {number: pipeline_of(database, run) for number, run in of_version.items()}
    rows = views.whole_steps_of(database, [run.id for run in runs])
    current = load_pipeline(workflow.version.pipeline)
    return StepGrid(
        [DeclaredStep(**declared(step)) for step in current.steps.values()],
        [_day(run, pipelines[run.version], own) for run, own in zip(runs, rows, strict=True)],
    )


def _day(run: Run, pipeline: Pipeline | None, rows: Sequence[SeenStep]) -> GridDay:
    stored, cells = {row.name: row for row in rows}, {}
    for name, step in pipeline.steps.items() if pipeline else ():
        seen = progress_of(stored[name], step, run) if name in stored else not_begun(step, run, {})
        began, ended = seen.started_at, seen.finished_at
        duration = (ended - began).total_seconds() if began and ended else None
        cells[name] = GridCell(seen.status, seen.run_id, duration)
    return GridDay(run.day, run.id, run.status, run.version, cells)
