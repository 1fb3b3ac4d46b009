"""A node's heartbeat: one write to the database, and the steps that act on its answer."""

from collections.abc import Callable
from typing import NamedTuple

from aurora_hosting.common.instants import micros
from aurora_hosting.duties.scheduler import DutyScheduler
from aurora_hosting.errors import AuroraError
from aurora_hosting.node.db_contact import DatabaseContact
from aurora_hosting.node.health import measure_health
from aurora_hosting.node.join import ForgottenNodeError
from aurora_hosting.node.master.election import Election
from aurora_hosting.node.master.round import Master
from aurora_hosting.node.timing import NodeTiming
from aurora_hosting.node.worker.worker import Worker
from aurora_hosting.store.cluster import heartbeat, nodes
from aurora_hosting.store.cluster.heartbeat import HeartbeatReply
from aurora_hosting.store.cluster.nodes import NodeRecord, NodeState
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import ConflictError


class _Beat(NamedTuple):
    """The database's answer to one heartbeat, and the state of the node when it was sent."""

    answer: HeartbeatReply
    sent_at: float
    was_master: bool
    is_idle: bool
    is_stalled: bool
    follows_failure: bool


class Heartbeat:
    def __init__(
        self,
        database: Database,
        node: NodeRecord,
        timing: NodeTiming,
        contact: DatabaseContact,
        worker: Worker,
        election: Election,
        master: Master,
        duties: DutyScheduler,
        stop_if_outdated: Callable[[str | None], None],
    ) -> None:
        self._database = database
        self._node = node
        self._timing = timing
        self._contact = contact
        self._worker = worker
        self._election = election
        self._master = master
        self._duties = duties
        self._stop_if_outdated = stop_if_outdated
        self.due_at = 0.0
        self.new_answer: HeartbeatReply | None = (
            None  # The loop clears this when it has acted on it.
        )
        self.was_answered = False  # The loop clears this at each failure of the database.
        self._steps = (
            self._check_schema,
            self._note_contact,
            self._step_aside_if_unsuitable,
            # This order matters. A run that another node has taken must die before any resumes.
            self._kill_reassigned_runs,
            self._keep_runs_going,
            self._take_part_in_election,
            self._update_duties,
            self._plan_next_heartbeat,
            self._plan_next_round,
        )

    def send(self, *, is_stalled: bool, follows_failure: bool) -> None:
        """Write the heartbeat, and run each step. A stalled node asks for no more work.

        Raises AuroraError if the node's row is gone or belongs to another node.
        """
        try:
            beat = self._write(is_stalled, follows_failure)
            for step in self._steps:
                step(beat)
        except ConflictError:
            if any(n.token == self._node.token for n in nodes.list_nodes(self._database)[1]):
                message = "Another node took this one's name while it was out of touch."
                raise AuroraError(message) from None
            raise ForgottenNodeError from None

    def _write(self, is_stalled: bool, follows_failure: bool) -> _Beat:
        is_fit = self._worker.takes_work and not is_stalled
        state = NodeState.ACTIVE if is_fit else NodeState.DRAINING
        health = measure_health() if is_fit else 0
        sent_at, lease = self._timing.now(), micros(self._timing.lease)
        answer = heartbeat.beat(self._database, self._node, state, health, lease)
        is_idle = self._worker.is_idle and not answer.holds_runs
        was_master = self._election.is_master
        return _Beat(answer, sent_at, was_master, is_idle, is_stalled, follows_failure)

    def _check_schema(self, beat: _Beat) -> None:
        self._stop_if_outdated(beat.answer.revision)

    def _note_contact(self, beat: _Beat) -> None:
        restarts = self._contact.restarts
        self._contact.beat(beat.answer.lease.now, beat.sent_at, self._timing.now())
        # A clock that steps during the master's read can hide a queue from that round.
        if self._contact.restarts != restarts:
            self._master.next_round = 0
        self.was_answered = True

    def _step_aside_if_unsuitable(self, beat: _Beat) -> None:
        if beat.is_stalled or (
            beat.was_master and self._master.has_better(is_drained=beat.answer.is_drained)
        ):
            self._election.step_aside(beat.answer.lease)

    def _kill_reassigned_runs(self, beat: _Beat) -> None:
        if not beat.is_idle:
            self._worker.refresh()

    def _keep_runs_going(self, beat: _Beat) -> None:
        self._worker.touch(beat.sent_at)

    def _take_part_in_election(self, beat: _Beat) -> None:
        # A node that exists for one run has no name key, and never becomes master.
        if self._worker.takes_work and self._node.name_key is not None:
            self._election.stand(beat.answer.lease)
        else:
            self._election.withdraw(beat.answer.lease)
        if beat.was_master and not self._election.is_master:
            self._master.step_down()

    def _update_duties(self, beat: _Beat) -> None:
        self._duties.update(is_master=self._election.is_master)

    def _plan_next_heartbeat(self, beat: _Beat) -> None:
        pause = self._timing.idle_heartbeat if beat.is_idle else self._timing.heartbeat
        self.new_answer = beat.answer
        self.due_at = min(beat.sent_at + pause, self._election.next_chance)

    def _plan_next_round(self, beat: _Beat) -> None:
        answer = beat.answer
        if answer.needs_master or answer.is_drained or beat.follows_failure or not beat.was_master:
            self._master.next_round = 0
