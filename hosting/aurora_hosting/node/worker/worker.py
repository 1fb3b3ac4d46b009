"""Starts the runs that the database assigns to this node, and reports their output and ends."""

import math
import os

from aurora_config.settings import Settings, without_settings
from aurora_hosting.common.fault_points import fault_point
from aurora_hosting.errors import DatabaseBusyError, DatabaseError, DataRefusedError
from aurora_hosting.files.node_files import NodeFiles
from aurora_hosting.models import Status
from aurora_hosting.node import retry_or_end
from aurora_hosting.node.db_contact import DatabaseContact
from aurora_hosting.node.join import Identity
from aurora_hosting.node.locked_rows import LockedRows
from aurora_hosting.node.timing import KILL_GRACE, NodeTiming
from aurora_hosting.node.wakeup import Wakeup
from aurora_hosting.node.worker.call_handlers import CallHandlers
from aurora_hosting.node.worker.calls import CallQueue
from aurora_hosting.node.worker.held_run import HeldRun
from aurora_hosting.node.worker.preparer import Preparer
from aurora_hosting.node.worker.report_queue import ReportQueue
from aurora_hosting.node.worker.run_folders import RunFolders
from aurora_hosting.packages.credentials import without_index_logins
from aurora_hosting.store.cluster.heartbeat import StoredProblems
from aurora_hosting.store.runs import attempts
from aurora_hosting.store.runs.attempts import Assignment, Held, Holdings
from aurora_hosting.store.runs.endings import Ending
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import ConflictError
from aurora_hosting.supervisor.client.handle import Supervisor
from aurora_hosting.supervisor.messages import Claim, Ended, Event, NodeCall, Output
from aurora_hosting.supervisor.os import clock
from aurora_hosting.telemetry.run_events import run_events

MOST_BEGINS = 500
RESTORED = "The database was set back to a time when the run was in progress, as by a restore."
LOCKED_OUT = "The run was frozen while a lock blocked the database, and may have held that lock."


