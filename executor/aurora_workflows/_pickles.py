"""Tasks' results and exceptions as text. Only an executor of the same version reads them."""

from __future__ import annotations

import _pickle
import binascii

from aurora_workflows._errors import WorkflowError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SIZE_LIMIT = 8 * 1024 * 1024


def load(text: str) -> Any:
    return _pickle.loads(binascii.a2b_base64(text))


def dump_result(name: str, value: object) -> tuple[str, Any]:
    """Also the value as a replay will see it, so that the first run cannot differ from one."""
    try:
        data = _pickle.dumps(value, 5)
        copy = _pickle.loads(data) if len(data) <= SIZE_LIMIT else None
    except Exception as error:
        raise WorkflowError(f"The result of the task {name} cannot be saved: {error}") from None
    if len(data) > SIZE_LIMIT:
        raise WorkflowError(
            f"The result of the task {name} takes {len(data) / 2**20:.1f} MB, and the limit is "
            "8 MB. Write it to a file or a table, and return its name."
        )
    return binascii.b2a_base64(data, newline=False).decode(), copy


def dump_exception(error: Exception) -> str | None:
    """Many exceptions do not survive a pickle. Their type and message still do."""
    attributes = {name: value for name, value in vars(error).items() if _survives(value)}
    for candidate in (error, _Outline(type(error), str(error), attributes)):
        if _survives(candidate):
            return dump_result("", candidate)[0]
    return None


def _survives(value: object) -> bool:
    try:
        dump_result("", value)
    except WorkflowError:
        return False
    return True


class _Outline:
    def __init__(self, *parts: object) -> None:
        self._parts = parts

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, self._parts


def _rebuild(kind: type[Exception], message: str, attributes: dict[str, object]) -> Exception:
    error = kind.__new__(kind)
    error.args = (message,)
    vars(error).update(attributes)
    return error
