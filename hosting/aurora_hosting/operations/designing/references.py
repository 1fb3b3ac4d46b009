"""Finds the secrets and workflows that a draft names, and that a run of it could not use.

A publish accepts these, because someone may create them before the first run.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from aurora_hosting.access.reach import Reach
from aurora_hosting.access.scope import all_teams
from aurora_hosting.building.pipeline.action_checks import secret_paths
from aurora_hosting.common.messages import nearest
from aurora_hosting.common.toml_lines import Key
from aurora_hosting.designer.toml.data import value_at
from aurora_hosting.errors import InputError
from aurora_hosting.pipelines.definition import Step, StepKind
from aurora_hosting.secrets.reader import URL_READER, exists_for
from aurora_hosting.store.access import secrets
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.workflows import definitions
from aurora_hosting.store.workflows.definitions import WorkflowRecord

_MOST_HINTS = 5  # A hint compares the name with thousands of others.


def usable_secrets(database: Database, workflow: str | None, reach: Reach) -> list[str]:
    """Return the names that the workflow may read. Without one, any workflow of the team counts."""

    def is_allowed(readers: Sequence[str]) -> bool:
        others = set(readers) - {URL_READER}
        return not readers or (workflow.casefold() in others if workflow else bool(others))

    found = (one for one in secrets.find(database) if exists_for(one, workflow or "", reach))
    return [one.name for one in found if is_allowed(one.workflows)]


class References:
    def __init__(self, database: Database, workflow: WorkflowRecord, steps: Sequence[Step]) -> None:
        """The caller must be allowed to store this workflow, since its reach opens other teams."""
        self._database, self._workflow, self._steps = database, workflow, steps
        self._reach, self._hints_left = workflow.options.reached, _MOST_HINTS
        with all_teams():
            named = {step.workflow for step in steps if step.workflow}
            found = {name: definitions.find(database, name)[1] for name in named}
        self.workflows = {
            name: one for name, one in found.items() if one and self._reach.covers(one.options.team)
        }

    def missing(self) -> Iterator[tuple[Key, str]]:
        """Yield each key that names something unusable, with the cause."""
        place = f" in the team {self._reach.team}" if self._reach.team else ""
        for step in self._steps:
            if step.workflow and step.workflow not in self.workflows:
                names = definitions.names(self._database, self._reach) if self._hints_left else {}
                hint = self._hint(step.workflow, [*names.values()]) or " Publish it first."
                cause = f"There is no workflow {step.workflow!r}{place}.{hint}"
                yield ("steps", step.name, "workflow"), cause
        if not (named := list(self._named_secrets())):
            return
        with all_teams():
            usable = usable_secrets(self._database, self._workflow.name, self._reach)
        known = {name.casefold() for name in usable}
        for key, name in named:
            if name.casefold() not in known:
                hint = self._hint(name, usable) or " Set it before the first run."
                yield key, f"There is no secret {name!r}{place} that this workflow may read.{hint}"

    def _hint(self, name: str, known: Sequence[str]) -> str:
        if not self._hints_left:
            return ""
        self._hints_left -= 1
        return nearest(name[:100], known)

    def _named_secrets(self) -> Iterator[tuple[Key, str]]:
        yield from _in_options((), self._workflow.options.to_dict())
        for step in self._steps:
            yield from _in_options(("steps", step.name), step.options)
            if step.kind == StepKind.ACTION and not step.statement:
                with suppress(InputError):  # The step is marked for that already.
                    for path in map(json.loads, secret_paths(step.parameters)):
                        key = ("steps", step.name, "with", *path)
                        yield key, value_at(step.parameters, (*path, "secret"))


def _in_options(start: Key, options: dict[str, Any]) -> Iterator[tuple[Key, str]]:
    if name := options.get("connection"):
        yield (*start, "connection"), name
    for variable, name in options.get("secret_env", {}).items():
        yield (*start, "secret_env", variable), name
