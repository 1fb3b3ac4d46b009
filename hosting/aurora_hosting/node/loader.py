"""Fetches and unpacks bundles, off the node's loop so that a large one delays no heartbeat."""

import re
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path

from aurora_hosting.bundles.folders import Unpacked, find_unpacked, unpack
from aurora_hosting.errors import AuroraError, DatabaseUnavailableError
from aurora_hosting.store import bundles
from aurora_hosting.store.attempts import Assignment
from aurora_hosting.store.database import Database

FOLDER = ".workflows"
MOST_DOWNLOADS = 4
MOST_REMEMBERED = 2000


class Loader:
    def __init__(
        self, connect: Callable[[], Database], home: Path, on_loaded: Callable[[], None]
    ) -> None:
        self._connect = connect
        self._parent = home / FOLDER
        self._on_loaded = on_loaded
        self._loads: dict[str, Future[Unpacked]] = {}
        self._downloads = threading.Semaphore(MOST_DOWNLOADS)

    def folder_for(self, run: Assignment) -> Unpacked | None:
        """None while it is loading. Raises AuroraError if it cannot be loaded."""
        label = (
            f"{re.sub(r'[^A-Za-z0-9_-]', '_', run.workflow)[:40]}-v{run.version}-{run.sha256[:12]}"
        )
        load = self._loads.get(label)
        if load and not load.done():
            return None
        if load and not load.exception() and load.result().intact():
            return load.result()
        self._loads.pop(label, None)
        if load and (error := load.exception()):
            if isinstance(error, DatabaseUnavailableError):
                return None  # an outage costs time, not the run
            raise AuroraError(f"Cannot load version {run.version}. {error}")
        if len(self._loads) >= MOST_REMEMBERED:
            del self._loads[next(iter(self._loads))]
        self._loads[label] = load = Future()
        threading.Thread(
            target=self._load, args=(run.sha256, label, load), name="loader", daemon=True
        ).start()
        return None

    def _load(self, sha256: str, label: str, load: Future[Unpacked]) -> None:
        try:
            load.set_result(find_unpacked(self._parent, label) or self._fetch(sha256, label))
        except Exception as error:
            load.set_exception(error)
        self._on_loaded()

    def _fetch(self, sha256: str, label: str) -> Unpacked:
        self._parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=self._parent) as folder:
            path = Path(folder, f"{label}.awfc")
            with self._downloads, closing(self._connect()) as database:
                bundles.download(database, sha256, path)
            return unpack(path, self._parent, label)
