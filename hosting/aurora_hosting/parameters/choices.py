"""Reads from a parameter's rule what a form can offer for it."""

from collections.abc import Callable
from typing import Any

from aurora_hosting.parameters.checks import Schema


def main_rule(rule: Schema) -> Schema:
    """Return the rule without its alternative `null`. It is empty if several others remain."""
    others = [choice for choice in rule.get("anyOf", [rule]) if choice.get("type") != "null"]
    return others[0] if len(others) == 1 else {}


def choices_of(rule: Schema, to_text: Callable[[Any], str]) -> list[tuple[str, str]]:
    """Return the text and the label of each value, if the rule lists its values."""
    values = [True, False] if rule.get("type") == "boolean" else rule.get("enum", [])
    texts = [*map(to_text, values)]
    return list(zip(texts, rule.get("x-names", texts), strict=False))
