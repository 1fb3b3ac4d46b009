"""Builds wheels for the requirements that are given as paths."""

import hashlib
import shutil
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from email.parser import HeaderParser
from pathlib import Path

from packaging.utils import parse_wheel_filename

from aurora_hosting.bundles.package_spec import OWN_DISTRIBUTION, Library
from aurora_hosting.bundles.selection import Selection
from aurora_hosting.errors import InputError
from aurora_hosting.packages.confinement import check_inside, check_may_build, is_confined, may_read
from aurora_hosting.packages.credentials import refuse_credentials
from aurora_hosting.packages.declared import Declared, LocalPath
from aurora_hosting.packages.hashes import file_matches
from aurora_hosting.packages.pyproject import read_pyproject
from aurora_hosting.packages.wheelhouse import Wheelhouse

_FOR_LOCKING = ("Metadata-Version", "Name", "Version", "Requires-Dist", "Provides-Extra")
_NESTED = " > "


def check_libraries(paths: Sequence[LocalPath], earlier: Sequence[Library]) -> None:
    """Raise InputError if a library is missing, or needs a build that is not allowed."""
    known = {library.source: library.fingerprint for library in earlier}
    for local in paths:
        if not _exists(local):
            _check_kept(local, known)
        elif is_confined() and _fingerprint(_files_of(local.path)) != known.get(local.source):
            _check_may_add(local)


def _check_may_add(local: LocalPath) -> None:
    if local.path.suffix != ".whl" or local.path.is_dir():
        check_may_build(f"{local.origin}: the library {local.source}")


def _exists(local: LocalPath) -> bool:
    return may_read(local.path) and local.path.exists()


def _check_kept(local: LocalPath, earlier: Collection[str]) -> None:
    if local.source not in earlier:
        check_inside(local.path, local.source, local.origin)
        raise InputError(
            f"{local.origin}: {local.path} does not exist. Correct the path, or require the "
            "package by its name and version."
        )


class Libraries:
    def __init__(
        self, wheelhouse: Wheelhouse, earlier: Sequence[Library], index_options: Sequence[str]
    ) -> None:
        self._wheelhouse = wheelhouse
        self._earlier = {library.source: library for library in earlier}
        self._index_options = index_options
        self._seen: set[Path] = set()
        self.warnings: list[str] = []

    def gather(self, paths: Sequence[LocalPath]) -> tuple[Library, ...]:
        found = {each.wheel.name: each for path in paths for each in self._with_dependencies(path)}
        return tuple(
            found[name]
            for name in sorted(found)
            if parse_wheel_filename(name)[0] != OWN_DISTRIBUTION
        )

    def _with_dependencies(self, local: LocalPath) -> Iterator[Library]:
        """Yield the library at this path, and the libraries that it requires by path."""
        if local.path in self._seen:
            return
        self._seen.add(local.path)
        if not _exists(local):
            yield from self._from_previous_version(local)
            return
        if local.hashes and not (local.path.is_file() and file_matches(local.path, local.hashes)):
            raise InputError(
                f"{local.origin}: {local.path} does not match its --hash. "
                "Check the file, or correct the hash."
            )
        yield self._library(local)
        # Without this, uv would look for the library's own local requirements on an index.
        if (project := local.path / "pyproject.toml").is_file():
            read_pyproject(project, inner := Declared(), only_static=True)
            for each in inner.paths:
                source = local.source + _NESTED + each.source
                yield from self._with_dependencies(replace(each, source=source))

    def _from_previous_version(self, local: LocalPath) -> Iterator[Library]:
        """Yield the previous version's wheels for a library whose path does not exist here."""
        _check_kept(local, self._earlier)
        library = self._earlier[local.source]
        self.warnings.append(f"{local.source} is not here, so {library.wheel.name} is kept.")
        yield _with_requirement(library, local)
        for source, inner in self._earlier.items():
            if source.startswith(local.source + _NESTED):
                yield inner

    def _library(self, local: LocalPath) -> Library:
        files = _files_of(local.path)
        fingerprint = _fingerprint(files)
        earlier = self._earlier.get(local.source)
        if earlier and earlier.fingerprint == fingerprint:
            return _with_requirement(earlier, local)
        _check_may_add(local)
        path = local.path
        if path.is_dir():
            # The build uses a copy, because build tools leave files behind and would pack ignored
            # files.
            path = self._wheelhouse.scratch() / path.name
            path.mkdir()
            for name, file in files.items():
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, path / name)
        if path.suffix != ".whl":
            path = self._wheelhouse.build(path, f"the library {local.path}", self._index_options)
        metadata = _metadata(path)
        library = Library(local.source, fingerprint, "", self._wheelhouse.add(path), metadata)
        return _with_requirement(library, local)


def _with_requirement(library: Library, local: LocalPath) -> Library:
    return replace(library, requirement=parse_wheel_filename(library.wheel.name)[0] + local.suffix)


def _files_of(path: Path) -> dict[str, Path]:
    if not path.is_dir():
        return {path.name: path}
    selection = Selection(path)
    selection.add_folder(path)
    named = {selection.name(file): file for file in selection.files}
    return {name: file for name, file in named.items() if not _is_build_output(name)}


def _is_build_output(name: str) -> bool:
    return name.startswith(("build/lib", "build/bdist", "dist/")) or ".egg-info/" in name


def _fingerprint(files: dict[str, Path]) -> str:
    digest = hashlib.sha256()
    for name in sorted(files):
        with files[name].open("rb") as file:
            digest.update(name.encode(errors="replace"))
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _metadata(wheel: Path) -> str:
    try:
        parse_wheel_filename(wheel.name)
        with zipfile.ZipFile(wheel) as archive:
            (name,) = (
                n
                for n in archive.namelist()
                if n.endswith(".dist-info/METADATA") and n.count("/") == 1
            )
            headers = HeaderParser().parsestr(archive.read(name).decode(errors="replace"))
    except (zipfile.BadZipFile, ValueError):
        raise InputError(f"{wheel} is not a wheel, or was renamed. Build it again.") from None
    text = "".join(f"{key}: {value}\n" for key, value in headers.items() if key in _FOR_LOCKING)
    refuse_credentials(wheel, text)
    return text
