"""How a person types each kind of value in a form, where nobody writes TOML.

A text that is not valid for its field is stored as a string. The check then marks it.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from functools import partial
from typing import Any

from aurora_hosting.designer.toml.data import MISSING, Spelled
from aurora_hosting.parameters.typed_text import Text, lines_of, quoted, unquoted
from aurora_workflows._protocol.storable import UNSTORABLE

SECRET = "secret:"

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_ESCAPED_SECRET = re.compile(rf"\\*\s*{SECRET}")
_BOOLEANS = {"yes": True, "true": True, "no": False, "false": False}
_DEEPEST = 50


class Notation:
    """A text on one line. Subclasses are the other kinds of value."""

    is_multiline = False

    def text(self, value: Any) -> str:
        return plain_text(value)

    def value(self, text: str, old: Any) -> Any:
        """Return the value for a text that is not blank. Unedited parts of `old` are kept."""
        return text.strip()


class LongText(Notation):
    is_multiline = True

    def value(self, text: str, old: Any) -> Any:
        return text


class WholeNumber(Notation):
    def value(self, text: str, old: Any) -> Any:
        return int(text) if _WHOLE_NUMBER.fullmatch(text := text.strip()) else text


class Boolean(Notation):
    def text(self, value: Any) -> str:
        return ("yes" if value else "no") if isinstance(value, bool) else plain_text(value)

    def value(self, text: str, old: Any) -> Any:
        return _BOOLEANS.get(text.strip().lower(), text.strip())


@dataclass(frozen=True)
class Json(Notation):
    """Any value. A text that is not JSON is a string, and quotes make any text a string."""

    is_multiline: bool = False

    def text(self, value: Any) -> str:
        if isinstance(value, str) and value and self.value(value, MISSING) == value:
            return value
        return json_text(value)

    def value(self, text: str, old: Any) -> Any:
        with suppress(ValueError, RecursionError):
            value = json.loads(text, parse_float=Spelled)
            if _fits_toml(value) and text.strip() != "-0":
                return value
        return text.strip()


@dataclass(frozen=True)
class OrSecret(Notation):
    r"""A value, or `secret:NAME`. A text that really starts like that is typed as `\secret:`."""

    inner: Notation

    @property
    def is_multiline(self) -> bool:  # type: ignore[override]
        return self.inner.is_multiline

    def text(self, value: Any) -> str:
        if isinstance(value, dict) and list(value) == ["secret"]:
            name = value["secret"]
            if isinstance(name, str) and name == name.strip() and name.isprintable():
                return SECRET + name
        text = self.inner.text(value)
        return "\\" + text if _ESCAPED_SECRET.match(text) else text

    def value(self, text: str, old: Any) -> Any:
        name = text.strip().removeprefix(SECRET).strip()
        if text.strip().startswith(SECRET) and name.isprintable():
            return {"secret": name}
        is_escaped = text.startswith("\\") and _ESCAPED_SECRET.match(text)
        return self.inner.value(text[1:] if is_escaped else text, old)


class Item(Notation):
    """A string on a line of a list or table. Quotes keep blanks and line breaks."""

    def text(self, value: Any) -> str:
        return quoted(plain_text(value))

    def value(self, text: str, old: Any) -> Any:
        value = unquoted(text)
        return (
            text.strip() if UNSTORABLE.search(value) and not isinstance(value, Text) else str(value)
        )


class JsonItem(Json):
    def text(self, value: Any) -> str:
        text = super().text(value)
        return text if text.isprintable() else json_text(value, is_ascii=True)


@dataclass(frozen=True)
class Lines(Notation):
    """A list with one item on each line. `stands_alone` says which single items need no list."""

    item: Notation
    stands_alone: Callable[[str], object] = lambda line: False
    is_multiline = True

    def text(self, value: Any) -> str:
        if isinstance(value, list):
            return "\n".join(map(self.item.text, value))
        return value if isinstance(value, str) else self.item.text(value)

    def value(self, text: str, old: Any) -> Any:
        lines = self._split(text)
        if len(lines) == 1 and self.stands_alone(lines[0]) and not self._stays_list(old):
            alone = self.item.value(lines[0], MISSING)
            if self.text(alone) == lines[0]:
                return alone
        kept = {self.item.text(one): one for one in old} if isinstance(old, list) else {}
        return [kept[line] if line in kept else self.item.value(line, MISSING) for line in lines]

    def _split(self, text: str) -> list[str]:
        return lines_of(text)

    def _stays_list(self, old: Any) -> bool:
        return isinstance(old, list)


class Items(Lines):
    """The items of `for_each`. A placeholder alone stands for the whole list."""

    def text(self, value: Any) -> str:
        text = super().text(value)
        return json_text(text) if isinstance(value, list) and self.stands_alone(text) else text

    def _stays_list(self, old: Any) -> bool:
        return False


class Commas(Lines):
    """A list on one line."""

    is_multiline = False

    def text(self, value: Any) -> str:
        return super().text(value).replace("\n", ", ")

    def _split(self, text: str) -> list[str]:
        return lines_of(re.sub("[,;]", "\n", text))


@dataclass(frozen=True)
class Entries(Notation):
    """A table with NAME=VALUE on each line."""

    item: Notation
    is_multiline = True

    def text(self, value: Any) -> str:
        if not isinstance(value, dict):
            return plain_text(value)
        return "\n".join(self._line(name, item) for name, item in value.items())

    def value(self, text: str, old: Any) -> Any:
        before = old if isinstance(old, dict) else {}
        kept = {self._line(name, item): (name, item) for name, item in before.items()}
        table: dict[str, Any] = {}
        for line in lines_of(text):
            name, value = kept.get(line) or self._entry(line)
            if value is MISSING or name in table:
                return text
            table[name] = value
        return table

    def _line(self, name: str, value: Any) -> str:
        is_plain = quoted(name) == name and "=" not in name and not name.startswith('"')
        written = name if is_plain else json_text(name, is_ascii=not name.isprintable())
        return f"{written}={'' if value == '' else self.item.text(value)}"

    def _entry(self, line: str) -> tuple[str, Any]:
        if not (found := re.fullmatch(r'("(?:\\.|[^"\\])*"\s*|[^=]+)=\s*(.*)', line)):
            return "", MISSING
        return ITEM.value(found[1], MISSING), found[2] and self.item.value(found[2], MISSING)


def plain_text(value: Any) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    return value if isinstance(value, str) else json_text(value)


def json_text(value: Any, *, is_ascii: bool = False) -> str:
    inner = partial(json_text, is_ascii=is_ascii)
    if isinstance(value, Spelled):
        return value.text
    if isinstance(value, list):
        return f"[{', '.join(map(inner, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inner(name)}: {inner(value[name])}" for name in value) + "}"
    return json.dumps(value, ensure_ascii=is_ascii, default=plain_text)


def _fits_toml(value: Any, depth: int = 0) -> bool:
    if isinstance(value, list | dict):
        inner = [*value, *value.values()] if isinstance(value, dict) else value
        return depth < _DEEPEST and all(_fits_toml(item, depth + 1) for item in inner)
    if isinstance(value, str):
        return not UNSTORABLE.search(value)
    return isinstance(value, Spelled) or (isinstance(value, int) and abs(value) < 2**63)


TEXT, LONG_TEXT, ITEM = Notation(), LongText(), Item()
WHOLE_NUMBER, BOOLEAN = WholeNumber(), Boolean()
JSON, LONG_JSON, JSON_ITEM = Json(), Json(is_multiline=True), JsonItem()
