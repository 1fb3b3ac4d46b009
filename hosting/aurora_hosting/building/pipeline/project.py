"""Reads a pipeline as a workflow. Each file that a step runs is read as a single script is."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from aurora_hosting.building.entries import PIPELINE_ENTRY
from aurora_hosting.building.listings import Listings
from aurora_hosting.building.pipeline.reading import read_pipeline
from aurora_hosting.building.project import Project, import_warnings, refuse_index_passwords
from aurora_hosting.building.settings_files import SettingsFile, left_behind
from aurora_hosting.building.syntax import SyntaxCheck
from aurora_hosting.bundles.entry_text import parse_entry
from aurora_hosting.bundles.exclusions import holds_private_key, is_excluded
from aurora_hosting.bundles.jobs import KINDS, PIPELINE, Job, kind_of
from aurora_hosting.bundles.manifest import FORMAT, Manifest
from aurora_hosting.bundles.names import normalize
from aurora_hosting.bundles.package_spec import Packages
from aurora_hosting.bundles.python_file import PythonFile
from aurora_hosting.bundles.selection import Selection
from aurora_hosting.common.messages import nearest
from aurora_hosting.errors import InputError
from aurora_hosting.packages.publishing import Sources
from aurora_hosting.packages.pythons import both, check_python
from aurora_hosting.pipelines.definition import Step, StepKind
from aurora_hosting.pipelines.step_options import WHOLE_PIPELINE
from aurora_hosting.workflows.changes import declared_layer

_MOST_HINTS = 50


class PipelineProject:
    def __init__(
        self, path: Path, file: Path, listings: Listings, *, is_draft: bool = False
    ) -> None:
        """`path` is the pipeline's file or a folder that holds it.

        A draft opens even if it has mistakes. They are then in `read.file`.
        """
        self._file, self._root = file, path if path.is_dir() else file.parent
        self._scripts: dict[tuple[Path, str | None], Project] = {}
        self._by_step: dict[str, Project] = {}
        self._entries: dict[str, Path] = {}  # These are the files of `run`, by their spelling.
        self._listings = listings
        self._hints_left = _MOST_HINTS
        self.read = read_pipeline(file, self._with_file)
        if not is_draft:
            self.read.file.finish()
        self._named = {found for step in self._steps for found in self._named_by(step)}
        for named in sorted(self._named):
            if kind_of(named.name):
                with suppress(InputError):  # The step may only read this file.
                    self._script(named, None)
        self._selection = Selection(self._root, file)
        stands_for_folder = file.name.lower() == PIPELINE_ENTRY
        is_folder = path.is_dir() or stands_for_folder
        parts = tuple(script.sources for script in self._scripts.values())
        kinds = (KINDS[step.job.kind].packages for step in self._steps if step.job)
        added = tuple({*chain(*kinds, *(part.added for part in parts))})
        self.sources = Sources(self._root, self._root, is_folder, added, parts=parts)
        own_name = self._root.name if stands_for_folder else file.name[: -len(PIPELINE_ENTRY) - 1]
        self.name = self.read.name or normalize(own_name)

    @property
    def _steps(self) -> list[Step]:
        return list(self.read.pipeline.steps.values())

    @property
    def reached(self) -> list[PythonFile]:
        """Return the Python files that the steps run, and the local modules that they import."""
        return [source for script in self._by_step.values() for source in script.reached]

    def select(self, include: Sequence[str], withheld: Collection[str] = ()) -> Selection:
        selection = self._selection
        selection.withheld = withheld
        selection.add_file(self._file)
        for file in self._entries.values():
            selection.add_file(file)
        for glob in include:
            selection.add_glob(glob)
        if self.sources.is_folder:
            selection.add_folder(self._root)
        needed = {
            file for script in self._scripts.values() for file in script.select((), withheld).files
        }
        for file in needed | self._named:
            selection.leave_out(file) if self.sources.is_folder else selection.add_file(file)
        refuse_index_passwords(selection)
        return selection

    def manifest(self, packages: Packages | None) -> Manifest:
        entry = self._selection.name(self._file)
        return Manifest(
            format=FORMAT,
            name=self.name,
            job=Job(PIPELINE, entry, interpreters=KINDS[PIPELINE].interpreters),
            parameters=self.read.schema,
            options=self.read.options,
            files={},
            packages=packages,
            pipeline=self.read.pipeline.to_dict(),
        )

    def settings_left_behind(self) -> list[SettingsFile]:
        found = (
            file for script in self._scripts.values() for file in script.settings_left_behind()
        )
        commands = (" ".join(step.job.command) for step in self._steps if step.job)
        both = {*found, *left_behind((), commands, self._root, ())}
        return sorted(file for file in both if file.path not in self._selection.files)

    def requirements_beside(self) -> Path | None:
        scripts = () if self.sources.is_folder else self._scripts.values()
        return next(filter(None, (script.requirements_beside() for script in scripts)), None)

    def notices(self) -> Iterable[str]:
        scripts = () if self.sources.is_folder else self._scripts.values()
        return dict.fromkeys(
            notice for script in scripts for notice in script.notices(self._selection)
        )

    def wanted_pythons(
        self, syntax: SyntaxCheck, python: str | None, required: str | None
    ) -> list[str | None]:
        """Return the Python that each step asks for. Raise InputError if one could not run."""
        wanted = set()
        for step in (step for step in self._steps if step.job):
            try:
                wanted.add(self.python_of(step, syntax, python, required))
            except InputError as error:
                raise InputError(f"{self._file}, step {step.name}: {error}") from None
        return list(wanted)

    def python_of(
        self, step: Step, syntax: SyntaxCheck, python: str | None, required: str | None
    ) -> str | None:
        """Return the Python that the step asks for. Raise InputError if it could not run."""
        assert step.job
        wanted: str | None = step.options.get("python", python)
        check_python(wanted, required, is_plain=step.job.is_plain)
        if script := self._by_step.get(step.name):
            syntax.check(script.reached, both(wanted, required))
        return wanted

    @property
    def options(self) -> dict[str, Any]:
        return self.read.options

    def import_warnings(self, manifest: Manifest, wheels: Mapping[str, Path]) -> list[str]:
        return import_warnings(self._scripts.values(), manifest, wheels)

    def _with_file(self, step: Step, text: str) -> Step:
        entry = parse_entry(text)
        file = self._entries[entry.file] = self._entries.get(entry.file) or self._found(entry.file)
        if not file.is_file():
            self._hints_left -= 1
            has_hint = self._hints_left > 0 and file.parent.is_dir()
            hint = nearest(file.name, os.listdir(file.parent)) if has_hint else ""
            if " " in text.strip():
                hint = hint or " Put arguments in args, or use command."
            raise InputError(f"There is no file {entry.file}.{hint}")
        if kind_of(file.name) == PIPELINE:
            raise InputError('That is a pipeline. Publish it, and write workflow = "NAME".')
        script = self._by_step[step.name] = self._script(file, entry.function)
        declared = script.manifest(None)
        layer = declared_layer(declared.options)
        return replace(
            step,
            job=declared.job,
            schema=declared.parameters,
            defaults=layer.pop("parameters", {}),
            options={key: value for key, value in layer.items() if key not in WHOLE_PIPELINE},
        )

    def _found(self, name: str) -> Path:
        file = Path(os.path.abspath(self._file.parent / name))
        if not file.is_relative_to(self._root):
            raise InputError(
                f"{name} is outside {self._root}. Move it there, or publish a folder that holds "
                "both, with --entry. To run a program that is on the node, use command."
            )
        return self._listings.as_listed(self._root, file)

    def _script(self, file: Path, function: str | None) -> Project:
        if (file, function) not in self._scripts:
            self._scripts[file, function] = Project(
                file, f":{function or ''}", self._listings, within=self._root
            )
        return self._scripts[file, function]

    def _named_by(self, step: Step) -> Iterator[Path]:
        """Yield the files that the step's command, arguments or keywords name."""
        words = [*(step.job.command if step.job else ()), *step.options.get("args", ())]
        if step.kind == StepKind.ACTION:
            for value in step.parameters.values():
                words += value if isinstance(value, list) else [value]
        for before, word in zip([None, *words], words, strict=False):
            if step.kind == StepKind.WORKFLOW or not isinstance(word, str):
                continue
            module = word.replace(".", "/")
            names = [f"{module}.py", f"{module}/__main__.py"] if before == "-m" else []
            for name in (*names, word.rpartition("=")[2].replace("\\", "/")):
                file = Path(os.path.abspath(self._root / name))
                if self._may_bundle(file):
                    yield file

    def _may_bundle(self, file: Path) -> bool:
        if not (os.path.isfile(file) and file.resolve().is_relative_to(self._root.resolve())):
            return False
        inside = [each for each in (file, *file.parents) if self._root in each.parents]
        return bool(inside) and not (any(map(is_excluded, inside)) or holds_private_key(file))
