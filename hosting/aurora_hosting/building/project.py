"""Reads a script or folder as a workflow: its entry file, its declaration and its files."""

import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from aurora_hosting.building.companions import Companions
from aurora_hosting.building.declaration import Declaration, read_declaration
from aurora_hosting.building.entries import locate, module_job, package_of
from aurora_hosting.building.listings import Listings
from aurora_hosting.building.local_modules import LocalModules
from aurora_hosting.building.missing_imports import find_missing_imports
from aurora_hosting.building.notebook_parameters import notebook_parameters
from aurora_hosting.building.settings_files import SettingsFile, left_behind
from aurora_hosting.building.syntax import SyntaxCheck
from aurora_hosting.building.tool_table import pyproject_for, with_tool_options
from aurora_hosting.bundles.entry_text import parse_entry
from aurora_hosting.bundles.jobs import (
    KINDS,
    MODULE,
    NOTEBOOK,
    POWERSHELL,
    PYTHON,
    SHELL,
    Job,
)
from aurora_hosting.bundles.manifest import Manifest, format_for
from aurora_hosting.bundles.named_files import SCRIPTS
from aurora_hosting.bundles.names import normalize
from aurora_hosting.bundles.package_spec import Packages
from aurora_hosting.bundles.python_file import InvalidSourceError, PythonFile
from aurora_hosting.bundles.selection import Selection
from aurora_hosting.errors import InputError
from aurora_hosting.packages.credentials import is_packaging_file
from aurora_hosting.packages.declared import read_text
from aurora_hosting.packages.publishing import Sources
from aurora_hosting.packages.pyproject import script_block
from aurora_hosting.packages.pythons import both, check_python

_TEST = re.compile(r"(^|/)(tests?/|test_[^/]*$|conftest\.py$)")


class Project:
    def __init__(
        self, path: Path, entry: str, listings: Listings, *, within: Path | None = None
    ) -> None:
        """A script that is a step of a pipeline lies `within` that pipeline's folder."""
        is_folder = path.is_dir()
        root, file, job = locate(path, parse_entry(entry), listings)
        root = within or root
        self._file, self._listings = file, listings
        self._python_file = script = file if job.kind in (PYTHON, MODULE, NOTEBOOK) else None
        self._modules = LocalModules(root, [script.parent if script else root, root], listings)
        self._declaration = Declaration(None, None, None, {})
        package = None
        if script and job.kind == PYTHON:
            source = self._modules.source(script)
            if package := package_of(script, source.tree):
                root = root if is_folder or within else package.parent
                _check_package(script, package, root, is_function=False)
                self._modules = LocalModules(root, [script.parent, package.parent, root], listings)
            self._declaration = read_declaration(source, job.function, self._modules)
            job = _python_job(script, self._declaration.function, package, root)
        elif script and job.kind == NOTEBOOK:
            schema = notebook_parameters(self._modules.source(script))
            self._declaration = replace(self._declaration, parameters=schema)
        self._pyproject = None if within else pyproject_for(path)
        with_block = file if job.kind in (SHELL, POWERSHELL) else script
        self._declaration = with_tool_options(
            self._declaration, with_block, job.kind, self._pyproject
        )
        self._selection = Selection(root, file or root)
        self.job = replace(job, entry=self._selection.name(file) if file else "")
        self.sources = Sources(root, script or root, is_folder, KINDS[job.kind].packages)
        is_named_by_folder = is_folder or (package and path.stem == "__main__")
        own_name = (path if is_folder else path.parent).name if is_named_by_folder else path.stem
        self.name = self._declaration.name or normalize(own_name)

    @cached_property
    def reached(self) -> list[PythonFile]:
        """Return the Python file that runs, and the local modules that it imports."""
        return self._modules.imported_from(self._python_file) if self._python_file else []

    def select(self, include: Sequence[str], withheld: Collection[str] = ()) -> Selection:
        """Select the files of the bundle. A file with a name in `withheld` is never among them."""
        self._selection.withheld = withheld
        self._companions = Companions(self._selection, self._listings)
        selection, file, script = self._selection, self._file, self._python_file
        if file:
            selection.add_file(file)
        if self._pyproject:  # An edit builds the bundle again, and must find the options.
            selection.add_file(self._pyproject)
        for glob in include:
            selection.add_glob(glob)
        if self.sources.is_folder:
            selection.add_folder(selection.root)
            for module in self._modules.reach(script) if script else ():
                if module not in selection.files:
                    selection.leave_out(module)
            self._companions.look_for_state(self._code())
        else:
            for folder in Path(self.job.entry).parents[:-1] if script else ():
                if (init := selection.root / folder / "__init__.py").is_file():
                    selection.add_file(init)
            _add_imports(selection, self._modules, script)
            self._companions.add(self._code(), lambda: _add_imports(selection, self._modules, None))
        # These calls raise an error if a file holds an index's password. No bundled file may hold
        # one, even if the packages come from another file.
        if script:
            script_block(script)
        refuse_index_passwords(selection)
        return selection

    def _code(self) -> set[Path]:
        """Return the files that a run may execute."""
        if self.sources.is_folder and self._python_file:
            return {source.path for source in self.reached}
        scripts = {file for file in self._selection.files if file.suffix.lower() in SCRIPTS}
        if self.sources.is_folder:
            tests = {file for file in scripts if _TEST.search(self._selection.name(file))}
            scripts -= tests
        return scripts | ({self._file} if self._file else set())

    def requirements_beside(self) -> Path | None:
        """Return the requirements.txt beside a single script that imports a missing module."""
        if self.sources.is_folder or not self._file:
            return None
        folders = dict.fromkeys([self._file.parent, self.sources.root])
        listed = (self._listings.alike(folder, "requirements.txt") for folder in folders)
        found = next(chain(*listed), None)
        if not (found and found.is_file()):
            return None
        sources = list(self.reached)
        for file in sorted(self._code() - {source.path for source in sources}):
            if file.suffix in (".py", ".ipynb"):
                with suppress(InputError):  # A run reports the error, if it uses the file at all.
                    sources.append(self._modules.source(file))
        names = [self._selection.name(file) for file in self._selection.files]
        missing = find_missing_imports(sources, [self._file], names, None, {})
        return found if any(missing) else None

    def notices(self, whole: Selection | None = None) -> Iterable[str]:
        """Return what to tell about named files. `whole` has the files of a script's pipeline."""
        return self._companions.notices(whole or self._selection)

    def wanted_pythons(
        self, syntax: SyntaxCheck, python: str | None, required: str | None
    ) -> list[str | None]:
        """Return the Python that each job asks for. Raise InputError if one could not run."""
        check_python(python, required, is_plain=self.job.is_plain)
        syntax.check(self.reached, both(python, required))
        return [python]

    @property
    def options(self) -> dict[str, Any]:
        return self._declaration.options

    def manifest(self, packages: Packages | None) -> Manifest:
        module = None if self.job.entry or packages else self.job.module
        if module and module.partition(".")[0] not in sys.stdlib_module_names:
            raise InputError(
                f"{self.sources.root} has no module {module} that can run, and lists no packages. "
                "Check the name. A package needs a __main__.py."
            )
        return Manifest(
            format=format_for(self.job),
            name=self.name,
            job=self.job,
            parameters=self._declaration.parameters,
            options=self._declaration.options,
            files={},
            packages=packages,
        )

    def settings_left_behind(self) -> list[SettingsFile]:
        commands = [" ".join(self.job.command)]
        return left_behind(self._code(), commands, self.sources.root, self._selection.files)

    def import_warnings(self, manifest: Manifest, wheels: Mapping[str, Path]) -> list[str]:
        return import_warnings([self], manifest, wheels)


