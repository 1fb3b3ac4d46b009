"""Reads, finds and compares the values of a TOML text."""

import tomllib
from typing import Any

from aurora_hosting.common.toml_lines import Key

Table = dict[str, Any]
MISSING: Any = object()


class Spelled(float):
    """A number with its spelling, so that 3.10 does not turn into 3.1."""

    def __init__(self, text: str) -> None:
        self.text = text


def load(text: str) -> Table:
    return tomllib.loads(text, parse_float=Spelled)


def value_at(value: Any, key: Key) -> Any:
    """Return the value inside these tables and lists, or MISSING."""
    for name in key:
        if isinstance(value, dict):
            value = value.get(name, MISSING)
        elif isinstance(value, list) and isinstance(name, int) and name < len(value):
            value = value[name]
        else:
            return MISSING
    return value


def is_same(one: Any, other: Any) -> bool:
    """Unlike `==`, this tells 1 from true and from 1.0, and takes nan as itself."""
    if one is other:
        return True
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(is_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(is_same, one, other))
    if isinstance(one, Spelled) and isinstance(other, Spelled):
        return one.text == other.text
    return type(one) is type(other) and bool(one == other)


def with_value(table: Any, key: Key, value: Any) -> Table:
    """Return a copy of the table with the value at this key. MISSING removes the key."""
    name, rest = str(key[0]), key[1:]
    copy = dict(table) if isinstance(table, dict) else {}
    if rest:
        copy[name] = with_value(copy.get(name), rest, value)
    elif value is MISSING:
        copy.pop(name, None)
    else:
        copy[name] = value
    return copy
