"""Routes that start, read and control runs."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from aurora_hosting.access.rights import Role
from aurora_hosting.access.scope import require
from aurora_hosting.client import Client
from aurora_hosting.errors import AuroraError, DatabaseError, DatabaseUnavailableError, InputError
from aurora_hosting.insight.models import Acknowledged, RunDetails
from aurora_hosting.models import (
    Attempt,
    Continuation,
    ContinuedRun,
    Run,
    SignalledRun,
    StartedRun,
    Task,
)
from aurora_hosting.operations.backfill import Backfilled
from aurora_hosting.parameters.typed_text import argument_lines, json_argument
from aurora_hosting.store.access.audit import AuditEntry
from aurora_hosting.web.access import (
    LARGEST_PAGE,
    TEAM_OPERATOR,
    TEAM_VIEWER,
    Before,
    Body,
    Caller,
    Id,
    Limit,
    Pooled,
)
from aurora_hosting.web.idempotency import Once
from aurora_hosting.web.parameter_form import read_parameters
from aurora_hosting.web.redaction import as_seen_by

router = APIRouter(prefix="/api", tags=["runs"])

MOST_TASKS = 10_000


class Start(Body):
    parameters: dict[str, Any] | None = None
    typed: dict[str, str] | None = None  # These parameters are texts, read as `-p` reads them.
    lines: str = ""  # These are more parameters, as NAME=VALUE lines.
    title: str | None = None
    key: str | None = None
    arguments: list[str] | None = None
    argument_lines: str = ""  # This may take the place of `arguments`, with one on each line.
    day: str | None = None  # This is a date such as 2027-03-31. The default is today.
    only: str | None = None  # Only this step of a pipeline runs.


class Retry(Body):
    latest: bool | None = None  # This is required if a newer version exists.
    fresh: bool = False
    key: str | None = None  # All callers share this key, as in a start.


class Continue(Body):
    repeat: list[str] = Field([], alias="from")  # These run again, with all that follow them.
    skip: list[str] = Field([])  # These count as done.
    parameters: dict[str, Any] | None = None
    typed: dict[str, str] | None = None
    lines: str = ""
    dry_run: bool = False
    key: str | None = None


class Acknowledge(Body):
    note: str  # This says what was done, or why nothing is needed.
    and_earlier: bool = False  # This adds the workflow's failures from before the run's end.


class Signal(Body):
    name: str
    value: Any = None
    text: str | None = None  # This is the value as typed JSON, in place of `value`.
    wait: str | None = None  # This is the key of the wait that the signal must answer.
    key: str | None = None  # All callers share this key, as in a start.


class TitledSignal(Signal):
    title: str


class Backfill(Body):
    start: str = Field(alias="from")  # These are days or times, in the workflow's zone.
    end: str = Field(alias="to")
    dry_run: bool = False
    forgotten: bool = False


class RunIds(Body):
    ids: Annotated[list[int], Field(max_length=LARGEST_PAGE)]


@dataclass(frozen=True)
class Cancellation:
    id: int
    cancelled: bool
    detail: str | None  # This says why the run was not cancelled.


@router.post("/workflows/{name}/runs", dependencies=[TEAM_OPERATOR], status_code=201)
def start_run(
    client: Pooled, caller: Caller, once: Once, name: str, body: Start | None = None
) -> StartedRun:
    """Start a run. If a run has that key, or a live run has that title, return that run instead."""
    start = body or Start()
    arguments = argument_lines(start.argument_lines) or start.arguments
    if arguments is not None:
        require(Role.DEPLOYER, client.workflow(name).team, "Giving a script `arguments`")
    parameters = read_parameters(start.parameters or {}, start.typed or {}, start.lines)
    submit = partial(
        client.submit,
        name,
        parameters,
        title=start.title,
        key=start.key,
        arguments=arguments,
        day=start.day,
        only=start.only,
    )
    return as_seen_by(caller, once(client, start, submit, client.run_made_by))


@router.post("/workflows/{name}/backfill", dependencies=[TEAM_OPERATOR])
def backfill_runs(client: Pooled, once: Once, name: str, body: Backfill) -> list[Backfilled]:
    """Queue a run for each past due time that has had none. So a repeat queues nothing."""
    act = partial(client.backfill, name, **dict(body))
    # A long backfill takes several transactions, so a repeat queues what is still missing.
    return once(client, body, act, lambda entry: act())


@router.get("/workflows/{name}/runs", dependencies=[TEAM_VIEWER])
def list_runs_of_workflow(
    client: Pooled,
    caller: Caller,
    name: str,
    status: str | None = None,
    before: Before = None,
    limit: Limit = 50,
) -> list[Run]:
    """List the workflow's runs, newest first."""
    found = client.insight.runs(name, status=status, before=before, limit=limit, brief=True)
    return as_seen_by(caller, found)


