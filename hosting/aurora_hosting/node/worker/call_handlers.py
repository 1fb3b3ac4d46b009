"""Handles the calls that a run makes to its node. `steps.Backend` describes the calls.

Each handler is safe to repeat. It raises ConflictError if the caller must try the call again.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any

from aurora_config.settings import Settings
from aurora_hosting.common.instants import SECOND, micros
from aurora_hosting.errors import InputError
from aurora_hosting.models import Status
from aurora_hosting.node.worker.held_run import HeldRun
from aurora_hosting.node.worker.pool_place import ASK_AGAIN
from aurora_hosting.operations.lookup import find_live_run, find_workflow
from aurora_hosting.operations.state import key_and_team
from aurora_hosting.options import Mode
from aurora_hosting.store.cluster.nodes import NodeRecord
from aurora_hosting.store.runs import starts, unhandled
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import digest, fresh_key
from aurora_hosting.store.tasks import asking, children, effects, saved_steps, state, waits
from aurora_hosting.store.tasks.saved_steps import StepRow
from aurora_hosting.store.tasks.waits import WaitState
from aurora_hosting.store.workflows import definitions
from aurora_hosting.workflows.continuing.inheritance import for_child
from aurora_hosting.workflows.start_requests import start_of
from aurora_schema.values import FOREVER
from aurora_workflows._protocol.questions import Question
from aurora_workflows._protocol.steps import (
    APPROVAL,
    COMPLETED,
    ERROR,
    PREVIEW,
    SECRET,
    SLEEP,
    WAITING,
    Step,
    shorten,
)
from aurora_workflows._protocol.wait_endings import WaitEnding, child_failed, timed_out


def step_row(held: HeldRun, step: Step, *, may_exist: bool = True) -> StepRow:
    return StepRow(held.run.id, held.run.claim, held.secrets.stored_step(step), may_exist)


class CallHandlers:
    def __init__(self, database: Database, node: NodeRecord, settings: Settings) -> None:
        self._database = database
        self._node = node
        self._settings = settings

    def perform(self, held: HeldRun, operation: str, arguments: Sequence[Any]) -> object:
        """Handle one call, and return its result. Raises AuroraError to refuse the call."""
        if operation == "journal":
            return saved_steps.journal(self._database, held.run.id, *arguments)
        if operation == "result":
            return saved_steps.result_of(self._database, held.run.id, *arguments)
        if operation == "secret":
            return self._read_secret(held, *arguments)
        if operation in ("forget", "take_over"):
            write = saved_steps.forget if operation == "forget" else saved_steps.take_over
            return write(self._database, self._node, (held.run.id, held.run.claim), *arguments)
        if operation == "depart":
            held.has_departed = True
            return None
        step = arguments[0] and Step(*arguments[0])
        if operation == "wait":
            return self._wait(held, step, *arguments[1:])
        if (
            step
            and (saved := saved_steps.result_of(self._database, held.run.id, step.key)) is not None
        ):
            return saved
        effect: dict[str, Callable[..., str | None]] = {
            "start": self._start,
            "send": self._send,
            "state": self._state,
            "now": self._now,
        }
        return effect[operation](held, step, *arguments[1:])

    def _read_secret(self, held: HeldRun, name: str) -> str:
        """Return a secret's value, and save a step which records that the run has used it."""
        value = held.secrets.reveal(name)
        if (key := digest(SECRET, name)) not in held.noted_steps:
            step = Step(key, SECRET, name.strip(), None, status=COMPLETED)
            saved_steps.save(
                self._database, self._node, [StepRow(held.run.id, held.run.claim, step)]
            )
            held.noted_steps.add(key)
        return value

    def _wait(
        self,
        held: HeldRun,
        step: Step,
        limit: float | None,
        target: str | int | None,
        lends: bool,
        lends_place: bool,
    ) -> tuple[str | None, float | None]:
        """Begin or check a wait. Return its result, or else None and the seconds that are left."""
        row = step_row(held, step._replace(status=WAITING))
        longest = None if limit is None else micros(limit)
        awaited = _masked_question(held, target) if step.kind == APPROVAL else target
        look = waits.look(
            self._database,
            self._node,
            held.run.workflow_id,
            row,
            longest,
            awaited,
            lends_slot=lends,
        )
        if look.result is not None:
            return look.result, None
        if isinstance(target, int):
            look = self._after_retries(_within_reach(held, look), target)
        if not (outcome := _outcome(step, _decrypted(held, look), limit, target)):
            if lends_place:
                held.place.lend(self._database, self._node, held.run)
            if held.place.is_wanted:  # Another wait is over, so the run must keep its process.
                return None, ASK_AGAIN
            return None, None if look.deadline == FOREVER else (look.deadline - look.now) / SECOND
        if not held.place.take_back(self._database, self._node, held.run):
            return None, ASK_AGAIN
        result = outcome.as_result()
        ended = _ended(step, outcome.value)._replace(result=result)
        if outcome.error:
            ended = ended._replace(status=ERROR, error=outcome.error)
        closing = []
        if step.kind == APPROVAL:
            closing.append(asking.close_query(held.run.id, step.key, is_answered=not outcome.error))
        # A test's own failure is never unhandled, so the real child's must stay so.
        if isinstance(target, int) and look.child_status == Status.ERROR and not held.run.test_of:
            closing.append(unhandled.pass_to_parent(target))
        waits.end_wait(self._database, self._node, step_row(held, ended), *closing)
        return result, None

    def _after_retries(self, look: WaitState, child: int) -> WaitState:
        """Replace a child's failure with the result of its retry, if a retry has completed."""
        has_failed = look.child_status in (Status.ERROR, Status.CANCELLED)
        if not (has_failed and (retry := children.completed_retry(self._database, child))):
            return look
        return look._replace(
            child_status=Status.COMPLETED,
            child_result=retry[0],
            child_error=None,
            child_sealed_outcome=retry[1],
        )

    def _start(
        self, held: HeldRun, step: Step, name: str, parameters: str, more: str = "{}"
    ) -> str | None:
        workflow, parent = find_workflow(self._database, name, held.run.reach), held.run
        if workflow.name == parent.workflow and workflow.options.concurrency == 1:
            raise InputError(f"{name} cannot start itself as a child while its concurrency is 1.")
        earlier = children.started_earlier(self._database, parent.id, step.key)
        if usable := self._usable(earlier):
            return self._reuse_child(held, step, usable)
        # A service runs for many days, so each of its children has its own.
        inherited = {} if parent.options.mode == Mode.ALWAYS else {"day": parent.day}
        start = start_of(workflow, json.loads(parameters), **inherited | json.loads(more))
        titled = starts.live_runs_titled(self._database, start.title) if start.title else []
        holder = next((run.id for run in titled if run.workflow_id == workflow.id), None)
        if holder and not children.will_be_cancelled(self._database, holder):
            return self._reuse_child(held, step, holder)
        # This masks the title, so it must follow the search above.
        start = held.secrets.stored_start(start)
        key = digest("child", parent.id, step.key, *(child.id for child in earlier[-1:]))
        start = start._replace(start_key=key, parent_id=parent.id)
        if earlier:
            start = start._replace(retry_of=earlier[-1].id, due_at=earlier[-1].due_at)
        effects.start_child(
            self._database,
            self._node,
            step_row(held, step._replace(status=COMPLETED)),
            workflow,
            start,
            displaces=holder,
            inherited=for_child(self._database, workflow, start, earlier[-1].version)
            if earlier
            else (),
        )
        return saved_steps.result_of(self._database, parent.id, step.key)

    def _usable(self, earlier: list[children.ChildRun]) -> int | None:
        """Return the id of an earlier child that has completed, or else of one that still can."""
        completed = [child.id for child in earlier if child.status == Status.COMPLETED]
        live = (
            child.id
            for child in earlier
            if child.status not in (Status.ERROR, Status.CANCELLED)
            and not children.will_be_cancelled(self._database, child.id)
        )
        return completed[0] if completed else next(live, None)

    def _reuse_child(self, held: HeldRun, step: Step, child: int) -> str:
        """Use an existing run as the child of this step, and return its id as the step's result."""
        row = step_row(held, _ended(step, str(child)))
        effects.link_existing_child(self._database, self._node, row, child)
        return str(child)

    def _send(self, held: HeldRun, step: Step, target: int | str, name: str, payload: str) -> str:
        run = find_live_run(self._database, target, held.run.reach)
        payload = held.secrets.stored(payload)
        effect = waits.signal_queries(run.id, name, payload, digest(held.run.id, step.key))
        row = step_row(held, _ended(step, "null"))
        effects.commit(self._database, self._node, row, effect, queue=run.workflow_id)
        return "null"

    def _state(
        self,
        held: HeldRun,
        step: Step | None,
        action: str,
        key: str,
        content: str,
        expected: str,
        seconds: float | None,
    ) -> str:
        seen = state.read(self._database, *key_and_team(key, held.run.reach))
        if action == "get":
            return self._commit(held, step, held.secrets.open(seen.content))
        if action == "swap" and held.secrets.open(seen.content) != expected:
            return self._commit(held, step, "false")
        lifetime = None if seconds is None else micros(seconds)
        stored, name = held.secrets.stored(content), held.mask.text(seen.key)
        effect = state.change_queries(seen, stored, lifetime, fresh_key(), name)
        return self._commit(held, step, "true" if action == "swap" else "null", effect)

    def _now(self, held: HeldRun, step: Step | None) -> str:
        return self._commit(held, step, str(definitions.database_time(self._database)))

    def _commit(
        self, held: HeldRun, step: Step | None, result: str, effect: Sequence[Any] = ()
    ) -> str:
        if step:
            effects.commit(self._database, self._node, step_row(held, _ended(step, result)), effect)
        return result


