"""Tells whether an event loop has nothing to do but wait. asyncio has no public way to ask."""

import asyncio
from collections.abc import Container
from typing import Any

# Where a coroutine stays until another one has moved on.
JOINS = frozenset(
    ["TaskGroup.__aexit__", "TaskGroup._aexit", "_wait", "Lock.acquire", "Semaphore.acquire"]
)


def others_only_wait(waiting: Container[object], joins: Container[str] = JOINS) -> bool:
    """Whether every other coroutine is among `waiting`, or is joining others."""
    others = asyncio.all_tasks() - {asyncio.current_task()}
    return all(task in waiting or _is_joining(task, joins) for task in others)


def _is_joining(task: asyncio.Task[Any], joins: Container[str]) -> bool:
    awaited = getattr(task, "_fut_waiter", None)
    if awaited is None or awaited.done():
        return False
    if isinstance(awaited, asyncio.Task) or hasattr(awaited, "_children"):
        return True
    innermost: Any = task.get_coro()
    while hasattr(getattr(innermost, "cr_await", None), "cr_frame"):
        innermost = innermost.cr_await
    frame = getattr(innermost, "cr_frame", None)
    return (
        frame is not None
        and frame.f_globals.get("__package__") == "asyncio"
        and frame.f_code.co_qualname in joins
        and frame.f_locals.get("timeout") is None
    )