def import_warnings(
    projects: Collection[Project], manifest: Manifest, wheels: Mapping[str, Path]
) -> list[str]:
    """Warn about the imports that nothing provides. The projects share one bundle."""
    owners = {source: project.sources for project in projects for source in project.reached}
    entries, packages = {each.entry for each in owners.values()}, manifest.packages
    warnings = []
    for module, source, line in find_missing_imports(
        owners, entries, manifest.files, packages, wheels
    ):
        if packages:
            advice = "which no requirement seems to provide. Add its package to them"
        elif owners[source].is_folder:
            advice = "which nothing provides. List its package in requirements.txt"
        else:
            advice = (
                "which nothing provides. List its package in a `# /// script` block, or use "
                "--requirements FILE"
            )
        name = normalize(source.path.relative_to(owners[source].root).as_posix())
        warnings.append(f"{name}, line {line}, imports {module}, {advice}.")
    return warnings


def refuse_index_passwords(selection: Selection) -> None:
    for each in sorted(selection.files):
        if is_packaging_file(selection.name(each)):
            read_text(each)


def _python_job(script: Path, function: str | None, package: Path | None, root: Path) -> Job:
    if package is None:
        return Job(function=function)
    _check_package(script, package, root, is_function=bool(function))
    return Job(function=function) if function else module_job(script, package)


def _check_package(script: Path, package: Path, root: Path, *, is_function: bool) -> None:
    if not package.is_relative_to(root) or (is_function and package == root):
        where = package if package == root else f"above {root}"
        raise InputError(
            f"{script.name} has relative imports, so it needs the package {where}. "
            "Publish the file itself, or the folder that holds the package."
        )


def _add_imports(selection: Selection, modules: LocalModules, script: Path | None) -> None:
    def follow(start: Path) -> None:
        for module in modules.reach(start):
            followed.add(module)
            selection.add_file(module)
            # The whole package is included, because it may read data files and load plug-ins.
            if module.name == "__init__.py" and module.parent != selection.root:
                selection.add_folder(module.parent)

    followed: set[Path] = set()
    if script:
        follow(script)
    while others := {file for file in selection.files - followed if file.suffix == ".py"}:
        followed.update(others)
        for other in sorted(others):
            with suppress(InvalidSourceError):  # The script may never import this one.
                follow(other)
