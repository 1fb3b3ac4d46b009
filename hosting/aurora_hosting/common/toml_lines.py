"""Finds the place of each key and value in a TOML text, which `tomllib` does not report."""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

Key = tuple[str | int, ...]  # A number is a place in an array.
Span = tuple[int, int]

_TOKEN = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}'''
    r"""|'''.*?'{3,5}"""
    r"""|"(?:\\.|[^"\\])*"|'[^']*'|\#[^\n]*|[][{}=,.\n]|[^][{}=,.\s"'\#]+""",
    re.DOTALL,
)
_AFTER_VALUE = ("\n", ",", "]", "}")


@dataclass(slots=True)
class Part:
    """A [header], a `key = value`, or an item of an array. The top level is a header too."""

    key: Key  # This is the whole key, from the top level on.
    names: dict[Key, Span]  # Each name that is written here, after the whole key that it ends.
    start: int
    value: int | None  # The value starts here. A header has none.
    end: int
    # These are the lines below a header, or what is inside an array or an inline table.
    parts: list["Part"] = field(default_factory=list)


def sections_of(text: str) -> list[Part]:
    """Return the top level, and then each [header]. The text must be valid TOML."""
    return _Scanner(text).scan()


def all_parts(parts: Sequence[Part]) -> Iterator[Part]:
    for part in parts:
        yield part
        if part.parts:
            yield from all_parts(part.parts)


def key_lines(text: str) -> dict[Key, int]:
    """Return the first line of each table, key and array item. The text must be valid TOML."""
    breaks = [found.start() for found in re.finditer("\n", text)]
    lines: dict[Key, int] = {}
    for part in all_parts(sections_of(text)):
        line = bisect_left(breaks, part.start) + 1
        for key in filter(None, (*part.names, part.key)):
            lines.setdefault(key, line)
    return lines


class _Scanner:
    def __init__(self, text: str) -> None:
        self._tokens = (found for found in _TOKEN.finditer(text + "\n") if found[0][0] != "#")
        self._last_in_array: dict[Key, int] = {}

    def scan(self) -> list[Part]:
        sections = [Part((), {}, 0, None, 0)]
        for token in self._tokens:
            if token[0] == "[":
                sections.append(self._header(token.start()))
            elif token[0] != "\n":
                sections[-1].parts.append(self._pair(sections[-1].key, token)[0])
        return sections

    def _header(self, start: int) -> Part:
        first = next(self._tokens)
        is_array = first[0] == "["
        key, names, end = self._key((), next(self._tokens) if is_array else first)
        if is_array:
            self._last_in_array[key] = self._last_in_array.get(key, -1) + 1
            key, end = (*key, self._last_in_array[key]), next(self._tokens).end()
        return Part(key, names, start, None, end)

    def _key(self, key: Key, token: re.Match[str]) -> tuple[Key, dict[Key, Span], int]:
        """Read a dotted key, and the `=` or `]` after it."""
        names = {}
        while True:
            name = token[0]
            key = (*key, tomllib.loads(f"name={name}")["name"] if name[0] in "\"'" else name)
            names[key] = token.span()
            if (after := next(self._tokens))[0] != ".":
                return key, names, after.end()
            if key in self._last_in_array:
                key = (*key, self._last_in_array[key])
            token = next(self._tokens)

    def _pair(self, table: Key, token: re.Match[str]) -> tuple[Part, re.Match[str]]:
        key, names, _ = self._key(table, token)
        part, after = self._value(key, next(self._tokens))
        part.names, part.start = names, token.start()
        return part, after

    def _value(self, key: Key, token: re.Match[str]) -> tuple[Part, re.Match[str]]:
        """Read a value, and also return the token after it."""
        part = Part(key, {}, token.start(), token.start(), token.end())
        if token[0] in ("[", "{"):
            is_array = token[0] == "["
            while token[0] not in ("]", "}"):
                if (token := next(self._tokens))[0] in _AFTER_VALUE:
                    continue
                if is_array:
                    inner, token = self._value((*key, len(part.parts)), token)
                else:
                    inner, token = self._pair(key, token)
                part.parts.append(inner)
        while (after := next(self._tokens))[0] not in _AFTER_VALUE:
            token = after  # A number with a point, or a time, has several tokens.
        part.end = token.end()
        return part, after
