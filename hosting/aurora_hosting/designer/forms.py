"""The form of a whole pipeline, and of each kind of step. The options come from SPECS."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache

from aurora_hosting.building.pipeline.action_checks import ACTIONS, SQL_KEYWORDS
from aurora_hosting.building.pipeline.placeholder_checks import FILLED
from aurora_hosting.building.pipeline.steps import KEYS_OF_KIND
from aurora_hosting.bundles.entry_text import parse_entry
from aurora_hosting.bundles.jobs import NOTEBOOK, SQL, kind_of
from aurora_hosting.designer import notations
from aurora_hosting.designer.action_fields import MORE, action_label, action_slots
from aurora_hosting.designer.fields import STEP, Field, Picker, Slot
from aurora_hosting.designer.notations import Commas, Entries, Items, Lines, Notation
from aurora_hosting.options import kinds
from aurora_hosting.options.declarations import BUSINESS_DAY_OPTIONS, SPECS
from aurora_hosting.options.kinds import Shape
from aurora_hosting.options.spec import FormSection
from aurora_hosting.pipelines.definition import StepKind, When
from aurora_hosting.pipelines.step_options import WHOLE_PIPELINE

Form = dict[str, Slot]

PIPELINE = "pipeline"
NO_KIND = "step"  # This is the form of a step that does not say what it does.
NEEDS = Commas(notations.TEXT)

_EACH = "For each item"
_SECTIONS = [STEP, MORE, FormSection.SCHEDULE, FormSection.LIMITS, _EACH, *FormSection]
_PICKERS: dict[object, Picker] = {
    kinds.SECRET.check: "secret",
    kinds.POOL.check: "pool",
    kinds.TAGS.check: "tags",
    kinds.ZONE.check: "timezone",
}


def _slot(notation: Notation, field: Field) -> Slot:
    is_filled = field.name in FILLED
    return Slot(
        replace(field, is_multiline=notation.is_multiline, takes_placeholders=is_filled), notation
    )


def _work(kind: StepKind, label: str, hint: str, picker: Picker | None = None) -> Slot:
    notation = notations.LONG_TEXT if kind == StepKind.APPROVE else notations.TEXT
    return _slot(notation, Field(kind.value, STEP, label, hint, required=True, picker=picker))


_WHEN = [
    ("", "All that it needs have completed"),
    (When.FAILED.value, "One that it needs has failed"),
    (When.ENDED.value, "They have ended, in any way"),
]
_ACTION = _work(StepKind.ACTION, "Action", "A ready-made action")
# These are the keys of a step that are not options.
_OWN = [
    _work(StepKind.RUN, "File", "FILE, or FILE:FUNCTION", "file"),
    _work(StepKind.COMMAND, "Command", "A program and its arguments. No shell reads it."),
    _work(StepKind.WORKFLOW, "Workflow", "It runs with its own options", "workflow"),
    _ACTION._replace(field=replace(_ACTION.field, choices=[(a, action_label(a)) for a in ACTIONS])),
    _work(StepKind.APPROVE, "Question", "The steps after it wait for the answer"),
    _work(StepKind.SLEEP, "Duration", "As 30s, 5m or 2h"),
    _slot(
        Lines(notations.ITEM),
        Field("by", STEP, "Who may answer", "People or groups, one on each line", "Any approver"),
    ),
    _slot(notations.TEXT, Field("when", STEP, "Run when", choices=_WHEN)),
    _slot(
        Items(notations.JSON_ITEM, re.compile(r"\{\{ *(steps|params)\.[^{}]*\}\}").fullmatch),
        Field(
            "for_each",
            _EACH,
            "Items",
            "One on each line, or {{steps.NAME.result}}. The step runs once for each {{item}}.",
        ),
    ),
    _slot(notations.WHOLE_NUMBER, Field("limit", _EACH, "Items at once", placeholder="No limit")),
    _slot(
        Commas(notations.WHOLE_NUMBER),
        Field("skip_on", FormSection.LIMITS, "Skip on exit codes", "They mean: nothing to do"),
    ),
]


def form_key(kind: StepKind | None, work: object) -> str:
    """Return the key of the form for a step, given the value of its kind's key."""
    if kind == StepKind.ACTION and isinstance(work, str) and work in ACTIONS:
        return f"{kind}.{work}"
    if kind == StepKind.RUN and isinstance(work, str):
        job = kind_of(parse_entry(work).file)
        return f"{kind}.{job}" if job in (SQL, NOTEBOOK) else kind.value
    return kind.value if kind else NO_KIND


