"""PostgreSQL. A call sends prepared statements in one message. Wake-ups use NOTIFY."""

import math
import re
import selectors
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from socket import socket

import psycopg
from psycopg import pq
from psycopg.adapt import Transformer
from sqlalchemy.dialects.postgresql.base import PGDialect

from aurora_config.connection import PostgresTarget
from aurora_config.errors import ConfigError
from aurora_hosting.errors import DataRefusedError
from aurora_hosting.store.sql.dialects.base import (
    MIGRATION_LOCK_TIMEOUT,
    SLOWEST_LINK,
    Compiled,
    DatabaseConnection,
    LockTimeoutError,
    RejectedError,
    RolledBackError,
    Rows,
    SqlDialect,
    UnavailableError,
    lock_timeout,
)
from aurora_hosting.store.sql.statements import ConflictError, Kind, Query, Statement

# Division by zero. A guard divides by the number of rows that it changed.
_GUARD_FAILED = b"22012"
_ERRORS: dict[bytes, type[Exception]] = {
    _GUARD_FAILED: ConflictError,
    b"23505": ConflictError,
    b"22": DataRefusedError,
    b"23": DataRefusedError,
    b"40001": RolledBackError,
    b"40P01": RolledBackError,
    b"55P03": LockTimeoutError,
    b"08": UnavailableError,  # The link broke.
    b"25006": UnavailableError,  # The server is a standby, as after a failover.
    b"53": UnavailableError,  # It is out of disk space, memory or connections.
    b"57": UnavailableError,  # It is stopping, or the statement timed out.
    b"58": UnavailableError,  # Its disk failed.
}
_WRONG_VALUE = re.compile(r'invalid integer value .* option "(\w+)"|invalid "?(\w+)"? value')
# A plan that was made while the tables were empty must still suit a million rows.
_SESSION = """
    SET plan_cache_mode = force_generic_plan; SET jit = off; SET enable_seqscan = off;
    SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET default_transaction_isolation = 'read committed'
"""
# Unlike epoll, these selectors need no system call to register a socket.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Postgres(SqlDialect):
    core = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]
    now = "CAST(EXTRACT(EPOCH FROM statement_timestamp()) * 1000000 AS BIGINT)"
    database_name = "current_database()"

    def parameter(self, name: str, kind: Kind) -> str:
        return f"${name}$"

    def table_id(self, name: str) -> str:
        # The cache of to_regclass can miss a table that another session has just created.
        return (
            "(SELECT tablename FROM pg_catalog.pg_tables "
            f"WHERE schemaname = '{self.schema}' AND tablename = '{name}')"
        )

    def rows(self, parameter: str, kinds: dict[str, Kind]) -> str:
        fields = (
            f'CAST(fields ->> {at} AS {self.type_name(kind)}) AS "{name}"'
            for at, (name, kind) in enumerate(kinds.items())
        )
        elements = f"jsonb_array_elements(CAST({parameter} AS JSONB))"
        # This is always true. The planner expects one row to pass, so it reads the batch first.
        looks_small = "jsonb_typeof(fields) = 'array'"
        return f"SELECT {', '.join(fields)} FROM {elements} AS fields WHERE {looks_small}"

    def transaction_script(self, statements: Sequence[str]) -> str:
        # IF NOT EXISTS would need the right to create a schema even where a DBA has made it.
        namespace = (
            f"DO $$ BEGIN IF to_regnamespace('\"{self.schema}\"') IS NULL "
            f'THEN CREATE SCHEMA "{self.schema}"; END IF; END $$'
        )
        impatience = f"SET LOCAL lock_timeout = {MIGRATION_LOCK_TIMEOUT}"
        return ";\n\n".join(["BEGIN", impatience, namespace, *statements, "COMMIT;\n"])

    def prepare(self, name: str, compiled: Compiled) -> str:
        sql = compiled.sql
        for number, parameter in enumerate(compiled.parameters, start=1):
            sql = sql.replace(f"${parameter}$", f"${number}")
        if compiled.is_guard:
            sql = f"WITH changed AS ({sql} RETURNING 1) SELECT 1 / count(*) FROM changed"
        types = ", ".join(map(self.type_name, compiled.parameters.values()))
        return f"PREPARE {name}{f' ({types})' if types else ''} AS {sql}"


class _PlanExpiry:
    """Decides when the server must discard its query plans and make new ones.

    A burst of runs can fill a table long before the server updates the table's statistics.
    """

    MOST_TRIPS = 1000
    SLOW_TRIP = 0.02  # seconds more than the fastest round trip
    SHORTEST_USE = 2.0

    def __init__(self) -> None:
        self._made_at = time.monotonic()
        self._trips = 0
        self._fastest = math.inf
        self._was_slow = False

    def count_trip(self, seconds: float) -> None:
        self._trips += 1
        self._fastest = min(self._fastest, seconds)
        # The first round trips are slow because they make the plans, so they are ignored.
        self._was_slow = seconds > self._fastest + self.SLOW_TRIP and self._trips > 10

    def should_discard(self) -> bool:
        is_suspect = self._was_slow and time.monotonic() > self._made_at + self.SHORTEST_USE
        if is_expired := is_suspect or self._trips >= self.MOST_TRIPS:
            self._made_at, self._trips, self._was_slow = time.monotonic(), 0, False
        return is_expired


