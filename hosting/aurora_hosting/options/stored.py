"""Reads options from the JSON in which the database stores them."""

import json
from dataclasses import dataclass
from functools import lru_cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from aurora_hosting.options.declarations import OPTION_TYPES, Options
from aurora_hosting.options.spec import Mode


@dataclass(frozen=True, kw_only=True)
class _PartlyRead(Options):
    """Stored options of which this release cannot read some."""

    unknown: tuple[str, ...] = ()


@lru_cache(maxsize=8192)
def load_options(text: str) -> Options:
    """Read stored options. This never raises, so one bad row harms only its own workflow."""
    try:
        stored = dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        stored = {"(not JSON)": None}
    known = {
        name: value
        for name, value in stored.items()
        if name in OPTION_TYPES and _has_type(value, OPTION_TYPES[name])
    }
    unknown = tuple(sorted(map(str, stored.keys() - known.keys())))
    known.setdefault("timezone", "UTC")
    return _PartlyRead(**known, unknown=unknown) if unknown else Options(**known)


def _has_type(value: Any, hint: Any) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_has_type(value, part) for part in parts)
    if origin is Literal or hint is Mode:
        return value in (parts or tuple(Mode))
    if origin in (list, dict):
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, origin) and all(_has_type(item, parts[-1]) for item in items)
    if hint in (int, float):  # Larger numbers would not fit a column as microseconds.
        return isinstance(value, int | hint) and abs(value) < (2**63 if hint is int else 1e12)
    return isinstance(value, hint)
