"""Commands that start, control and show runs."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from aurora_hosting.cli.flags import (
    Day,
    Name,
    Parameters,
    RunId,
    ScriptArguments,
    SharedFlags,
    Text,
    json_argument,
)
from aurora_hosting.cli.output import note, to_json
from aurora_hosting.cli.times import past_time
from aurora_hosting.cli.views.files import output_summary
from aurora_hosting.cli.views.overview import monitor_lines, overview_lines
from aurora_hosting.cli.views.runs import run_details, run_table
from aurora_hosting.cli.watching import NOT_ENDED, live_runs, wait_and_explain, wait_briefly
from aurora_hosting.errors import DatabaseError, DatabaseUnavailableError, InputError
from aurora_hosting.models import LogLine, Run, StartedRun, Status

if TYPE_CHECKING:
    from aurora_hosting.client import Client

SHOWN_TASKS, MOST_TASKS = 30, 10_000

Wait = Annotated[bool, Option("--wait", help="Wait for its end. Exit 1 unless it completes.")]
Key = Annotated[Text, Option("--key", metavar="TEXT", help="A repeat with this key does nothing.")]


def start(
    shared: SharedFlags,
    arguments: ScriptArguments,
    name: Name,
    parameters: Parameters = None,
    day: Day = None,
    title: Annotated[
        Text, Option(metavar="TEXT", help="While a run with this title is live, return that one.")
    ] = None,
    key: Annotated[
        Text, Option(metavar="TEXT", help="If a run was ever started with this key, return it.")
    ] = None,
    only: Annotated[Text, Option(metavar="STEP", help="Run only this step of a pipeline.")] = None,
    wait: Wait = False,
) -> None:
    """Queue a run of a workflow."""
    from aurora_hosting.parameters.typed_text import parse_assignments

    values = parse_assignments(parameters or ())
    with shared.client() as client:
        run = client.submit(
            name, values, title=title, key=key, arguments=arguments, day=day, only=only
        )
        report_start(shared, client, run, wait=wait)


def retry(
    shared: SharedFlags,
    run_id: RunId,
    same_version: Annotated[bool, Option("--same-version", help="Use the run's code.")] = False,
    latest: Annotated[
        bool, Option("--latest", help="Use the newest code, and no saved task.")
    ] = False,
    fresh: Annotated[bool, Option("--fresh", help="Use none of its saved tasks.")] = False,
    key: Key = None,
    wait: Wait = False,
) -> None:
    """Queue a new run like one that has ended. Its finished tasks are not repeated."""
    if same_version and latest:
        raise InputError("Choose one of --same-version and --latest.")
    with shared.client() as client:
        choice = latest if latest or same_version else None
        run = client.retry(run_id, latest=choice, fresh=fresh, key=key)
        report_start(shared, client, run, wait=wait)


def signal(
    shared: SharedFlags,
    target: Annotated[str, Argument(metavar="RUN_OR_TITLE", help="A live run's id or title.")],
    name: Annotated[str, Argument(metavar="NAME", help="What the workflow waits for.")],
    value: Annotated[str, Argument(metavar="[JSON]", help="What it gets.")] = "null",
    answers: Annotated[
        Text, Option(metavar="WAIT", help="Only this wait, as `aurora status RUN` names it.")
    ] = None,
    key: Key = None,
) -> None:
    """Send a signal to a run. It is kept until the run waits for it."""
    payload = json_argument(value)
    with shared.client() as client:
        run = client.signal(_id_or_text(target), name, payload, wait=answers, key=key)
    what = f"{name.strip()} to run {run.id} of {run.workflow} in {client.database}"
    shared.say(f"Sent {what}." if run.sent else f"Nothing was sent: that key already sent {what}.")
    shared.answer(run)


def cancel(shared: SharedFlags, run_id: RunId) -> None:
    """Cancel a run, and end its processes."""
    with shared.client() as client:
        [run] = wait_briefly(client, [client.cancel(run_id)])
    shared.say(_status_line(run, client))
    if not run.ended:
        shared.say(*filter(None, [run.reason, NOT_ENDED]))
    elif run.status != Status.CANCELLED:
        shared.say("It ended before it could be cancelled.")
    shared.answer(run)
    raise Exit(int(run.ended and run.status != Status.CANCELLED))


def list_runs(
    shared: SharedFlags,
    name: Annotated[Text, Argument(metavar="NAME", help="Only this workflow's.")] = None,
    status: Annotated[
        Text, Option("--status", metavar="STATUS", help=f"Queued, Unhandled, {', '.join(Status)}.")
    ] = None,
    unhandled: Annotated[bool, Option("--unhandled", help="As --status unhandled.")] = False,
    day: Annotated[Text, Option(metavar="DATE", help="Only those for this day.")] = None,
    node: Annotated[Text, Option("--node", metavar="NODE", help="Only those on this node.")] = None,
    title: Annotated[
        Text, Option(metavar="TEXT", help="Only those with this in the title.")
    ] = None,
    since: Annotated[
        Text, Option(metavar="TIME", help="Not those that ended earlier. 2h means 2 hours ago.")
    ] = None,
    until: Annotated[Text, Option(metavar="TIME", help="Only those that ended earlier.")] = None,
    before: Annotated[int | None, Option(metavar="RUN", help="Only lower ids than this.")] = None,
    limit: Annotated[int, Option(metavar="N", help="At most so many.")] = 50,
    slowest: Annotated[bool, Option("--slowest", help="The longest first.")] = False,
) -> None:
    """List runs, newest first."""
    if unhandled and status:
        raise InputError("Choose one of --unhandled and --status.")
    with shared.client() as client:
        runs = client.insight.runs(
            name,
            status="Unhandled" if unhandled else status,
            day=day,
            node=node,
            title=title,
            since=past_time("--since", since),
            until=past_time("--until", until),
            before=before,
            limit=limit,
            brief=not shared.json,
            slowest=slowest,
        )
    shared.answer(
        runs, run_table(runs, times_live_runs=slowest) if runs else ["No runs were found."]
    )


def status(
    shared: SharedFlags,
    run_id: Annotated[int | None, Argument(metavar="RUN", help="A run's id.")] = None,
    check: Annotated[
        bool, Option("--check", help="For a monitor: list the problems, and exit 1 if critical.")
    ] = False,
    strict: Annotated[
        bool, Option("--strict", help="The same, but exit 1 on a warning such as a failed run.")
    ] = False,
) -> None:
    """Show a run, or how the cluster is doing."""
    if run_id is None:
        _overview(shared, check=check or strict, strict=strict)
        return
    if check or strict:
        raise InputError("A check is of the whole cluster. Leave out the run's id.")
    with shared.client() as client:
        run, attempts = client.insight.run(run_id), client.attempts(run_id)
        tasks = client.tasks(run_id, MOST_TASKS if shared.json else SHOWN_TASKS)
        outputs = client.outputs.list(run)
    whole = {**vars(run), "attempts": attempts, "tasks": tasks, "outputs": outputs}
    details = run_details(run, attempts, tasks, run.executor)
    shared.answer(whole, [*details, *output_summary(run.id, outputs)])


def logs(
    shared: SharedFlags,
    target: Annotated[
        str, Argument(metavar="RUN_OR_NAME", help="A workflow's name means its latest run.")
    ],
    follow: Annotated[bool, Option("-f", "--follow", help="Go on until the run ends.")] = False,
    tail: Annotated[int | None, Option(metavar="N", help="Only the last lines.")] = None,
    attempt: Annotated[int | None, Option(metavar="N", help="Only this attempt's.")] = None,
    task: Annotated[Text, Option(metavar="NAME", help="Only what this task printed.")] = None,
    step: Annotated[Text, Option(metavar="NAME", help="Only this step of a pipeline.")] = None,
) -> None:
    """Print what a run wrote."""
    with shared.client() as client:
        lines = client.logs(
            _id_or_text(target), follow=follow, tail=tail, attempt=attempt, step=step
        )
        lines = (line for line in lines if task in (None, line.task))
        if shared.json:
            _print_json_array(lines, flush=follow)
        else:
            for line in lines:
                is_marked = line.step and line.step.casefold() != (step or "").casefold()
                print(f"[{line.step}] {line.line}" if is_marked else line.line, flush=follow)


def _id_or_text(target: str) -> int | str:
    return int(target) if re.fullmatch(r"\s*[0-9]{1,30}\s*", target) else target


def _print_json_array(lines: Iterable[LogLine], *, flush: bool) -> None:
    """Print the lines as a JSON array as they arrive. The array is closed even after an error."""
    try:
        print("[", end="")
        for number, line in enumerate(lines):
            print(f"{',' if number else ''}\n  {to_json(line)}", end="", flush=flush)
    finally:
        print("\n]")


def _status_line(run: Run, client: "Client") -> str:
    return f"Run {run.id} of {run.workflow} is {run.status} in {client.database}."


def report_start(shared: SharedFlags, client: "Client", started: StartedRun, *, wait: bool) -> None:
    run: Run = started
    if started.found_by:
        holder = "a live run has that title" if started.found_by == "title" else "that key was used"
        shared.say(f"Nothing was started: {holder}.")
    shared.say(_status_line(run, client))
    if not wait:
        hint = f"Follow it with `aurora logs {run.id} --follow`, or see `aurora status {run.id}`."
        shared.answer(run, filter(None, [run.reason, hint]))
        return
    try:
        run = wait_and_explain(client, run)
    except KeyboardInterrupt:
        note(f"Run {run.id} goes on. `aurora cancel {run.id}` ends it.")
        raise
    ended = replace(started, **vars(run))
    outputs = output_summary(run.id, client.outputs.list(run))
    details = client.insight.run(run)
    whole = {**vars(ended), "steps": details.steps} if details.steps else ended
    shared.answer(whole, ["", *run_details(details, client.attempts(run)), *outputs])
    raise Exit(int(run.status != Status.COMPLETED))


def _overview(shared: SharedFlags, *, check: bool, strict: bool) -> None:
    is_for_monitor = check and not shared.json
    try:
        with shared.client() as client:
            overview = client.insight.overview()
            live = [] if is_for_monitor else live_runs(client)
    except (DatabaseError, DatabaseUnavailableError) as error:
        if not is_for_monitor:
            raise
        shared.say(f"CRITICAL: {error}")  # Monitors read only standard output.
        raise Exit(1) from None
    lines = monitor_lines(overview) if check else overview_lines(overview, live)
    shared.answer({**vars(overview), "runs": live}, lines)
    raise Exit(int(check and any(strict or one.is_critical for one in overview.problems)))
