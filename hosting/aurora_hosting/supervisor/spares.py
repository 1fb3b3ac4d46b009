"""Keeps executors started ahead of need."""

import subprocess
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

from aurora_hosting.supervisor.executor import Executor, python_arguments
from aurora_hosting.supervisor.pipes import Loop, ThreadedLoop
from aurora_hosting.supervisor.system import system

# So that the output of a run's own Python children arrives at once, and as UTF-8.
_DEFAULT_ENVIRONMENT = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}


class Spares(ABC):
    def __init__(self, loop: Loop, count: int) -> None:
        self._loop = loop
        self._environment = _DEFAULT_ENVIRONMENT
        self._count = count
        self._waiting: deque[Executor] = deque()
        self._wanted = False
        #: The processes that we started and still answer for.
        self.pids: set[int] = set()

    def begin(self, environment: Mapping[str, str]) -> None:
        self._environment = {**_DEFAULT_ENVIRONMENT, **environment}
        self._wanted = True

    def take(self) -> Executor:
        """Its process may still be starting, or may fail to."""
        self._wanted = True
        while self._waiting:
            executor = self._waiting.popleft()
            if not executor.has_exited:
                return executor
            self.release(executor)
        return self._order()

    def put_back(self, executor: Executor) -> None:
        executor.detach()
        self._waiting.appendleft(executor)

    def release(self, executor: Executor) -> None:
        executor.close()
        self.pids.discard(executor.pid or 0)

    def tend(self) -> None:
        """Refills only after a `take`, so that spares which cannot start cause no busy loop."""
        if self._wanted:
            self._wanted = False
            with suppress(OSError):  # the run that finds no spare will report the cause
                while len(self._waiting) < self._count:
                    self._waiting.append(self._order())

    def _order(self) -> Executor:
        executor = Executor(self._loop)
        try:
            self._start(executor)
        except OSError as error:
            executor.exited(None, str(error))
        return executor

    @abstractmethod
    def _start(self, executor: Executor) -> None:
        """Sees to it that the executor's child ends get closed, whatever happens."""


class SpawnedSpares(Spares):
    """Each is a new interpreter."""

    _loop: ThreadedLoop

    def __init__(self, loop: ThreadedLoop) -> None:
        super().__init__(loop, count=2)

    def _start(self, executor: Executor) -> None:
        *shared, stdout, stderr = executor.child_ends
        try:
            process = system.start_python(
                python_arguments("_executor"),
                shared,
                self._environment,
                stdout=stdout,
                stderr=stderr,
            )
        finally:
            executor.close_child_ends()
        executor.started(process.pid)
        self.pids.add(process.pid)
        threading.Thread(
            target=self._wait, args=(process, executor), name="exit-waiter", daemon=True
        ).start()

    def _wait(self, process: "subprocess.Popen[bytes]", executor: Executor) -> None:
        exit_code = process.wait()
        self._loop.call_soon(lambda: executor.exited(exit_code))
