"""Derives the fields of an action's `with` from its signature."""

import dataclasses
import inspect
from collections.abc import Collection, Iterator, Mapping
from datetime import timedelta
from typing import Any, Literal, get_args, get_origin

from aurora_hosting.building.pipeline.action_checks import (
    ACTIONS,
    CODE_KEYWORDS,
    SQL_KEYWORDS,
    Keyword,
    keywords_of,
)
from aurora_hosting.building.pipeline.keyword_types import alternatives, is_list
from aurora_hosting.designer import notations
from aurora_hosting.designer.fields import STEP, Field, Slot
from aurora_hosting.designer.notations import Commas, Entries, Lines, Notation, OrSecret

MORE = "More keywords"

_LONG = {"script", "statement", "text", "html", "body", "input"}
_FIXED = {"method", "encoding"}  # Nobody takes these from a secret or a placeholder.
_WORDS = {"url": "URL", "json": "JSON", "html": "HTML", "ca": "CA", "ok": "OK"}
_ACTION_LABELS = {
    "http": "HTTP request",
    "powershell": "PowerShell",
    "run": "Run a program",
    "sql": "SQL statement",
    "tsql": "T-SQL script",
}
_LABELS = {
    "ok": "Codes that count as success",
    "cwd": "Working folder of the command",
    "outside_venv": "Use the machine's Python",
    "every": "Check every",
    "auth": "User and password",
    "env": "Variables of the command",
    "timeout": "Timeout of the action",
}


def action_slots(action: str) -> list[Slot]:
    if keyword := SQL_KEYWORDS.get(action):
        hint = "Placeholders are bound as values, and never pasted into the text."
        text = Field(f"with.{keyword}", STEP, "SQL", hint, is_multiline=True, required=True)
        lines = Field("with.parameters", STEP, "Parameters", "NAME=VALUE on each line")
        return [
            Slot(dataclasses.replace(text, takes_placeholders=True), notations.LONG_TEXT),
            Slot(
                dataclasses.replace(lines, is_multiline=True, takes_placeholders=True),
                Entries(notations.JSON_ITEM),
            ),
        ]
    return list(_slots("with", ACTIONS[action], CODE_KEYWORDS.get(action, ())))


def summary_of(action: str) -> str:
    """Return the first sentence of the action's docstring, without an example in Python."""
    if keyword := SQL_KEYWORDS.get(action):  # A step does not call the function of this name.
        return f"Run a SQL {keyword} that is written in the step."
    first = (inspect.getdoc(ACTIONS[action]) or "").split("\n")[0].split(". ")[0]
    return first.partition(", as in ")[0].removesuffix(".") + "."


def action_label(name: str) -> str:
    return _ACTION_LABELS.get(name) or label_of(name)


def label_of(name: str) -> str:
    label = " ".join(_WORDS.get(word, word) for word in name.replace("_", " ").split(" "))
    return label[:1].upper() + label[1:]


def _slots(table: str, function: Any, code: Collection[str], prefix: str = "") -> Iterator[Slot]:
    for one in keywords_of(function):
        name = f"{table}.{one.name}"
        if dataclasses.is_dataclass(one.hint):
            yield from _slots(name, one.hint, (), f"{one.name} ")
            continue
        notation, hint = _notation(one)
        is_text = isinstance(getattr(notation, "item", notation), OrSecret)
        is_text &= one.name not in (*code, *_FIXED)
        is_essential = one.is_required or one.takes_list or bool(prefix and one.name != "ca_file")
        field = Field(
            name,
            STEP if is_essential else MORE,
            _LABELS.get(one.name) or label_of(prefix + one.name),
            hint,
            notation.text(one.default) or None if one.default not in (None, ()) else None,
            _choices(one),
            notation.is_multiline,
            one.is_required,
            picker="secret_value" if is_text and not isinstance(notation, Entries) else None,
            takes_placeholders=is_text,
        )
        yield Slot(field, notation)


def _notation(keyword: Keyword) -> tuple[Notation, str | None]:
    """Return how the keyword is typed, and a hint that says so."""
    types = alternatives(keyword.hint)
    origins = {get_origin(one) or one: get_args(one) for one in types}
    if Mapping in origins:
        item = notations.ITEM if origins[Mapping][1] is str else notations.JSON_ITEM
        return Entries(OrSecret(item)), "NAME=VALUE or NAME=secret:SECRET on each line"
    items = [get_args(one)[0] for one in types if is_list(one)]
    if items == [int]:
        return Commas(notations.WHOLE_NUMBER), "Numbers, with commas between them"
    if items and is_list(items[0]):
        return Lines(notations.JSON_ITEM), 'One on each line, as ["sort", "-u"]'
    if items:
        return Lines(OrSecret(notations.ITEM), lambda line: str in types), "One on each line"
    if types == [object]:
        return OrSecret(notations.LONG_JSON), 'As {"text": "Loaded {{day}}"}'
    if types == [bool]:
        return notations.BOOLEAN, None
    if types == [int]:
        return notations.WHOLE_NUMBER, None
    if timedelta in types:
        return notations.WHOLE_NUMBER, "As 30s or 5m"
    if Literal in origins:
        return notations.TEXT, None
    return OrSecret(notations.LONG_TEXT if keyword.name in _LONG else notations.TEXT), None


def _choices(keyword: Keyword) -> list[tuple[str, str]]:
    if keyword.hint is bool:
        usual = notations.BOOLEAN.text(bool(keyword.default))
        return [("", f"Default ({usual})"), ("yes", "Yes"), ("no", "No")]
    if get_origin(keyword.hint) is Literal:
        return [("", f"Default ({keyword.default})"), *((w, w) for w in get_args(keyword.hint))]
    return []
