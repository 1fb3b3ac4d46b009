"""The first half of a publish, which reads the author's files and builds the bundle.

It runs on the author's machine. The second half, in `publishing`, runs where the database is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from aurora_hosting.building.build import build, default_name
from aurora_hosting.building.settings_files import SettingsFile
from aurora_hosting.bundles.archive import Bundle
from aurora_hosting.bundles.manifest import Manifest
from aurora_hosting.bundles.package_spec import Packages
from aurora_hosting.errors import InputError
from aurora_hosting.operations.catalog import Baseline, Catalog
from aurora_hosting.operations.publish_warnings import (
    dropped_files,
    unread_project_file,
    unread_pyproject,
)
from aurora_hosting.options.layers import Layer, merge_layers
from aurora_hosting.options.project_layers import NO_PROJECT, ProjectLayers
from aurora_hosting.secrets.env_file import GivenEnvFile
from aurora_hosting.store.workflows.versions import Commit
from aurora_hosting.timetables.times import local_zone_name
from aurora_hosting.workflows.changes import check_name, declared_layer
from aurora_hosting.workflows.commits import Repositories
from aurora_hosting.workflows.ownership import CodeLocation


class EnvFileNeededError(InputError):
    """The code loads a .env file that stays behind, and the user has not said what to do."""


@dataclass(frozen=True)
class Intent:
    """What a publish does to the workflow, besides storing its code."""

    flags: Layer = field(default_factory=dict)
    paused: bool = False
    reset: bool = False
    based_on: int | None = None  # For an edit, this is the version that was opened.
    takes_over: bool = False  # True makes this source own the name, even if the code is unchanged.
    project: ProjectLayers | None = None  # None keeps what a project file has given.
    env_file: GivenEnvFile | None = None  # None keeps the stored values.


@dataclass(frozen=True)
class Publication:
    path: Path
    name: str | None = None  # With an explicit name, code from another place may be replaced.
    entry: str | None = None
    include: Sequence[str] = ()
    requirements: Path | None = None
    embed: Sequence[str] | None = None
    relock: bool = False
    source: str | None = None  # This is recorded as the code's origin, in place of the path.
    may_replace: bool = True  # False lets not even an explicit name replace code from elsewhere.
    intent: Intent = field(default_factory=Intent)


@dataclass(frozen=True)
class Prepared:
    """A built bundle, with all that the second half must know of the author's machine."""

    name: str
    bundle: Bundle
    intent: Intent
    path: str  # This is only for messages.
    place: CodeLocation | None  # This is None for an edit, which keeps the recorded source.
    replaces: bool  # True lets it replace code from another place.
    timezone: str | None = None  # A new workflow gets this zone, unless it has the option.
    is_stored: bool = False  # True if the workflow's current version has this bundle.
    commit: Commit | None = None


def prepare(
    catalog: Catalog, wanted: Publication, scratch: Path, repositories: Repositories | None = None
) -> Prepared:
    """Build the bundle in `scratch`. Give `repositories` only for files in an author's folder."""
    name = check_name(
        default_name(wanted.path, wanted.entry) if wanted.name is None else wanted.name
    )
    old, intent = catalog.baseline(name), wanted.intent
    is_copy = bool(wanted.source or intent.based_on)  # The files next to it are not the author's.
    bundle = _build(catalog, wanted, name, old, scratch, is_copy=is_copy)
    warnings = [*bundle.warnings, *(() if is_copy else _unread_files(wanted, old))]
    if old and old.sha256 != bundle.sha256:
        root = wanted.path if wanted.path.is_dir() else wanted.path.parent
        warnings += dropped_files(catalog.manifest(old.name, old.version), bundle.manifest, root)
    place = CodeLocation(wanted.source) if wanted.source else CodeLocation.of(wanted.path)
    is_stored, commit = bool(old and old.sha256 == bundle.sha256), None
    if repositories and not (is_copy or is_stored):
        commit = repositories.commit_of(wanted.path, bundle.manifest.files)
    return Prepared(
        name,
        replace(bundle, warnings=tuple(warnings)),
        intent,
        str(wanted.path),
        None if intent.based_on else place.after(old.source) if old and not is_copy else place,
        replaces=wanted.name is not None and wanted.may_replace,
        timezone=None if old or intent.flags.get("timezone") else local_zone_name(),
        is_stored=is_stored,
        commit=commit,
    )


def _build(
    catalog: Catalog,
    wanted: Publication,
    name: str,
    old: Baseline | None,
    scratch: Path,
    *,
    is_copy: bool,
) -> Bundle:
    intent = wanted.intent
    env_file = intent.env_file.checked() if intent.env_file else None

    @cache
    def previous() -> Path:
        assert old
        catalog.download(old.name, old.version, path := scratch / "previous.awfc")
        return path

    def overridden(declared: Layer) -> Layer:
        kept = old.overrides if old and not intent.reset else {}
        project = intent.project or (old.project if old else NO_PROJECT)
        return merge_layers(merge_layers(project.around(declared), kept), intent.flags)

    def check_settings(manifest: Manifest, files: list[SettingsFile]) -> list[str]:
        if is_copy or (intent.env_file and not env_file):
            return []
        layer = overridden(declared_layer(manifest.options))
        stored = env_file.values if env_file else old.env_names if old else ()
        given = {*stored, *layer.get("env", ()), *layer.get("secret_env", ())}
        found = [file.describe(lacking) for file in files if (lacking := file.variables - given)]
        if found and not (old or env_file):
            raise EnvFileNeededError(found[0])
        return found

    env_names = env_file.name if env_file else None, old.env_file if old else None
    return build(
        wanted.path,
        scratch / "bundle.awfc",
        name=old.name if old else name,
        entry=wanted.entry,
        include=wanted.include,
        requirements=wanted.requirements,
        embed=wanted.embed,
        relock=wanted.relock,
        previous=previous if old else None,
        previous_packages=Packages.from_json(old.packages) if old and old.packages else None,
        check_settings=check_settings,
        withheld=[name for name in env_names if name],
        overridden=overridden,
    )


def _unread_files(wanted: Publication, old: Baseline | None) -> Iterator[str]:
    yield from unread_pyproject(wanted.path)
    if not wanted.intent.project:
        yield from unread_project_file(wanted.path, old.project if old else NO_PROJECT)
