"""Remembers what this node cannot load, tells the master, and notices when it can again."""

import shutil
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from loguru import logger

from aurora_hosting.common.messages import some_of
from aurora_hosting.duties.reporting import ProblemReporter
from aurora_hosting.errors import DatabaseUnavailableError
from aurora_hosting.scheduling.placement import Capacity
from aurora_hosting.store.cluster import nodes, snapshot
from aurora_hosting.store.cluster.heartbeat import StoredProblems
from aurora_hosting.store.cluster.nodes import NodeRecord
from aurora_hosting.store.runs import history
from aurora_hosting.store.runs.attempts import Assignment
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.workflows import definitions

LEAST_FREE_BYTES = 256 << 10
# The pause after a try is this many times as long as the try, so failing loads use little of the
# machine.
PAUSE_FACTOR = 20


class _Failure(NamedTuple):
    run: Assignment
    reason: str
    was_passed_on: bool  # If this is False, the run has failed, and its failure raises the alert.

    @property
    def raises_alert(self) -> bool:
        return self.was_passed_on and not self.run.test_of


class LoadProblems:
    def __init__(
        self,
        database: Database,
        node: NodeRecord,
        home: Path,
        connect: Callable[[], Database],
        try_load: Callable[[Database, Assignment], None],
        interval: float,
    ) -> None:
        self._database = database
        self._node = node
        self._home = home
        self._connect = connect
        self._try_load = try_load
        self._interval = interval
        self._problems = ProblemReporter(database)
        self._failures: dict[int, _Failure] = {}  # The key is the workflow's id.
        self._checker: threading.Thread | None = None
        self._next_check = 0.0

    def pass_on(self, run: Assignment, reason: str) -> bool:
        """Note that a load failed. Return whether another node may be able to load the run."""
        if not self._node.name_key:  # A node that exists for one run must run it itself.
            return False
        capacity = Capacity(snapshot.read_cluster(self._database))
        healthy = capacity.healthy_nodes(run.workflow_id, run.workflow, run.options)
        has_other = any(node.id != self._node.id for node in healthy)
        is_new = run.workflow_id not in self._failures
        self._failures[run.workflow_id] = _Failure(run, reason, has_other)
        if is_new:
            self._next_check = time.monotonic() + self._interval
            self._store(self._disk_problem())
        return has_other

    def loaded(self, run: Assignment) -> None:
        self._failures.pop(run.workflow_id, None)

    def update(self, stored: StoredProblems) -> None:
        """Store and report this node's problems, and try failed loads again when that is due.

        Call this after each heartbeat. `stored` is what the database holds now.
        """
        disk_problem = self._disk_problem()
        if stored != (disk_problem, frozenset(self._failures)):
            self._store(disk_problem)
        self._report(disk_problem)
        is_checking = self._checker and self._checker.is_alive()
        is_due = time.monotonic() >= self._next_check
        if self._failures and is_due and not (is_checking or disk_problem):
            self._checker = threading.Thread(target=self._check, name="load check", daemon=True)
            self._checker.start()

    def _disk_problem(self) -> str | None:
        with suppress(OSError):  # If the folder is gone, the next load says so.
            if shutil.disk_usage(self._home).free < LEAST_FREE_BYTES:
                return f"The disk that holds {self._home} is full."
        return None

    def _store(self, disk_problem: str | None) -> None:
        nodes.set_load_problems(self._database, self._node, disk_problem, list(self._failures))

    def _report(self, disk_problem: str | None) -> None:
        key, name = f"load {self._node.name}", self._node.name
        passed_on = [each for each in list(self._failures.values()) if each.raises_alert]
        if disk_problem:
            body = f"{disk_problem} Runs go to other nodes until it has room."
            self._problems.report(key, f"The node {name} has no disk space", body)
        elif passed_on:
            names = some_of([each.run.workflow for each in passed_on])
            body = f"{passed_on[-1].reason} Such runs go to other nodes until it can load them."
            self._problems.report(key, f"The node {name} cannot load {names}", body)
        else:
            self._problems.clear(key)

    def _check(self) -> None:
        began = time.monotonic()
        with closing(self._connect()) as database, suppress(DatabaseUnavailableError):
            for workflow_id, failure in list(self._failures.items()):
                if self._loads_now(database, failure.run):
                    self._failures.pop(workflow_id, None)
                    logger.info("This node takes runs of {} again.", failure.run.workflow)
        now = time.monotonic()
        self._next_check = now + max(self._interval, PAUSE_FACTOR * (now - began))

    def _loads_now(self, database: Database, run: Assignment) -> bool:
        """Return whether the load works now.

        This loads the run that failed or, if that run has ended, the workflow's present version.
        """
        try:
            if all(found.ended for found in history.runs_by_id(database, [run.id])):
                if run.test_of or not (workflow := definitions.find(database, run.workflow)[1]):
                    return True
                version, options = workflow.version, workflow.options
                run = run._replace(version=version.number, sha256=version.sha256, options=options)
            self._try_load(database, run)
        except Exception:
            return False
        return True
