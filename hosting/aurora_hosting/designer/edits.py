"""The edits that the designer makes to a pipeline's file."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class SetField:
    op: Literal["set"] = "set"
    step: str | None = None  # None is the top level.
    field: str
    text: str  # This is what a person types in the form. An empty text removes the key.


@dataclass(frozen=True, kw_only=True)
class AddStep:
    op: Literal["add"] = "add"
    kind: str  # This is the id of an item of the palette.
    needs: list[str] = field(default_factory=list)
    step: str | None = None  # The step gets this name, with a number if the name is taken.
    work: str | None = None  # This is the workflow, command or file that it runs.


@dataclass(frozen=True, kw_only=True)
class RenameStep:
    op: Literal["rename"] = "rename"
    step: str
    to: str


@dataclass(frozen=True, kw_only=True)
class StepEdit:
    op: Literal["duplicate", "delete"]
    step: str


@dataclass(frozen=True, kw_only=True)
class NeedEdit:
    op: Literal["connect", "disconnect"]
    step: str
    need: str


Edit = SetField | AddStep | RenameStep | StepEdit | NeedEdit
