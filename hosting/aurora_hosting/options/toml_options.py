"""Checks the options in a table of a TOML file."""

from collections.abc import Mapping
from typing import Any

from aurora_hosting.common.field_errors import FieldError
from aurora_hosting.common.toml_file import TomlFile
from aurora_hosting.common.toml_lines import Key
from aurora_hosting.options.declarations import KEYWORDS
from aurora_hosting.options.layers import Layer, check_layer, named_twice
from aurora_hosting.options.spec import Mode


def read_options(file: TomlFile, key: Key, table: Mapping[str, Any]) -> Layer:
    """Return the table's options as a layer, and record the wrong ones as the file's mistakes.

    Keys that are not options are ignored. `TomlFile.known` reports those.
    """
    layer: Layer = {}
    for name, value in table.items():
        if name not in KEYWORDS:
            continue
        try:
            checked = check_layer({name: as_typed(name, value)})
        except FieldError as error:
            file.refuse((*key, name), f"{name} is wrong. {error.fields[name]}")
            continue
        if name in tuple(Mode) and checked and "mode" in layer:
            cause = f"{layer['mode']} and {name} are different schedules. Choose one."
            file.refuse((*key, name), cause)
        elif twice := checked.keys() & layer.keys():
            file.refuse((*key, name), named_twice(min(twice)))
        else:
            layer |= checked
    return layer


def as_typed(name: str, value: Any) -> Any:
    """Keep the spelling `true` for a variable or an argument, where Python would write `True`."""

    def spelled(item: Any) -> Any:
        return str(item).lower() if isinstance(item, bool) else item

    if name == "env" and isinstance(value, dict):
        return {variable: spelled(item) for variable, item in value.items()}
    return [*map(spelled, value)] if name == "args" and isinstance(value, list) else value
