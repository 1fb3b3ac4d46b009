"""The result of checking a draft, and how an error finds its step, field and line."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from aurora_hosting.common.toml_file import TomlError, TomlFile
from aurora_hosting.common.toml_lines import Key
from aurora_hosting.designer.fields import Field
from aurora_hosting.designer.form_words import in_form_words
from aurora_hosting.designer.forms import PIPELINE, Form, forms
from aurora_hosting.designer.outline import file_of, form_of, steps_in
from aurora_hosting.designer.toml.data import MISSING, value_at
from aurora_hosting.errors import AuroraError
from aurora_hosting.options.declarations import KEYWORDS

MOST_LISTED = 200


@dataclass(frozen=True)
class Mistake:
    message: str
    step: str | None = None
    field: str | None = None
    file: str | None = None
    line: int | None = None
    blocks_saving: bool = True  # False means that only a run would fail, as for a missing secret.


@dataclass(frozen=True)
class Schedule:
    in_words: str
    upcoming: list[datetime]
    timezone: str


@dataclass(frozen=True)
class Findings:
    mistakes: list[Mistake]
    warnings: list[str] = field(default_factory=list)
    fields: dict[str, list[Field]] = field(default_factory=dict)  # Each step declares these.
    schedule: Schedule | None = None
    packages_file: str = "requirements.txt"
    # If that file does not exist, it must begin with this text to keep the present packages.
    packages_text: str = ""


class Locator:
    """Turns errors into mistakes. No message keeps a path of this machine."""

    def __init__(
        self, folder: Path, file: TomlFile | None, declared: dict[str, list[Field]]
    ) -> None:
        """`file` is the pipeline's file, and `declared` has the parameters of its steps."""
        self._folder, self._file, self._declared = str(folder), file, declared
        self._entry = file and self._name(file.label)
        self._steps = steps_in(file.data) if file else {}
        self._place = re.compile(rf"{re.escape(self._folder + os.sep)}(.+?), line (\d+)")

    def mistakes_of(self, error: AuroraError, step: str | None = None) -> list[Mistake]:
        start: Key = ("steps", step) if step else ()
        if isinstance(error, TomlError) and self._file and error.label == self._file.label:
            more = [Mistake(f"There are {error.more:,} more mistakes.")] * bool(error.more)
            return [*(self.at(key, cause) for _, cause, key in error.mistakes), *more]
        if fields := getattr(error, "fields", None):
            return [self.at((*start, *name.split(".", 1)), cause) for name, cause in fields.items()]
        if isinstance(error, TomlError):
            return [self.at(start, line) for line in str(error).split("\n")]
        # The checks of a schedule name their option at the start of the message.
        flag = re.match(r"(?:--|@workflow\()([a-z-]+)[ =]", str(error))
        option = flag[1].replace("-", "_") if flag else None
        return [self.at((*start, option) if option in KEYWORDS else start, str(error))]

    def at(self, key: Key, cause: str, *, blocks_saving: bool = True) -> Mistake:
        """Return the mistake at this key of the pipeline's file, or in the file that it names."""
        step = str(key[1]) if key[:1] == ("steps",) and len(key) > 1 else None
        name = self._field(step, key[2:] if step is not None else key)
        file, line, cause = None, None, self._for_form(step, key, name, cause)
        if place := self._place.search(cause):
            file, line = place[1].replace(os.sep, "/"), int(place[2])
            cause = re.sub(r"^[\w ]+ is wrong\. ", "", cause)  # The mistake is in that file.
        elif self._file and (key[:1] == ("steps",) or (key and key[0] in self._file.data)):
            file, line = self._entry, self._file.line_of(key)
        return Mistake(self.cleaned(cause), step, name, file, line, blocks_saving)

    def cleaned(self, message: str) -> str:
        message = message.replace(self._folder + os.sep, "")
        message = message.replace(self._folder, "the workflow's folder")
        return message.encode(errors="backslashreplace").decode()

    def listed(self, mistakes: Iterable[Mistake]) -> list[Mistake]:
        """Return each mistake once. One in a step's file is on that step."""
        found: dict[Mistake, None] = {}
        for one in mistakes:
            steps = self._steps_that_run(one.file) if one.step is None and one.file else []
            found |= dict.fromkeys(
                [replace(one, step=step, field="run") for step in steps] or [one]
            )
        placed = {(one.step, one.message) for one in found if one.field}
        placed |= {(None, one.message) for one in found if one.step}
        once = [one for one in found if one.field or (one.step, one.message) not in placed]
        return sorted(once, key=lambda one: not one.blocks_saving)[:MOST_LISTED]

    def _for_form(self, step: str | None, key: Key, field: str | None, cause: str) -> str:
        """Return the cause in the words of the form, for someone who writes no TOML."""
        if not self._file:
            return cause
        value, form = value_at(self._file.data, key), self._form(step)
        if key == ("steps",) and value in (MISSING, {}):
            return "The pipeline has no steps yet. Add one."
        if not (field and field in form):
            return cause
        is_whole = field == ".".join(map(str, key[2:] if step is not None else key))
        # A missing table, such as a mail's server, is marked on its first field.
        return in_form_words(cause, form, field, value if is_whole or value is MISSING else None)

    def _form(self, step: str | None) -> Form:
        return forms()[PIPELINE if step is None else form_of(self._steps.get(step, {}))]

    def _steps_that_run(self, file: str) -> list[str]:
        works = ((name, table.get("run")) for name, table in self._steps.items())
        return [
            name
            for name, work in works
            if isinstance(work, str) and file == file_of(self._entry or "", work) != self._entry
        ]

    def _name(self, path: str) -> str:
        return Path(path).relative_to(self._folder).as_posix()

    def _field(self, step: str | None, key: Key) -> str | None:
        if not key or (step is None and key == ("steps",)):
            return None
        declared = (one.name for one in self._declared.get(step or "", ()))
        return _field_at(key, [*self._form(step), *declared])


def _field_at(key: Key, fields: Collection[str]) -> str:
    """Return the field that holds the key. A key that no field holds stands for itself."""
    names = [".".join(map(str, key[:length])) for length in range(len(key), 0, -1)]
    if found := next((name for name in names if name in fields), None):
        return found
    inner = [next((one for one in fields if one.startswith(f"{name}.")), None) for name in names]
    if inner[0]:
        return inner[0]
    return next((names[at - 1] for at, one in enumerate(inner) if one), names[-1])
