"""Lists the files of a folder that match a pattern, and hears when it may be worth doing again."""

import errno
import os
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from threading import Event
from typing import Any

_HIDDEN = (".", "~$")  # what rsync, editors and Office write beside the real file


def matching_files(folder: str, parts: Sequence[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Raises OSError for a folder that cannot be read, where a glob would find it empty."""
    pattern, *rest = parts
    if pattern == "**":
        yield from matching_files(folder, rest)
    with os.scandir(folder) as entries:
        for entry in entries:
            if not _matches(entry.name, pattern):
                continue
            with _passing_over_odd_entries():
                if not rest and entry.is_file():
                    # The entry's own figures lag on Windows while the file is being written.
                    yield entry.path, os.stat(entry.path)
                elif rest and entry.is_dir(follow_symlinks=pattern != "**"):
                    yield from matching_files(entry.path, parts if pattern == "**" else rest)


@contextmanager
def _passing_over_odd_entries() -> Iterator[None]:
    """One that went just now, a loop of links, or a folder such as lost+found."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ELOOP, errno.EACCES):
            raise


def _matches(name: str, pattern: str) -> bool:
    is_hidden = name.startswith(_HIDDEN) and not pattern.startswith(_HIDDEN)
    return not is_hidden and fnmatchcase(name.casefold(), pattern.casefold())


class Hints:
    """The system's notices of changes. Shares send few or none, so nothing depends on them."""

    def __init__(self, folder: str, *, recursive: bool) -> None:
        self._folder = folder
        self._recursive = recursive
        self._changes: Generator[set[tuple[Any, str]], None, None] | None = None

    def wait(self, seconds: float, stop: Event) -> list[str]:
        """Until something changes, at most. Returns the paths that were deleted."""
        import watchfiles

        deadline = time.monotonic() + seconds
        self._changes = self._changes or watchfiles.watch(
            self._folder,
            watch_filter=None,
            debounce=500,
            stop_event=stop,
            rust_timeout=100,
            yield_on_timeout=True,
            force_polling=False,
            recursive=self._recursive,
        )
        try:
            for changes in self._changes:
                if changes or time.monotonic() >= deadline:
                    return [path for change, path in changes if change == watchfiles.Change.deleted]
        except (OSError, RuntimeError, ValueError):  # no folder, or no watches left
            self._changes = None
            stop.wait(deadline - time.monotonic())
        return []

    def close(self) -> None:
        if self._changes:
            self._changes.close()
