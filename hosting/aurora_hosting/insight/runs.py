"""Builds the details of one run: its waits, its signals and its retries."""

from aurora_hosting.common.instants import to_datetime
from aurora_hosting.insight.approvals import described
from aurora_hosting.insight.executors import executor_of
from aurora_hosting.insight.models import Acknowledgement, KeptSignal, RunDetails, SignalWait
from aurora_hosting.insight.status_reasons import Describer
from aurora_hosting.insight.steps import steps_of_run
from aurora_hosting.models import Run
from aurora_hosting.store.reports import failures
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.tasks import questions, signals
from aurora_workflows._protocol.steps import SIGNAL_PREFIX


def details_of_run(database: Database, stored: Run) -> RunDetails:
    describer = Describer(database)
    [run] = describer.runs([stored])
    known = {**vars(run), "steps": steps_of_run(database, run, describer)}
    if run.ended:
        retries, continuation, failure = failures.aftermath_of(database, run.id)
        if failure and failure.acknowledged_at:
            at = to_datetime(failure.acknowledged_at)
            known["acknowledgement"] = Acknowledgement(failure.acknowledged_by, at, failure.note)
        known["unhandled"] = bool(failure and not failure.acknowledged_at)
        return RunDetails(**known, retried_by=retries, continued_by=continuation)
    waits, kept = signals_of(database, run.id)
    known["approvals"] = [
        described(one) for one in questions.of_run(database, run.id) if one.is_open
    ]
    return RunDetails(**known, executor=executor_of(run, describer), waits=waits, signals=kept)


def signals_of(database: Database, run_id: int) -> tuple[list[SignalWait], list[KeptSignal]]:
    """Return the run's waits for signals, and the signals that no wait is about to take."""
    open_waits, untaken = signals.waits_and_signals(database, run_id)
    waits = []
    for wait in open_waits:
        answered_at = wait.answered_at
        due = next((one for one in untaken if one.signal_key == wait.signal_key), None)
        if due and not answered_at:
            untaken.remove(due)
            answered_at = due.sent_at
        answered = to_datetime(answered_at) if answered_at else None
        name = wait.step_name.removeprefix(SIGNAL_PREFIX)
        waits.append(SignalWait(wait.key, name, to_datetime(wait.started_at), answered))
    return waits, [KeptSignal(one.name, to_datetime(one.sent_at)) for one in untaken]
