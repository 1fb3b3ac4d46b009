"""Describes a pipeline's file as steps with the texts of their forms, however wrong the file is."""

import posixpath
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from aurora_hosting.bundles.entry_text import parse_entry
from aurora_hosting.common.toml_lines import Key, key_lines
from aurora_hosting.designer import notations
from aurora_hosting.designer.forms import PIPELINE, Form, form_key, forms, notation_of_key
from aurora_hosting.designer.notations import Notation, OrSecret, plain_text
from aurora_hosting.designer.toml.data import Table
from aurora_hosting.options.spec import Mode
from aurora_hosting.pipelines.definition import StepKind, When

_KINDS = {kind.value: kind for kind in StepKind}


@dataclass(frozen=True)
class OutlineStep:
    name: str
    kind: StepKind | None
    work: str  # This is the text of the kind's key.
    file: str | None  # This is the path in the bundle of the file that it runs.
    form: str
    needs: list[str]
    when: str
    is_many: bool
    line: int
    texts: dict[str, str]
    others: list[str]  # These are in `texts`, and the form has no field for them.


@dataclass(frozen=True)
class SyntaxFault:
    line: int
    message: str


@dataclass(frozen=True)
class Outline:
    texts: dict[str, str] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)
    steps: list[OutlineStep] = field(default_factory=list)
    error: SyntaxFault | None = None


class Place(NamedTuple):
    """Where a field's value is in its table, and how it is typed."""

    key: Key
    notation: Notation


def outline_of(text: str, data: Table, entry: str, paths: Collection[str]) -> Outline:
    lines, files = key_lines(text), {path.lower(): path for path in paths}
    steps = []
    for name, table in steps_in(data).items():
        kind = kind_of_step(table)
        work, form = plain_text(table[kind]) if kind else "", form_of(table)
        file = file_of(entry, work) if kind == StepKind.RUN else None
        texts, others = _texts(table, forms()[form])
        if texts.get("when") == When.COMPLETED:
            texts["when"] = ""  # The form's choice for the default has no text.
        step = OutlineStep(
            name,
            kind,
            work,
            file and files.get(file.lower(), file),
            form,
            needs_in(table),
            plain_text(table.get("when", When.COMPLETED.value)),
            "for_each" in table,
            lines.get(("steps", name), 1),
            texts,
            others,
        )
        steps.append(step)
    mode = mode_of(data)
    # The field `mode` stands for a switch such as `once = true`.
    top = {k: v for k, v in data.items() if not (k == mode and v is True)}
    if isinstance(top.get("steps"), dict):
        del top["steps"]
    texts, others = _texts(top, forms()[PIPELINE])
    return Outline({**texts, "mode": mode}, others, steps)


def steps_in(data: Table) -> dict[str, Table]:
    """Return the steps. One that is not a table counts as an empty one."""
    steps = data.get("steps")
    named = steps.items() if isinstance(steps, dict) else ()
    return {name: table if isinstance(table, dict) else {} for name, table in named}


def kind_of_step(table: Table) -> StepKind | None:
    return next((_KINDS[key] for key in table if key in _KINDS), None)


def form_of(table: Table) -> str:
    kind = kind_of_step(table)
    return form_key(kind, kind and table[kind])


def needs_in(table: Table) -> list[str]:
    needs = table.get("needs", [])
    return [
        need for need in (needs if isinstance(needs, list) else [needs]) if isinstance(need, str)
    ]


def mode_of(data: Table) -> str:
    modes = (key for key, value in data.items() if key in tuple(Mode) and value is not False)
    return next(modes, Mode.MANUAL.value)


def file_of(entry: str, work: str) -> str | None:
    """Return the path in the bundle for the text of `run`, unless it names no file in there."""
    name = parse_entry(work).file
    path = posixpath.normpath(posixpath.join(posixpath.dirname(entry), name))
    return None if not name or path.split("/")[0] in ("", ".", "..") else path


def place_of(name: str, table: Table, form: Form) -> Place:
    if name in form:
        return Place(tuple(name.split(".")), form[name].notation)
    if found := next((place for one, place, _ in _present(table, form) if one == name), None):
        return found
    first, dot, rest = name.partition(".")
    if dot and first == "parameters":
        return Place((first, rest), notations.JSON)
    if dot and first == "with":
        return Place(tuple(name.split(".")), OrSecret(notations.JSON))
    return Place((name,), notation_of_key(name))


def _texts(table: Table, form: Form) -> tuple[dict[str, str], list[str]]:
    texts = {name: place.notation.text(value) for name, place, value in _present(table, form)}
    others = [name for name in texts if name not in form and name != "needs"]
    if "parameters" in form and isinstance(given := table.get("parameters"), dict):
        texts |= {f"parameters.{name}": notations.JSON.text(given[name]) for name in given}
    return texts, others


def _present(table: Table, form: Form, start: Key = ()) -> Iterator[tuple[str, Place, Any]]:
    """Yield the name, the place and the value of each field that the table fills."""
    for last, value in table.items():
        key = (*start, last)
        name = ".".join(map(str, key))
        if name in form and "." not in last:
            yield name, Place(key, form[name].notation), value
        elif isinstance(value, dict) and any(one.startswith(f"{name}.") for one in form):
            yield from _present(value, form, key)
        else:
            yield (
                name,
                Place(key, OrSecret(notations.JSON) if start else notation_of_key(last)),
                value,
            )
