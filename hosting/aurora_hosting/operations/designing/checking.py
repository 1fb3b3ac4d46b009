"""Runs the checks of a publish on a draft, and collects their errors. Nothing is stored."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from aurora_hosting.building.survey import Problem, Survey, survey
from aurora_hosting.bundles.package_spec import Packages
from aurora_hosting.common.field_errors import FieldError, StaleError
from aurora_hosting.common.instants import to_datetime
from aurora_hosting.designer.fields import Field
from aurora_hosting.designer.findings import Findings, Locator, Mistake, Schedule
from aurora_hosting.designer.parameter_fields import parameter_fields
from aurora_hosting.errors import AuroraError, ForbiddenError, InputError
from aurora_hosting.models import Pulled
from aurora_hosting.operations.code import Code, Draft, team_flags
from aurora_hosting.operations.designing.references import References
from aurora_hosting.operations.lookup import find_workflow
from aurora_hosting.operations.pools import check_pools_exist
from aurora_hosting.operations.publish_warnings import hidden_options
from aurora_hosting.operations.teams import check_workflow
from aurora_hosting.options import Mode, Options
from aurora_hosting.options.declarations import SPECS
from aurora_hosting.options.layers import Layer, merge_layers
from aurora_hosting.options.next_times import next_times
from aurora_hosting.packages.confinement import OutsideError, is_confined
from aurora_hosting.pipelines.definition import Pipeline, Step, StepKind
from aurora_hosting.pipelines.step_options import check_options
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.workflows import definitions, versions
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_hosting.store.workflows.versions import Version
from aurora_hosting.timetables.words import in_words
from aurora_hosting.triggers.changes import declare_queries
from aurora_hosting.workflows.changes import Edit, check_name, plan_change, unsaved_workflow

# The checks go on with this name while the draft has no free one. No workflow can have it.
_STAND_IN = "(new)"


class DraftCheck:
    def __init__(
        self, database: Database, code: Code, draft: Draft, team: str | None, folder: Path
    ) -> None:
        self._database, self._code, self._folder = database, code, folder
        self._draft, self._team = draft, team
        self._errors: list[tuple[AuroraError, str | None]] = []
        self._warnings: list[str] = []
        is_new = draft.based_on is None
        self._old = None if is_new else find_workflow(database, check_name(draft.name))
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
        warnings = [*found.warnings, *self._warnings]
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
            # A save would read that file, but a check must not show what is in it.
            is_unchecked = isinstance(error, OutsideError) and not is_confined()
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
            return self._survey_of(self._code.write_draft(self._draft, self._folder, self._note))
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
            pulled.files,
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
            self._warnings += hidden_options(self._old, new, flags)
            if self._old and new.options.mode == Mode.ONCE != self._old.options.mode:
                self._warnings.append("Saving an edit starts no run, also with `once`.")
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
            self._check_triggers(new)
            return References(self._database, new, steps)
        return None

    def _check_triggers(self, new: WorkflowRecord) -> None:
        try:
            declare_queries(self._database, new)  # Only its checks are wanted.
        except (InputError, ForbiddenError) as error:
            self._errors.append((FieldError(str(error), {"triggers": str(error)}), None))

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
    words = (SPECS["mode"].kind.choices or {})[options.mode]
    if options.cron:
        words = in_words(options.cron_schedule) or words
    elif options.repeat is not None:
        words += f" of {SPECS['repeat'].kind.to_text(options.repeat)}"
    return Schedule(words, next_times(options, now), options.timezone)
