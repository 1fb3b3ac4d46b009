"""Builds a bundle from a script or a folder, without running any of it."""

import os
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from aurora_hosting.bundles.archive import SUFFIX, Bundle, open_bundle, read_manifest, write_archive
from aurora_hosting.bundles.declaration import read_declaration
from aurora_hosting.bundles.imports import LocalModules
from aurora_hosting.bundles.manifest import FORMAT, Manifest
from aurora_hosting.bundles.names import check_paths, normalize
from aurora_hosting.bundles.selection import Selection
from aurora_hosting.bundles.source import InvalidSourceError
from aurora_hosting.bundles.unprovided import unprovided_imports
from aurora_hosting.errors import InputError
from aurora_hosting.packages.credentials import is_packaging_file
from aurora_hosting.packages.declared import read_text
from aurora_hosting.packages.publishing import Publisher, Sources
from aurora_hosting.packages.pyproject import script_block
from aurora_hosting.packages.spec import Packages
from aurora_hosting.packages.wheelhouse import Wheelhouse

DEFAULT_ENTRY = "main.py"
_LEFT_TO_A_NODE = "No package index answered, so the first node to run this will lock its packages."


def build(
    path: Path,
    destination: Path,
    *,
    name: str | None = None,
    entry: str | None = None,
    include: Sequence[str] = (),
    requirements: Path | None = None,
    embed: Sequence[str] | None = None,
    previous: Callable[[], Path] | None = None,
    previous_packages: Packages | None = None,
    relock: bool = False,
) -> Bundle:
    """Bundle `path` into `destination`. An existing bundle is verified and used where it is.

    `previous_packages` are those in the manifest of the bundle that `previous` fetches. Its lock
    is kept while the requirements are the same, unless `relock`, and so are its wheels.
    """
    with _existing(path) as path:
        if _is_built(path):
            if entry or include or requirements or embed is not None or relock:
                raise InputError(
                    f"{path.name} is built already, so it takes no --entry, --include or "
                    "options for its packages."
                )
            bundle = open_bundle(path)
            return replace(bundle, warnings=_lock_warnings(bundle.manifest.packages))
        project = _Project(path, entry or "")
        project.name = name or project.name
        selection = project.select(include)
        with tempfile.TemporaryDirectory(prefix="aurora-", ignore_cleanup_errors=True) as scratch:
            house = Wheelhouse(Path(scratch), previous)
            publisher = Publisher(project.sources, previous_packages, house)
            packages = publisher.packages(requirements, embed, relock=relock)
            wheels = house.paths(packages.wheels if packages else ())
            manifest = _write(destination, project.manifest(packages), selection, wheels)
            unprovided = project.import_warnings(manifest, wheels)
        warnings = (*publisher.warnings, *_lock_warnings(packages), *unprovided)
        bundle = Bundle.at(destination, manifest)
        return replace(bundle, left_out=selection.left_out(), warnings=warnings)


def default_name(path: Path, entry: str | None = None) -> str:
    """The name in the manifest that `build` would write. Reads little more than the entry file."""
    with _existing(path) as path:
        return read_manifest(path).name if _is_built(path) else _Project(path, entry or "").name


def source_files(path: Path, entry: str | None, include: Sequence[str] = ()) -> dict[str, Path]:
    """The files that `build` would take, by their names in the bundle."""
    with _existing(path) as path:
        selection = _Project(path, entry or "").select(include)
        return {selection.name(file): file for file in selection.files}


def imports_of(script: Path) -> tuple[bool, set[Path]]:
    """Whether it declares a @workflow, and the local modules that it imports."""
    with _existing(script) as script:
        modules = LocalModules(script.parent, [script.parent])
        declaration = read_declaration(modules.source(script), None, modules)
        return declaration.function is not None, set(modules.reach(script))


@contextmanager
def _existing(path: Path) -> Iterator[Path]:
    # Not resolved: a link keeps its own name and siblings.
    path = Path(os.path.abspath(path))
    try:
        if not path.exists():
            raise InputError(f"{path} does not exist. Name a script, a folder or an .awfc file.")
        yield path
    except OSError as error:
        raise InputError(f"Cannot use {error.filename or path}: {error.strerror}.") from None


