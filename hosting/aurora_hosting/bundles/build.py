"""Builds a bundle from a script or a folder, without running any of it."""

import os
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from aurora_hosting.bundles.archive import SUFFIX, Bundle, open_bundle, write_archive
from aurora_hosting.bundles.declaration import read_declaration
from aurora_hosting.bundles.imports import LocalModules
from aurora_hosting.bundles.manifest import FORMAT, Manifest
from aurora_hosting.bundles.names import check_paths, normalize
from aurora_hosting.bundles.selection import Selection
from aurora_hosting.bundles.source import InvalidSourceError
from aurora_hosting.errors import InputError

_DEFAULT_ENTRY = "main.py"


def build(
    path: Path, destination: Path, *, entry: str | None = None, include: Sequence[str] = ()
) -> Bundle:
    """Bundle `path` into `destination`. An existing bundle is verified and used where it is."""
    # Not resolved: a link keeps its own name and siblings.
    path = Path(os.path.abspath(path))
    try:
        if not path.exists():
            raise InputError(f"{path} does not exist. Name a script, a folder or an .awfc file.")
        if path.suffix.lower() != SUFFIX or path.is_dir():
            return _build(path, destination, entry or "", include)
        if entry or include:
            raise InputError(f"{path.name} is built already, so it takes no --entry or --include.")
        return open_bundle(path)
    except OSError as error:
        raise InputError(f"Cannot use {error.filename or destination}: {error.strerror}.") from None


def _build(path: Path, destination: Path, entry: str, include: Sequence[str]) -> Bundle:
    is_folder = path.is_dir()
    root = path if is_folder else path.parent
    file_name, function = _split_entry(entry)
    entry_file = _folder_entry(root, file_name) if is_folder else _script_entry(path, file_name)
    modules = LocalModules(root, [entry_file.parent, root])
    declaration = read_declaration(modules.source(entry_file), function, modules)

    selection = Selection(root)
    selection.add_file(entry_file)
    for glob in include:
        selection.add_glob(glob)
    if is_folder:
        selection.add_folder(root)
        for module in modules.reach(entry_file):
            if module not in selection.files:
                selection.leave_out(module)
    else:
        _add_imports(selection, modules, entry_file)

    manifest = Manifest(
        format=FORMAT,
        name=declaration.name or normalize(root.name if is_folder else path.stem),
        entry=selection.name(entry_file),
        function=declaration.function,
        parameters=declaration.parameters,
        options=declaration.options,
        files={},
    )
    return Bundle.at(destination, _write(destination, manifest, selection), selection.left_out())


def _split_entry(entry: str) -> tuple[str, str | None]:
    file_name, colon, function = entry.strip().replace("\\", "/").rpartition(":")
    if not colon or "/" in function:  # The colon of a Windows drive.
        return file_name + colon + function, None
    return file_name, function or None


def _folder_entry(root: Path, file_name: str) -> Path:
    wanted = file_name or _DEFAULT_ENTRY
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


def _write(destination: Path, manifest: Manifest, selection: Selection) -> Manifest:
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
            manifest = write_archive(file, manifest, dict(named))
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)
    return manifest