class PostgresConnection(DatabaseConnection):
    """Uses libpq directly, because psycopg's cursors cannot time out on a dead network link."""

    dialect: Postgres

    def __init__(
        self, target: PostgresTarget, schema: str, timeout: float, login_timeout: float
    ) -> None:
        self.dialect = Postgres(schema)
        self._timeout = timeout
        self._prepared: dict[Statement, bytes] = {}
        self._listening: frozenset[int] = frozenset()
        self._plan_expiry = _PlanExpiry()
        with _translated_errors():
            self._link = psycopg.connect(
                target.url,
                autocommit=True,
                client_encoding="utf8",
                connect_timeout=round(login_timeout),
                fallback_application_name="aurora",
            )
        self._wire = self._link.pgconn
        self._escaping = pq.Escaping(self._wire)
        self._loader = Transformer(self._link)
        self._selector = _Selector()
        self._socket = self._selector.register(self._wire.socket, selectors.EVENT_READ).fd
        try:
            self.execute_script(
                f"{_SESSION}; SET statement_timeout = {int(timeout * 1000)}; "
                f"SET lock_timeout = {lock_timeout(timeout)}"
            )
        except BaseException:
            self.close()
            raise

    def execute(
        self, writes: Sequence[Query], wake: Collection[int], reads: Sequence[Query]
    ) -> list[Rows]:
        with _translated_errors():
            commands = [self._command(query) for query in writes]
            if writes:
                notifications = (b"NOTIFY " + self._channel(channel) for channel in wake)
                commands = [b"BEGIN", *commands, *notifications, b"COMMIT"]
            if self._plan_expiry.should_discard():
                commands.insert(0, b"DISCARD PLANS")
            first_read = len(commands)
            commands.extend(map(self._command, reads))
            sent = time.monotonic()
            results = self._send(b";".join(commands))
            self._plan_expiry.count_trip(time.monotonic() - sent)
            return [self._rows(result) for result in results[first_read:]]

    def execute_script(self, script: str) -> None:
        with _translated_errors():
            self._send(script.encode())

    def wait(self, channels: frozenset[int], timeout: float, interrupt: socket) -> set[int]:
        woken = set(channels - self._listening)
        with _translated_errors():
            if channels != self._listening:
                listen = (b"LISTEN " + self._channel(channel) for channel in channels)
                self._send(b";".join([b"UNLISTEN *", *listen]))
                self._listening = channels
            woken.update(self._notified())
            self._selector.register(interrupt, selectors.EVENT_READ)
            try:
                ready = self._selector.select(0 if woken else timeout)
            finally:
                self._selector.unregister(interrupt)
            if any(key.fd == self._socket for key, _ in ready):
                self._wire.consume_input()
                woken.update(self._notified())
        return woken

    def close(self) -> None:
        self._selector.close()
        self._link.close()

    def _channel(self, channel: int) -> bytes:
        return f'"{channel} {self.dialect.schema}"'.encode()

    def _notified(self) -> Iterator[int]:
        while notification := self._wire.notifies():
            yield int(notification.relname.split()[0])

    def _command(self, query: Query) -> bytes:
        compiled = self.dialect.compile(query.statement)
        if query.statement not in self._prepared:
            name = f"aurora_{len(self._prepared)}"
            self._send(self.dialect.prepare(name, compiled).encode())
            self._prepared[query.statement] = f"EXECUTE {name}".encode()
        command = self._prepared[query.statement]
        if not compiled.parameters:
            return command
        values = compiled.values(query)
        literals = [self._literal(values[name]) for name in compiled.parameters]
        return b"%b(%b)" % (command, b",".join(literals))

    def _literal(self, value: int | str | bytes | None) -> bytes:
        if value is None:
            return b"NULL"
        if isinstance(value, int):
            return b"%d" % value
        text = f"\\x{value.hex()}" if isinstance(value, bytes) else value
        return self._escaping.escape_literal(text.encode())

    def _send(self, message: bytes) -> list[pq.abc.PGresult]:
        """Send the message and return its results.

        The server executes nothing until it has received the whole message.
        """
        deadline = time.monotonic() + self._timeout + len(message) / SLOWEST_LINK
        self._wire.send_query(message)
        while self._wire.flush():
            self._selector.modify(self._socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
            self._receive(deadline)
            self._selector.modify(self._socket, selectors.EVENT_READ)
        results = []
        while True:
            while self._wire.is_busy():
                self._receive(deadline)
            if (result := self._wire.get_result()) is None:
                break
            results.append(result)
        if results[-1].status == pq.ExecStatus.FATAL_ERROR:
            if self._wire.transaction_status == pq.TransactionStatus.INERROR:
                self._send(b"ROLLBACK")
            state = results[-1].error_field(pq.DiagnosticField.SQLSTATE) or b""
            cause = results[-1].get_error_message().splitlines()[0]
            if results[-1].error_field(pq.DiagnosticField.SEVERITY_NONLOCALIZED) != b"ERROR":
                raise UnavailableError(cause)  # The session has ended.
            raise (_ERRORS.get(state) or _ERRORS.get(state[:2], RejectedError))(cause)
        return results

    def _receive(self, deadline: float) -> None:
        if not self._selector.select(deadline - time.monotonic()):
            raise UnavailableError(f"no answer within {self._timeout:g} s")
        self._wire.consume_input()

    def _rows(self, result: pq.abc.PGresult) -> Rows:
        if not result.ntuples:
            return []
        self._loader.set_pgresult(result)
        return self._loader.load_rows(0, result.ntuples, tuple)


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except psycopg.ProgrammingError:
        # Its text quotes the URL, which may hold a password.
        raise ConfigError(
            "The PostgreSQL URL is not valid. Check its options, and escape characters such as % "
            "and @."
        ) from None
    except psycopg.Error as error:
        if found := _WRONG_VALUE.search(str(error)):
            option = found[1] or found[2]
            raise ConfigError(f"The PostgreSQL URL is not valid. Correct its {option}.") from None
        raise UnavailableError(str(error).splitlines()[0]) from None
