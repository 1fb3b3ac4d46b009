"""Reduces a workflow's return value to the types that JSON has."""

from __future__ import annotations

import sys

from aurora_workflows._failures import RunError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SIZE_LIMIT = 1024 * 1024
TOO_LARGE = "The result is over 1 MB as JSON. Write it to a file or a table, and return its name."
_DEPTH_LIMIT = 100
_INFINITY = float("inf")


def to_plain(value: object) -> object:
    return None if value is None else _Reducer().reduce(value, 0)


class _Reducer:
    def __init__(self) -> None:
        # Never more than the size as JSON. It stops a huge result early; the supervisor is exact.
        self._size = 0

    def reduce(self, value: Any, depth: int) -> object:
        self._size += len(value) + 1 if isinstance(value, str) else 1
        if self._size > SIZE_LIMIT:
            raise RunError(TOO_LARGE)
        if depth > _DEPTH_LIMIT:
            raise RunError(f"The result contains itself, or is over {_DEPTH_LIMIT} levels deep.")
        if value is None or type(value) in (str, int, bool):
            return value
        if isinstance(value, float):
            if not -_INFINITY < value < _INFINITY:
                raise RunError(f"The result contains {value}, which JSON lacks. Use None instead.")
            return float(value)
        if isinstance(value, dict):
            return {self._key(key): self.reduce(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.reduce(item, depth + 1) for item in value]
        return self.reduce(_simplify(value), depth + 1)

    def _key(self, key: object) -> object:
        plain = self.reduce(key, 0)
        if isinstance(plain, list | dict):
            raise RunError(f"The result has a {type(key).__name__} as a key. JSON keys are text.")
        return plain


def _simplify(value: Any) -> object:
    if _is(value, "enum", "Enum"):
        return value.value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, set | frozenset):
        try:
            return sorted(value)
        except TypeError:
            return sorted(value, key=repr)
    if _is(value, "datetime", "date") or _is(value, "datetime", "time"):
        return value.isoformat()
    if _is(value, "datetime", "timedelta"):
        return value.total_seconds()
    if _is(value, "decimal", "Decimal") or _is(value, "uuid", "UUID"):
        return str(value)
    if _is(value, "os", "PathLike"):
        return value.__fspath__()
    if _is(value, "_collections_abc", "Mapping"):
        return dict(value)
    if hasattr(type(value), "__dataclass_fields__"):
        from dataclasses import fields

        return {field.name: getattr(value, field.name) for field in fields(value)}
    if _is(value, "pydantic", "BaseModel") and hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if _is(value, "numpy", "generic") or _is(value, "numpy", "ndarray"):
        return value.tolist()
    raise RunError(
        f"The result contains a value of type {type(value).__name__}, which cannot be stored as "
        "JSON. Return text, numbers, dates, lists, dictionaries or dataclasses."
    )


def _is(value: object, module: str, name: str) -> bool:
    """Imports nothing: a value cannot be of a type whose module was never loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