def _is_built(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX and not path.is_dir()


def _lock_warnings(packages: Packages | None) -> tuple[str, ...]:
    return (_LEFT_TO_A_NODE,) if packages and packages.lock is None else ()


class _Project:
    def __init__(self, path: Path, entry: str) -> None:
        is_folder = path.is_dir()
        root = path if is_folder else path.parent
        file_name, function = _split_entry(entry)
        file = _folder_entry(root, file_name) if is_folder else _script_entry(path, file_name)
        self.sources = Sources(root, file, is_folder)
        self._modules = modules = LocalModules(root, [file.parent, root])
        self._declaration = read_declaration(modules.source(file), function, modules)
        self._selection = Selection(root)
        self.name = self._declaration.name or normalize(root.name if is_folder else path.stem)

    def select(self, include: Sequence[str]) -> Selection:
        selection, entry = self._selection, self.sources.entry
        self._reached = self._modules.imported_from(entry)
        selection.add_file(entry)
        for glob in include:
            selection.add_glob(glob)
        if self.sources.is_folder:
            selection.add_folder(selection.root)
            for module in self._modules.reach(entry):
                if module not in selection.files:
                    selection.leave_out(module)
        else:
            _add_imports(selection, self._modules, entry)
        # These refuse a login. It must not travel even in a file that is not the one in use.
        script_block(entry)
        for file in sorted(selection.files):
            if is_packaging_file(selection.name(file)):
                read_text(file)
        return selection

    def manifest(self, packages: Packages | None) -> Manifest:
        return Manifest(
            format=FORMAT,
            name=self.name,
            entry=self._selection.name(self.sources.entry),
            function=self._declaration.function,
            parameters=self._declaration.parameters,
            options=self._declaration.options,
            files={},
            packages=packages,
        )

    def import_warnings(self, manifest: Manifest, wheels: Mapping[str, Path]) -> list[str]:
        entry, packages = self.sources.entry, manifest.packages
        if packages:
            advice = "which no requirement seems to provide. Add its package to them"
        elif self.sources.is_folder:
            advice = "which nothing provides. List its package in requirements.txt"
        else:
            advice = (
                "which nothing provides. List its package in a `# /// script` block, or use "
                "--requirements FILE"
            )
        found = unprovided_imports(self._reached, entry, manifest.files, packages, wheels)
        return [
            f"{self._selection.name(source.path)}, line {line}, imports {module}, {advice}."
            for module, source, line in found
        ]


def _split_entry(entry: str) -> tuple[str, str | None]:
    file_name, colon, function = entry.strip().replace("\\", "/").rpartition(":")
    if not colon or "/" in function:  # The colon of a Windows drive.
        return file_name + colon + function, None
    return file_name, function or None


def _folder_entry(root: Path, file_name: str) -> Path:
    wanted = file_name or DEFAULT_ENTRY
    for spelling in (wanted, wanted.replace(".", "/") + ".py"):
        file = Path(os.path.abspath(root / spelling))
        if not file.is_relative_to(root):
            raise InputError(f"--entry {wanted} is outside {root}. Name a file in that folder.")
        if file.is_file():
            return _as_listed(root, file)
    scripts = sorted(script.name for script in root.glob("*.py"))
    raise InputError(
        f"{root} has no {wanted}. Name the file to run with --entry FILE[:FUNCTION]"
        + (f", such as {', '.join(scripts[:5])}." if scripts else ".")
    )


def _script_entry(script: Path, file_name: str) -> Path:
    if not script.is_file() or script.suffix.lower() not in (".py", ".pyw", ""):
        raise InputError(f"{script} is not a Python script, a folder or an .awfc file.")
    if file_name and Path(file_name).name not in (script.name, script.stem):
        raise InputError(
            f"--entry {file_name} is not the script {script.name}. For a function in it write "
            "--entry :FUNCTION; for another file, publish the folder."
        )
    return _as_listed(script.parent, script)


def _as_listed(root: Path, file: Path) -> Path:
    """The file's own spelling, where the file system also answers to others."""
    found = root
    for part in file.relative_to(root).parts:
        names = os.listdir(found)
        alike = (name for name in names if normalize(name).lower() == normalize(part).lower())
        found /= part if part in names else next(alike, part)
    return found


def _add_imports(selection: Selection, modules: LocalModules, script: Path) -> None:
    def follow(start: Path) -> None:
        for module in modules.reach(start):
            followed.add(module)
            selection.add_file(module)
            # A package travels whole: it may read its own data files and load its own plug-ins.
            if module.name == "__init__.py" and module.parent != selection.root:
                selection.add_folder(module.parent)

    followed: set[Path] = set()
    follow(script)
    while others := {file for file in selection.files - followed if file.suffix == ".py"}:
        followed.update(others)
        for other in sorted(others):
            with suppress(InvalidSourceError):  # The script may never import this one.
                follow(other)


def _write(
    destination: Path, manifest: Manifest, selection: Selection, wheels: Mapping[str, Path]
) -> Manifest:
    if Path(os.path.abspath(destination)) in selection.files:
        raise InputError(f"{destination} is one of the sources. Name the bundle FILE{SUFFIX}.")
    if destination.is_dir():
        raise InputError(f"{destination} is a folder. Name the bundle FILE{SUFFIX}.")
    named = sorted((selection.name(file), file) for file in selection.files)
    check_paths(name for name, _ in named)
    destination.parent.mkdir(parents=True, exist_ok=True)
    partial = destination.with_name(f"{destination.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("xb") as file:
            manifest = write_archive(file, manifest, dict(named), wheels)
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)
    return manifest
