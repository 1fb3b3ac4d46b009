"""Runs a node from start to exit: it joins, handles signals, and watches the node's loop."""

import os
import platform
import signal
import socket
import sys
import threading
import traceback
from contextlib import closing

from loguru import logger

from aurora_config.settings import Settings
from aurora_config.tags import parse_tags
from aurora_hosting import __version__
from aurora_hosting.access.reach import team_list
from aurora_hosting.common.instants import micros
from aurora_hosting.errors import AuroraError, DatabaseUnavailableError
from aurora_hosting.node.health import measure_health
from aurora_hosting.node.interpreters import add_other_pythons, find_interpreters
from aurora_hosting.node.join import (
    ForgottenNodeError,
    Identity,
    InterruptedJoinError,
    Joiner,
    check_node_name,
)
from aurora_hosting.node.logs import set_node_name
from aurora_hosting.node.loop import Loop
from aurora_hosting.node.timing import KILL_GRACE, NodeTiming
from aurora_hosting.scheduling.placement import standby_machines
from aurora_hosting.store.cluster.nodes import NodeFacts
from aurora_hosting.store.sql import migration
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.database_options import find_flaws
from aurora_hosting.store.sql.dialects.base import Address
from aurora_hosting.store.sql.digests import fresh_key
from aurora_hosting.store.workflows import zones
from aurora_hosting.supervisor.os import clock

WATCH_SECONDS = 0.5


def profile_of(settings: Settings, slots: int) -> NodeFacts:
    return NodeFacts(
        token=fresh_key(),
        slots=slots,
        priority=settings.scheduler.priority,
        health=measure_health(),
        lease=micros(settings.scheduler.lease_seconds),
        host=socket.gethostname(),
        pid=os.getpid(),
        platform=sys.platform,
        python=platform.python_version(),
        release=__version__,
        allowed=settings.scheduler.allowed_workflows,
        teams=team_list(settings.scheduler.teams) or None,
        machine=settings.fleet.machine_name,
        listed_machines=len(standby_machines(settings.fleet)),
        interpreters=find_interpreters(),
    )


class NodeProcess:
    """Runs in the main thread, where signals arrive.

    After the node has joined, this thread never waits for the database.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._timing = NodeTiming(settings.scheduler.lease_seconds)
        self.database = Database(Address.of(settings), self._timing.call_timeout)
        self._loop: Loop | None = None
        self._is_forgotten = False
        self.stop_asked = threading.Event()
        for name in ("SIGINT", "SIGTERM", "SIGBREAK"):
            if number := getattr(signal, name, None):
                signal.signal(number, self._on_signal)

    def join(self, name: str | None, tags: list[str] | None, slots: int) -> Identity:
        """Run the start-up commands, and join the cluster.

        Raises InterruptedJoinError if the node is told to stop first.
        """
        name = None if name is None else check_node_name(name)
        self._run_startup_commands(name or socket.gethostname())
        return self._join(name, tags, slots)

    def serve(self, identity: Identity) -> int:
        """Run until the node is told to stop, and return the exit code.

        If a restored database no longer knows the node, the node joins again.
        """
        while True:
            self._is_forgotten = False
            exit_code = self._serve(identity)
            if not (self._is_forgotten and identity.lock) or self.stop_asked.is_set():
                return exit_code
            identity.lock.release()
            identity = self._join(identity.record.name, identity.record.tags, identity.record.slots)

    def _join(self, name: str | None, tags: list[str] | None, slots: int) -> Identity:
        group = list(parse_tags(self._settings.hostgroup or ""))
        profile = profile_of(self._settings, slots)
        tries_left = self._settings.resilience.max_database_connection_retries
        while True:
            try:
                self._prepare_schema()
                identity = Joiner(self.database, profile, self.stop_asked).join(
                    name, tags or [], group
                )
                break
            except DatabaseUnavailableError as error:
                if (tries_left := tries_left - 1) <= 0:
                    raise
                delay = self._settings.resilience.database_retry_delay_seconds
                logger.warning("{} Trying again in {:g} s.", error, delay)
                if self.stop_asked.wait(delay):
                    raise InterruptedJoinError from None
        record = identity.record
        set_node_name(record.name, identity.cluster)
        logger.info(
            'Node {} joined {} with {} slots and the tags "{}".',
            record.name,
            self._settings.target.describe(),
            record.slots,
            ";".join(record.tags),
        )
        if tags is not None and {*tags, *group} != set(record.tags):
            logger.warning(
                'It keeps its stored tags, not "{0}". To change them: aurora node tags "{1}" "{0}"',
                ";".join(tags),
                record.name,
            )
        if record.drained_at:
            logger.warning('It is drained. To give it work: aurora node resume "{}"', record.name)
        return identity

    def _serve(self, identity: Identity) -> int:
        loop = self._loop = Loop(self._settings, self.database, identity)
        if self.stop_asked.is_set():
            loop.stop()
        thread = threading.Thread(target=self._run, args=[loop], name="loop", daemon=True)
        thread.start()
        if identity.lock:  # A node that exists for one run is never offered another.
            self._look_for_pythons(identity)
        try:
            self._watch(loop, thread)
        finally:
            loop.supervisor.close()
        return int(loop.has_failed)

    def _look_for_pythons(self, identity: Identity) -> None:
        database = Database(self.database.address, self._timing.call_timeout)
        threading.Thread(
            target=add_other_pythons,
            args=[database, identity.record, self.stop_asked],
            kwargs={"may_install": self._settings.scheduler.install_pythons},
            name="pythons",
            daemon=True,
        ).start()

    def _run_startup_commands(self, node: str) -> None:
        if self._settings.fleet.startup_commands:
            from aurora_hosting.node.startup_commands import run_startup_commands

            run_startup_commands(self._settings, node, self.stop_asked)

    def _prepare_schema(self) -> None:
        database = Database(self.database.address, self._settings.sql_server.command_timeout)
        with closing(database):
            migration.prepare(database, upgrade=True)
            zones.store_all(database)
            for flaw in find_flaws(database):
                logger.warning("{}", flaw)

    def _on_signal(self, number: int, frame: object) -> None:
        is_repeat = number == signal.SIGINT and self.stop_asked.is_set()
        self.stop_asked.set()
        if self._loop:
            self._loop.stop(at_once=is_repeat)

    def _run(self, loop: Loop) -> None:
        try:
            loop.run()
            logger.info("Stopped.")
        except AuroraError as error:
            loop.has_failed, self._is_forgotten = True, isinstance(error, ForgottenNodeError)
            logger.error("{}", error)
        except Exception:
            loop.has_failed = True
            logger.exception("The node's loop failed.")

    def _watch(self, loop: Loop, thread: threading.Thread) -> None:
        """Return when the loop ends, hangs, or takes too long to stop.

        This counts its own checks and not the time, so a pause of the whole process is not a hang.
        """
        progress, still = loop.progress, 0
        while thread.is_alive():
            thread.join(WATCH_SECONDS)
            progress, still = loop.progress, still + 1 if loop.progress == progress else 0
            if thread.ident and still * WATCH_SECONDS > self._timing.hang:
                stack = "".join(traceback.format_stack(sys._current_frames().get(thread.ident)))
                logger.critical("The node's loop hangs, so the node exits.\n{}", stack)
                loop.has_failed = True
                return
            if clock.now() > loop.kill_at + KILL_GRACE + self._timing.call_timeout:
                logger.warning("Stopped without telling the database how its last runs ended.")
                return