class Worker:
    """Keeps this node's processes in line with the database.

    The worker acts only on rows that it has read, and never assumes that a write succeeded. So a
    lost or late answer does no harm.
    """

    def __init__(
        self,
        database: Database,
        identity: Identity,
        timing: NodeTiming,
        contact: DatabaseContact,
        wakeup: Wakeup,
        settings: Settings,
    ) -> None:
        self._database = database
        self._node = identity.record
        self._timing = timing
        self._contact = contact
        inherited = without_index_logins(without_settings(os.environ))
        self.supervisor = Supervisor(wakeup.deliver, inherited)
        files = NodeFiles(database.address, self._node, identity.cluster, settings)
        self.folders = RunFolders(files, wakeup.call_soon, self._note_ready_folder)
        self._preparer = Preparer(
            database, identity, timing, settings, wakeup.request_refresh, self.folders
        )
        handlers = CallHandlers(database, self._node, settings)
        self.calls = CallQueue(database, self._node, self.supervisor, handlers)
        self._held_runs: dict[Claim, HeldRun] = {}
        self._reports = ReportQueue()
        self._locked = LockedRows[Claim](timing.locked_row_delay)
        self.touched_at = -math.inf  # The runs were last known to be this node's at this time.
        self.takes_work = True
        self.needs_refresh = False
        self.may_begin = False

    @property
    def is_idle(self) -> bool:
        return not self._held_runs

    @property
    def report_at(self) -> float:
        return self._reports.due_at

    def handle_event(self, event: Event) -> None:
        """Handle one event from the supervisor: a run's output, its end, or a call."""
        held = self._held_runs.get(event.claim)
        if not held or held.has_ended:
            return  # The run was taken from this node, or was killed.
        if isinstance(event, Output):
            rows = held.log_rows(event.lines, self._contact.database_time)
            self._reports.add_lines(event.claim, rows, event.dropped)
            run_events.printed(held.run, rows)
        elif isinstance(event, Ended):
            self._end(held, held.ending(event), has_exited=True)
        elif not self.folders.save_task(held, event, self._after_task_files):
            self.calls.add(held, event)

    def answer_calls(self) -> None:
        self.needs_refresh |= self.calls.answer_some()

    def report(self, *, is_master: bool) -> bool:
        """Commit the next batch of output and endings, and return whether that freed a slot."""
        report = self._reports.next_report(self._timing.now())
        try:
            attempts.report(self._database, self._node, *report, is_master=is_master)
        except DataRefusedError as error:
            self._reports.postpone(report, until=0)
            if len(report.claims) == 1:
                self._reports.make_storable(report.claims[0], error.cause)
            return False
        except (DatabaseBusyError, DatabaseError, ConflictError):
            self._reports.postpone(report, until=self._timing.now() + self._timing.heartbeat)
            raise
        self._reports.acknowledge(report)
        for ending in report.endings:
            run_events.ended(self._held_runs.pop((ending.id, ending.claim)).run, ending)
        return bool(report.endings)

    def refresh(self, just_read: Holdings | None = None) -> None:
        """Read which runs are this node's. Accept the new ones, and kill those that it has lost."""
        stored, unbegun = just_read or attempts.holdings(self._database, self._node)
        for run in unbegun:
            self._accept(run)
        self._match_processes(stored)
        self.needs_refresh, self.may_begin = False, bool(unbegun)

    def begin(self) -> None:
        """Mark the loaded runs as Running in the database, and then launch them."""
        folders: dict[Claim, str] = {}
        has_more, until = False, self._timing.now() + self._timing.longest_step
        for claim, held in self._held_runs.items():
            if held.is_launched or held.has_ended or self._locked.is_delayed(claim):
                continue
            if has_more := len(folders) == MOST_BEGINS or self._timing.now() > until:
                break
            ready = (
                self._preparer.prepare(held) if self.takes_work else retry_or_end.released(held.run)
            )
            if isinstance(ready, Ending):
                self._end(held, ready)
            elif ready:
                held.launch, folders[claim] = ready, ready.workdir
        if batch := {claim: folders[claim] for claim in self._locked.choose(folders)}:
            options = {claim: self._held_runs[claim].run.options for claim in batch}
            with self._locked.writing(batch):
                self._match_processes(attempts.begin(self._database, self._node, batch, options))
        self.may_begin = has_more or len(batch) < len(folders)

    def update_loads(self, stored: StoredProblems) -> None:
        """Report load problems, and lend the slots of runs that load slowly to other workflows."""
        self.folders.clean_if_due()
        self._preparer.update(self._held_runs.values(), stored)
        slow = {
            claim: held
            for claim, held in self._held_runs.items()
            if not held.lends_slot and self._preparer.is_slow(held)
        }
        for held in slow.values():
            held.lends_slot = True
        if slow:
            attempts.lend_slots(self._database, self._node, list(slow))

    def restart_load_timeouts(self) -> None:
        """Start each load's timeout again, because time without a database must not count."""
        for held in self._held_runs.values():
            if not held.is_launched:
                held.since = clock.now()

    def kill_all(self) -> None:
        for claim in self._held_runs:
            self.supervisor.kill(claim, KILL_GRACE)

    def touch(self, at: float) -> None:
        """Tell the supervisor that the runs were still this node's at that time.

        The supervisor freezes a run that is not touched for too long.
        """
        self.touched_at = max(self.touched_at, at)
        self.supervisor.note_db_contact(at)

    def end_frozen_runs(self) -> None:
        """Kill the runs that are frozen, and report them as lost."""
        now = self._timing.now()
        for claim, held in self._held_runs.items():
            is_alive = held.is_launched and not held.has_ended
            if held.launch and is_alive and now > self.touched_at + held.launch.freeze_after:
                self.supervisor.kill(claim)
                self._end(held, retry_or_end.lost(held.run, LOCKED_OUT))

    def _accept(self, run: Assignment) -> None:
        claim = run.id, run.claim
        earlier = self._held_runs.get(claim)
        if earlier and earlier.run.key_salt == run.key_salt:
            return
        if earlier:
            self._disown(claim)
        held = self._held_runs[claim] = self._preparer.accept(run)
        if earlier:  # A restored database has given the id of a run to another.
            self._end(held, retry_or_end.released(run))

    def _match_processes(self, stored: list[Held]) -> None:
        """Launch, cancel and kill processes to match the runs that the database shows here."""
        running = {(run.id, run.claim): run for run in stored if run.status == Status.RUNNING}
        for claim in self._held_runs.keys() - {(run.id, run.claim) for run in stored}:
            self._disown(claim)
        if running.keys() - self._held_runs.keys():
            self._end_forgotten_runs()
        launches = []
        for claim, run in running.items():
            held = self._held_runs.get(claim)
            if not held or held.has_ended or held.is_cancelled:
                continue
            if run.cancel_reason and held.is_launched:
                held.is_cancelled = True
                self.supervisor.kill(claim, KILL_GRACE)
            elif run.cancel_reason:
                self._end(held, retry_or_end.cancelled(held.run))
            elif held.launch and not held.is_launched:
                held.is_launched, held.since = True, clock.now()
                launches.append(held.launch)
        if launches:
            self.supervisor.launch(launches)
        for launch in launches:
            run_events.began(self._held_runs[launch.claim].run)

    def _end_forgotten_runs(self) -> None:
        """End the runs that a restored database shows as running here, though they are not."""
        for run in attempts.assignments(self._database, self._node.id):
            if run.status == Status.RUNNING and (run.id, run.claim) not in self._held_runs:
                held = self._held_runs[run.id, run.claim] = self._preparer.accept(run)
                self._end(held, retry_or_end.lost(run, RESTORED))

    @fault_point("disown")
    def _disown(self, claim: Claim) -> None:
        """Forget a run that is no longer this node's, and kill its process."""
        held = self._held_runs.pop(claim)
        self._reports.discard(claim)
        self.calls.discard(held)
        self.folders.drop(held)
        if held.has_ended:
            run_events.unconfirmed(held.run)
        elif held.is_launched:
            self.supervisor.kill(claim)
            run_events.disowned(held.run)

    def _note_ready_folder(self) -> None:
        self.may_begin = True

    def _after_task_files(self, held: HeldRun, call: NodeCall, refusal: str | None) -> None:
        if held.has_ended:
            return
        if refusal:
            self.supervisor.answer(call, refusal=refusal)
        else:
            self.calls.add(held, call)

    def _end(self, held: HeldRun, ending: Ending, *, has_exited: bool = False) -> None:
        """Report the ending. If the run's processes have exited, keep its files first."""
        held.has_ended = True
        self.calls.discard(held)
        if has_exited:
            self.folders.end(held, ending, self._report_end)
        else:
            self.folders.drop(held)
            self._reports.add_ending(ending)

    def _report_end(self, held: HeldRun, ending: Ending, notes: list[str]) -> None:
        if notes:
            rows = held.log_rows(held.system_lines(notes), self._contact.database_time)
            self._reports.add_lines((ending.id, ending.claim), rows, None)
            run_events.printed(held.run, rows)
        self._reports.add_ending(ending)
