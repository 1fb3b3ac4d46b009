"""Tells the cluster where this panel is, so that alerts can link to it."""

import threading
from contextlib import closing, suppress
from typing import Self

from aurora_config.loopback import is_loopback
from aurora_config.settings import Settings
from aurora_hosting.common.instants import SECOND
from aurora_hosting.errors import AuroraError
from aurora_hosting.store.alerts import panels
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.dialects.base import Address
from aurora_hosting.store.sql.digests import fresh_key
from aurora_hosting.store.sql.statements import ConflictError
from aurora_hosting.web.address import url_of

# These times are in seconds.
REPEAT_AFTER = panels.KEEP / SECOND / 6
RETRY_AFTER = 5
LONGEST_STOP = 0.5  # The panel's stop does not wait for a database that is away.


class Presence:
    """Keeps the panel's address in the database during a `with` block."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._token = fresh_key()
        self._is_stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="presence", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_stopping.set()
        self._thread.join(LONGEST_STOP)

    def _run(self) -> None:
        options = self._settings.panel
        url = url_of(options).removesuffix("/")
        audience = 2 if options.public_url else 0 if is_loopback(options.host) else 1
        pause = 0.0
        while not self._is_stopping.wait(pause):
            pause = RETRY_AFTER
            with suppress(AuroraError, ConflictError), self._connection() as database:
                panels.note(database, self._token, url, audience)
                pause = REPEAT_AFTER
        with suppress(AuroraError), self._connection() as database:
            panels.forget(database, self._token)

    def _connection(self) -> closing[Database]:
        timeout = self._settings.sql_server.command_timeout
        return closing(Database(Address.of(self._settings), timeout))
