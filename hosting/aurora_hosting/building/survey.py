"""Makes the checks of a build, and goes on after a mistake. No package is locked or built."""

import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from aurora_hosting.building.build import archived, existing, patterns_for
from aurora_hosting.building.opening import open_project
from aurora_hosting.building.pipeline.project import PipelineProject
from aurora_hosting.building.project import Project
from aurora_hosting.building.syntax import SyntaxCheck
from aurora_hosting.bundles.manifest import Manifest
from aurora_hosting.bundles.package_spec import Packages
from aurora_hosting.common.toml_file import TomlFile
from aurora_hosting.errors import InputError
from aurora_hosting.options.layers import Layer, check_layer
from aurora_hosting.packages.confinement import confined_to
from aurora_hosting.packages.publishing import Publisher
from aurora_hosting.pipelines.definition import Step


class Problem(NamedTuple):
    error: InputError
    step: str | None = None


@dataclass
class Survey:
    """What could be read of the code. With any problem, it cannot be published."""

    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    manifest: Manifest | None = None
    steps: list[Step] = field(default_factory=list)
    file: TomlFile | None = None  # This is a pipeline's file.
    packages_file: Path | None = None
    kept_requirements: Sequence[str] = ()  # The last version had these, and no file lists them.

    @contextmanager
    def checking(self, step: str | None = None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems.append(Problem(error, step))


def survey(
    folder: Path,
    entry: str,
    files: Sequence[str],
    withheld: Collection[str],
    previous: Packages | None,
    overridden: Callable[[Layer], Layer],
) -> Survey:
    """The bundle must hold all `files`. The other arguments are those of `build`."""
    found = Survey()
    with found.checking(), existing(folder), confined_to(folder):
        project = open_project(folder, entry, is_draft=True)
        has_libraries = _check_code(found, project, previous, overridden)
        if found.manifest and not found.problems:
            warnings = _check_files(project, found.manifest, files, withheld)
            # Only a build shows which modules a local library provides.
            found.warnings += () if has_libraries else warnings
    return found


def _check_code(
    found: Survey,
    project: Project | PipelineProject,
    previous: Packages | None,
    overridden: Callable[[Layer], Layer],
) -> bool:
    """Return whether the code requires local libraries."""
    syntax, packages = SyntaxCheck(), None
    publisher = Publisher(project.sources, previous, None)
    with found.checking():
        packages = publisher.declared()
    found.packages_file, found.kept_requirements = publisher.place_to_edit()
    python = overridden(check_layer({"python": project.options.get("python")})).get("python")
    required = packages.declared_python if packages else None
    if isinstance(project, PipelineProject):
        found.file, found.steps = project.read.file, list(project.read.pipeline.steps.values())
        with found.checking():
            found.file.finish()
        for step in (step for step in found.steps if step.job):
            with found.checking(step.name):
                project.python_of(step, syntax, python, required)
    else:
        with found.checking():
            project.wanted_pythons(syntax, python, required)
    with found.checking():
        found.manifest = project.manifest(packages)
    found.warnings += [*publisher.warnings, *dict.fromkeys(syntax.warnings)]
    return publisher.has_unread_libraries


def _check_files(
    project: Project | PipelineProject,
    manifest: Manifest,
    files: Sequence[str],
    withheld: Collection[str],
) -> list[str]:
    selection = project.select((), withheld)
    if include := patterns_for(selection.root, files, map(selection.name, selection.files)):
        selection = project.select(include, withheld)
    with tempfile.TemporaryDirectory(prefix="aurora-") as scratch:
        written = archived(Path(scratch, "bundle"), manifest, selection, {}, Path(scratch))
    return project.import_warnings(written, {})
