"""Plans how a publish, or a change of options, changes a workflow."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from aurora_hosting.access.scope import only_team
from aurora_hosting.bundles.job_sources import refuse_arguments
from aurora_hosting.bundles.jobs import NOTEBOOK, SQL
from aurora_hosting.common.field_errors import Checks, FieldError
from aurora_hosting.common.instants import SECOND, micros, to_datetime, to_instant, to_text
from aurora_hosting.errors import InputError
from aurora_hosting.options import Mode, Options
from aurora_hosting.options.layers import (
    Layer,
    check_layer,
    merge_layers,
    options_of,
    resolve_at,
    without_descriptions,
    without_entries,
)
from aurora_hosting.options.placeholders import (
    check_placeholders,
    counts_business_days,
    is_day,
    with_defaults,
)
from aurora_hosting.options.project_layers import ProjectLayers
from aurora_hosting.options.schedule_checks import check_schedule
from aurora_hosting.options.titles import check_fields, fill_title
from aurora_hosting.packages.pythons import both, check_python
from aurora_hosting.parameters.checks import check_parameters
from aurora_hosting.pipelines.step_options import check_options
from aurora_hosting.pipelines.stored import load_pipeline
from aurora_hosting.store.access.secrets import SealedSecret
from aurora_hosting.store.runs.starts import Start
from aurora_hosting.store.sql.digests import fresh_key
from aurora_hosting.store.workflows.definitions import ScheduleRow, WorkflowRecord
from aurora_hosting.store.workflows.versions import Commit, Version
from aurora_hosting.timetables.times import local_zone_name, parse_zone
from aurora_hosting.timetables.timetable import timetable_of
from aurora_hosting.workflows.start_requests import start_of, texts_to_fill

JUST_PASSED = 60 * SECOND  # --at may be this far in the past, for example after a slow upload.


class EnvChange(NamedTuple):
    """The new values of --env-file. Without a file, the stored values are removed."""

    file_name: str | None
    names: list[str]
    sealed: SealedSecret | None


@dataclass(frozen=True)
class Edit:
    """The change that a user asks for."""

    flags: Layer = field(default_factory=dict)
    reset: bool = False
    paused: bool | None = None
    version: Version | None = None  # `plan_change` assigns the version's number.
    source: str | None = None  # This is None for an edit of the sources, and for a rollback.
    packages: str | None = None  # These are the version's packages, as JSON.
    unset: Sequence[str] = ()  # These entries, such as env.NAME, are removed from the overrides.
    takes_over: bool = False  # If True, `source` is stored even if the code is unchanged.
    key: str = field(default_factory=fresh_key)  # This is the key of the run that --once starts.
    project: ProjectLayers | None = None  # None keeps what a project file has given.
    env_file: EnvChange | None = None  # None keeps the stored values.
    commit: Commit | None = None  # A new version records this.


class PlannedChange(NamedTuple):
    """What the store must write to carry out an `Edit`."""

    workflow: WorkflowRecord
    new_version: bool
    new_schedules: list[ScheduleRow] | None  # None leaves the schedules unchanged.
    start: Start | None
    packages: str | None
    affects_triggers: bool  # If True, the declared triggers must be checked and stored again.
    env_file: EnvChange | None = None
    commit: Commit | None = None

    @property
    def triggers(self) -> object:
        """Return the declared triggers, or None if they stay as they are."""
        return self.workflow.declared_triggers if self.affects_triggers else None


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .@+()-]{0,99}", name := name.strip()) or name.isdigit():
        cause = (
            f"{name!r} cannot name a workflow. Give a name of up to 100 letters, digits, "
            "spaces and . @ + ( ) _ - that is not only digits."
        )
        raise FieldError(f"{cause} Give it with --name.", {"name": cause})
    return name


def unsaved_workflow(name: str, edit: Edit) -> WorkflowRecord:
    """Return an empty workflow, which the first publish of `name` then changes."""
    zone = edit.flags.get("timezone") or local_zone_name()
    no_code = Version(0, "", {}, None)
    options = Options(zone, team=only_team())
    return WorkflowRecord(0, 0, name, "", zone, False, None, {}, {}, options, no_code)


def plan_change(old: WorkflowRecord, edit: Edit, now: int) -> PlannedChange:
    """Return the change that `edit` makes. Raise InputError if the result could not run."""
    version = old.version
    if edit.version and edit.version.sha256 != version.sha256:
        version = edit.version._replace(number=version.number + 1)
    project = edit.project or old.project
    overrides, layer = _layers(old._replace(project=project), edit, version, now)
    # The team stays until someone names another, so that no reset or rollback changes who sees it.
    options = _options({"team": old.options.team, **layer}, version, project, old.timezone)
    options = _with_env_file(options, old.options, edit.env_file)
    if options.python != old.options.python or version != old.version:
        is_plain = version.job.is_plain if version.job else version.parameter_schema is None
        check_python(layer.get("python"), version.requires_python, is_plain=is_plain)
    schema, is_manual = version.parameter_schema, options.mode == Mode.MANUAL
    parameters = check_parameters(schema, layer.get("parameters", {}), partial=is_manual)
    if options.title:
        check_fields(options.title, schema)
    _check_placeholders(options, version, parameters)
    if (options.mode, options.cron_schedule) != (old.options.mode, old.options.cron_schedule):
        texts = [*chain(*texts_to_fill(options, version).values()), version.pipeline or ""]
        if version.job and version.job.kind in (SQL, NOTEBOOK):
            texts += filter(is_day, [*parameters.values(), *version.job.placeholders])
        uses_calendar = counts_business_days(texts)
        check_schedule(options, edit.flags, to_datetime(now), counts_business_days=uses_calendar)
    if version.job and version.job.kind == SQL and not options.connection:
        cause = f"{version.job.entry} needs a database."
        raise FieldError(f"{cause} Give --connection SECRET.", {"connection": cause})
    if version.pipeline:
        check_options(load_pipeline(version.pipeline), options)
    is_from_there = edit.takes_over or version != old.version
    new = old._replace(
        source=edit.source if edit.source and is_from_there else old.source,
        paused=old.paused if edit.paused is None else edit.paused,
        title=fill_title(options.title, schema, parameters)
        if options.title and not is_manual
        else None,
        overrides=overrides,
        parameters=parameters,
        options=options,
        version=version,
        project=project,
    )
    is_new_time = options.at != old.options.at and ("at" in edit.flags or not edit.reset)
    if options.at and is_new_time and (at := _instant(options.at)) < now - JUST_PASSED:
        cause = f"{to_text(at)} has passed."
        raise FieldError(f"--at {cause} To run it now, use --once.", {"at": cause})
    has_new_project = project.without_descriptions() != old.project.without_descriptions()
    is_changed = version != old.version or has_new_project
    is_published = is_changed and edit.source and not edit.reset and not options.is_resting
    is_newly_once = is_published and old.options.mode != Mode.ONCE
    runs_now = options.mode == Mode.ONCE and ("mode" in edit.flags or is_newly_once)
    return PlannedChange(
        new,
        new_version=version != old.version,
        new_schedules=None if _timetable(new) == _timetable(old) else _schedules(new, old, now),
        start=start_of(new, {})._replace(start_key=edit.key) if runs_now else None,
        packages=edit.packages,
        affects_triggers=is_changed or parameters != old.parameters,
        env_file=edit.env_file,
        commit=edit.commit,
    )


def only_describes(old: WorkflowRecord, change: PlannedChange) -> bool:
    """Return True if the change has nothing but a new description, owner or labels."""

    def for_runs(workflow: WorkflowRecord) -> object:
        overrides = without_descriptions(workflow.overrides)
        project = workflow.project.without_descriptions()
        rest = workflow._replace(options=old.options, overrides=overrides, project=project)
        return rest, workflow.options.to_json(), workflow.options.unknown

    return not (change.start or change.env_file) and for_runs(change.workflow) == for_runs(old)


def _check_placeholders(options: Options, version: Version, stored: Layer) -> None:
    """Raise InputError if no run could fill a placeholder. A schedule gives no parameters."""
    schema = version.parameter_schema
    known: Collection[str] | None = with_defaults(schema, stored)
    if options.mode == Mode.MANUAL:
        is_closed = schema and schema.get("additionalProperties") is False
        known = schema["properties"] if schema and is_closed else None
    checks = Checks()
    for name, texts in texts_to_fill(options, version).items():
        with checks.of(name):
            check_placeholders(texts, known)
    with checks.of("args"):
        refuse_arguments(version.job.kind if version.job else "", options.args)
    checks.finish()


def declared_layer(declared: Layer) -> Layer:
    """Return the checked options of `@workflow`, without its triggers."""
    return check_layer({key: value for key, value in declared.items() if key != "triggers"})


def options_for(workflow: WorkflowRecord, version: Version, now: int) -> Options:
    """Return the options for a run of `version`, with the workflow's current overrides."""
    declared = workflow.project.around(declared_layer(version.declared))
    declared = resolve_at(declared, workflow.timezone, to_datetime(now))
    layer = merge_layers(declared, workflow.overrides) | {"team": workflow.options.team}
    options = _options(layer, version, workflow.project, workflow.timezone)
    return _with_env_file(options, workflow.options)


