"""Limits a build for an author who is limited to teams, because it runs on the panel's machine.

Such a build stays inside one folder, and runs no package's build script.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from aurora_hosting.access.scope import current_scope
from aurora_hosting.bundles.package_spec import Needs
from aurora_hosting.errors import InputError

_folder: ContextVar[Path | None] = ContextVar("confined_to", default=None)
_ADDRESS = re.compile("@|://")
_PLAIN_PIN = re.compile(r"[\w.-]+==[\w.+!-]+")
_PLAIN_OPTION = re.compile(r"--(prerelease|trusted-host) [^$]*|\S+ ([\w.-]+=)?https?://[^$\s,]*")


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


def check_may_build(what: str) -> None:
    if is_confined():
        raise InputError(
            f"{what} must be built, and the panel runs no build for a role that is limited to "
            "teams. Publish from your own machine with `aurora publish`."
        )


def may_lock(needs: Needs) -> bool:
    """Return False if uv would use this machine's files, variables or Git logins for the author."""
    listed = (*needs.requirements, *needs.constraints, *(one.metadata for one in needs.libraries))
    is_plain = all(map(_PLAIN_OPTION.fullmatch, needs.index_options))
    is_plain &= all(map(_PLAIN_PIN.fullmatch, needs.preferred))
    return not is_confined() or (is_plain and not any(map(_ADDRESS.search, listed)))
