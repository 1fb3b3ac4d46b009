"""Calls to the node that are answered at once."""

import json
import os
from datetime import UTC, datetime, timedelta
from typing import Any

from aurora_workflows import _runtime
from aurora_workflows._errors import WorkflowError
from aurora_workflows._json_values import to_json_value
from aurora_workflows._steps import NOW, SEND, STATE

SIZE_LIMIT = 1024 * 1024


def to_json(value: object, what: str) -> str:
    try:
        text = json.dumps(to_json_value(value), sort_keys=True)
    except ValueError as error:
        raise WorkflowError(f"{what} cannot be stored as JSON: {error}") from None
    if len(text) > SIZE_LIMIT:
        raise WorkflowError(f"{what} is over 1 MB as JSON. Pass the name of a file or a table.")
    return text


def saved_call(kind: str, name: str, *arguments: Any, only_reads: bool = False) -> Any:
    """Made once, however often the run is replayed. Inside a task, reads and state are not."""
    runtime = _runtime.required(name)
    if only_reads and runtime.scope.frame:
        return json.loads(runtime.backend.call(kind, None, *arguments))
    # A task that tries again must find and change the state anew, as when it takes a lock.
    afresh = os.urandom(8).hex() if kind == STATE and runtime.scope.frame else ""
    step = runtime.reserve(kind, name, afresh, arguments)
    if saved := runtime.saved(step):
        return json.loads(saved[1])
    answer = runtime.backend.call(kind, tuple(step), *arguments)
    runtime.remember(step)
    return json.loads(answer)


def now() -> datetime:
    """The database's time, in UTC. A replay gets the same answer."""
    if not _runtime.current():
        return datetime.now(UTC)
    microseconds = saved_call(NOW, "now", only_reads=True)
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=microseconds)


def send_signal(run_or_title: int | str, name: str, value: object = None) -> None:
    """Send a JSON value to a live run, once. It is kept until that run waits for it."""
    target = run_or_title if isinstance(run_or_title, int) else str(run_or_title)
    saved_call(SEND, f"send {name}", target, str(name), to_json(value, "The signal"))


def secret(name: str) -> str:
    """A value set with `aurora secret set`. It is masked in this run's output."""
    value: str = _runtime.required("secret").backend.call("secret", str(name))
    return value
