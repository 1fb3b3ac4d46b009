"""Derives a step's fields from the parameters that its function or workflow declares."""

from collections.abc import Mapping
from typing import Any

from aurora_hosting.designer.action_fields import label_of
from aurora_hosting.designer.fields import STEP, Field
from aurora_hosting.designer.notations import JSON
from aurora_hosting.parameters.checks import Schema, expected

_EXAMPLES = {"array": ', as ["a", "b"]', "object": ', as {"a": 1}'}


def parameter_fields(schema: Schema | None, given: Mapping[str, Any]) -> list[Field]:
    """`given` has the values that apply if the step gives none."""
    required = set((schema or {}).get("required", ())) - given.keys()
    return [
        _field(name, rule, given.get(name, rule.get("default")), name in required)
        for name, rule in (schema or {}).get("properties", {}).items()
    ]


def _field(name: str, rule: Schema, usual: Any, is_required: bool) -> Field:
    others = [one for one in rule.get("anyOf", [rule]) if one.get("type") != "null"]
    main = others[0] if len(others) == 1 else {}
    values = [True, False] if main.get("type") == "boolean" else main.get("enum", [])
    texts = [JSON.text(value) for value in values if value is not None]
    choices = list(zip(texts, main.get("x-names", texts), strict=False))
    placeholder = None if usual is None else JSON.text(usual)
    unset = "" if is_required else f"Default ({placeholder})" if placeholder else "Default"
    wanted = expected(rule) + _EXAMPLES.get(str(main.get("type")), "")
    return Field(
        f"parameters.{name}",
        STEP,
        label_of(name),
        wanted[:1].upper() + wanted[1:],
        placeholder,
        [("", unset), *choices] if choices else [],
        required=is_required,
        takes_placeholders=not choices,
    )
