"""Writes keys and values as a tidy person would."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import tomlkit

from aurora_hosting.common.toml_lines import Key
from aurora_hosting.designer.toml.data import Spelled

WIDTH = 100
INDENT = "    "

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def key_text(key: Key) -> str:
    return ".".join(tomlkit.key(str(name)).as_string() for name in key)


def value_text(value: Any, like: str = "") -> str:
    """Write the value on one line. A string gets the quotes of `like`, if they can hold it."""
    if isinstance(value, str):
        return _one_line_string(value, like)
    if isinstance(value, Spelled):
        return value.text
    if isinstance(value, list):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, dict):
        pairs = (f"{key_text((name,))} = {value_text(item)}" for name, item in value.items())
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    return str(tomlkit.item(value).as_string())


def long_value_text(value: Any, column: int, like: str = "") -> str:
    """Write a value that starts in this column, on several lines if that reads better."""
    if isinstance(value, str) and "\n" in value and "\r" not in value:
        is_literal = like.startswith("'") or "\\" in value
        is_literal &= not ("'''" in value or _CONTROL.search(value))
        # The dot marks the place of a line break after the opening quotes, which TOML drops.
        text = tomlkit.string(f".{value}", literal=is_literal, multiline=True).as_string()
        return text.replace(".", "\n", 1)
    text = value_text(value, like)
    if isinstance(value, list) and len(value) > 1 and column + len(text) > WIDTH:
        return list_on_lines([*map(value_text, value)])
    return text


def list_on_lines(items: Sequence[str], indent: str = "") -> str:
    return "[\n" + "".join(f"{indent}{INDENT}{item},\n" for item in items) + f"{indent}]"


def lines_for(key: Key, value: Any, indent: str = "") -> Iterator[str]:
    """Yield the lines that give the key its value. A table gets a line for each entry."""
    if isinstance(value, dict) and value and list(value) != ["secret"]:
        for name, item in value.items():
            yield from lines_for((*key, name), item, indent)
    else:
        start = f"{indent}{key_text(key)} = "
        yield f"{start}{long_value_text(value, len(start))}\n"


def section_text(key: Key, table: dict[str, Any]) -> str:
    lines = (line for name, value in table.items() for line in lines_for((name,), value))
    return f"[{key_text(key)}]\n{''.join(lines)}"


def _one_line_string(value: str, like: str) -> str:
    is_literal = like.startswith("'") or "\\" in value or '"' in value
    is_literal &= not ("'" in value or "\n" in value or _CONTROL.search(value))
    return tomlkit.string(value, literal=is_literal).as_string()
