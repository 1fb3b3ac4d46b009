"""Builds a bundle from a script or a folder, without running any of it."""

import glob
import os
import tempfile
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from aurora_hosting.building.built_bundles import open_built
from aurora_hosting.building.clean_scripts import clean_copies
from aurora_hosting.building.declaration import read_declaration
from aurora_hosting.building.local_modules import LocalModules
from aurora_hosting.building.opening import open_project
from aurora_hosting.building.settings_files import SettingsFile
from aurora_hosting.building.syntax import SyntaxCheck
from aurora_hosting.bundles.archive import SUFFIX, Bundle, read_manifest, write_archive
from aurora_hosting.bundles.manifest import Manifest
from aurora_hosting.bundles.names import check_paths
from aurora_hosting.bundles.package_spec import Packages
from aurora_hosting.bundles.selection import Selection
from aurora_hosting.errors import InputError
from aurora_hosting.options.layers import Layer, check_layer
from aurora_hosting.packages.confinement import confined_to, is_confined
from aurora_hosting.packages.publishing import Publisher
from aurora_hosting.packages.wheelhouse import Wheelhouse
from aurora_workflows._system.busy_files import retry_while_busy

_LEFT_TO_A_NODE = "No package index answered, so the first node to run this will lock its packages."
_NOT_LOCKED_HERE = (
    "The first node to run this will lock its packages. For a role that is limited to teams, the "
    "panel locks only wheels from an index that answers."
)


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
    check_settings: Callable[[Manifest, list[SettingsFile]], list[str]] | None = None,
    withheld: Collection[str] = (),
    overridden: Callable[[Layer], Layer] = lambda declared: declared,
) -> Bundle:
    """Build a bundle of `path` at `destination`. If `path` is a bundle, only verify it.

    `previous` fetches the bundle of the previous version, and `previous_packages` are that bundle's
    packages. Its lock and wheels are reused while the requirements are the same, unless `relock` is
    set. `check_settings` gets the .env files that are not bundled, and returns warnings or raises
    an error. No file with a name in `withheld` is bundled. `overridden` turns the code's options
    into those that will apply.
    """
    with existing(path) as path:
        if _is_built(path):
            if entry or include or requirements or embed is not None or relock:
                raise InputError(
                    f"{path.name} is built already, so it takes no --entry, --include or "
                    "options for its packages."
                )
            bundle = open_built(path)
            return replace(bundle, warnings=_lock_warnings(bundle.manifest.packages))
        project = open_project(path, entry or "")
        project.name = name or project.name
        selection = project.select(include, withheld)
        python = overridden(check_layer({"python": project.options.get("python")})).get("python")
        syntax = SyntaxCheck()
        with (
            tempfile.TemporaryDirectory(prefix="aurora-", ignore_cleanup_errors=True) as scratch,
            confined_to(project.sources.root if is_confined() else None),
        ):
            wheelhouse = Wheelhouse(Path(scratch), previous)
            publisher = Publisher(project.sources, previous_packages, wheelhouse)
            packages = publisher.packages(
                requirements,
                embed,
                relock=relock,
                beside=project.requirements_beside(),
                wanted_pythons=partial(project.wanted_pythons, syntax, python),
            )
            wheels = wheelhouse.paths(packages.wheels if packages else ())
            manifest = archived(
                destination, project.manifest(packages), selection, wheels, Path(scratch)
            )
            import_warnings = project.import_warnings(manifest, wheels)
        settings = project.settings_left_behind()
        settings_warnings = (
            check_settings(manifest, settings)
            if check_settings
            else [file.describe(file.variables) for file in settings]
        )
        warnings = (
            *publisher.warnings,
            *dict.fromkeys(syntax.warnings),
            *_lock_warnings(packages),
            *import_warnings,
            *project.notices(),
            *settings_warnings,
        )
        bundle = Bundle.at(destination, manifest)
        return replace(bundle, left_out=selection.left_out(), warnings=warnings)


def default_name(path: Path, entry: str | None = None) -> str:
    """Return the workflow name that `build` would choose, without building the bundle."""
    with existing(path) as path:
        return read_manifest(path).name if _is_built(path) else open_project(path, entry or "").name


def source_files(
    path: Path, entry: str | None, include: Sequence[str] = (), withheld: Collection[str] = ()
) -> dict[str, Path]:
    """Return the files that `build` would include, by their names in the bundle."""
    with existing(path) as path:
        selection = open_project(path, entry or "").select(include, withheld)
        return {selection.name(file): file for file in selection.files}


def compiled_files(path: Path, entry: str) -> set[Path]:
    """Return the files whose syntax `build` checks, each for the Python that will run it."""
    with suppress(InputError), existing(path) as path:
        return {source.path for source in open_project(path, entry, is_draft=True).reached}
    return set()


def patterns_for(folder: Path, wanted: Iterable[str], selected: Iterable[str]) -> list[str]:
    """Return --include patterns for the wanted files that a build has not selected by itself."""
    dropped = set(wanted).difference(selected)
    return [glob.escape(file) for file in sorted(dropped) if (folder / file).is_file()]


def imports_of(script: Path) -> tuple[bool, set[Path]]:
    """Return whether the script declares a @workflow, and the local modules that it imports."""
    with existing(script) as script:
        modules = LocalModules(script.parent, [script.parent])
        declaration = read_declaration(modules.source(script), None, modules)
        return declaration.function is not None, set(modules.reach(script))


@contextmanager
def existing(path: Path) -> Iterator[Path]:
    # Links are not resolved, so a linked script keeps the link's name and neighbouring files.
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
    warning = _NOT_LOCKED_HERE if is_confined() else _LEFT_TO_A_NODE
    return (warning,) if packages and packages.lock is None else ()


def archived(
    destination: Path,
    manifest: Manifest,
    selection: Selection,
    wheels: Mapping[str, Path],
    scratch: Path,
) -> Manifest:
    if Path(os.path.abspath(destination)) in selection.files:
        raise InputError(f"{destination} is one of the sources. Name the bundle FILE{SUFFIX}.")
    if destination.is_dir():
        raise InputError(f"{destination} is a folder. Name the bundle FILE{SUFFIX}.")
    named = sorted((selection.name(file), file) for file in selection.files)
    check_paths(name for name, _ in named)
    clean = clean_copies(dict(named), manifest, scratch)
    destination.parent.mkdir(parents=True, exist_ok=True)
    draft = destination.with_name(f"{destination.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with draft.open("xb") as file:
            manifest = write_archive(file, manifest, dict(named), wheels, clean)
        retry_while_busy(lambda: draft.replace(destination))
    finally:
        draft.unlink(missing_ok=True)
    return manifest
