"""Runs what the database says is this node's, and reports what happens."""

from dataclasses import dataclass
from itertools import islice

from loguru import logger

from aurora_hosting.errors import AuroraError
from aurora_hosting.models import Status
from aurora_hosting.node import outcomes
from aurora_hosting.node.contact import Contact
from aurora_hosting.node.identity import Identity
from aurora_hosting.node.launches import launch_of
from aurora_hosting.node.loader import Loader
from aurora_hosting.node.outbox import Outbox
from aurora_hosting.node.timing import KILL_GRACE, Timing
from aurora_hosting.store import attempts
from aurora_hosting.store.attempts import Assignment, Ending, Held, LogRow
from aurora_hosting.store.database import Database
from aurora_hosting.supervisor import clock
from aurora_hosting.supervisor.handle import Supervisor
from aurora_hosting.supervisor.messages import Claim, Event, Launch, Output

MOST_BEGINS = 500


@dataclass
class _Stay:
    run: Assignment
    since: float  # of its loading, and then of its launch
    launch: Launch | None = None
    is_launched: bool = False
    is_cancelled: bool = False
    has_ended: bool = False


class Worker:
    """It acts on what it reads, never on what it wrote, so a lost or late answer does no harm."""

    def __init__(
        self,
        database: Database,
        identity: Identity,
        timing: Timing,
        contact: Contact,
        supervisor: Supervisor,
        loader: Loader,
        load_timeout: float,
    ) -> None:
        self._database = database
        self._node = identity.record.id
        self._cluster = identity.cluster
        self._timing = timing
        self._contact = contact
        self._supervisor = supervisor
        self._loader = loader
        self._load_timeout = load_timeout
        self._stays: dict[Claim, _Stay] = {}
        self._outbox = Outbox()
        self.takes_work = True

    @property
    def is_idle(self) -> bool:
        return not self._stays

    @property
    def has_news(self) -> bool:
        return bool(self._outbox)

    def absorb(self, events: list[Event]) -> None:
        for event in events:
            if not (stay := self._stays.get(event.claim)):
                continue  # it was taken from this node
            if isinstance(event, Output):
                at = self._contact.database_time
                rows = [
                    LogRow(*event.claim, n, at(t), source, text)
                    for n, t, source, text in event.lines
                ]
                self._outbox.add_lines(event.claim, rows, event.dropped)
            else:
                seconds = clock.now() - stay.since
                self._end(
                    stay, outcomes.after(stay.run, event, seconds, was_cancelled=stay.is_cancelled)
                )

    def report(self, *, is_master: bool) -> bool:
        """Commit what has gathered. Whether that freed a slot."""
        report = self._outbox.next_report()
        attempts.report(self._database, self._node, *report, is_master=is_master)
        self._outbox.acknowledge(report)
        for ending in report.endings:
            _log_ending(self._stays.pop((ending.id, ending.claim)).run, ending)
        return bool(report.endings)

    def reconcile(self) -> None:
        held, unbegun = attempts.holdings(self._database, self._node)
        self._follow(held)
        for run in unbegun:
            self._stays.setdefault((run.id, run.claim), _Stay(run, clock.now()))
        waiting = [
            stay for stay in self._stays.values() if not (stay.is_launched or stay.has_ended)
        ]
        launches = list(islice(filter(None, map(self._prepare, waiting)), MOST_BEGINS))
        if launches:
            folders = {launch.claim: launch.workdir for launch in launches}
            self._follow(attempts.begin(self._database, self._node, folders))

    def excuse_outage(self) -> None:
        """The load timeout does not count time without a database."""
        for stay in self._stays.values():
            if not stay.is_launched:
                stay.since = clock.now()

    def kill_all(self) -> None:
        for claim in self._stays:
            self._supervisor.kill(claim, KILL_GRACE)

    def _prepare(self, stay: _Stay) -> Launch | None:
        if not self.takes_work:
            self._end(stay, outcomes.released(stay.run))
            return None
        try:
            unpacked = self._loader.folder_for(stay.run)
        except AuroraError as error:
            self._end(stay, outcomes.failed(stay.run, str(error)))
            return None
        if unpacked:
            stay.launch = launch_of(stay.run, unpacked, self._cluster, self._timing)
        elif clock.now() - stay.since > self._load_timeout:
            slow = f"Loading took more than {self._load_timeout:g} s (WorkflowLoadTimeoutSeconds)."
            self._end(stay, outcomes.failed(stay.run, slow))
        return stay.launch if unpacked else None

    def _follow(self, held: list[Held]) -> None:
        """Bring this node's processes in line with the runs that it holds."""
        running = {(run.id, run.claim): run for run in held if run.status == Status.RUNNING}
        for claim in self._stays.keys() - {(run.id, run.claim) for run in held}:
            self._disown(claim)
        launches = []
        for claim, run in running.items():
            stay = self._stays[claim]
            if stay.has_ended or stay.is_cancelled:
                continue
            if run.cancel_reason and stay.is_launched:
                stay.is_cancelled = True
                self._supervisor.kill(claim, KILL_GRACE)
            elif run.cancel_reason:
                self._end(stay, outcomes.cancelled(stay.run))
            elif stay.launch and not stay.is_launched:
                stay.is_launched, stay.since = True, clock.now()
                launches.append(stay.launch)
        if launches:
            self._supervisor.launch(launches)
        for launch in launches:
            logger.info(
                "Run {} of {} began, attempt {}.", launch.claim[0], launch.workflow, launch.attempt
            )

    def _disown(self, claim: Claim) -> None:
        stay = self._stays.pop(claim)
        self._outbox.discard(claim)
        if stay.is_launched and not stay.has_ended:
            self._supervisor.kill(claim)
            logger.warning(
                "Run {} was given up while this node was out of touch. Killed it.", claim[0]
            )

    def _end(self, stay: _Stay, ending: Ending) -> None:
        stay.has_ended = True
        self._outbox.add_ending(ending)


def _log_ending(run: Assignment, ending: Ending) -> None:
    outcome = "is queued again" if ending.status == Status.NEW else f"ended {ending.status}"
    level = "WARNING" if ending.error else "INFO"
    logger.log(level, "Run {} of {} {}. {}", run.id, run.workflow, outcome, ending.error or "")
