"""Loads a workflow's entry file, as a script or as a module."""

from __future__ import annotations

import builtins
import os
import sys
from _frozen_importlib_external import SourceFileLoader

from aurora_workflows._failures import RunError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Coroutine
    from types import ModuleType
    from typing import Any
else:
    ModuleType = type(sys)

# Any Python has these loaded before its script starts, so no sibling of a script hides them.
_BEFORE_ANY_SCRIPT = frozenset(
    ["__main__", "abc", "codecs", "encodings", "io", "os", "site", "stat"]
).union(sys.builtin_module_names, ["aurora_workflows"])

#: The entry's name in `sys.modules`.
module_name = "__main__"


def run_script(folder: str, entry: str, arguments: tuple[str, ...]) -> None:
    _execute("__main__", _locate(folder, entry, arguments))


def call_function(
    folder: str, entry: str, arguments: tuple[str, ...], name: str, parameters: dict[str, Any]
) -> object:
    if parameters:
        # Before the workflow's folder is on the path, where it could hide what this imports.
        from aurora_workflows._parameters import convert
    module = _import(folder, entry, _locate(folder, entry, arguments))
    function = getattr(module, name, None)
    if not callable(function):
        raise RunError(f"{entry} has no function named {name}. Publish it with another --entry.")
    if parameters:
        try:
            parameters = convert(function, parameters)
        except ValueError as error:
            raise RunError(str(error)) from None
    value = function(**parameters)
    return _await(value) if hasattr(type(value), "__await__") else value


def _locate(folder: str, entry: str, arguments: tuple[str, ...]) -> str:
    path = folder + os.sep + entry.replace("/", os.sep)
    if not os.access(path, os.R_OK):
        raise RunError(f"Cannot read the entry file {path}.")
    sys.argv = [path, *arguments]
    _put_first_on_path(path.rpartition(os.sep)[0])
    return path


def _put_first_on_path(folder: str) -> None:
    """Also forgets modules of ours that have the name of one there, so that the workflow's win."""
    sys.path.insert(0, folder)
    for file in os.listdir(folder):
        name = file.removesuffix(".py")
        if name not in sys.modules or name in _BEFORE_ANY_SCRIPT:
            continue
        if name != file or os.path.exists(os.path.join(folder, name, "__init__.py")):
            for loaded in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[loaded]


def _import(folder: str, entry: str, path: str) -> ModuleType:
    *packages, name = entry.removesuffix(".py").split("/")
    if packages:
        _put_first_on_path(folder)
        if os.path.exists(os.path.join(os.path.dirname(path), "__init__.py")):
            from importlib import import_module

            return import_module(".".join([*packages, name]))
    return _execute(f"{name}_workflow" if name in sys.modules else name, path)


def _execute(name: str, path: str) -> ModuleType:
    global module_name
    module_name = name
    module = sys.modules[name] = ModuleType(name)
    loader = SourceFileLoader(name, path)
    namespace = module.__dict__
    namespace.update(
        __file__=path, __loader__=loader, __builtins__=builtins, __cached__=None, __annotations__={}
    )
    # The loader keeps the compiled code in __pycache__, for the next run.
    exec(loader.get_code(name), namespace)  # type: ignore[arg-type]
    return module


def _await(coroutine: Coroutine[Any, Any, object]) -> object:
    import asyncio
    import atexit

    # Closing waits for leftover threads, so it comes after the result has been reported.
    runner = asyncio.Runner()
    atexit.register(runner.close)
    return runner.run(coroutine)
