"""Derives a step's fields from the parameters that its function or workflow declares."""

from collections.abc import Mapping
from typing import Any

from aurora_hosting.designer.action_fields import label_of
from aurora_hosting.designer.fields import STEP, Field
from aurora_hosting.designer.notations import JSON
from aurora_hosting.parameters.checks import Schema, expected
from aurora_hosting.parameters.choices import choices_of, main_rule

_EXAMPLES = {
    "string": '. Put a number in quotes, as "7".',
    "array": ', as ["a", "b"]',
    "object": ', as {"a": 1}',
}


def parameter_fields(schema: Schema | None, given: Mapping[str, Any]) -> list[Field]:
    """`given` has the values that apply if the step gives none."""
    required = set((schema or {}).get("required", ())) - given.keys()
    return [
        _field(name, rule, given.get(name, rule.get("default")), name in required)
        for name, rule in (schema or {}).get("properties", {}).items()
    ]


def _field(name: str, rule: Schema, usual: Any, is_required: bool) -> Field:
    main = main_rule(rule)
    choices = [(text, label) for text, label in choices_of(main, JSON.text) if text != "null"]
    placeholder = None if usual is None else JSON.text(usual)
    unset = "" if is_required else f"Default ({placeholder})" if placeholder else "Default"
    wanted = expected(rule) + _EXAMPLES.get(str(main.get("format") or main.get("type")), "")
    return Field(
        f"parameters.{name}",
        STEP,
        label_of(name),
        None if choices else wanted[:1].upper() + wanted[1:],
        placeholder,
        [("", unset), *choices] if choices else [],
        required=is_required,
        takes_placeholders=not choices,
    )
