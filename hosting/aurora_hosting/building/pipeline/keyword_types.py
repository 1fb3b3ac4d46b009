"""Checks the value of an action's keyword against the type in the action's signature."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import timedelta
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from aurora_workflows.durations import parse_duration

# Such a text gets the type of the placeholder's value.
_PLACEHOLDER = re.compile(r"\{\{[^{}]*\}\}")


def alternatives(hint: Any) -> list[Any]:
    is_union = get_origin(hint) in (Union, UnionType)
    return [one for one in (get_args(hint) if is_union else [hint]) if one is not NoneType]


def is_list(hint: Any) -> bool:
    origin = get_origin(hint)
    return isinstance(origin, type) and issubclass(origin, Collection) and origin is not Mapping


def unmet_type(hint: Any, value: Any) -> str | None:
    """Return in words what the value must be, or None if it may fit."""
    types = alternatives(hint)
    is_secret = isinstance(value, dict) and list(value) == ["secret"]
    if is_secret or object in types or (isinstance(value, str) and _PLACEHOLDER.fullmatch(value)):
        return None
    if timedelta in types:
        return None if _is_duration(value) else "a duration, such as 30s or 5m"
    wanted = [_unmet(one, value) for one in types]
    return " or ".join(dict.fromkeys(filter(None, wanted))) if all(wanted) else None


def _is_duration(value: Any) -> bool:
    with suppress(ValueError, TypeError):
        return "{{" in str(value) or parse_duration(value) >= 0
    return False


def _unmet(hint: Any, value: Any) -> str | None:
    if get_origin(hint) is Mapping:
        return None if isinstance(value, dict) else "a table"
    if is_list(hint):
        if not isinstance(value, list):
            return "a list"
        wanted = next(filter(None, (unmet_type(get_args(hint)[0], one) for one in value)), None)
        return wanted and f"a list in which each item is {wanted}"
    if get_origin(hint) is Literal:
        return None if value in get_args(hint) else f"one of {', '.join(get_args(hint))}"
    if hint is bool:
        return None if isinstance(value, bool) else "true or false"
    if hint is int:
        return None if type(value) is int else "a whole number"
    return "text" if isinstance(value, dict | list) else None
