"""Digests of arguments that are the same in every process, which neither hash nor pickle is."""

from __future__ import annotations

import copyreg
from _blake2 import blake2b

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SIMPLE = frozenset([type(None), bool, int, float, complex, str, bytes, range])
# Types of these modules are values, and so are dataclasses, enums and pydantic's models.
_VALUE_MODULES = frozenset(
    ["builtins", "collections", "datetime", "decimal", "fractions", "pathlib", "uuid", "zoneinfo"]
)
_VALUE_SIGNS = ("__dataclass_fields__", "_member_map_", "__pydantic_fields__", "_fields")
_LONG = 256


def digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=12).hexdigest()


class Fingerprint:
    """`exact` covers all that can be read of a value. `shape` leaves out what is inside objects
    that are not plain values, whose state may differ between processes for no real reason."""

    def __init__(self, value: object) -> None:
        self.opaque: str | None = None  # the type of a part that cannot be read at all
        self.has_objects = False
        self._open: list[int] = []
        try:
            self.exact = self._of(value, deep=True)
            self.shape = self._of(value, deep=False) if self.has_objects else self.exact
        except RecursionError:
            self.exact = self.shape = self.opaque = "deeply nested value"

    def _of(self, value: Any, deep: bool) -> str:
        kind = type(value)
        if kind in _SIMPLE:
            if kind in (str, bytes) and len(value) > _LONG:
                data = value if kind is bytes else b"s" + value.encode(errors="surrogatepass")
                return blake2b(data).hexdigest()
            return hex(value) if kind is int else repr(value)
        if id(value) in self._open:
            return f"^{self._open.index(id(value))}"
        self._open.append(id(value))
        text = f"{kind.__qualname__}({self._content(value, deep)})"
        self._open.pop()
        return text if len(text) <= _LONG else digest(text)

    def _content(self, value: Any, deep: bool) -> str:
        kind = type(value)
        if kind in (list, tuple):
            return ",".join([self._of(item, deep) for item in value])
        if kind is dict or isinstance(value, set | frozenset):
            items = value.items() if kind is dict else value
            return ",".join(sorted(self._of(item, deep) for item in items))
        if isinstance(value, type(copyreg)):
            return value.__name__
        if hasattr(value, "__self__") and hasattr(value, "__func__"):
            return self._of((value.__self__, value.__func__), deep)
        if callable(value) and hasattr(value, "__qualname__"):
            if identity := getattr(value, "_identity", None):  # a task
                return str(identity)
            hidden = changeable_parts(value)
            self.has_objects |= bool(hidden)
            return identity_of(value) + (self._of(hidden, deep) if deep else "")
        is_value = kind.__module__.partition(".")[0] in _VALUE_MODULES
        if not is_value and not any(hasattr(kind, sign) for sign in _VALUE_SIGNS):
            self.has_objects = True
            if not deep and kind.__qualname__ != "partial":
                return ""
        try:
            reducer = copyreg.dispatch_table.get(kind)
            parts = reducer(value) if reducer else value.__reduce_ex__(4)
        except RecursionError:
            raise
        except Exception:
            self.opaque = self.opaque or kind.__qualname__
            return ""
        if isinstance(parts, str):
            return parts
        items = [list(iterator or ()) for iterator in parts[3:5]]
        return self._of([*parts[:3], *items], deep)


def identity_of(function: Any) -> str:
    """Tells apart functions that one definition made, by the simple values that they enclose."""
    fixed = [value for value in _enclosed(function) if _is_fixed(value)]
    code = getattr(function, "__code__", None)
    # Lambdas share their name.
    place = code and code.co_name == "<lambda>" and [*code.co_positions()]
    module = getattr(function, "__module__", None)
    return digest(module, function.__qualname__, place, fixed and Fingerprint(fixed).exact)


def changeable_parts(function: Any) -> list[Any]:
    """What it encloses that its identity leaves out."""
    return [value for value in _enclosed(function) if not _is_fixed(value)]


def _enclosed(function: Any) -> list[Any]:
    enclosed = list(getattr(function, "__defaults__", None) or ())
    enclosed += (getattr(function, "__kwdefaults__", None) or {}).values()
    for cell in getattr(function, "__closure__", None) or ():
        try:  # noqa: SIM105
            enclosed.append(cell.cell_contents)
        except ValueError:
            pass  # not yet assigned
    if type(function).__name__ == "builtin_function_or_method":
        enclosed.append(function.__self__)
    return enclosed


def _is_fixed(value: object) -> bool:
    module = type(value).__module__.partition(".")[0]
    if isinstance(value, tuple | frozenset):
        return all(map(_is_fixed, value))
    is_immutable = module in _VALUE_MODULES - {"builtins", "collections"}
    return (
        type(value) in (*_SIMPLE, type(copyreg))
        or is_immutable
        or hasattr(type(value), "_member_map_")
    )
