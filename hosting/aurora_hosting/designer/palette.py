"""The steps that the designer can add, and what each begins with."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from aurora_hosting.building.pipeline.action_checks import ACTIONS
from aurora_hosting.designer.action_fields import action_label, summary_of
from aurora_hosting.pipelines.definition import StepKind


@dataclass(frozen=True)
class PaletteItem:
    id: str
    group: str
    label: str
    hint: str
    kind: StepKind


class Recipe(NamedTuple):
    item: PaletteItem
    name: str  # The step gets this name, with a number if the name is taken.
    work: str = ""
    suffix: str = ""  # The step runs a new file with this suffix.
    content: str = ""  # NAME in it stands for the step's name.
    keywords: dict[str, Any] | None = None


_PYTHON = """import sys

print("Hello from NAME.", *sys.argv[1:])
"""
_FUNCTION = '''from aurora_workflows import workflow


@workflow
def main(name: str = "world") -> str:
    """What it prints goes to the log, and what it returns is its result."""
    print("Hello from NAME.")
    return f"Hello, {name}!"
'''
_SHELL = '#!/usr/bin/env bash\nset -euo pipefail\n\necho "Hello from NAME." "$@"\n'
_POWERSHELL = '$ErrorActionPreference = "Stop"\n\nWrite-Output "Hello from NAME. $args"\n'
_BATCH = "@echo off\necho Hello from NAME. %*\n"
_SQL = "-- Each result set becomes a CSV file among the run's outputs.\nSELECT 1 AS answer;\n"


def _notebook() -> str:
    def cell(id: str, source: str, **metadata: object) -> dict[str, object]:
        empty: dict[str, object] = {"execution_count": None, "outputs": []}
        return {"cell_type": "code", "id": id, "metadata": metadata, "source": source, **empty}

    cells = [
        cell("parameters", 'name = "world"', tags=["parameters"]),
        cell("work", 'print(f"Hello, {name}!")'),
    ]
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    whole = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, indent=1) + "\n"


def _file(id: str, label: str, hint: str, name: str, suffix: str, content: str) -> Recipe:
    return Recipe(PaletteItem(id, "Jobs", label, hint, StepKind.RUN), name, "", suffix, content)


def _other(kind: StepKind, group: str, label: str, hint: str, name: str, work: str) -> Recipe:
    return Recipe(PaletteItem(kind.value, group, label, hint, kind), name, work)


def _action(name: str) -> Recipe:
    item = PaletteItem(
        f"action.{name}", "Actions", action_label(name), summary_of(name), StepKind.ACTION
    )
    return Recipe(item, name, name, keywords={"method": "GET"} if name == "http" else None)


_RECIPES = [
    _file("python", "Python script", "Run a .py file.", "script", ".py", _PYTHON),
    _file(
        "function",
        "@workflow function",
        "Run a Python function with typed parameters and a result.",
        "function",
        ".py",
        _FUNCTION,
    ),
    _file("shell", "Shell script", "Run a .sh file with bash.", "shell", ".sh", _SHELL),
    _file("powershell", "PowerShell script", "Run a .ps1 file.", "powershell", ".ps1", _POWERSHELL),
    _file("batch", "Batch file", "Run a .cmd file on Windows.", "batch", ".cmd", _BATCH),
    _file("sql", "SQL file", "Run a .sql file on a database.", "query", ".sql", _SQL),
    _file("notebook", "Notebook", "Run a Jupyter notebook.", "notebook", ".ipynb", _notebook()),
    _other(StepKind.COMMAND, "Jobs", "Command", "Run a program.", "command", "python --version"),
    _other(
        StepKind.WORKFLOW, "Flow", "Published workflow", "Run another workflow.", "workflow", ""
    ),
    _other(
        StepKind.APPROVE, "Flow", "Approval", "Wait until someone agrees.", "approval", "Go on?"
    ),
    _other(StepKind.SLEEP, "Flow", "Sleep", "Wait for some time.", "sleep", "1m"),
    *map(_action, ACTIONS),
]
RECIPES = {recipe.item.id: recipe for recipe in _RECIPES}
