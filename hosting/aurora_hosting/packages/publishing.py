"""Chooses a new bundle's lock and wheels, and reuses those of the previous version if it can."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from aurora_hosting.bundles.package_spec import Library, Needs, Packages
from aurora_hosting.errors import AuroraError, InputError
from aurora_hosting.packages import embedding
from aurora_hosting.packages.confinement import check_may_build, is_confined, may_lock
from aurora_hosting.packages.declared import Declared
from aurora_hosting.packages.discovery import (
    declared_by_sources,
    declared_in,
    file_with_packages,
    unread_declarations,
)
from aurora_hosting.packages.hashes import lines_with_hashes
from aurora_hosting.packages.indexes import OPTIONS
from aurora_hosting.packages.libraries import Libraries, check_libraries
from aurora_hosting.packages.locking import resolve
from aurora_hosting.packages.pins import pins_of
from aurora_hosting.packages.platforms import parse_platforms
from aurora_hosting.packages.pythons import both, numbers_of, old_python_among, oldest_python
from aurora_hosting.packages.uv import UvError
from aurora_hosting.packages.wheelhouse import Wheelhouse

_LOCK_TIMEOUT = 900
# With these settings, uv fails within seconds if no index can be reached.
_SHORT_TIMEOUTS = {"UV_HTTP_RETRIES": "0", "UV_HTTP_CONNECT_TIMEOUT": "4", "UV_HTTP_TIMEOUT": "15"}


@dataclass(frozen=True)
class Sources:
    root: Path
    entry: Path  # This is the Python file that runs. For any other job it is `root`.
    is_folder: bool
    added: tuple[str, ...] = ()  # The job needs these requirements besides the declared ones.
    parts: tuple["Sources", ...] = ()  # A pipeline has these for the files that its steps run.


class Publisher:
    def __init__(
        self, sources: Sources, previous: Packages | None, wheelhouse: Wheelhouse | None
    ) -> None:
        """Without a wheelhouse, it only reads what the sources declare."""
        self._sources = sources
        self._previous = previous or Packages()
        self._wheelhouse = wheelhouse
        self.warnings: list[str] = []
        self.has_unread_libraries = False
        try:
            self._own: Declared | InputError = _declared_by(sources)
        except InputError as error:
            self._own = error  # The error is raised later, unless --requirements replaces the file.
        self._own_fingerprint = _fingerprint(self._own)

    def declared(self) -> Packages | None:
        """Return the packages without locking them. The last lock is kept while it fits."""
        packages = self._wanted(None, None)
        if not (packages.requirements or packages.declared_python or self.has_unread_libraries):
            return None
        oldest_python(packages.declared_python)
        is_same = _for_locking(packages.needs) == _for_locking(self._previous.needs)
        return replace(packages, lock=self._previous.lock) if is_same else packages

    def place_to_edit(self) -> tuple[Path, tuple[str, ...]]:
        """Return the folder's file in which an edit changes the packages.

        If the packages came from a file that stayed behind, also return the lines that keep them.
        """
        root, previous = self._sources.root, self._previous
        file = file_with_packages(self._sources.entry, root)
        if previous.given_over != self._own_fingerprint:
            return file, ()
        if (given := root / (previous.given_file or "")).is_file():
            return given, ()
        return file, () if file.exists() else _lines_for(previous.needs, self._sources.added)

    def packages(
        self,
        given: Path | None,
        embed: Sequence[str] | None,
        *,
        relock: bool,
        beside: Path | None = None,
        wanted_pythons: Callable[[str | None], list[str | None]] = lambda required: [],
    ) -> Packages | None:
        """Return the packages, locked. `beside` is used if nothing else lists any.

        `wanted_pythons` gets the code's requires-python, and returns each --python of its jobs.
        """
        assert self._wheelhouse
        packages = self._wanted(given, beside)
        required = packages.declared_python
        pythons = [both(python, required) for python in wanted_pythons(required) if python]
        names = embed if embed is not None else self._previous.platforms or ["none"]
        if not (packages.requirements or packages.libraries or packages.declared_python):
            parse_platforms(names, None)  # This refuses a wrong platform name.
            return None
        oldest_python(packages.declared_python)
        is_embedding = bool(parse_platforms(names, packages.declared_python))
        packages = replace(packages, old_python=old_python_among(pythons))
        wanted = min(map(oldest_python, pythons), key=numbers_of, default=None)
        packages = self._locked(packages, wanted, relock=relock, needs_lock=is_embedding)
        ranges = [both(python, packages.requires_python) for python in pythons or [None]]
        platforms = sorted({one for each in ranges for one in parse_platforms(names, each)})
        own = {library.wheel for library in self._previous.libraries}
        # The earlier wheels were checked only against the earlier hashes.
        may_reuse = self._wheelhouse.has_previous and self._has_same_hashes(packages)
        earlier = set(self._previous.wheels) - own if may_reuse else set()
        wheels = embedding.embed(packages, platforms, sorted(earlier), self._wheelhouse)
        wheels |= {library.wheel for library in packages.libraries}
        return replace(packages, platforms=tuple(map(str, platforms)), wheels=tuple(sorted(wheels)))

    def _has_same_hashes(self, packages: Packages) -> bool:
        before = lines_with_hashes(self._previous.constraints)
        return lines_with_hashes(packages.constraints) == before

    def _wanted(self, given: Path | None, beside: Path | None) -> Packages:
        root, entry, previous = self._sources.root, self._sources.entry, self._previous
        own, fingerprint = self._own, self._own_fingerprint
        if given is None and previous.given_over == fingerprint:
            if not (root / (previous.given_file or "")).is_file():
                return _unlocked(previous.needs, previous.given_file, fingerprint)
            given = root / (previous.given_file or "")
        if given is None and beside and isinstance(own, Declared) and not own.has_packages:
            given = beside
            self.warnings.append(f"Its packages come from the {beside.name} beside it.")
        if given is None:
            if isinstance(own, InputError):
                raise own
            if self._sources.is_folder:
                self.warnings += unread_declarations(entry, root)
            return _unlocked(self._needs(own), None, None)
        given = Path(os.path.abspath(given))
        declared = declared_in(given, entry)
        if isinstance(own, Declared):
            declared.python = declared.python or own.python
        name = given.relative_to(root).as_posix() if given.is_relative_to(root) else ""
        return _unlocked(self._needs(declared), name, fingerprint)

    def _needs(self, declared: Declared) -> Needs:
        for requirement in self._sources.added:
            declared.require(requirement, self._sources.root, "Aurora")
        return Needs(
            requirements=tuple(sorted(declared.requirements)),
            constraints=tuple(sorted(declared.constraints)),
            preferred=tuple(sorted(declared.preferred)),
            declared_python=declared.python,
            index_options=tuple(declared.index_options),
            libraries=self._libraries(declared),
        )

    def _libraries(self, declared: Declared) -> tuple[Library, ...]:
        if not self._wheelhouse:
            check_libraries(declared.paths, self._previous.libraries)
            self.has_unread_libraries = bool(declared.paths)
            return ()
        earlier = self._previous.libraries if self._wheelhouse.has_previous else ()
        libraries = Libraries(self._wheelhouse, earlier, declared.index_options)
        built = libraries.gather(declared.paths)
        self.warnings += libraries.warnings
        return built

    def _locked(
        self, packages: Packages, python: str | None, *, relock: bool, needs_lock: bool
    ) -> Packages:
        previous = self._previous
        is_same = not relock and _for_locking(packages.needs) == _for_locking(previous.needs)
        if is_same and (previous.lock is not None or not needs_lock):
            return replace(packages, lock=previous.lock, requires_python=previous.requires_python)
        if not may_lock(packages):
            return self._left_to_a_node(packages, needs_lock=needs_lock)
        earlier_lock = "" if relock else previous.lock or ""
        if not self._has_same_hashes(packages):  # uv would copy the earlier lock's hashes.
            earlier_lock = "\n".join(str(pin.requirement) for pin in pins_of(earlier_lock))
        try:
            return resolve(
                packages, earlier_lock, _LOCK_TIMEOUT, {} if needs_lock else _SHORT_TIMEOUTS, python
            )
        except UvError as error:
            if error.needs_build and is_confined():
                return self._left_to_a_node(packages, needs_lock=needs_lock)
            if not error.reached_no_index:
                raise InputError(f"Cannot lock the packages. {error}") from None
            if needs_lock or relock:
                raise AuroraError(
                    f"This needs a package index, and none answered. {error}"
                ) from None
            return packages

    def _left_to_a_node(self, packages: Packages, *, needs_lock: bool) -> Packages:
        if needs_lock:
            check_may_build("A package that this workflow embeds")
        # The node keeps the earlier versions that still fit, as a lock made here would.
        pins = tuple(str(pin.requirement) for pin in pins_of(self._previous.lock or ""))
        return replace(packages, preferred=packages.preferred or pins or self._previous.preferred)


def _declared_by(sources: Sources) -> Declared:
    declared = declared_by_sources(sources.entry, sources.root if sources.is_folder else None)
    for part in sources.parts:
        declared.add(_declared_by(part))
    return declared


def _lines_for(needs: Needs, added: Sequence[str]) -> tuple[str, ...]:
    """Return the lines of a requirements.txt for these needs, without those that Aurora added."""
    ours = Declared()
    for requirement in added:
        ours.require(requirement, Path(), "Aurora")
    options = (one for one in needs.index_options if one.partition(" ")[0] in OPTIONS)
    return (*options, *(one for one in needs.requirements if one not in ours.requirements))


def _unlocked(needs: Needs, given_file: str | None, given_over: str | None) -> Packages:
    return Packages(
        **vars(needs),
        requires_python=needs.declared_python,
        given_file=given_file,
        given_over=given_over,
    )


def _for_locking(needs: Needs) -> object:
    """Return the inputs that affect the lock. The code of a library is not among them."""
    libraries = [(library.requirement, library.metadata) for library in needs.libraries]
    return replace(needs, libraries=()), libraries


def _fingerprint(own: Declared | InputError) -> str:
    if isinstance(own, InputError):
        return "unreadable"
    listed = [*sorted(own.requirements), *(each.source for each in own.paths), own.python or ""]
    return hashlib.sha256("\n".join(listed).encode()).hexdigest()[:16]
