"""Formats runs for the terminal."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from aurora_hosting.cli.output import Cell, Lines, fields, table
from aurora_hosting.cli.views.failures import handling_fields
from aurora_hosting.cli.views.steps import step_table
from aurora_hosting.cli.views.values import (
    assignments,
    command_line,
    duration,
    local_time,
    state,
    took,
    value_text,
)
from aurora_hosting.common.messages import how_to_continue, name_runs
from aurora_hosting.insight.models import Executor, RunDetails
from aurora_hosting.models import Attempt, Run, Status, Task
from aurora_hosting.pipelines.planner import Unit


def run_table(runs: Sequence[Run], *, times_live_runs: bool = False) -> Lines:
    headers = ["RUN", "WORKFLOW", "STATUS", "ATTEMPT", "NODE", "DAY", "STARTED", "TOOK", "NOTE"]
    rows: Iterable[list[Cell]] = (
        [
            str(run.id),
            run.workflow,
            state(run.status),
            str(run.attempt),
            run.node or "",
            str(run.day),
            local_time(run.started_at),
            took(run) or (_so_far(run) if times_live_runs else ""),
            ": ".join(
                filter(
                    None,
                    [
                        run.title or run.step,
                        run.reason or run.current_task or run.error or result(run),
                    ],
                )
            ),
        ]
        for run in runs
    )
    return table(headers, rows, ends_in_remark=True)


def _so_far(run: Run) -> str:
    now = datetime.now(UTC)
    return duration(max((now - (run.started_at or now)).total_seconds(), 0))


def run_details(
    run: Run,
    earlier: Sequence[Attempt] = (),
    tasks: Sequence[Task] = (),
    executor: Executor | None = None,
) -> Lines:
    details = run if isinstance(run, RunDetails) else None
    code = "a draft" if run.is_test else f"version {run.version}"
    yield from fields(
        [
            ("Run", str(run.id)),
            ("Workflow", f"{run.workflow}, {code}"),
            ("Test", "This run is a test, and its effects are real." if run.is_test else None),
            ("Title", run.title),
            ("Status", state(run.status)),
            ("Reason", run.reason),
            ("Current task", run.current_task),
            ("Attempt", str(run.attempt)),
            (
                "Continues" if run.continues else "Retry of",
                f"run {run.retry_of}" if run.retry_of else None,
            ),
            ("Retried by", name_runs(details.retried_by) if details else None),
            (
                "Continued by",
                f"run {later}" if (later := details and details.continued_by) else None,
            ),
            ("Signals", "\n".join(_signals(details)) if details else None),
            ("Questions", "\n".join(_questions(details)) if details else None),
            ("Step", run.step and Unit(run.step, run.item).label),
            ("Only step", run.only_step),
            ("Child of", f"run {run.parent_id}" if run.parent_id else None),
            ("Node", run.node),
            ("Executor", f"on {executor.host}, {executor.platform}" if executor else None),
            ("Health check", local_time(executor.last_health_check_at) if executor else None),
            ("Folder", run.folder),
            ("Parameters", assignments(run.parameters)),
            ("Arguments", command_line(run.arguments or ())),
            ("Day", str(run.day)),
            ("Due", local_time(run.due_at)),
            ("Started", local_time(run.started_at)),
            ("Finished", local_time(run.finished_at)),
            ("Took", took(run)),
            ("Exit code", str(run.exit_code or "")),
            ("Result", result(run)),
            ("Error", run.error),
            ("File conflict", run.file_conflict),
            *(handling_fields(details) if details else ()),
        ]
    )
    if details and details.steps:
        yield ""
        yield from step_table(details.steps)
        needs_no_repair = run.is_test or details.continued_by or details.retried_by
        if run.status == Status.ERROR and not needs_no_repair:
            yield f"\n{how_to_continue(run.id)}"
    if earlier:
        yield ""
        yield from attempt_table(earlier)
    if tasks:
        yield ""
        yield from task_table(tasks)
    if run.traceback:
        yield f"\n{run.traceback.rstrip()}"


def _questions(run: RunDetails) -> Iterable[str]:
    for one in run.approvals:
        yield one.question
        yield f"    aurora approve {one.run_id} --question {one.id} [--reject]"


def _signals(run: RunDetails) -> Iterable[str]:
    for wait in run.waits:
        if wait.answered_at:
            yield f"{wait.signal} was sent at {local_time(wait.answered_at)}, and is not yet taken"
        else:
            yield f"{wait.signal} is awaited; to answer only this wait, add --answers {wait.key}"
    for kept in run.signals:
        yield f"{kept.name or 'One'} was sent at {local_time(kept.sent_at)}, and is kept"


def attempt_table(attempts: Sequence[Attempt]) -> Lines:
    return table(
        ["ATTEMPT", "NODE", "ENDED", "ERROR"],
        (
            [str(a.attempt), a.node or "", local_time(a.finished_at), a.error or ""]
            for a in attempts
        ),
        ends_in_remark=True,
    )


def task_table(tasks: Sequence[Task]) -> Lines:
    def remark(task: Task) -> str:
        share = "" if task.progress is None else f"{task.progress:.0%}"
        return " ".join(filter(None, [share, task.error or task.detail]))

    rows: Iterable[list[Cell]] = (
        [t.name, state(t.status), str(t.tries), local_time(t.started_at), took(t), remark(t)]
        for t in tasks
    )
    return table(["TASK", "STATUS", "TRIES", "STARTED", "TOOK", "NOTE"], rows, ends_in_remark=True)


def result(run: Run) -> str:
    if "result" in run.omitted:
        return f"(a long result: see `aurora status {run.id}`)"
    return "" if run.result is None else value_text(run.result)
