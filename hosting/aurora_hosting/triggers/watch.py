"""Watches one folder or table: looks, and commits what it finds."""

import time
from threading import Event as Flag

from aurora_config.connection import parse_connection
from aurora_config.errors import ConfigError
from aurora_config.settings import Settings
from aurora_hosting.errors import AuroraError, DatabaseUnavailableError
from aurora_hosting.operations.secrets import Secrets
from aurora_hosting.store import triggers
from aurora_hosting.store.database import Database
from aurora_hosting.store.keys import fresh_key
from aurora_hosting.store.statements import ConflictError
from aurora_hosting.store.triggers import Watched
from aurora_hosting.store.user_tables import UserTable
from aurora_hosting.triggers.events import Look, Source, run_for
from aurora_hosting.triggers.feedback import Feedback
from aurora_hosting.triggers.folder import Folder
from aurora_hosting.triggers.spec import Spec
from aurora_hosting.triggers.table import Table

SELF_FEEDING = (
    "Held, because it keeps firing on what the workflow itself writes. "
    "Have it write elsewhere, then use `aurora trigger resume`."
)


def open_table(database: Database, settings: Settings, spec: Spec, workflow: str) -> UserTable:
    target = database.address.target
    try:
        if secret := spec.connection_secret:
            target = parse_connection(Secrets(database, settings).reveal(secret, workflow))
        return UserTable(target, database.address.driver, spec)
    except ConfigError as error:
        raise AuroraError(f"Cannot reach the table {spec.source}. {error}") from None


class Watch:
    def __init__(self, database: Database, settings: Settings, trigger_id: int) -> None:
        self._database = database
        self._settings = settings
        self._id = trigger_id
        self._source: Source | None = None
        self._turn: int | None = None  # of the trigger, as the source knows it
        self._feedback = Feedback()
        self._clock_lead = 0  # of this machine over the database

    def begin(self) -> None:
        """Note what is already there, unless that was done."""
        while (watched := self._read()) and watched.position is None:
            try:
                self._begin(watched)
            except ConflictError:  # a node is at it too
                continue

    def step(self, node: int, now: float) -> bool:
        """One look, if the trigger is that node's. Whether to look again at once."""
        watched = self._read()
        if not watched or watched.trigger.node_id != node or watched.trigger.is_held:
            return False
        problem, has_more = None, False
        try:
            if watched.position is None:
                has_more = self._begin(watched)
            elif watched.workflow.paused:
                return False
            else:
                has_more = self._look(watched, watched.position, now)
        except ConflictError:
            return False
        except DatabaseUnavailableError:
            raise
        except AuroraError as error:
            self.close()
            problem = str(error)
        if problem != watched.trigger.problem:
            triggers.report(self._database, self._id, node, problem)
        return has_more

    def wait(self, seconds: float, stop: Flag) -> None:
        if self._source:
            self._source.wait(seconds, stop)
        else:
            stop.wait(seconds)

    def close(self) -> None:
        if self._source:
            self._source.close()
        self._source = None

    def _read(self) -> Watched | None:
        before = time.time_ns() // 1000
        watched = triggers.read(self._database, self._id)
        if watched:
            agree = before <= watched.now <= time.time_ns() // 1000
            self._clock_lead = 0 if agree else before - watched.now
        return watched

    def _open(self, watched: Watched) -> Source:
        trigger = watched.trigger
        if trigger.turn != self._turn:
            self.close()
        if not self._source:
            if trigger.spec.kind == "folder":
                self._source = Folder(self._database, trigger)
            else:
                name = watched.workflow.name
                table = open_table(self._database, self._settings, trigger.spec, name)
                self._source = Table(self._database, trigger, table)
            self._turn = trigger.turn
        return self._source

    def _begin(self, watched: Watched) -> bool:
        source = self._open(watched)
        look = source.begin(watched.trigger.created_at + self._clock_lead)
        return self._commit(watched, source, look)

    def _look(self, watched: Watched, position: dict[str, object], now: float) -> bool:
        source, activity = self._open(watched), watched.activity
        look = source.look(position, now)
        if activity.oldest_live is None and not (look.events or look.is_expecting):
            self._feedback = Feedback()
        if self._feedback.is_listening:
            self._feedback = self._feedback.after_listening(activity, source.pulse(), now)
            if self._feedback.is_self_feeding:
                self._feedback = Feedback()
                triggers.hold(self._database, watched.trigger, SELF_FEEDING)
            return False
        has_more = self._commit(watched, source, look)
        if look.events and not has_more:
            self._feedback = self._feedback.after_firing(activity, now)
        return has_more

    def _commit(self, watched: Watched, source: Source, look: Look) -> bool:
        trigger, workflow = watched.trigger, watched.workflow
        if look.events or look.items or not watched.is_at(look.position):
            runs = [run_for(workflow, trigger.spec, event, fresh_key()) for event in look.events]
            self._turn = None  # if this fails, the source starts afresh from what is stored
            triggers.advance(self._database, trigger, look.position, look.items, runs)
            source.accept(look)
            self._turn = trigger.turn + 1
        return look.has_more