def layer_from_git(workflow: WorkflowRecord) -> Layer:
    """Return the options of the code and the project file, without the overrides."""
    return workflow.project.around(declared_layer(workflow.version.declared))


def _options(layer: Layer, version: Version, project: ProjectLayers, timezone: str) -> Options:
    derived = {
        "python": both(layer.get("python"), version.requires_python),
        "is_resting": project.is_resting,
        "is_pipeline": version.pipeline is not None,
        "interpreters": list(version.job.interpreters if version.job else ()),
    }
    return options_of({**layer, **derived}, timezone)


def _with_env_file(options: Options, stored: Options, change: EnvChange | None = None) -> Options:
    if change:
        return replace(options, env_file=change.file_name, env_names=change.names)
    return replace(options, env_file=stored.env_file, env_names=stored.env_names)


def _layers(old: WorkflowRecord, edit: Edit, version: Version, now: int) -> tuple[Layer, Layer]:
    """Return the new overrides, and the result of merging them with the code's options."""
    declared = layer_from_git(old._replace(version=version))
    if not re.search(r"\d{4}", declared.get("at", "0000")):
        raise InputError("@workflow(at=...) needs a date, as in '2027-01-31 06:00'.")
    kept = {} if edit.reset else without_entries(old.overrides, edit.unset, declared)
    flags = dict(edit.flags)
    schema = version.parameter_schema
    if "parameters" in flags:
        flags["parameters"] = check_parameters(schema, flags["parameters"], partial=True)
    try:
        overrides = merge_layers(kept, flags)
        check_parameters(schema, overrides.get("parameters", {}), partial=True)
    except InputError as error:
        step = "Change or remove it among the stored parameters first."
        raise FieldError(
            f"A stored value no longer fits; --reset drops all. {error}",
            {"parameters": f"A stored value no longer fits. {error} {step}"},
        ) from None
    zone = merge_layers(declared, overrides).get("timezone", old.timezone)
    if "at" in overrides and "at" not in flags and zone != old.options.timezone:
        overrides["at"] = _same_clock_time(overrides["at"], old.options.timezone, now)
    overrides = resolve_at(overrides, zone, to_datetime(now))
    return overrides, merge_layers(resolve_at(declared, zone, to_datetime(now)), overrides)


