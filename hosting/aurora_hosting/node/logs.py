"""The node's log: the console, and a file that several nodes may share."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from pathlib import Path

import portalocker
from loguru import logger

from aurora_hosting.errors import AuroraError

FORMAT = "{time:YYYY-MM-DD HH:mm:ss.SSS Z} {level: <7} {extra[node]} {message}"
KEPT_DAYS = 31
MOST_WAITING = 100_000  # lines; beyond that, a sink that is stuck loses the oldest
GATHER_SECONDS = 0.05


class _Background:
    """Writes from a thread, so that a blocked console or a slow disk holds up no heartbeat."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._lines: deque[str] = deque(maxlen=MOST_WAITING)
        self._has_lines = threading.Event()
        self._is_closing = False
        self._thread = threading.Thread(target=self._run, name="log", daemon=True)
        self._thread.start()

    def __call__(self, line: str) -> None:
        self._lines.append(str(line))
        if not self._has_lines.is_set():
            self._has_lines.set()

    def finish(self) -> None:
        self._is_closing = True
        self._has_lines.set()
        self._thread.join(2)

    def _run(self) -> None:
        while self._lines or not self._is_closing:
            if not self._is_closing:
                self._has_lines.wait()
            self._has_lines.clear()
            text = "".join([self._lines.popleft() for _ in range(len(self._lines))])
            with suppress(OSError):  # a full disk or a closed console must not stop the node
                self._write(text)
            time.sleep(0 if self._is_closing else GATHER_SECONDS)


def append_to_log(path: Path, text: str, today: date) -> None:
    """The file is open only for each write, so whichever node rolls it, no line is lost."""
    lock = portalocker.Lock(path.with_name(".lock"), timeout=1, check_interval=0.005)
    try:
        # A node that was stopped while it held the lock delays the rolling, not the line.
        with suppress(portalocker.LockException, OSError):
            lock.acquire()
            _roll(path, today)
        with path.open("ab", buffering=0) as file:
            file.write(text.encode(errors="backslashreplace"))
    finally:
        lock.release()


def _roll(path: Path, today: date) -> None:
    written = datetime.fromtimestamp(path.stat().st_mtime).astimezone().date()
    rolled = path.with_name(f"log-{written:%Y%m%d}.log")
    if written < today and not rolled.exists():
        path.rename(rolled)
        for old in sorted(path.parent.glob("log-????????.log"))[:-KEPT_DAYS]:
            old.unlink()


def _to_console(text: str) -> None:
    # Unbuffered: a write that is stuck inside sys.stderr would keep the process from exiting.
    with open(
        sys.stderr.fileno(), "w", encoding="utf-8", errors="backslashreplace", closefd=False
    ) as console:
        console.write(text)


@contextmanager
def node_log(level: str, *, console: bool = True) -> Iterator[None]:
    path = Path("log", "log.log").absolute()
    try:
        path.parent.mkdir(exist_ok=True)
    except OSError as error:
        raise AuroraError(
            f"Cannot make {path.parent}: {error.strerror}. Start the node in a writable folder."
        ) from None
    sinks = [
        _Background(lambda text: append_to_log(path, text, datetime.now().astimezone().date()))
    ]
    if console:
        sinks.append(_Background(_to_console))

    def to_all(line: str) -> None:
        for sink in sinks:
            sink(line)

    logger.configure(
        handlers=[
            {
                "sink": to_all,
                "level": level,
                "format": FORMAT,
                "diagnose": False,
                "backtrace": False,
            }
        ],
        extra={"node": "-"},
    )
    try:
        yield
    finally:
        for sink in sinks:
            sink.finish()
