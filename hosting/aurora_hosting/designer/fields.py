"""What the browser must know to draw one field of a form."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from aurora_hosting.designer.notations import Notation
from aurora_hosting.options.spec import Mode

# With `secret`, the whole text is a secret's name. `secret_value` inserts `secret:NAME`, and
# `secret_env` inserts a line NAME=SECRET.
Picker = Literal[
    "secret", "secret_value", "secret_env", "pool", "tags", "workflow", "file", "timezone"
]

STEP = "Step"  # This is the first section of a step's form. The browser folds the later ones.


@dataclass(frozen=True)
class Field:
    name: str
    section: str
    label: str
    hint: str | None = None
    placeholder: str | None = None
    choices: list[tuple[str, str]] = field(default_factory=list)  # Each is a text and its label.
    is_multiline: bool = False
    required: bool = False
    modes: list[Mode] = field(default_factory=list)  # With none, it shows for every schedule.
    picker: Picker | None = None
    takes_placeholders: bool = False


class Slot(NamedTuple):
    """A field, and how its value is typed."""

    field: Field
    notation: Notation
