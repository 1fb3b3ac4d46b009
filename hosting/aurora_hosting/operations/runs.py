"""Starts, retries, cancels and signals runs."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress

from aurora_hosting.access.scope import is_visible
from aurora_hosting.common.field_errors import FieldError, StaleError
from aurora_hosting.common.messages import name_runs
from aurora_hosting.errors import AuroraError, ForbiddenError, InputError, NotFoundError
from aurora_hosting.insight.steps import pipeline_of
from aurora_hosting.models import Run, StartedRun, Status, Workflow
from aurora_hosting.operations.live_tests import live_tests
from aurora_hosting.operations.lookup import find_run, find_workflow
from aurora_hosting.store.access.audit import recorded
from aurora_hosting.store.runs import draft_runs, starts
from aurora_hosting.store.runs.starts import LiveRun, Start
from aurora_hosting.store.runs.title_holders import title_holders
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import digest
from aurora_hosting.store.sql.statements import ConflictError, Query
from aurora_hosting.store.tasks import continuations, saved_steps, signals
from aurora_hosting.store.workflows import definitions
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_hosting.workflows.gates import Gates
from aurora_hosting.workflows.start_requests import checked_json, retry_of, start_batches
from aurora_workflows._protocol.storable import UNSTORABLE

MOST_REMEMBERED = 100


class Starter:
    """Starts runs. It caches each workflow, so that later starts need one round trip less."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: dict[str, WorkflowRecord] = {}

    def start(
        self, name: str, plan: Callable[[WorkflowRecord], Start], *, has_key: bool
    ) -> tuple[WorkflowRecord, StartedRun]:
        tried = None
        known = self._known.get(name)
        # Callers of the API share this cache. If the team has changed, so has the revision.
        if known and is_visible(known.options.team):
            # The cached workflow may be out of date.
            with suppress(InputError, ForbiddenError, ConflictError):
                tried = plan(known)
                Gates(self._database, known).check_only(tried.only_step)
                with recorded(
                    "run.start", known.name, tried.title or "", start_key=tried.start_key
                ):
                    [run] = starts.enqueue(
                        self._database, known, [tried], if_unchanged=True, if_new=True
                    )
                return known, StartedRun.of(run)
        if len(self._known) >= MOST_REMEMBERED:
            self._known.clear()
        self._known[name] = workflow = find_workflow(self._database, name)
        wanted = plan(workflow)
        Gates(self._database, workflow).check_only(wanted.only_step)
        # The first try may have committed, so its key is used again.
        if known and tried and known.id == workflow.id:
            wanted = wanted._replace(start_key=tried.start_key)
        return workflow, start_one(self._database, workflow, wanted, has_key=has_key)


def start_one(
    database: Database,
    workflow: WorkflowRecord,
    wanted: Start,
    after: Sequence[Query] = (),
    *,
    has_key: bool = False,
    audit: tuple[str, str] | None = None,
    on_conflict: Callable[[], object] = lambda: None,
) -> StartedRun:
    """Queue a run. If a run has the same key or title, return that run and change nothing.

    `has_key` says that the caller chose the key. The queries in `after` commit together with a new
    run. If one of them is a guard, `on_conflict` must raise an error when it has failed. `audit` is
    the action and the detail of the audit entry.
    """
    action, detail = audit or ("run.start", wanted.title or "")
    while True:
        with suppress(ConflictError):
            with recorded(action, workflow.name, detail, start_key=wanted.start_key):
                [run] = starts.enqueue(database, workflow, [wanted], after=after, if_new=True)
            return StartedRun.of(run)
        # If the caller did not choose the key, a run with it comes from our own try whose reply was
        # lost.
        if keyed := starts.run_with_key(database, wanted.start_key):
            return StartedRun.of(keyed, "key" if has_key else None)
        if holders := title_holders(database, workflow.id, [wanted]):
            return StartedRun.of(holders[wanted.title_key], "title")
        if not (still := definitions.find(database, workflow.name)[1]) or still.id != workflow.id:
            raise _deleted(workflow)
        on_conflict()


def start(
    database: Database, workflow: WorkflowRecord, wanted: Sequence[Start]
) -> list[StartedRun]:
    if len(wanted) == 1:
        return [start_one(database, workflow, wanted[0])]
    found = []
    for batch in start_batches(wanted):
        found += _start_batch(database, workflow, batch)
    return found


def _start_batch(
    database: Database, workflow: WorkflowRecord, batch: Sequence[Start]
) -> list[StartedRun]:
    holders = title_holders(database, workflow.id, batch)
    new, taken = [], set(holders)
    for start in batch:
        if not start.title_key or start.title_key not in taken:
            new.append(start)
            taken.add(start.title_key)
    with recorded("run.start", workflow.name, f"{len(new):,} run{'s' * (len(new) != 1)}"):
        queued = enqueue(database, workflow, new)
    made = dict(zip((start.start_key for start in new), queued, strict=True))
    holders |= {start.title_key: made[start.start_key] for start in new}
    return [
        StartedRun.of(made[start.start_key])
        if start.start_key in made
        else StartedRun.of(holders[start.title_key], "title")
        for start in batch
    ]


