"""Acknowledges failures, which takes them off the overview without another run."""

from contextlib import suppress

from aurora_hosting.common.field_errors import FieldError, StaleError
from aurora_hosting.common.instants import to_instant, to_text
from aurora_hosting.errors import AuroraError, InputError
from aurora_hosting.insight.models import Acknowledged
from aurora_hosting.models import Run, Status
from aurora_hosting.store.access.audit import AuditEntry, current_actor, recorded
from aurora_hosting.store.reports import failures
from aurora_hosting.store.runs import unhandled
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import ConflictError
from aurora_workflows._protocol.storable import storable

LONGEST_NOTE = 1000
MOST_AT_ONCE = 50_000  # This is more than a month of failures of a job that runs every minute.


def acknowledge(database: Database, run: Run, note: str, *, and_earlier: bool) -> Acknowledged:
    note = _checked_note(note)
    if run.step:
        raise InputError(
            f"Run {run.id} is the step {run.step} of run {run.parent_id}. Acknowledge that run."
        )
    while ids := _chosen(database, run, and_earlier=and_earlier):
        what = f"run {run.id}" if ids == [run.id] else f"{len(ids):,} up to run {run.id}"
        with suppress(ConflictError):
            with recorded("run.acknowledge", run.workflow, f"{what}: {note}", run=run.id):
                unhandled.acknowledge(database, ids, current_actor(), note)
            return _result(database, run, len(ids))
    raise _nothing_to_do(database, run)


def acknowledged_by(database: Database, run: Run, entry: AuditEntry) -> Acknowledged:
    """Return the result of the earlier request that wrote this audit entry."""
    count = failures.count_acknowledged(database, run.workflow_id, to_instant(entry.at))
    return _result(database, run, count)


def _result(database: Database, run: Run, count: int) -> Acknowledged:
    return Acknowledged(run.workflow, count, failures.count_unhandled(database, run.workflow_id))


def _checked_note(note: str) -> str:
    text = storable(note.replace("\r\n", "\n").strip())
    if 0 < len(text) <= LONGEST_NOTE:
        return text
    cause = (
        f"The note has {len(text):,} characters. Shorten it to {LONGEST_NOTE:,}."
        if text
        else "The note is empty. Say what was done about the failure, or why nothing is needed."
    )
    raise FieldError(cause, {"note": cause})


def _chosen(database: Database, run: Run, *, and_earlier: bool) -> list[int]:
    if not run.finished_at:
        return []
    if and_earlier:
        ended_at = to_instant(run.finished_at)
        return failures.unhandled_up_to(database, run.workflow_id, run.id, ended_at, MOST_AT_ONCE)
    failure = failures.aftermath_of(database, run.id).failure
    return [run.id] if failure and not failure.acknowledged_at else []


def _nothing_to_do(database: Database, run: Run) -> AuroraError:
    retries, continuation, failure = failures.aftermath_of(database, run.id)
    if failure and failure.acknowledged_at:
        who, when = failure.acknowledged_by, to_text(failure.acknowledged_at)
        return StaleError(f"{who} already acknowledged run {run.id} at {when}: {failure.note}")
    if later := continuation or max(retries, default=None):
        how = "continued" if continuation else "retried"
        return StaleError(f"Run {run.id} was already {how}, by run {later}.")
    if run.status != Status.ERROR:
        cause = f"Run {run.id} is {run.status}, so it is no unhandled failure."
    elif run.parent_id:
        cause = f"Run {run.id} has passed its failure on to its parent, run {run.parent_id}."
    else:
        cause = f"Run {run.id} is no unhandled failure."
    return AuroraError(f"{cause} `aurora runs --unhandled` lists those.")
