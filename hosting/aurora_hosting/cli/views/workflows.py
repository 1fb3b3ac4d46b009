"""Formats workflows and their bundles for the terminal."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from aurora_hosting.cli.option_flags import flag_name
from aurora_hosting.cli.output import Cell, Lines, fields, styled, table
from aurora_hosting.cli.views.values import (
    assignments,
    command_line,
    due_time,
    local_time,
    value_text,
    workflow_state,
)
from aurora_hosting.models import Skip, Workflow
from aurora_hosting.options import Options
from aurora_hosting.options.declarations import CALENDAR_OPTIONS, MODE_OPTIONS, SPECS
from aurora_hosting.options.kinds import Shape

MOST_FILES = 50
MOST_DAYS = 6

# The row "Options" lists these even when they have their default values.
_ALWAYS_APPLY = (
    "retries",
    "timeout",
    "lost_after",
    "deadline",
    "memory",
    "concurrency",
    "priority",
)
_DUE_TIME_OPTIONS = ("missed", "missed_within", "overlap")
# The view places these itself. The row "Options" also lists every other option that is in use.
_PLACED = {
    *MODE_OPTIONS,
    *CALENDAR_OPTIONS,
    *_ALWAYS_APPLY,
    *_DUE_TIME_OPTIONS,
    *("retry_delay", "timezone", "tags", "title", "args", "env", "secret_env", "python", "workdir"),
}
_DESCRIBING: dict[str, Callable[[Workflow], str]] = {
    "TEAM": lambda workflow: workflow.team or "",
    "OWNER": lambda workflow: workflow.owner or "",
    "LABELS": lambda workflow: ", ".join(workflow.labels),
}


def workflow_table(workflows: Sequence[Workflow]) -> Lines:
    if not workflows:
        return ["There are no workflows. Add one with `aurora publish PATH`."]
    # A column that describes workflows appears only if one of them has a value for it.
    described = {title: cell for title, cell in _DESCRIBING.items() if any(map(cell, workflows))}
    headers = ["NAME", *described, "STATUS", "VERSION", "SCHEDULE", "TAGS", "NEXT RUN", "NOTE"]
    rows: Iterable[list[Cell]] = (
        [
            workflow.name,
            *(cell(workflow) for cell in described.values()),
            workflow_state(workflow.status),
            str(workflow.version),
            workflow.schedule,
            ";".join(workflow.tags),
            local_time(workflow.next_run_at),
            _note(workflow),
        ]
        for workflow in workflows
    )
    return table(headers, rows, ends_in_remark=True)


def workflow_groups(by: str, groups: Mapping[str | None, Sequence[Workflow]]) -> Lines:
    """Yield one table, so that the columns of all groups line up."""
    header, *rows = workflow_table([one for members in groups.values() for one in members])
    rest = iter(rows)
    yield header
    for name, members in groups.items():
        yield ""
        yield styled(f"{name or f'No {by}'} ({len(members):,})", "bold")
        yield from islice(rest, len(members))


def _note(workflow: Workflow) -> str:
    notes = workflow.current_task, workflow.last_error, workflow.reason, workflow.description
    return next(filter(None, notes), "")


def workflow_details(workflow: Workflow) -> Lines:
    """Yield the workflow's current options and its next due times."""
    options, zone = workflow.options, workflow.options["timezone"]
    stored_names = ", ".join(options["env_names"])
    yield from fields(
        [
            ("Workflow", f"{workflow.name}, version {workflow.version}"),
            ("Description", workflow.description),
            ("Owner", workflow.owner),
            ("Labels", ", ".join(workflow.labels)),
            ("Runs", workflow.entry if workflow.kind != "python" else None),
            ("Status", workflow_state(workflow.status)),
            ("Current task", workflow.current_task),
            ("Schedule", workflow.schedule),
            ("In words", _schedule_in_words(options)),
            ("Days off", _coming_days_off(options["days_off"])),
            ("Time zone", zone),
            ("Next due", "\n".join(due_time(time, zone) for time in workflow.upcoming)),
            ("Tags", ";".join(workflow.tags)),
            ("Options", _other_options(options)),
            ("Title", options["title"]),
            ("Parameters", _parameters(workflow)),
            ("Arguments", command_line(options["args"])),
            ("Environment", ", ".join(options["env"])),  # The values may be secrets.
            ("Env file", options["env_file"] and f"{options['env_file']}: {stored_names}"),
            ("Secrets", assignments(options["secret_env"])),
            ("Interpreter", " or ".join(options["interpreters"])),
            ("Python", options["python"]),
            ("Folder", options["workdir"]),
            ("Set by flag", ", ".join(_flags_given(workflow))),
            ("Last error", workflow.last_error),
        ]
    )
    if options["mode"] == "manual" or workflow.reason:
        yield ""
    if options["mode"] == "manual":
        yield f"It runs only when started or triggered: {_start_command(workflow)}"
    if workflow.reason:
        yield styled(workflow.reason, "yellow")


