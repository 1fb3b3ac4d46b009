"""Checks the placeholders in a pipeline's file, and derives the pipeline's parameters from them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from aurora_hosting.building.pipeline.graph import Graph
from aurora_hosting.common.messages import nearest
from aurora_hosting.common.toml_file import TomlFile
from aurora_hosting.common.toml_lines import Key
from aurora_hosting.errors import InputError
from aurora_hosting.options.placeholders import Placeholder, placeholders_in
from aurora_hosting.pipelines.definition import Step
from aurora_hosting.pipelines.inputs import passed_on
from aurora_hosting.triggers.kinds import KINDS as TRIGGER_KINDS

# The values of these keys may hold placeholders.
FILLED = ("command", "approve", "args", "env", "parameters", "with", "for_each")
_NAME_IN_BRACES = re.compile(r"\{\{ *([A-Za-z]+)([.:+-][\w.:%+-]*)? *\}\}")


class PlaceholderChecks:
    def __init__(self, file: TomlFile, graph: Graph, defaults: Mapping[str, Any]) -> None:
        self._file, self._graph, self._defaults = file, graph, defaults
        self._optional: dict[str, dict[str, Any]] = {}
        self._required: dict[str, dict[str, Any]] = {}

    def check_defaults(self, env: object) -> None:
        for key, found in self._found(("env",), env):
            if found.root in ("item", "steps"):
                self._file.refuse(key, f"{found.text} has a value only in a step. Move it there.")

    def check_step(self, name: str, table: Mapping[str, Any]) -> None:
        for filled in FILLED:
            for key, found in self._found(("steps", name, filled), table.get(filled)):
                if found.root == "item" and (filled == "for_each" or "for_each" not in table):
                    self._file.refuse(key, f"{found.text} needs a for_each that lists the items.")
                source = found.path[0] if found.root == "steps" else None
                if source and (cause := self._graph.check_result_of(source, name)):
                    self._file.refuse(key, f"{found.text} has no value. {cause}")

    def note_sql(self, step: Step) -> None:
        """Accept the parameters that the step's SQL file names. They may be in its comments."""
        for text in step.job.placeholders if step.job else ():
            with suppress(InputError):
                found = placeholders_in(text)
                self._optional |= {one.path[0]: {} for one in found if one.root == "params"}

    def schema(self, steps: Sequence[Step]) -> dict[str, Any] | None:
        """Describe the parameters. One that is used and has no default is required."""
        optional = self._optional | {
            name: {"default": value} for name, value in self._defaults.items()
        }
        declared = _declared_by(steps)
        is_open = not declared or any(step.takes_any_parameter for step in steps)
        if is_open and not (optional or self._required):
            return None
        return {
            "type": "object",
            "properties": declared | optional | self._required,
            "required": list(self._required),
            "additionalProperties": False,
            "x-events": sorted({kind.parameter for kind in TRIGGER_KINDS if kind.parameter}),
        }

    def _found(self, start: Key, value: object) -> Iterator[tuple[Key, Placeholder]]:
        for key, text in texts_in(start, value):
            found = []
            with self._file.checking(key):
                found = placeholders_in(text, in_pipeline=True)
                self._refuse_mistyped(key, text, {one.text for one in found})
            for one in found:
                if one.root == "params":
                    self._note_parameter(key, one)
                yield key, one

    def _refuse_mistyped(self, key: Key, text: str, known: set[str]) -> None:
        """Refuse braces that are close to a placeholder. Others are for the program that runs."""
        for match in _NAME_IN_BRACES.finditer(text):
            word, is_dotted = match[1].lower(), (match[2] or "").startswith(".")
            is_close = word == "item" or sorted(word) == sorted("day")
            is_close |= is_dotted and bool(nearest(word, ("params", "steps")))
            if match[0] not in known and is_close:
                self._file.refuse(
                    key,
                    f"{match[0]} is not a placeholder. There are {{{{day}}}}, {{{{item}}}}, "
                    "{{params.NAME}} and {{steps.NAME.result}}.",
                )

    def _note_parameter(self, key: Key, found: Placeholder) -> None:
        name = found.path[0]
        if name in self._defaults:
            return
        if hint := nearest(name, self._defaults):
            self._file.refuse(key, f"There is no parameter {name!r} for {found.text}.{hint}")
        elif key[2:] == ("for_each",) and len(found.path) == 1:
            self._required[name] = {"type": "array"}
        else:
            self._required.setdefault(name, {})


def _declared_by(steps: Sequence[Step]) -> dict[str, Any]:
    """Return the rules of the parameters that the steps' functions take from the pipeline."""
    rules: dict[str, Any] = {}
    for step in steps:
        own = step.schema["properties"] if step.schema else {}
        for name in passed_on(step, own):
            # Each function keeps its own default.
            rule = {key: value for key, value in own[name].items() if key != "default"}
            rules[name] = rule if rules.get(name, rule) == rule else {}
    return rules


def texts_in(key: Key, value: object) -> Iterator[tuple[Key, str]]:
    """Yield each text inside the value that may hold a placeholder, after its key."""
    if isinstance(value, str) and "{{" in value:
        yield key, value
    elif isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in((*key, name), item)
