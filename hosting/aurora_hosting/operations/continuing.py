"""Continues a run that has ended, on the workflow's current code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from aurora_hosting.common.field_errors import StaleError
from aurora_hosting.errors import AuroraError, InputError
from aurora_hosting.models import Continuation, ContinuedRun, Run, Status
from aurora_hosting.operations.lookup import find_workflow
from aurora_hosting.operations.runs import check_can_repeat, start_one
from aurora_hosting.store.runs.starts import Start
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import Query
from aurora_hosting.store.tasks import continuations
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_hosting.workflows.continuing.carried import Choice
from aurora_hosting.workflows.continuing.inheritance import carry
from aurora_hosting.workflows.gates import Gates
from aurora_hosting.workflows.start_requests import retry_of


@dataclass(frozen=True)
class Draft:
    """A continuation that is decided, but not yet stored."""

    plan: Continuation
    workflow: WorkflowRecord
    start: Start
    queries: list[Query]
    audit_detail: str


def draft(
    database: Database,
    run: Run,
    repeat: Sequence[str],
    skip: Sequence[str],
    parameters: Mapping[str, Any],
) -> Draft:
    choice = _checked_choice(repeat, skip)
    if run.step and not run.is_test:
        raise InputError(
            f"Run {run.id} is the step {run.step} of run {run.parent_id}. Continue that run: "
            f"`aurora continue {run.parent_id}`."
        )
    check_can_repeat(run)
    newest = _check_chain(database, run.id)
    workflow = find_workflow(database, run.workflow)
    known = _known_parameters(workflow, run.parameters)
    _, start = retry_of(workflow, replace(run, parameters=known), True, database, parameters)
    Gates(database, workflow).check_only(start.only_step)
    carried = carry(database, workflow, run, start, choice)
    if gone := [name for name in run.parameters if name not in known]:
        carried.notes.append(f"The new code has no parameter {', '.join(gone)}.")
    plan = Continuation(
        continues=run.id,
        workflow=workflow.name,
        version=workflow.version.number,
        day=run.day,
        is_pipeline=bool(workflow.version.pipeline),
        kept=carried.kept,
        to_run=carried.to_run,
        skipped=carried.skipped,
        notes=carried.notes,
    )
    _check_has_work(run, plan)
    if plan.kept and continuations.has_lost_files(database, run.id):
        raise AuroraError(
            f"The files that run {run.id} wrote are no longer stored, so none of its work can be "
            f"kept. `aurora retry {run.id} --latest` repeats all of it."
        )
    guard = continuations.unchanged_guard(start.start_key, newest, needs_files=bool(plan.kept))
    asked = [f"skip {name}" for name in plan.skipped] + [f"from {name}" for name in choice.repeat]
    detail = ", ".join([f"run {run.id}", *asked, *(f"parameter {name}" for name in parameters)])
    return Draft(plan, workflow, start, [guard, *carried.queries], detail)


def store(database: Database, wanted: Draft) -> ContinuedRun:
    old_id = wanted.plan.continues

    def refuse() -> NoReturn:
        _check_chain(database, old_id)
        raise StaleError(f"Run {old_id} has just changed, so it was not continued. Try again.")

    audit = "run.continue", wanted.audit_detail
    started = start_one(
        database, wanted.workflow, wanted.start, wanted.queries, audit=audit, on_conflict=refuse
    )
    if started.found_by:
        _check_chain(database, old_id)
        raise AuroraError(
            f"Run {started.id} has the same title, and is still {started.status}. Let it end, or "
            "cancel it."
        )
    return ContinuedRun(**vars(started), plan=wanted.plan)


def _checked_choice(repeat: Sequence[str], skip: Sequence[str]) -> Choice:
    repeat, skip = (
        [name.strip() for name in ([names] if isinstance(names, str) else names)]
        for names in (repeat, skip)
    )
    skipped = {name.casefold() for name in skip}
    if both := [name for name in repeat if name.casefold() in skipped]:
        raise InputError(f"{both[0]!r} cannot be both repeated and skipped. Choose one.")
    return Choice(repeat, skip)


def _check_chain(database: Database, run_id: int) -> int:
    """Refuse if another run has taken over this run's work. Return the chain's newest id.

    A retry that failed before it finished anything has taken over nothing.
    """
    chain = continuations.relatives(database, run_id)
    newest = max([run_id, *(one.id for one in chain)])
    for one in chain:
        has_done_work = one.continues or one.has_progress or one.status == Status.COMPLETED
        if not one.status.has_ended or (one.id > run_id and has_done_work):
            how = "continued" if one.continues else "retried"
            last = chain[-1] if one.status.has_ended else one
            advice = (
                f"Continue run {last.id} instead."
                if last.status in (Status.ERROR, Status.CANCELLED)
                else f"Run {last.id} is {last.status}."
            )
            raise AuroraError(f"Run {run_id} was already {how}, by run {one.id}. {advice}")
    return newest


def _known_parameters(workflow: WorkflowRecord, given: Mapping[str, Any]) -> dict[str, Any]:
    schema = workflow.version.parameter_schema
    if not schema or schema.get("additionalProperties", True) is not False:
        return dict(given)
    return {name: value for name, value in given.items() if name in schema["properties"]}


def _check_has_work(run: Run, plan: Continuation) -> None:
    may_call_more = plan.kept and not plan.is_pipeline and plan.version != run.version
    if run.status == Status.COMPLETED and not (plan.to_run or plan.skipped or may_call_more):
        one = "--from repeats a part of it, and " * bool(plan.kept)
        raise AuroraError(
            f"Run {run.id} has completed, so nothing is left to do. {one}"
            f"`aurora retry {run.id} --latest` repeats all of it."
        )