def check_can_repeat(run: Run) -> None:
    if run.is_test:
        raise InputError(
            f"Run {run.id} is a test of a draft, so it cannot be retried or continued. "
            "Test the draft again, or publish it and start a run."
        )
    if not run.ended:
        raise AuroraError(f"Run {run.id} is still {run.status}. Let it end, or cancel it.")


def retry(database: Database, run: Run, *, latest: bool | None, fresh: bool) -> StartedRun:
    def check_not_continued() -> None:
        for one in () if fresh or run.step else continuations.relatives(database, run.id)[::-1]:
            if one.continues and one.id > run.id:
                raise AuroraError(
                    f"Run {run.id} was continued by run {one.id}, so a retry would repeat work. "
                    "Retry or continue that run, or add --fresh to repeat everything."
                )

    check_can_repeat(run)
    check_not_continued()
    workflow, again = retry_of(find_workflow(database, run.workflow), run, latest, database)
    gates = Gates(database, workflow)
    gates.check_only(again.only_step)
    once = [] if latest or fresh else gates.check_retry(run, again.start_key)

    def on_conflict() -> None:
        check_not_continued()
        if once:
            raise StaleError(f"Someone else has just retried run {run.id}, with its approval.")

    inherited = [] if latest else saved_steps.inherit_queries(run.id, again.start_key)
    after = [] if fresh else [continuations.retry_guard(again.start_key), *once, *inherited]
    audit = "run.retry", name_runs([run.id])
    return start_one(database, workflow, again, after, audit=audit, on_conflict=on_conflict)


def enqueue(
    database: Database,
    workflow: WorkflowRecord,
    wanted: Sequence[Start],
    after: Sequence[Query] = (),
) -> list[Run]:
    try:
        return [
            run
            for batch in start_batches(wanted)
            for run in starts.enqueue(database, workflow, batch, after=after)
        ]
    except ConflictError:
        raise _deleted(workflow) from None


def _deleted(workflow: WorkflowRecord) -> NotFoundError:
    return NotFoundError(f"The workflow {workflow.name!r} was just deleted.")


def cancel(database: Database, run: Run) -> None:
    if run.status == Status.CANCELLED or (run.cancel_reason and not run.ended):
        return
    if run.ended:
        raise AuroraError(f"Run {run.id} has already ended {run.status}.")
    live, name = [LiveRun(run.id, run.node_id)], None if run.is_test else run.workflow
    with _recorded_cancel(run.workflow, run.team, live):
        starts.cancel(database, run.workflow_id, name, live, "Cancelled on request.")


def cancel_live(database: Database, workflow: Workflow) -> None:
    why = "The workflow was stopped."
    while live := starts.some_live_runs(database, workflow.id):
        with _recorded_cancel(workflow.name, workflow.team, live):
            starts.cancel(database, workflow.id, workflow.name, live, why)
    for test in live_tests(database, workflow.name):
        with _recorded_cancel(workflow.name, test.options.team, [LiveRun(test.run_id, None)]):
            draft_runs.cancel(database, test, why)


def signal(database: Database, run: Run, name: str, value: object, wait: str | None) -> None:
    """Send a signal. If `wait` is a step's key, the signal answers that wait or is refused."""
    if pipeline_of(database, run):
        raise InputError(
            f"Run {run.id} is a pipeline's, and takes no signal. Send it to the run of the step "
            f"that waits for it. `aurora status {run.id}` lists the steps."
        )
    name = _signal_name(database, run, name)
    if wait is not None and not (wait.isascii() and wait.isalnum() and len(wait) <= 32):
        raise InputError(f"{wait[:60]!r} is not the key of a wait.")
    with recorded("run.signal", run.workflow, f"{name} to run {run.id}", run=run.id, team=run.team):
        if signals.send(database, run, name, checked_json(value, "The signal"), wait):
            return
        if wait is None or find_run(database, run).ended:
            raise AuroraError(f"Run {run.id} has just ended.")
        raise StaleError(
            f"Nothing was sent: that wait of run {run.id} for {name!r} has already been "
            "answered, or is over."
        )


def _signal_name(database: Database, run: Run, name: str) -> str:
    """Drop the spaces around a name, unless the run waits for a name that has them."""
    if name != name.strip():
        waits, _ = signals.waits_and_signals(database, run.id)
        name = name if digest(name) in {one.signal_key for one in waits} else name.strip()
    if not name or UNSTORABLE.search(name):
        cause = "A signal needs a name: the text that the workflow waits for."
        raise FieldError(cause, {"name": cause})
    return name


def _recorded_cancel(
    name: str, team: str | None, live: list[LiveRun]
) -> AbstractContextManager[None]:
    only = live[0].id if len(live) == 1 else None
    return recorded("run.cancel", name, name_runs(run.id for run in live), run=only, team=team)
