"""Applies edits to the text of a pipeline's file. Nothing is stored."""

import posixpath
import re
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from aurora_hosting.building.pipeline.placeholder_checks import FILLED
from aurora_hosting.building.pipeline.steps import check_step_name
from aurora_hosting.bundles.names import check_paths, is_portable
from aurora_hosting.common.field_errors import FieldError, refused_as
from aurora_hosting.common.messages import nearest, shown
from aurora_hosting.common.toml_file import syntax_mistake
from aurora_hosting.designer.edits import AddStep, Edit, NeedEdit, RenameStep, SetField, StepEdit
from aurora_hosting.designer.field_values import with_text
from aurora_hosting.designer.outline import Outline, SyntaxFault, needs_in, outline_of, steps_in
from aurora_hosting.designer.palette import RECIPES, Recipe
from aurora_hosting.designer.toml.data import MISSING, Table, with_value
from aurora_hosting.designer.toml.document import Document
from aurora_hosting.errors import InputError
from aurora_hosting.pipelines.definition import MAX_STEPS

LONGEST_TEXT = 1 << 20
# Each edit reads the whole text. So one request may have fewer edits if the text is long.
MOST_WORK = 4 << 20
MOST_EDITS = 500

_STEPS = ("steps",)
_MARK = "\ufeff"
_SURROGATE = re.compile("[\ud800-\udfff]")
_TOO_DEEP = "The file has lists or tables that are nested too deeply."


@dataclass(frozen=True)
class Edited:
    text: str
    outline: Outline
    step: str | None  # The last add or duplicate made this step.
    files: dict[str, str]  # These new files belong to the added steps.


def edit_pipeline(text: str, edits: Sequence[Edit], paths: Collection[str], entry: str) -> Edited:
    """Apply all edits, or raise InputError. `paths` are the files of the draft."""
    _check_size(text, len(edits))
    check_paths([entry])
    paths = [path for path in paths if is_portable(path)]
    mark, body = _MARK * text.startswith(_MARK), text.removeprefix(_MARK)
    try:
        document = Document(body, _STEPS)
    except ValueError as error:
        line, cause, _ = syntax_mistake(body, error)
        return _unreadable(text, edits, SyntaxFault(line, cause[0].upper() + cause[1:]))
    except RecursionError:
        return _unreadable(text, edits, SyntaxFault(1, _TOO_DEEP))
    editor = _Editor(document, paths, entry)
    try:
        for edit in edits:
            editor.apply(edit)
            _check_size(editor.document.text, len(edits))
        body, data = editor.document.text, editor.document.data
        outline = outline_of(body, data, entry, [*paths, *editor.files])
    except RecursionError:
        return _unreadable(text, edits, SyntaxFault(1, _TOO_DEEP))
    return Edited(mark + body, outline, editor.made, editor.files)