def _ended(step: Step, result: str | None) -> Step:
    preview = None if result in (None, "null") else shorten(result or "", PREVIEW)
    return step._replace(status=COMPLETED, detail=preview, result=result)


def _masked_question(held: HeldRun, target: object) -> Question:
    question = Question.from_json(target)
    return question._replace(text=held.mask.text(question.text))


def _within_reach(held: HeldRun, look: WaitState) -> WaitState:
    """Make another team's run look like a deleted one. A run can ask to wait for any id."""
    if held.run.reach.covers(look.child_team):
        return look
    return look._replace(
        child_status=None, child_result=None, child_error=None, child_sealed_outcome=None
    )


def _decrypted(held: HeldRun, look: WaitState) -> WaitState:
    """Return the wait's state with its payload and its child's outcome decrypted."""
    result, error = held.secrets.open_outcome(
        look.child_result, look.child_error, look.child_sealed_outcome
    )
    payload = held.secrets.open(look.payload)
    return look._replace(payload=payload, child_result=result, child_error=error)


def _outcome(
    step: Step, look: WaitState, limit: float | None, target: str | int | None
) -> WaitEnding | None:
    """Return how the wait has ended, or None if it is not over."""
    if look.payload is not None or look.child_status == Status.COMPLETED:
        return WaitEnding(COMPLETED, look.payload or look.child_result)
    if look.child_status in (Status.ERROR, Status.CANCELLED):
        return child_failed(target, look.child_status, look.child_error)
    if isinstance(target, int) and not look.child_status:
        return WaitEnding(ERROR, error=f"Run {target} was deleted, or belongs to another team.")
    if look.now < look.deadline:
        return None
    if step.kind == SLEEP:
        return WaitEnding(COMPLETED)
    return timed_out(step.kind, target, limit)
