"""Reads a TOML file that a person wrote, and collects its mistakes with their lines."""

import json
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, time
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from aurora_hosting.common.messages import nearest, shown
from aurora_hosting.common.toml_lines import Key, key_lines
from aurora_hosting.errors import InputError

MAX_BYTES = 16 * 1024**2
MOST_MISTAKES = 50

_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")


class Mistake(NamedTuple):
    line: int
    cause: str
    key: Key = ()


class TomlError(InputError):
    """A file has mistakes. `more` counts those that are not listed."""

    def __init__(self, label: str, mistakes: Sequence[Mistake], more: int = 0) -> None:
        lines = [*dict.fromkeys(f"{label}, line {one.line}: {one.cause}" for one in mistakes)]
        if more:
            lines.append(f"{label} has {more:,} more mistake{'s' * (more > 1)}.")
        super().__init__("\n".join(lines))
        self.label, self.mistakes, self.more = label, mistakes, more


class TomlFile:
    """The file's values are in `data`. Dates and times are text there, as on a command line."""

    def __init__(self, label: str, text: str) -> None:
        self.label = label  # Messages name the file like this.
        self.text = text
        self._mistakes: list[tuple[Key, str]] = []
        try:
            self.data: dict[str, Any] = _with_dates_as_text(tomllib.loads(text))
        except ValueError as error:
            raise TomlError(label, [syntax_mistake(text, error)]) from None
        except RecursionError:
            raise InputError(f"{label} has lists or tables that are nested too deeply.") from None

    @classmethod
    def read(cls, path: Path, label: str | None = None) -> "TomlFile":
        label = label or str(path)
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{label} is larger than {MAX_BYTES >> 20} MB. Is it the right file?")
        content = path.read_bytes()
        try:
            text = content.decode(json.detect_encoding(content))
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{label}, line {line}: this is not UTF-8 text. Save the file as UTF-8."
            ) from None
        return cls(label, re.sub(r"\r\n?", "\n", text))

    def line_of(self, key: Key) -> int:
        """Return the line of the key. If the file lacks it, return that of the nearest table."""
        outwards = (key[:length] for length in range(len(key), 0, -1))
        return next((self._lines[each] for each in outwards if each in self._lines), 1)

    def refuse(self, key: Key, cause: str) -> None:
        self._mistakes.append((key, cause))

    @contextmanager
    def checking(self, key: Key, prefix: str = "") -> Iterator[None]:
        """Record a ValueError from the block, such as an InputError, as a mistake at this key."""
        try:
            yield
        except ValueError as error:
            self.refuse(key, f"{prefix}{error}")

    def table(self, key: Key, value: object) -> dict[str, Any]:
        """Return the value if it is a table. Otherwise record a mistake, and return no entries."""
        if isinstance(value, dict):
            return value
        self.refuse(key, f"{key[-1]} must be a table, and it is {shown(value)}.")
        return {}

    def known(self, key: Key, table: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
        """Return the entries that have one of these names, and record the others as mistakes."""
        for name in table:
            if name not in names:
                is_listed = len(self._mistakes) < MOST_MISTAKES
                hint = nearest(name.lower().replace("-", "_"), names) if is_listed else ""
                self.refuse((*key, name), f"There is no key {name!r} here.{hint}")
        return {name: value for name, value in table.items() if name in names}

    @property
    def mistakes(self) -> int:
        return len(self._mistakes)

    def finish(self) -> None:
        """Raise one InputError with the recorded mistakes, if there are any."""
        if not self._mistakes:
            return
        first = self._mistakes[:MOST_MISTAKES]
        found = [Mistake(self.line_of(key), cause, key) for key, cause in first]
        found.sort(key=lambda one: (one.line, one.cause))
        raise TomlError(self.label, found, len(self._mistakes) - len(first))

    @cached_property
    def _lines(self) -> dict[Key, int]:
        return key_lines(self.text)


def syntax_mistake(text: str, error: ValueError) -> Mistake:
    """Describe an error of `tomllib`."""
    lines, message = text.rstrip("\n").split("\n"), str(error)
    position = _POSITION.search(message)
    number = min(int(position[1]), len(lines)) if position and position[1] else len(lines)
    advice = ""
    if "\\" in lines[number - 1]:
        advice = r" Write a path with / or in single quotes, as 'C:\jobs'."
    elif message.startswith("Invalid value"):
        advice = ' Text needs quotes, as in timeout = "5m".'
    return Mistake(number, f"this is not valid TOML. {_POSITION.sub('', message)}.{advice}")


def _with_dates_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_dates_as_text(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_dates_as_text(item) for item in value]
    return value.isoformat() if isinstance(value, date | time) else value
