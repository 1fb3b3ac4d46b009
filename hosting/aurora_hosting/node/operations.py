"""What a node does for each call of a run. aurora_workflows._steps.Backend describes the calls.

Each is safe to repeat, and raises ConflictError where it should be.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from aurora_config.settings import Settings
from aurora_hosting.errors import InputError, NotFoundError
from aurora_hosting.instants import SECOND, micros
from aurora_hosting.lookup import find_live_run, find_workflow
from aurora_hosting.models import Status
from aurora_hosting.node.stays import Stay
from aurora_hosting.operations.state import check_key
from aurora_hosting.requests import start_of
from aurora_hosting.store import effects, starts, state, steps, waits, workflows
from aurora_hosting.store.database import Database
from aurora_hosting.store.keys import digest, fresh_key
from aurora_hosting.store.queues import FOREVER
from aurora_hosting.store.steps import StepRow
from aurora_hosting.store.waits import Look
from aurora_workflows._steps import COMPLETED, ERROR, PREVIEW, SECRET, SLEEP, WAITING, Step, shorten
from aurora_workflows._wait_endings import WaitEnding, child_failed, timed_out


def step_row(stay: Stay, step: Step, *, may_exist: bool = True) -> StepRow:
    if mask := stay.mask:
        detail, error = mask.optional(step.detail), mask.optional(step.error)
        step = step._replace(name=shorten(mask.text(step.name), 110), detail=detail, error=error)
    return StepRow(stay.run.id, stay.run.claim, step, may_exist)


class Operations:
    def __init__(self, database: Database, node: int, settings: Settings) -> None:
        self._database = database
        self._node = node
        self._settings = settings

    def perform(self, stay: Stay, operation: str, arguments: Sequence[Any]) -> object:
        """Raises AuroraError to refuse it."""
        if operation == "journal":
            return steps.journal(self._database, stay.run.id, *arguments)
        if operation == "result":
            return steps.result_of(self._database, stay.run.id, *arguments)
        if operation == "secret":
            return self._lasting_secret(stay, *arguments)
        step = arguments[0] and Step(*arguments[0])
        if operation == "wait":
            return self._wait(stay, step, *arguments[1:])
        if step and (saved := steps.result_of(self._database, stay.run.id, step.key)) is not None:
            return saved
        effect: dict[str, Callable[..., str | None]] = {
            "start": self._start,
            "send": self._send,
            "state": self._state,
            "now": self._now,
        }
        return effect[operation](stay, step, *arguments[1:])

    def secret(self, stay: Stay, name: str) -> str:
        from aurora_hosting.operations.secrets import Secrets  # cryptography is large

        value = Secrets(self._database, self._settings).reveal(name, stay.run.workflow)
        stay.mask.add(value)
        return value

    def mask_earlier_secrets(self, stay: Stay) -> None:
        """A replay may get a secret from a saved result, without asking for it again."""
        for name in steps.secrets_read(self._database, stay.run.id) if stay.has_history else ():
            with suppress(NotFoundError):
                self.secret(stay, name)

    def _lasting_secret(self, stay: Stay, name: str) -> str:
        value = self.secret(stay, name)
        if (key := digest(SECRET, name)) not in stay.noted_steps:
            step = Step(key, SECRET, name.strip(), None, status=COMPLETED)
            steps.save(self._database, self._node, [StepRow(stay.run.id, stay.run.claim, step)])
            stay.noted_steps.add(key)
        return value

    def _wait(
        self, stay: Stay, step: Step, limit: float | None, target: str | int | None, lends: bool
    ) -> tuple[str | None, float | None]:
        row = step_row(stay, step._replace(status=WAITING))
        longest = None if limit is None else micros(limit)
        look = waits.look(
            self._database, self._node, stay.run.workflow_id, row, longest, target, lends_slot=lends
        )
        if look.result is not None:
            return look.result, None
        if not (outcome := _outcome(step, look, limit, target)):
            return None, None if look.deadline == FOREVER else (look.deadline - look.now) / SECOND
        result = outcome.as_result()
        ended = _ended(step, outcome.value)._replace(result=result)
        if outcome.error:
            ended = ended._replace(status=ERROR, error=outcome.error)
        waits.end_wait(self._database, self._node, step_row(stay, ended))
        return result, None

    def _start(self, stay: Stay, step: Step, name: str, parameters: str) -> str | None:
        workflow, parent = find_workflow(self._database, name), stay.run
        if workflow.id == parent.workflow_id and workflow.options.concurrency == 1:
            raise InputError(f"{name} cannot start itself as a child while its concurrency is 1.")
        start = start_of(workflow, json.loads(parameters))
        titled = starts.live_runs_titled(self._database, start.title) if start.title else []
        if holder := next((run for run in titled if run.workflow_id == workflow.id), None):
            return self._commit(stay, step, str(holder.id))
        start = start._replace(start_key=digest("child", parent.id, step.key), parent_id=parent.id)
        row = step_row(stay, step._replace(status=COMPLETED))
        effects.start_child(self._database, self._node, row, workflow, start)
        return steps.result_of(self._database, parent.id, step.key)

    def _send(self, stay: Stay, step: Step, target: int | str, name: str, payload: str) -> str:
        run = find_live_run(self._database, target)
        effect = waits.signal_steps(run.id, name, payload, digest(stay.run.id, step.key))
        row = step_row(stay, _ended(step, "null"))
        effects.commit(self._database, self._node, row, effect, queue=run.workflow_id)
        return "null"

    def _state(
        self,
        stay: Stay,
        step: Step | None,
        action: str,
        key: str,
        content: str,
        expected: str,
        seconds: float | None,
    ) -> str:
        seen = state.read(self._database, check_key(key))
        if action == "get":
            return self._commit(stay, step, seen.content)
        if action == "swap" and seen.content != expected:
            return self._commit(stay, step, "false")
        lifetime = None if seconds is None else micros(seconds)
        effect = state.change_steps(seen, content, lifetime, fresh_key())
        return self._commit(stay, step, "true" if action == "swap" else "null", effect)

    def _now(self, stay: Stay, step: Step | None) -> str:
        return self._commit(stay, step, str(workflows.database_time(self._database)))

    def _commit(
        self, stay: Stay, step: Step | None, result: str, effect: Sequence[Any] = ()
    ) -> str:
        if step:
            effects.commit(self._database, self._node, step_row(stay, _ended(step, result)), effect)
        return result


def _ended(step: Step, result: str | None) -> Step:
    preview = None if result in (None, "null") else shorten(result or "", PREVIEW)
    return step._replace(status=COMPLETED, detail=preview, result=result)


def _outcome(
    step: Step, look: Look, limit: float | None, target: str | int | None
) -> WaitEnding | None:
    """None until the wait is over."""
    if look.payload is not None or look.child_status == Status.COMPLETED:
        return WaitEnding(COMPLETED, look.payload or look.child_result)
    if look.child_status in (Status.ERROR, Status.CANCELLED):
        return child_failed(target, look.child_status, look.child_error)
    if isinstance(target, int) and not look.child_status:
        return WaitEnding(ERROR, error=f"Run {target} was deleted.")
    if look.now < look.deadline:
        return None
    if step.kind == SLEEP:
        return WaitEnding(COMPLETED)
    return timed_out(step.kind, target, limit)
