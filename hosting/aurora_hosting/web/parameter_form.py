"""Describes a workflow's parameters as form fields. Typed values are read as `-p` reads them."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from aurora_hosting.common.field_errors import Checks
from aurora_hosting.errors import InputError
from aurora_hosting.models import Workflow
from aurora_hosting.parameters.checks import Schema, check_parameters, expected
from aurora_hosting.parameters.choices import choices_of, main_rule
from aurora_hosting.parameters.typed_text import Text, parse_assignment_lines, quoted


@dataclass(frozen=True)
class ParameterField:
    name: str
    expected: str  # This says in words what the value must be.
    format: str | None  # This is the schema's format, or else its type.
    required: bool
    usual: str | None  # This is the stored value or the default, as text.
    choices: list[tuple[str, str]] | None  # Each choice is the text to send and its label.
    may_be_empty: bool  # True means that an empty text is a valid value.


def parameter_fields(workflow: Workflow) -> list[ParameterField]:
    schema = workflow.parameter_schema or {}
    return [_field(workflow, schema, name) for name in schema.get("properties", {})]


def _field(workflow: Workflow, schema: Schema, name: str) -> ParameterField:
    rule = schema["properties"][name]
    main = main_rule(rule)
    if choices := choices_of(main, lambda one: one if isinstance(one, str) else json.dumps(one)):
        choices += [("null", "null")] if main is not rule else []
    has_usual = name in workflow.parameters or "default" in rule
    usual = workflow.parameters.get(name, rule.get("default"))
    return ParameterField(
        name=name,
        expected=expected(rule),
        format=main.get("format") or main.get("type"),
        required=name in schema.get("required", ()) and not has_usual,
        usual=parameter_text(schema, name, usual) if has_usual else None,
        choices=choices or None,
        may_be_empty=_reads_as(schema, name, "", ""),
    )


def parameter_text(schema: Schema | None, name: str, value: Any) -> str:
    """Write a value for a NAME=VALUE line. A text that would be read as another type is quoted."""
    if isinstance(value, str) and _reads_as(schema, name, value, value):
        return quoted(value)
    return json.dumps(value, ensure_ascii=False)


def _reads_as(schema: Schema | None, name: str, text: str, value: str) -> bool:
    with suppress(InputError):
        return check_parameters(schema, {name: Text(text)}, partial=True) == {name: value}
    return False


def read_parameters(
    exact: Mapping[str, Any], typed: Mapping[str, str], lines: str
) -> dict[str, Any]:
    """Join JSON values, the texts of single fields, and NAME=VALUE lines."""
    checks, values = Checks(), dict(exact)
    given: list[tuple[str, str]] = [(name, Text(text)) for name, text in typed.items()]
    with checks.of("lines"):
        given += parse_assignment_lines(lines).items()
    for name, value in given:
        if name in values:
            checks.refuse(f"parameters.{name}", f"The parameter {name!r} is given twice.")
        values[name] = value
    checks.finish()
    return values