def clock_time(at: str, zone: str) -> str:
    """Return a stored time as the local date and time in `zone`."""
    local = datetime.fromisoformat(at).astimezone(parse_zone(zone))
    return f"{local:%Y-%m-%d %H:%M:%S}".removesuffix(":00")


def _same_clock_time(at: str, old_zone: str, now: int) -> str:
    """Return the value of `at` to use after the time zone changes.

    A future time keeps its local clock time. A past time stays the same instant, so that it cannot
    become due again.
    """
    return clock_time(at, old_zone) if _instant(at) > now else at


def _instant(text: str) -> int:
    return to_instant(datetime.fromisoformat(text))


def _timetable(workflow: WorkflowRecord) -> object:
    options = workflow.options
    cron = options.cron_schedule if options.cron else None
    return workflow.paused or options.is_resting, options.mode, options.at, options.repeat, cron


def _schedules(new: WorkflowRecord, old: WorkflowRecord, now: int) -> list[ScheduleRow]:
    options = new.options
    if new.paused or options.is_resting:
        return []
    if options.at:
        at = _instant(options.at)
        is_ahead = at >= now - (JUST_PASSED if options.at != old.options.at else 0)
        return [ScheduleRow(Mode.AT, next_due_at=at)] if is_ahead else []
    if options.mode in (Mode.REPEAT, Mode.ALWAYS):
        return [ScheduleRow(options.mode, pause=micros(options.repeat or 0))]
    if options.cron:
        # The list is empty if the schedule has ended.
        first = timetable_of(options.cron_schedule).upcoming(to_datetime(now), 1)
        return [ScheduleRow(Mode.CRON, next_due_at=to_instant(due)) for due in first]
    return []
