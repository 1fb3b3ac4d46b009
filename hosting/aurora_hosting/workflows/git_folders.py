"""Reads a Git repository's own files, which works where Git is not installed."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

COMMIT_ID = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"


class GitFolders(NamedTuple):
    own: Path  # It has this checkout's HEAD.
    shared: Path  # It has the settings and branches, which linked work trees share.


def repository_root(path: Path) -> Path | None:
    return next((each for each in [path, *path.parents] if (each / ".git").exists()), None)


def git_folders(root: Path) -> GitFolders:
    own = root / ".git"
    if own.is_file():  # A linked work tree or a submodule keeps its folder elsewhere.
        own = root / _read(own).removeprefix("gitdir:").strip()
    common = own / "commondir"
    return GitFolders(own, own / _read(common) if common.is_file() else own)


def head_of(root: Path) -> str | None:
    """Return the id of the commit that is checked out, or None if the files do not tell."""
    with suppress(OSError, ValueError):
        folders = git_folders(root)
        head = _read(folders.own / "HEAD")
        if head.startswith("ref: refs/"):
            head = _branch(folders.shared, head.removeprefix("ref: "))
        return head if re.fullmatch(COMMIT_ID, head) else None
    return None


def _branch(folder: Path, name: str) -> str:
    if (folder / name).is_file():
        return _read(folder / name)
    packed = (line.partition(" ") for line in _read(folder / "packed-refs").splitlines())
    return next((commit for commit, _, other in packed if other == name), "")


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8").strip()
