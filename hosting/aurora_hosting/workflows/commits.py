"""Finds the Git commit that published files come from.

A repository's settings can name programs for Git to run. A publish runs none of the author's code,
so it turns all of those off.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path

from aurora_config.variables import without_settings
from aurora_hosting.bundles.archive import SUFFIX
from aurora_hosting.store.workflows.versions import Commit
from aurora_hosting.workflows.git_folders import COMMIT_ID, head_of, repository_root

LONGEST_AUTHOR = 120
TIMEOUT = 20

_NO_PROGRAMS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}")
_NO_FILTER = ("clean=", "process=", "required=false")
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",  # `git status` then leaves the index as it is.
    "GIT_ALLOW_PROTOCOL": "none",  # A partial clone would otherwise fetch what it lacks.
    "GIT_NO_REPLACE_OBJECTS": "1",
}


class Repositories:
    """Asks Git about each repository once, however many workflows it holds."""

    def __init__(self) -> None:
        self._repository = cache(_Repository)

    def commit_of(self, path: Path, files: Iterable[str]) -> Commit | None:
        """Return the commit for a published script, folder or bundle, or None if it has none.

        `files` are the names in the bundle.
        """
        if (root := repository_root(path.resolve())) is None:
            return None
        if not (commit := (repository := self._repository(root)).head):
            return None
        if path.is_dir():
            uncommitted = repository.differs([path / name for name in files], path.resolve())
        elif path.suffix.lower() != SUFFIX:
            uncommitted = repository.differs(path.parent / name for name in files)
        elif (uncommitted := repository.differs([path])) is not False:
            return None  # Nothing tells from which commit this bundle was built.
        return commit._replace(uncommitted=uncommitted)


class _Repository:
    def __init__(self, root: Path) -> None:
        self._root = root
        # On Windows, `which` also looks in the working folder, and then gives a relative path.
        found = shutil.which("git")
        self._program = found if found and os.path.isabs(found) else None

    @cached_property
    def head(self) -> Commit | None:
        shown = self._git("rev-list", "-1", "--encoding=UTF-8", "--format=%an <%ae>", "HEAD", "--")
        text = (shown or b"").decode(errors="replace")
        if found := re.match(rf"commit ({COMMIT_ID})\n(.*)", text):
            author = "".join(filter(str.isprintable, found[2])).removesuffix(" <>")
            return Commit(found[1], author[:LONGEST_AUTHOR] or None)
        self._program = None  # Git is missing, or it refuses a repository of another account.
        return Commit(commit) if (commit := head_of(self._root)) else None

    def differs(self, files: Iterable[Path], folder: Path | None = None) -> bool | None:
        """Return whether a file is not as committed, or the folder has lost one. None: unknown."""
        if (changes := self._changes) is None or (tracked := self._tracked) is None:
            return None
        for file in map(Path.resolve, files):
            # Git lists a submodule in the place of its files.
            listed = next((each for each in (file, *file.parents) if each in tracked), None)
            if listed is None or listed in changes:
                return True
        deleted = (path for path, state in changes.items() if "D" in state)
        return folder is not None and any(path.is_relative_to(folder) for path in deleted)

    @cached_property
    def _tracked(self) -> set[Path] | None:
        listed = self._git("ls-files", "-z")
        return None if listed is None else {self._root / name for name in _entries(listed)}

    @cached_property
    def _changes(self) -> dict[Path, str] | None:
        """Return the tracked files that have changed, each with Git's two letters for how."""
        if (keys := self._git("config", "--list", "--name-only", "-z")) is None:
            return None
        filters = {key.rpartition(".")[0] for key in _entries(keys) if key.startswith("filter.")}
        if any("=" in name for name in filters):  # `-c` cannot turn off a filter of such a name.
            return None
        status = self._git(
            *("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames"),
            "--ignore-submodules=dirty",  # Git would otherwise start again in each submodule.
            settings=[f"{name}.{setting}" for name in filters for setting in _NO_FILTER],
        )
        return None if status is None else {self._root / e[3:]: e[:2] for e in _entries(status)}

    def _git(self, *arguments: str, settings: Sequence[str] = ()) -> bytes | None:
        """Return what Git prints, or None if it fails. A publish never fails because of Git."""
        if not self._program:
            return None
        flags = [word for setting in (*_NO_PROGRAMS, *settings) for word in ("-c", setting)]
        try:
            return subprocess.run(
                [self._program, *flags, *arguments],
                cwd=self._root,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TIMEOUT,
                check=True,
            ).stdout
        except (OSError, subprocess.SubprocessError):
            return None

    def _environment(self) -> dict[str, str]:
        # In a hook, variables such as GIT_DIR name the hook's repository, which may be another.
        kept = {
            name: value
            for name, value in without_settings(os.environ).items()
            if not name.startswith("GIT_") or name.startswith("GIT_CONFIG_")
        }
        return kept | _VARIABLES | {"GIT_CEILING_DIRECTORIES": str(self._root.parent)}


def _entries(output: bytes) -> list[str]:
    return [os.fsdecode(entry) for entry in output.split(b"\0") if entry]
