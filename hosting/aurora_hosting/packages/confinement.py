"""Keeps a build inside one folder, for an author who may not read this machine's files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from aurora_hosting.access.scope import current_scope
from aurora_hosting.errors import InputError

_folder: ContextVar[Path | None] = ContextVar("confined_to", default=None)


class OutsideError(InputError):
    """A list of packages names a file that is not among the workflow's own."""


def is_confined() -> bool:
    """Return whether the caller is limited to teams, and so may not read this machine's files."""
    return current_scope().teams is not None


@contextmanager
def confined_to(folder: Path | None) -> Iterator[None]:
    earlier = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(earlier)


def may_read(path: Path) -> bool:
    # The path is not resolved, since that alone would reach a network share on Windows.
    folder = _folder.get()
    return folder is None or Path(os.path.abspath(path)).is_relative_to(folder)


def check_inside(path: Path, written: str, origin: str) -> None:
    if not may_read(path):
        raise OutsideError(
            f"{origin}: {written[:100]} is not among the workflow's files. Add it to them."
        )
