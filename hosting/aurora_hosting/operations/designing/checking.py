"""Runs the checks of a publish on a draft, and collects their errors. Nothing is stored."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from aurora_hosting.building.survey import Problem, Survey, survey
from aurora_hosting.bundles.package_spec import Packages
from aurora_hosting.common.field_errors import StaleError
from aurora_hosting.common.instants import to_datetime
from aurora_hosting.designer.fields import Field
from aurora_hosting.designer.findings import Findings, Locator, Mistake, Schedule
from aurora_hosting.designer.parameter_fields import parameter_fields
from aurora_hosting.errors import AuroraError, ForbiddenError, InputError
from aurora_hosting.models import Pulled
from aurora_hosting.operations.code import Code, Draft, include_patterns, is_confined, team_flags
from aurora_hosting.operations.designing.references import References
from aurora_hosting.operations.lookup import find_workflow
from aurora_hosting.operations.pools import check_pools_exist
from aurora_hosting.operations.preview import UPCOMING
from aurora_hosting.operations.publish_warnings import hidden_options
from aurora_hosting.operations.teams import check_workflow
from aurora_hosting.options import Mode, Options
from aurora_hosting.options.declarations import SPECS
from aurora_hosting.options.layers import Layer, merge_layers
from aurora_hosting.packages.confinement import OutsideError, confined_to
from aurora_hosting.pipelines.definition import Pipeline, Step, StepKind
from aurora_hosting.pipelines.step_options import check_options
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.workflows import definitions, versions
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_hosting.store.workflows.versions import Version
from aurora_hosting.timetables.timetable import timetable_of
from aurora_hosting.timetables.words import in_words
from aurora_hosting.triggers.checks import check_declared
from aurora_hosting.workflows.changes import Edit, check_name, plan_change, unsaved_workflow

_STAND_IN = "draft"  # The checks go on with this name while the draft has no valid one.


class DraftCheck:
    def __init__(
        self, database: Database, code: Code, draft: Draft, team: str | None, folder: Path
    ) -> None:
        self._database, self._code, self._folder = database, code, folder
        self._draft, self._team = draft, team
        self._errors: list[tuple[AuroraError, str | None]] = []
        self._old = None if draft.based_on is None else find_workflow(database, draft.name)
        self._now = definitions.database_time(database)

    def findings(self) -> Findings:
        flags = self._check_new_workflow() if self._old is None else {}
        found = self._survey()
        new = self._plan(found, flags)
        references = self._check_in_cluster(new, found.steps) if new else None
        fields = _declared_fields(found.steps, references, new)
        locator = Locator(self._folder, found.file, fields)
        mistakes = self._mistakes(locator, found.problems)
        for key, cause in references.missing() if references else ():
            mistakes.append(locator.at(key, cause, blocks_saving=False))
        warnings = [*found.warnings, *(hidden_options(self._old, new, flags) if new else ())]
        file = found.packages_file or self._folder / Findings.packages_file
        return Findings(
            locator.listed(mistakes),
            [*map(locator.cleaned, warnings)],
            fields,
            _schedule(new.options, to_datetime(self._now)) if new else None,
            file.relative_to(self._folder).as_posix(),
            "".join(f"{line}\n" for line in found.kept_requirements),
        )

    def _mistakes(self, locator: Locator, problems: list[Problem]) -> list[Mistake]:
        mistakes = []
        for error, step in problems:
            is_unchecked = isinstance(error, OutsideError) and self._old and not is_confined()
            found = locator.mistakes_of(error, step)
            mistakes += [replace(one, blocks_saving=not is_unchecked) for one in found]
        # A wrong value counts as missing in the later checks, which would mark it again.
        marked = {(one.step, one.field) for one in mistakes if one.field}
        later = (one for error, step in self._errors for one in locator.mistakes_of(error, step))
        return [*mistakes, *(one for one in later if (one.step, one.field) not in marked)]

    @contextmanager
    def _checking(self, step: str | None = None) -> Iterator[None]:
        try:
            yield
        except (InputError, ForbiddenError, StaleError) as error:
            self._errors.append((error, step))

    def _check_new_workflow(self) -> Layer:
        """Check the name and the team, and return the flags of the first publish."""
        given, self._draft = self._draft.name, replace(self._draft, name=_STAND_IN)
        with self._checking():
            self._code.check_free(name := check_name(given))
            self._draft = replace(self._draft, name=name)
        with self._checking():
            return team_flags(self._team)
        return {}

    def _survey(self) -> Survey:
        with self._checking():
            found = self._code.write_draft(self._draft, self._folder, self._note)
            with confined_to(self._folder):
                return self._survey_of(found)
        return Survey()

    def _note(self, error: InputError) -> None:
        self._errors.append((error, None))

    def _survey_of(self, pulled: Pulled) -> Survey:
        old = self._old
        stored = old and versions.packages_of(self._database, old.id, old.version.number)[0]

        def overridden(declared: Layer) -> Layer:
            return merge_layers(old.project.around(declared), old.overrides) if old else declared

        return survey(
            self._folder,
            pulled.entry,
            lambda: include_patterns(pulled),
            [old.options.env_file] if old and old.options.env_file else [],
            Packages.from_json(stored) if stored else None,
            overridden,
        )

    def _plan(self, found: Survey, flags: Layer) -> WorkflowRecord | None:
        """Return the workflow as a save would store it, or None if its options are refused."""
        if not (manifest := found.manifest):
            return None
        # Each step is checked by itself later, so that an error can name it.
        steps = _stored([replace(step, job=None) for step in found.steps]) if found.file else None
        python = manifest.packages.requires_python if manifest.packages else None
        options, schema = manifest.options, manifest.parameters
        edit = Edit(
            flags, version=Version(0, "draft", options, schema, python, manifest.job, steps)
        )
        with self._checking():
            old = self._old or unsaved_workflow(self._draft.name, edit)
            new = plan_change(old, edit, self._now).workflow
            if not found.file:  # A pipeline's file has had this check.
                check_declared(new.declared_triggers)
            return new
        return None

    def _check_in_cluster(self, new: WorkflowRecord, steps: list[Step]) -> References | None:
        for step in (step for step in steps if step.job):
            with self._checking(step.name):
                check_options(Pipeline.of([step]), new.options)
        with self._checking():
            # Nothing is looked up with a team or a reach that the caller may not give.
            check_workflow(self._database, self._old, new)
            self._check_pools(new, steps)
            return References(self._database, new, steps)
        return None

    def _check_pools(self, new: WorkflowRecord, steps: list[Step]) -> None:
        users: dict[str | None, list[str | None]] = {new.options.pool: [None]}
        for step in steps:
            users.setdefault(step.options.get("pool"), []).append(step.name)
        alone = new._replace(version=new.version._replace(pipeline=None))
        for pool in filter(None, users):
            try:
                with_pool = alone._replace(options=replace(new.options, pool=pool))
                check_pools_exist(self._database, with_pool)
            except InputError as error:
                self._errors += [(error, step) for step in users[pool]]


def _stored(steps: list[Step]) -> str:
    return json.dumps(Pipeline.of(steps).to_dict())


def _declared_fields(
    steps: list[Step], references: References | None, new: WorkflowRecord | None
) -> dict[str, list[Field]]:
    fields, shared = {}, new.parameters if new else {}
    for step in steps:
        if step.kind == StepKind.RUN:
            fields[step.name] = parameter_fields(step.schema, {**step.defaults, **shared})
        elif references and (child := references.workflows.get(step.workflow)):
            fields[step.name] = parameter_fields(child.version.parameter_schema, child.parameters)
    return {name: found for name, found in fields.items() if found}


def _schedule(options: Options, now: datetime) -> Schedule | None:
    if options.mode == Mode.MANUAL:
        return None
    if options.cron:
        upcoming = timetable_of(options.cron_schedule).upcoming(now, UPCOMING)
        return Schedule(in_words(options.cron_schedule) or "", upcoming, options.timezone)
    words = (SPECS["mode"].kind.choices or {})[options.mode]
    if options.repeat is not None:
        words += f" of {SPECS['repeat'].kind.to_text(options.repeat)}"
    upcoming = [at] if options.at and (at := datetime.fromisoformat(options.at)) > now else []
    return Schedule(words, upcoming, options.timezone)