@cache
def forms() -> dict[str, Form]:
    run = StepKind.RUN
    found = {
        PIPELINE: _pipeline_form(),
        NO_KIND: _sorted(slot for slot in _OWN if slot.field.name in (*StepKind, "when")),
        run: _step_form(run, ["args"], without=["connection"]),
        f"{run}.{SQL}": _step_form(run, ["connection", "parameters"], without=["args"]),
        f"{run}.{NOTEBOOK}": _step_form(run, ["parameters"], without=["args", "connection"]),
        StepKind.COMMAND: _step_form(StepKind.COMMAND),
        StepKind.WORKFLOW: _step_form(StepKind.WORKFLOW, ["args"]),
        StepKind.APPROVE: _step_form(StepKind.APPROVE, ["timeout"]),
        StepKind.SLEEP: _step_form(StepKind.SLEEP),
        StepKind.ACTION: _step_form(StepKind.ACTION, without=["connection"]),
    }
    for name in ACTIONS:
        first, without = (["connection"], []) if name in SQL_KEYWORDS else ([], ["connection"])
        form = _step_form(StepKind.ACTION, first, without, action_slots(name))
        found[f"{StepKind.ACTION}.{name}"] = form
    return {str(key): form for key, form in found.items()}


@cache
def notation_of_key(name: str) -> Notation:
    """Return how a key is typed where the form lacks it, such as one that is in the wrong place."""
    slots = (slot for slot in (*_OWN, *_option_slots()) if slot.field.name == name)
    return NEEDS if name == "needs" else next((slot.notation for slot in slots), notations.JSON)


def _pipeline_form() -> Form:
    def placed(slot: Slot) -> Slot:
        name = slot.field.name
        hint, is_default = slot.field.hint, name not in WHOLE_PIPELINE
        if name == "parameters":
            hint = "NAME=VALUE on each line. A step uses one as {{params.NAME}}."
        elif is_default and slot.field.section in (FormSection.PLACEMENT, FormSection.PROCESS):
            hint = f"{hint}. A default for the steps" if hint else "A default for the steps"
        field = replace(slot.field, hint=hint, takes_placeholders=name == "env")
        return slot._replace(field=field)

    return _sorted(placed(slot) for slot in _option_slots() if slot.field.name != "args")


def _step_form(
    kind: StepKind,
    first: Collection[str] = (),
    without: Collection[str] = (),
    keywords: Iterable[Slot] = (),
) -> Form:
    """`first` names the options that are essential for this kind."""
    keys = {kind, *KEYS_OF_KIND[kind]} - {*without}
    work, *own = (slot for slot in _OWN if slot.field.name in keys)
    options = [slot for slot in _option_slots() if slot.field.name in keys]
    for place, (field, notation) in enumerate(options):
        if field.name in first:
            field = replace(field, section=STEP)
        if field.name == "connection":
            field = replace(field, hint="The secret with the database's connection string")
        if (kind, field.name) == (StepKind.APPROVE, "timeout"):
            field = replace(field, hint="How long the question stays open, as 2h or 3d")
        options[place] = Slot(field, notation)
    essential = [slot for slot in options if slot.field.section == STEP]
    return _sorted([work, *keywords, *essential, *options, *own])


def _sorted(slots: Iterable[Slot]) -> Form:
    ordered = sorted(slots, key=lambda slot: _SECTIONS.index(slot.field.section))
    return {slot.field.name: slot for slot in ordered}


def _option_slots() -> Iterator[Slot]:
    for name, spec in SPECS.items():
        if not (form := spec.form):
            continue
        choices = list((spec.kind.choices or {}).items())
        if choices and name != "mode" and "" not in dict(choices):
            choices.insert(0, ("", "Default"))
        field = Field(
            name,
            form.section,
            "Parameters" if name == "parameters" else form.label,
            form.hint,
            form.placeholder,
            choices,
            modes=[] if name in BUSINESS_DAY_OPTIONS else list(spec.modes),
            picker="secret_env" if name == "secret_env" else _PICKERS.get(spec.kind.check),
        )
        yield _slot(_option_notation(spec.kind), field)


def _option_notation(kind: kinds.ValueKind) -> Notation:
    takes_one = "str" in kind.author_type.split(" | ")
    if kind.shape is Shape.ENTRIES:
        return Entries(notations.JSON_ITEM if kind is kinds.PARAMETERS else notations.ITEM)
    if kind.shape is Shape.LINES:
        return Lines(notations.ITEM, lambda line: takes_one)
    if kind.shape is Shape.LIST or kind is kinds.TAGS:
        return Commas(notations.TEXT, lambda line: takes_one)
    if kind.shape in (Shape.BOOLEAN, Shape.SWITCH):
        return notations.BOOLEAN
    return notations.WHOLE_NUMBER if kind.author_type == "int" else notations.TEXT
