"""The waits, for `async` workflows whose other coroutines should go on meanwhile."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from aurora_workflows._children import Child
from aurora_workflows._waits import Duration, Wait, signal_wait, sleep_wait

__all__ = ["result", "sleep", "wait_for_signal"]

_waiting: set[object] = set()


def sleep(duration: Duration) -> Coroutine[Any, Any, None]:
    wait = sleep_wait(duration)
    return _await(wait) if isinstance(wait, Wait) else asyncio.sleep(wait)


def wait_for_signal(name: str, timeout: Duration | None = None) -> Coroutine[Any, Any, Any]:
    return _await(signal_wait(name, timeout))


def result(child: Child, timeout: Duration | None = None) -> Coroutine[Any, Any, Any]:
    return _await(child._wait(timeout))


async def _await(wait: Wait) -> Any:
    task = asyncio.current_task()
    for pause in wait.pauses(_others_only_wait):
        _waiting.add(task)
        try:
            await asyncio.sleep(pause)
        finally:
            _waiting.discard(task)
    return wait.result()


def _others_only_wait() -> bool:
    """Whether every other coroutine is in a wait of ours, or is joining others."""

    def is_joining(task: asyncio.Task[Any]) -> bool:
        awaited = getattr(task, "_fut_waiter", None)
        is_join = isinstance(awaited, asyncio.Task) or hasattr(awaited, "_children")
        return is_join and awaited is not None and not awaited.done()

    others = asyncio.all_tasks() - {asyncio.current_task()}
    return all(task in _waiting or is_joining(task) for task in others)
