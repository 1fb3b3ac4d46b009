"""Checks and merges layers of options.

A layer holds the options from one source. The code's `@workflow` is the lower layer, and the flags
are the upper layer, which overrides it.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from aurora_hosting.common.field_errors import Checks, FieldError
from aurora_hosting.common.messages import nearest
from aurora_hosting.errors import InputError
from aurora_hosting.options.declarations import (
    ALIASES,
    DESCRIBING_OPTIONS,
    ENTRY_FORMS,
    ENTRY_OPTIONS,
    KEYWORDS,
    MODE_OPTIONS,
    OPTION_TYPES,
    Options,
)
from aurora_hosting.options.spec import Mode
from aurora_hosting.timetables.times import parse_time

# A layer holds checked options as JSON values. An absent option gets its value from the layer
# below.
Layer = dict[str, Any]


def check_layer(given: Mapping[str, Any]) -> Layer:
    """Check the given options, and return them as a layer.

    The value None means that the option was not given. `at` stays as the user wrote it, until
    `resolve_at` resolves it.
    """
    layer: Layer = {}
    checks = Checks()
    for key, value in given.items():
        if key not in KEYWORDS:
            raise InputError(f"There is no option {key!r}.{nearest(key, KEYWORDS)}")
        if value is None or (value is False and key in tuple(Mode)):
            continue
        if (name := ALIASES.get(key, key)) in layer:
            raise InputError(named_twice(name))
        try:
            layer[name] = KEYWORDS[key].kind.check(value)
        except (ValueError, TypeError) as error:
            cause = str(error)[:1].upper() + str(error)[1:]
            flag = (KEYWORDS[key].alias or key).replace("_", "-")
            checks.refuse(key, cause, f"Bad --{flag}: {error}")
    checks.finish()
    modes = [mode for mode in Mode if mode in layer]
    if len(modes) > 1:
        raise InputError(f"--{modes[0]} and --{modes[1]} are different schedules. Choose one.")
    for mode in modes:
        layer["mode"] = mode
        if mode not in MODE_OPTIONS:
            del layer[mode]
    return layer


def named_twice(option: str) -> str:
    return f"{KEYWORDS[option].alias} and {option} are the same option. Give one of them."


def without_descriptions(layer: Layer) -> Layer:
    return {key: value for key, value in layer.items() if key not in DESCRIBING_OPTIONS}


def keywords_of(layer: Layer) -> dict[str, Any]:
    """Return JSON values that `check_layer` reads as this layer."""
    keywords = {key: "none" if value is None else value for key, value in layer.items()}
    if (mode := keywords.pop("mode", None)) and mode not in MODE_OPTIONS:
        keywords[str(mode)] = True
    return keywords


def resolve_at(layer: Layer, timezone: str, now: datetime) -> Layer:
    """Return the layer with `at` as an exact time, so that `06:00` keeps its meaning tomorrow."""
    if "at" not in layer:
        return layer
    try:
        return {**layer, "at": parse_time(layer["at"], timezone, now).isoformat()}
    except InputError as error:
        raise FieldError(str(error), {"at": str(error)}) from None


def merge_layers(lower: Layer, upper: Layer) -> Layer:
    """Return one layer in which the options of `upper` override those of `lower`."""
    if "mode" in upper:
        lower = {key: value for key, value in lower.items() if key not in MODE_OPTIONS}
    merged = {
        key: {**lower[key], **upper[key]} for key in ENTRY_OPTIONS if key in lower and key in upper
    }
    return {**lower, **upper, **merged}


def without_entries(overrides: Layer, entries: Iterable[str], declared: Layer) -> Layer:
    """Return the overrides without the given entries, each of which is named like `env.NAME`."""
    rest = dict(overrides)
    for entry in dict.fromkeys(entries):
        key, _, name = entry.partition(".")
        if key not in ENTRY_OPTIONS or not name:
            raise InputError(f"Bad --unset: write {entry!r} as one of {ENTRY_FORMS}.")
        if name not in (stored := rest.pop(key, {})):
            if name in declared.get(key, {}):
                raise InputError(f"{entry} is declared in the code. Remove it there, and publish.")
            raise InputError(f"{entry} is not set.{nearest(name, stored)}")
        if others := {other: value for other, value in stored.items() if other != name}:
            rest[key] = others
    return rest


def single_values(layer: Layer) -> Layer:
    """Flatten a layer, so that each value that one flag can set has its own key."""
    entries = {
        key: value for key, value in layer.items() if key not in ENTRY_OPTIONS + MODE_OPTIONS
    }
    if "mode" in layer:
        entries["schedule"] = {key: layer[key] for key in MODE_OPTIONS if key in layer}
    for key in ENTRY_OPTIONS:
        entries |= {f"{key}.{name}": value for name, value in layer.get(key, {}).items()}
    return entries


def options_of(layer: Layer, timezone: str) -> Options:
    """Return the options of a layer. `timezone` applies if the layer has no time zone."""
    if unknown := sorted(layer.keys() - OPTION_TYPES.keys() - {"parameters"}):
        raise InputError(
            f"A later release has set the option {unknown[0]}. Upgrade aurora-hosting on this "
            "machine, or use --reset to drop all overrides."
        )
    return Options(
        **{"timezone": timezone, **{k: v for k, v in layer.items() if k != "parameters"}}
    )