def _check_size(text: str, edits: int) -> None:
    if len(text) > LONGEST_TEXT:
        raise InputError(f"The designer takes a file of up to {LONGEST_TEXT >> 20} MB.")
    if edits > (most := min(MOST_EDITS, MOST_WORK // max(len(text), 1))):
        raise InputError(f"Send at most {most} edits at once for a file of this size.")
    if _SURROGATE.search(text):
        raise InputError("The text holds a character that UTF-8 cannot store. Remove it.")


def _unreadable(text: str, edits: Sequence[Edit], fault: SyntaxFault) -> Edited:
    if edits:
        raise InputError(f"Correct line {fault.line} of the text first. {fault.message}")
    return Edited(text, Outline(error=fault), None, {})


class _Editor:
    def __init__(self, document: Document, paths: Collection[str], entry: str) -> None:
        self.document = document
        self.made: str | None = None
        self.files: dict[str, str] = {}
        self._paths, self._folder = paths, posixpath.dirname(entry)

    def apply(self, edit: Edit) -> None:
        match edit:
            case SetField(step=None):
                data = with_text(self.document.data, edit.field, edit.text, is_step=False)
                self.document = self.document.with_data(data)
            case SetField(step=str(name)):
                table = with_text(self._step(name), edit.field, edit.text, is_step=True)
                self._store({**self._steps, name: table})
            case AddStep():
                self._add(edit)
            case RenameStep():
                self._rename(edit.step, edit.to.strip())
            case StepEdit(op="duplicate"):
                self._duplicate(edit.step)
            case StepEdit():
                self._delete(edit.step)
            case NeedEdit(op="connect"):
                self._connect(edit.step, edit.need)
            case NeedEdit():
                table = _without_need(self._step(edit.step), edit.need)
                self._store({**self._steps, edit.step: table})

    @property
    def _steps(self) -> Table:
        if not isinstance(steps := self.document.data.get("steps", {}), dict):
            raise InputError("steps is not a table. In the text, write each step as [steps.NAME].")
        return steps

    def _step(self, name: str) -> Table:
        if name not in self._steps:
            raise InputError(f"There is no step {shown(name)}.{nearest(name[:200], self._steps)}")
        return table if isinstance(table := self._steps[name], dict) else {}

    def _store(self, steps: Table) -> None:
        if len(steps) > max(MAX_STEPS, len(self._steps)):
            raise InputError(f"A pipeline may have {MAX_STEPS:,} steps. Use for_each, or split it.")
        self.document = self.document.with_data({**self.document.data, "steps": steps})

    def _add(self, edit: AddStep) -> None:
        if not (recipe := RECIPES.get(edit.kind)):
            hint = nearest(edit.kind[:200], RECIPES)
            raise InputError(f"The palette has no {shown(edit.kind)}.{hint}")
        for need in edit.needs:
            self._step(need)
        work = (edit.work or "").strip()
        is_named_by_work = work and (recipe.suffix or recipe.item.id == "workflow")
        stem = posixpath.splitext(posixpath.basename(work))[0] if recipe.suffix else work
        wanted = _as_name(edit.step or (stem if is_named_by_work else "")) or recipe.name
        self.made = name = self._free_name(wanted)
        if recipe.suffix and not work:
            work = self._new_file(name, recipe)
        table: Table = {recipe.item.kind.value: work or recipe.work}
        if recipe.keywords:
            table["with"] = recipe.keywords
        if edit.needs:
            table["needs"] = list(dict.fromkeys(edit.needs))
        self._store({**self._steps, name: table})

    def _free_name(self, wanted: str) -> str:
        taken = {name.casefold() for name in self._steps}
        return _first_free(wanted, lambda name: name.casefold() in taken)

    def _new_file(self, step: str, recipe: Recipe) -> str:
        taken = {path.lower() for path in (*self._paths, *self.files)}

        def is_taken(stem: str) -> bool:
            path = posixpath.join(self._folder, stem + recipe.suffix).lower()
            # Such a file would hide a module of Python from all steps.
            hides = recipe.suffix == ".py" and stem in sys.stdlib_module_names
            is_used = path in taken or any(other.startswith(f"{path}/") for other in taken)
            return hides or is_used or not is_portable(stem + recipe.suffix)

        name = _first_free(step[:60], is_taken) + recipe.suffix
        self.files[posixpath.join(self._folder, name)] = recipe.content.replace("NAME", step)
        return name

    def _rename(self, old: str, new: str) -> None:
        self._step(old)
        with refused_as("to"):
            check_step_name(new)
        if other := next(
            (n for n in self._steps if n != old and n.casefold() == new.casefold()), ""
        ):
            cause = f"There is a step {other} already. Choose another name."
            raise FieldError(cause, {"to": cause})
        if new != old:
            self.document = self.document.with_name(("steps", old), new)
            self._store({name: _renamed(table, old, new) for name, table in self._steps.items()})

    def _duplicate(self, name: str) -> None:
        table, steps = self._step(name), list(self._steps.items())
        self.made = self._free_name(_as_name(name) or "step")
        steps.insert(list(self._steps).index(name) + 1, (self.made, table))
        self._store(dict(steps))

    def _delete(self, name: str) -> None:
        self._step(name)
        others = ((other, table) for other, table in self._steps.items() if other != name)
        self._store({other: _without_need(table, name) for other, table in others})

    def _connect(self, name: str, need: str) -> None:
        table, _ = self._step(name), self._step(need)
        if need == name:
            raise InputError("A step cannot wait for itself.")
        if need in needs_in(table):
            return
        if name in _steps_before(steps_in(self.document.data), need):
            raise InputError(
                f"{name} cannot wait for {need}, because {need} waits for {name} already. "
                "The steps would form a cycle."
            )
        listed = table["needs"] if isinstance(table.get("needs"), list) else needs_in(table)
        self._store({**self._steps, name: {**table, "needs": [*listed, need]}})


def _as_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text.strip()).lstrip("-")[:90]


def _first_free(wanted: str, is_taken: Callable[[str], bool]) -> str:
    if not is_taken(wanted):
        return wanted
    stem = re.sub(r"(?<=.)_\d{1,3}$", "", wanted)
    return next(name for number in count(2) if not is_taken(name := f"{stem}_{number}"))


def _steps_before(steps: dict[str, Table], name: str) -> set[str]:
    found, unvisited = set[str](), [name]
    while unvisited:
        new = set(needs_in(steps.get(unvisited.pop(), {}))) - found
        found |= new
        unvisited += new
    return found


def _without_need(table: Any, need: str) -> Any:
    if not (isinstance(table, dict) and need in needs_in(table)):
        return table
    listed = table["needs"] if isinstance(table["needs"], list) else []
    return with_value(table, ("needs",), [one for one in listed if one != need] or MISSING)


def _renamed(table: Any, old: str, new: str) -> Any:
    """Return the step's table, with the new name in its needs and its placeholders."""

    def inside(value: Any, change: Callable[[str], str]) -> Any:
        if isinstance(value, dict):
            return {name: inside(item, change) for name, item in value.items()}
        if isinstance(value, list):
            return [inside(item, change) for item in value]
        return change(value) if isinstance(value, str) else value

    def renamed(key: str, value: Any) -> Any:
        if key == "needs":
            return inside(value, lambda need: new if need == old else need)
        return (
            inside(value, lambda text: _with_step_renamed(text, old, new))
            if key in FILLED
            else value
        )

    return {k: renamed(k, v) for k, v in table.items()} if isinstance(table, dict) else table


def _with_step_renamed(text: str, old: str, new: str) -> str:
    """Return the text with the new name in each `{{steps.NAME.result}}`."""
    placeholder = rf"(\{{\{{ *steps\.){re.escape(old)}(?=(\.[\w-]+)* *\}}\}})"
    return re.sub(placeholder, lambda found: found[1] + new, text) if "{{" in text else text