def bundle_contents(files: Sequence[str], left_out: Sequence[str]) -> Lines:
    return fields([("Files", _listing(files)), ("Left out", _listing(left_out))])


def skip_table(skips: Sequence[Skip]) -> Lines:
    return table(["SKIPPED", "CAUSE"], ([local_time(skip.due_at), skip.cause] for skip in skips))


def _schedule_in_words(options: Mapping[str, Any]) -> str | None:
    if not options["cron"]:
        return None
    from aurora_hosting.insight.workflows import schedule_in_words  # croniter is slow to import.

    return schedule_in_words(Options(**options))


def _coming_days_off(days: Sequence[str]) -> str:
    today = datetime.now(UTC).astimezone().date().isoformat()
    coming = [day for day in days if day >= today]
    if days and not coming:
        return f"None to come: the last was {days[-1]}."
    more = len(coming) - MOST_DAYS
    return ", ".join(coming[:MOST_DAYS]) + (f" and {more:,} more" if more > 0 else "")


def _listing(names: Sequence[str]) -> str:
    more = len(names) - MOST_FILES
    rest = [f"and {more:,} more, which --json lists"] if more > 0 else []
    return "\n".join([*names[:MOST_FILES], *rest])


def _flags_given(workflow: Workflow) -> list[str]:
    mode = workflow.options["mode"]
    return sorted({flag_name(mode if name == "mode" else name) for name in workflow.overridden})


def _other_options(options: Mapping[str, Any]) -> str:
    names = [*_ALWAYS_APPLY]
    if options["retries"]:
        names.insert(1, "retry_delay")
    if options["mode"] in ("cron", "at"):
        names += _DUE_TIME_OPTIONS
    names += sorted((Options(**options).used - _PLACED) & SPECS.keys())
    return ", ".join(
        f"{flag_name(name)} {_option_value(name, options[name])}"
        for name in names
        if options[name] is not None
    )


def _option_value(option: str, value: Any) -> str:
    spec = SPECS[option]
    if spec.is_sensitive:
        return "(hidden)"
    if spec.kind.shape is Shape.ENTRIES:
        return " ".join(f"{name}={text}" for name, text in value.items())
    return (spec.kind.describe or spec.kind.to_text)(value)


def _parameters(workflow: Workflow) -> str:
    unset = [
        f"{name} (required)"
        if name in _required(workflow)
        else f"{name} (default: {value_text(rule['default'])})"
        if "default" in rule
        else f"{name} (optional)"
        for name, rule in (workflow.parameter_schema or {}).get("properties", {}).items()
        if name not in workflow.parameters
    ]
    return "\n".join([assignments(workflow.parameters), *unset]).strip()


def _required(workflow: Workflow) -> list[str]:
    names = (workflow.parameter_schema or {}).get("required", ())
    return [name for name in names if name not in workflow.parameters]


def _start_command(workflow: Workflow) -> str:
    parameters = "".join(f" -p {name}=..." for name in _required(workflow))
    return command_line(["aurora", "start", workflow.name]) + parameters
