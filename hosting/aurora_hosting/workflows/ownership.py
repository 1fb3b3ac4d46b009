"""Decides whether new code may replace the workflow that has the same name.

`publish`, `apply` and an upload all follow this rule.
"""

import configparser
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Self

from aurora_hosting.errors import InputError
from aurora_hosting.workflows.git_folders import git_folders, repository_root

_REMOTE = re.compile(r"(?:\w[\w+]*://[^/]+/|[^/\\:]{2,}:)(?P<path>[^?#]+)")


class NameTakenError(InputError):
    """Code from another source already has the name, and the user did not ask to replace it."""

    def __init__(self, name: str, source: str) -> None:
        super().__init__(
            f"The workflow {name!r} was published from {source}. "
            f"Give this one another --name, or replace it with --name {name}."
        )
        self.name, self.source = name, source


@dataclass(frozen=True)
class CodeLocation:
    """The location that code is published from.

    All checkouts of one Git repository count as the same location.
    """

    source: str  # The workflow stores this text.
    # This is the value that `source` has in a checkout with no remote.
    by_folder: str | None = None
    # These are the source text and the folder of the repository's root.
    root: tuple[str, Path] | None = None
    # This is the workflow's stored source, if that file is gone from the author's machine.
    moved_from: str | None = None

    @classmethod
    def of(cls, path: Path) -> Self:
        path = path.resolve()
        if (root := repository_root(path)) is None:
            return cls(_text(path))
        name = _remote_name(root) or _text(Path(root.name))
        source = _text(name / path.relative_to(root))
        return cls(source, _text(root.name / path.relative_to(root)), (name, root))

    def owns(self, source: str) -> bool:
        return source in (self.source, self.by_folder)

    def after(self, source: str) -> Self:
        """Return this location, with a note if the code at the stored `source` is gone."""
        original = self.find(source)
        return replace(self, moved_from=source) if original and not original.exists() else self

    def find(self, source: str) -> Path | None:
        """Return the local path of a stored source, or None if it is not on this machine."""
        if self.root and PurePosixPath(source).is_relative_to(self.root[0]):
            return self.root[1] / PurePosixPath(source).relative_to(self.root[0])
        path = Path(source)
        return path if path.is_absolute() and path.parent.is_dir() else None


def takes_name(
    place: CodeLocation, name: str, source: str, *, is_same_code: bool, is_asked: bool
) -> bool:
    """Return whether `place` becomes the source of the workflow `name`, in place of `source`.

    Different code would inherit the workflow's schedule and secrets, so the user must ask for that
    (`is_asked`). A copy of the same code does not change the source, unless the original file is
    gone, which means that it was moved.
    """
    if place.owns(source):
        return True
    if is_same_code:
        return place.moved_from == source
    if not is_asked:
        raise NameTakenError(name, source)
    return True


def _remote_name(root: Path) -> str | None:
    """Return `git:OWNER/REPOSITORY`, or None if the repository has no remote.

    The folder's name is not enough, because build servers use one name for every checkout.
    """
    config = configparser.RawConfigParser(strict=False, allow_no_value=True)
    try:
        config.read(git_folders(root).shared / "config", encoding="utf-8")
    except (OSError, UnicodeError, configparser.Error):
        return None
    if not (url := _REMOTE.match(config.get('remote "origin"', "url", fallback=None) or "")):
        return None
    # Only the last two names are the same in a repository's SSH and HTTPS addresses.
    names = [name for name in url["path"].lower().split("/") if name not in ("", "_git")]
    return "git:" + "/".join(names[-2:]).removesuffix(".git")


def _text(path: Path) -> str:
    return path.as_posix().encode(errors="backslashreplace").decode()