@router.post("/runs/cancel", dependencies=[TEAM_OPERATOR])
def cancel_runs(client: Pooled, body: RunIds) -> list[Cancellation]:
    """Cancel several runs. An ended or unknown run is reported, and does not stop the others."""
    outcomes = []
    for run_id in dict.fromkeys(body.ids):
        try:
            client.cancel(run_id)
            outcomes.append(Cancellation(run_id, True, None))
        except (DatabaseError, DatabaseUnavailableError):
            raise
        except AuroraError as error:
            outcomes.append(Cancellation(run_id, False, str(error)))
    return outcomes


@router.get("/runs/{id}", dependencies=[TEAM_VIEWER])
def get_run(client: Pooled, caller: Caller, id: Id) -> RunDetails:
    return as_seen_by(caller, client.insight.run(id))


@router.get("/runs/{id}/tasks", dependencies=[TEAM_VIEWER])
def list_tasks(
    client: Pooled, id: Id, limit: Annotated[int, Query(ge=1, le=MOST_TASKS)] = LARGEST_PAGE
) -> list[Task]:
    """List the run's last tasks, waits and other saved steps, oldest first."""
    return client.tasks(id, limit)


@router.get("/runs/{id}/attempts", dependencies=[TEAM_VIEWER])
def list_attempts(client: Pooled, caller: Caller, id: Id) -> list[Attempt]:
    """List the run's earlier attempts. The run itself describes its latest attempt."""
    return as_seen_by(caller, client.attempts(id), client.run(id).team)


@router.get("/runs/{id}/children", dependencies=[TEAM_VIEWER])
def list_children(
    client: Pooled, caller: Caller, id: Id, limit: Limit = LARGEST_PAGE, brief: bool = True
) -> list[Run]:
    return as_seen_by(caller, client.children(id, limit, brief=brief))


@router.post("/runs/{id}/cancel", dependencies=[TEAM_OPERATOR])
def cancel_run(client: Pooled, caller: Caller, id: Id) -> Run:
    """Cancel a run. A running one ends when its node has killed it."""
    return as_seen_by(caller, client.cancel(id))


@router.post("/runs/{id}/retry", dependencies=[TEAM_OPERATOR], status_code=201)
def retry_run(
    client: Pooled, caller: Caller, once: Once, id: Id, body: Retry | None = None
) -> StartedRun:
    """Start a new run that repeats one that has ended."""
    way = body or Retry()
    retry = partial(client.retry, id, latest=way.latest, fresh=way.fresh, key=way.key)
    return as_seen_by(caller, once(client, way, retry, client.run_made_by))


@router.post("/runs/{id}/continue", dependencies=[TEAM_OPERATOR], status_code=201)
def continue_run(
    client: Pooled,
    caller: Caller,
    once: Once,
    response: Response,
    id: Id,
    body: Continue | None = None,
) -> ContinuedRun | Continuation:
    """Start a run on the current code that keeps the finished steps or tasks of an ended one.

    With `dry_run`, only return what it would keep and run.
    """
    way = body or Continue.model_validate({})
    parameters = read_parameters(way.parameters or {}, way.typed or {}, way.lines)
    if way.dry_run:
        response.status_code = 200
        return client.plan_continuation(id, parameters, repeat=way.repeat, skip=way.skip)
    act = partial(
        client.continue_run, id, parameters, repeat=way.repeat, skip=way.skip, key=way.key
    )
    return as_seen_by(caller, once(client, way, act, client.continuation_made_by))


@router.post("/runs/{id}/acknowledge", dependencies=[TEAM_OPERATOR])
def acknowledge_run(client: Pooled, once: Once, id: Id, body: Acknowledge) -> Acknowledged:
    """Take a failed run off the overview, without running it again."""
    act = partial(client.acknowledge, id, body.note, and_earlier=body.and_earlier)
    return once(client, body, act, client.acknowledgement_made_by)


@router.post("/runs/{id}/signals", dependencies=[TEAM_OPERATOR])
def send_signal(client: Pooled, caller: Caller, once: Once, id: Id, body: Signal) -> SignalledRun:
    """Send a signal, which is kept until the run waits for it.

    With `wait`, the signal answers that wait or is refused.
    """
    return as_seen_by(caller, _signal(client, once, id, body))


@router.post("/signals", dependencies=[TEAM_OPERATOR])
def send_signal_by_title(
    client: Pooled, caller: Caller, once: Once, body: TitledSignal
) -> SignalledRun:
    """Send a signal to the live run that has this title."""
    return as_seen_by(caller, _signal(client, once, body.title, body))


def _signal(client: Client, once: Once, target: int | str, body: Signal) -> SignalledRun:
    value = body.value
    if body.text is not None:
        if value is not None:
            raise InputError("Give one of `value` and `text`.")
        value = json_argument(body.text.strip() or "null")

    def repeated(entry: AuditEntry) -> SignalledRun:
        return SignalledRun(**vars(client.run(entry.run_id or 0)), sent=True)

    send = partial(client.signal, target, body.name, value, wait=body.wait, key=body.key)
    return once(client, body, send, repeated)
