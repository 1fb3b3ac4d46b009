"""The interface that the code for each kind of database implements."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from socket import socket
from typing import Any

import sqlalchemy

from aurora_config.connection import Target
from aurora_config.settings import Settings
from aurora_hosting.store.sql.statements import Kind, Query, Statement, Terms
from aurora_hosting.store.sql.team_rows import compile_limited
from aurora_schema import NAMESPACE

Rows = list[tuple[Any, ...]]

# In bytes a second. The timeout of a call grows by the time to send its data at this speed.
SLOWEST_LINK = 1_000_000

# In milliseconds. Every node queues behind a migration that waits for a lock, so it soon gives up.
# PostgreSQL needs one second to notice that it must stop an autovacuum.
MIGRATION_LOCK_TIMEOUT = 2000

_encode_rows = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@dataclass(frozen=True)
class Address:
    target: Target
    schema: str = NAMESPACE
    driver: str | None = None

    @classmethod
    def of(cls, settings: Settings) -> "Address":
        return cls(settings.target, settings.sql_server.schema_name, settings.sql_server.driver)


@dataclass(frozen=True)
class Compiled:
    sql: str
    parameters: dict[str, Kind]
    row_kinds: list[Kind]
    is_guard: bool

    def values(self, query: Query) -> dict[str, Any]:
        if "rows" in self.parameters:
            return {**query.values, "rows": _encode_rows(query.values["rows"])}
        return query.values


class RolledBackError(Exception):
    """The server rolled the transaction back, as after a deadlock. It can be sent again."""


class LockTimeoutError(Exception):
    """The server gave up waiting for a lock. The connection can be used again."""


class RejectedError(Exception):
    """The server rejected a statement for a lasting reason, such as a missing permission."""


class UnavailableError(Exception):
    """The database cannot be reached or cannot work now. The connection must be closed."""


def lock_timeout(call_timeout: float) -> int:
    """Return how many milliseconds a statement may wait for a lock.

    This is well below the call's timeout, so that a long wait for a lock does not look like an
    outage.
    """
    return max(int(call_timeout * 1000 / 3), 1)


class SqlDialect(ABC):
    """Writes the SQL of one kind of database. It needs no driver."""

    core: sqlalchemy.Dialect
    now: str
    database_name: str

    def __init__(self, schema: str) -> None:
        self.schema = schema
        self._compiled: dict[Statement, Compiled] = {}

    @abstractmethod
    def parameter(self, name: str, kind: Kind) -> str: ...

    @abstractmethod
    def table_id(self, name: str) -> str: ...

    @abstractmethod
    def rows(self, parameter: str, kinds: dict[str, Kind]) -> str: ...

    @abstractmethod
    def transaction_script(self, statements: Sequence[str]) -> str:
        """Return a script that runs the statements in one transaction.

        The script first creates Aurora's database schema if that is missing.
        """

    def type_name(self, kind: Kind) -> str:
        return str(kind.value.compile(self.core))

    def compile(self, statement: Statement) -> Compiled:
        if statement not in self._compiled:
            terms = Terms(self)
            clause = statement.build(terms)
            options: dict[str, Any] = {
                "schema_translate_map": {NAMESPACE: self.schema},
                "render_schema_translate": True,
                "compile_kwargs": {"literal_binds": True},
            }
            sql = (
                compile_limited(clause, self.core, terms, **options)
                if statement.is_limited
                else clause.compile(dialect=self.core, **options)
            )
            self._compiled[statement] = Compiled(
                str(sql), terms.parameters, terms.row_kinds, statement.is_guard
            )
        return self._compiled[statement]


class DatabaseConnection(ABC):
    """One open connection. No call takes much longer than the connection's timeout."""

    dialect: SqlDialect

    @abstractmethod
    def execute(
        self, writes: Sequence[Query], wake: Collection[int], reads: Sequence[Query]
    ) -> list[Rows]:
        """Commit the writes and wake the channels, then return the rows of each read."""

    @abstractmethod
    def execute_script(self, script: str) -> None: ...

    @abstractmethod
    def wait(self, channels: frozenset[int], timeout: float, interrupt: socket) -> set[int]:
        """Wait for a wake-up, and return the channels that were woken since the last call.

        A channel that the last call did not name counts as woken.
        """

    @abstractmethod
    def close(self) -> None: ...
