"""Puts the text of a form's field into the table of a step, or into the top level."""

from aurora_hosting.common.field_errors import refused_as
from aurora_hosting.common.toml_lines import Key
from aurora_hosting.designer import notations
from aurora_hosting.designer.forms import PIPELINE, forms
from aurora_hosting.designer.outline import form_of, kind_of_step, mode_of, place_of
from aurora_hosting.designer.toml.data import MISSING, Spelled, Table, value_at, with_value
from aurora_hosting.errors import InputError
from aurora_hosting.options.declarations import BUSINESS_DAY_OPTIONS, MODE_OPTIONS, SPECS
from aurora_hosting.options.spec import Mode
from aurora_hosting.pipelines.definition import StepKind


def with_text(table: Table, field: str, text: str, *, is_step: bool) -> Table:
    """Return a copy of the table in which the field has this text."""
    text = text.replace("\r\n", "\n")
    if not is_step and field == "steps" and isinstance(table.get(field), dict):
        raise InputError("steps is not a field. Add, change or delete a step instead.")
    if not is_step and field == "mode":
        with refused_as("text"):
            return _with_mode(table, text.strip() or Mode.MANUAL)
    key, notation = place_of(field, table, forms()[form_of(table) if is_step else PIPELINE])
    old = value_at(table, key)
    if not text.strip():
        kinds = [name for name in table if name in tuple(StepKind)]
        return {**table, field: ""} if is_step and kinds == [field] else _without(table, key)
    # A version such as 3.10 needs quotes, so typing it again must add them.
    is_unquoted = isinstance(old, Spelled) and notation is notations.TEXT
    if old is not MISSING and notation.text(old) == text and not is_unquoted:
        return table
    value = notation.value(text, old)
    if is_step and field in tuple(StepKind) and not kind_of_step(table):
        return {field: value, **table}
    if not is_step and field in tuple(Mode) and value is not False:
        table = _without_other_schedules(table, field)
    return with_value(table, key, value)


def _without(table: Table, key: Key) -> Table:
    """Remove the key, and each table that it leaves empty."""
    while key and value_at(table, key) is not MISSING:
        table, key = with_value(table, key, MISSING), key[:-1]
        if value_at(table, key):
            break
    return table


def _with_mode(table: Table, mode: str) -> Table:
    if mode not in tuple(Mode):
        raise InputError(f"The schedule must be one of {', '.join(Mode)}.")
    if mode == mode_of(table) and sum(key in tuple(Mode) for key in table) <= 1:
        return table
    table = _without_other_schedules(table, mode)
    if mode == Mode.MANUAL:
        return table
    # An empty value keeps the choice until the person has typed one.
    return {**table, mode: table.get(mode, "") if mode in MODE_OPTIONS else True}


def _without_other_schedules(table: Table, mode: str) -> Table:
    def fits(key: str) -> bool:
        if key in tuple(Mode):
            return key == mode
        modes = SPECS[key].modes if key in SPECS and key not in BUSINESS_DAY_OPTIONS else ()
        return not modes or mode in modes

    return {key: value for key, value in table.items() if fits(key)}
