"""Reads a pipeline's file, and collects all its mistakes at once."""

from pathlib import Path
from typing import Any, NamedTuple

from aurora_hosting.building.pipeline.graph import Graph
from aurora_hosting.building.pipeline.placeholder_checks import PlaceholderChecks
from aurora_hosting.building.pipeline.steps import STEP_KEYS, StepReader, WithFile, needs_of
from aurora_hosting.common.toml_file import TomlFile
from aurora_hosting.errors import InputError
from aurora_hosting.options import values
from aurora_hosting.options.declarations import ALIASES, KEYWORDS
from aurora_hosting.options.spec import Mode
from aurora_hosting.options.toml_options import read_options
from aurora_hosting.parameters.checks import check_parameters
from aurora_hosting.pipelines.definition import MAX_STEPS, Pipeline
from aurora_hosting.triggers.checks import check_declared, check_spec
from aurora_hosting.workflows.changes import check_name

_KEYS = sorted({*KEYWORDS, "name", "triggers", "steps"} - {"args"})


class PipelineFile(NamedTuple):
    name: str | None
    options: dict[str, Any]  # These are as `@workflow` would declare them.
    schema: dict[str, Any] | None
    pipeline: Pipeline
    file: TomlFile  # This holds the mistakes. If there are any, the pipeline must not run.


def read_pipeline(path: Path, with_file: WithFile) -> PipelineFile:
    file = TomlFile.read(path)
    top, name = _top_level(file), None
    if "name" in top:
        with file.checking(("name",)):
            name = check_name(values.text(top["name"]))
    options = _options(file, top)
    tables = _step_tables(file, top)
    needs = {step: needs_of(file, step, table) for step, table in tables.items()}
    shared = options.get("parameters", {})
    placeholders = PlaceholderChecks(file, Graph(file, needs), shared)
    placeholders.check_defaults(top.get("env"))
    steps = []
    for step, table in tables.items():
        steps.append(StepReader(file, step, table, shared).read(needs[step], with_file))
        placeholders.check_step(step, table)
        placeholders.note_sql(steps[-1])
    return PipelineFile(name, options, placeholders.schema(steps), Pipeline.of(steps), file)


def _top_level(file: TomlFile) -> dict[str, Any]:
    misplaced = [key for key in file.data if key in STEP_KEYS and key not in _KEYS]
    for key in misplaced:
        file.refuse((key,), f"{key} is for a step. Move it below a line such as [steps.load].")
    return file.known((), {k: v for k, v in file.data.items() if k not in misplaced}, _KEYS)


def _options(file: TomlFile, top: dict[str, Any]) -> dict[str, Any]:
    layer = read_options(file, (), top)
    with file.checking(("parameters",)):
        check_parameters(None, layer.get("parameters", {}))
    # The layer lacks refused values, and has `mode` in place of a schedule's switch.
    given = {ALIASES.get(key, key): value for key, value in top.items()}
    options = {k: layer.get(k, given[k]) for k in given if k in layer or k in tuple(Mode)}
    if triggers := top.get("triggers"):
        options["triggers"], before = triggers, file.mistakes
        for place, trigger in enumerate(triggers if isinstance(triggers, list) else ()):
            with file.checking(("triggers", place)):
                check_spec(file.table(("triggers", place), trigger))
        if file.mistakes == before:
            with file.checking(("triggers",)):
                check_declared(triggers)
    return {key: "none" if value is None else value for key, value in options.items()}


def _step_tables(file: TomlFile, top: dict[str, Any]) -> dict[str, dict[str, Any]]:
    steps = top.get("steps")
    if not steps or not isinstance(steps, dict):
        example = 'Write each as [steps.NAME], with a line such as run = "load.py" below it.'
        file.refuse(("steps",), f"The pipeline has no named steps. {example}")
        return {}
    if len(steps) > MAX_STEPS:
        raise InputError(
            f"{file.label} has {len(steps):,} steps, and the limit is {MAX_STEPS:,}. Use for_each "
            "for steps that are alike, or split the pipeline."
        )
    spellings: dict[str, str] = {}
    for name, table in steps.items():
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            file.refuse(("steps", name), f"{name} and {other} differ only in case. Rename one.")
        if not isinstance(table, dict):
            cause = f'{name} must be a table, as in {name} = {{ run = "load.py" }}.'
            file.refuse(("steps", name), cause)
    return {name: table for name, table in steps.items() if isinstance(table, dict)}
