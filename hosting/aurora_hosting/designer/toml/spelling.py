"""Writes keys and values as a tidy person would."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import tomlkit

from aurora_hosting.common.toml_lines import Key
from aurora_hosting.designer.toml.data import Spelled, load

WIDTH = 100
INDENT = "    "

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
# Each match is one character of a string in triple quotes, with the line joins after it.
_JOIN = r"\\[ \t]*\r?\n\s*"
_CHARACTER = re.compile(rf"(?:\\(?:u.{{4}}|U.{{8}}|\S)|\r\n|.)(?:{_JOIN})*", re.DOTALL)
_OPENING = re.compile(rf'"""(?:\r?\n)?(?:{_JOIN})*')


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


def with_joined_lines(written: str, new: Any) -> str | None:
    """Change only the middle of a string whose lines are joined by backslashes, to keep those."""
    opening = _OPENING.match(written)
    if not (opening and isinstance(new, str) and re.search(_JOIN, written)):
        return None
    old, pieces = load(f"text = {written}")["text"], _CHARACTER.findall(written[opening.end() : -3])
    head, tail = same_ends(old, new)
    middle = (_escaped(line) for line in new[head : len(new) - tail].split("\n"))
    before, after = "".join(pieces[:head]), "".join(pieces[len(pieces) - tail :])
    text = opening[0] + before + "\n".join(middle) + after + '"""'
    with suppress(ValueError):
        return text if load(f"text = {text}") == {"text": new} else None
    return None


def same_ends(old: Sequence[Any], new: Sequence[Any]) -> tuple[int, int]:
    """Return how many items are the same at the start, and how many more at the end."""
    shorter = min(len(old), len(new))
    head = next((at for at in range(shorter) if old[at] != new[at]), shorter)
    return head, next((at for at in range(shorter - head) if old[~at] != new[~at]), shorter - head)


def _escaped(line: str) -> str:
    return tomlkit.string(line).as_string()[1:-1]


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
