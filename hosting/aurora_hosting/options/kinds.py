"""The kinds of value that an option can have.

A kind says how its values are checked, typed on a command line, and shown as text.
"""

import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from aurora_hosting.access.rights import team_name
from aurora_hosting.errors import InputError
from aurora_hosting.options import values
from aurora_hosting.options.values import or_none
from aurora_workflows.durations import format_duration, parse_duration

_UNITS = (("d", 86_400), ("h", 3600), ("m", 60))


class Shape(Enum):
    """How a flag and a form field take the value."""

    SWITCH = auto()  # The flag takes no value, as in `--once`.
    BOOLEAN = auto()  # There are two flags, `--name` and `--no-name`.
    SINGLE = auto()  # The flag takes one value.
    LIST = auto()  # The flag is repeatable. The form has all values on one line.
    LINES = auto()  # The flag is repeatable. The form has one value on each line.
    ENTRIES = auto()  # Like LINES, with NAME=VALUE. An override replaces only the names it gives.


class ValueKind(NamedTuple):
    check: Callable[[Any], Any]  # This returns the value to store, or raises ValueError.
    metavar: str
    author_type: str  # The type of the `@workflow` keyword, as source text.
    shape: Shape = Shape.SINGLE
    to_text: Callable[[Any], str] = str  # `check` must read this text back as the same value.
    describe: Callable[[Any], str] | None = None  # `aurora show` prefers this to `to_text`.
    from_flag: Callable[[Any], Any] = lambda given: given
    choices: Mapping[str, str] | None = None  # The form offers these values, with their labels.


def choice(**labels: str) -> ValueKind:
    """Return the kind for one word out of several. Each keyword is a word and its form label."""
    words = ", ".join(f'"{word}"' for word in labels)
    return ValueKind(values.one_of(*labels), "|".join(labels), f"Literal[{words}]", choices=labels)


def whole_number(lowest: int = 0) -> ValueKind:
    return ValueKind(values.whole_number(lowest), "N", "int")


def size(lowest_mb: int) -> ValueKind:
    """Return the kind for a number of bytes, written as 500MB, or `none`."""
    return ValueKind(
        or_none(values.size(lowest_mb)),
        "SIZE",
        "str | int",
        to_text=lambda value: f"{value / 2**20:.15g}MB",
        describe=lambda value: f"{value >> 20}MB",
    )


def _duration_text(seconds: float) -> str:
    unit, length = next((pair for pair in _UNITS if seconds and not seconds % pair[1]), ("s", 1))
    return f"{seconds / length:.15g}{unit}"


def _list_of(check: Callable[[Any], list[str]], metavar: str) -> ValueKind:
    return ValueKind(check, metavar, "str | Sequence[str]", Shape.LIST, ", ".join)


def _dates_or_files(texts: list[str]) -> list[str | Path]:
    dates = re.compile(r"(?:[\d\s,;./\u2013-]|to)*|\s*none\s*", re.IGNORECASE)
    return [text if dates.fullmatch(text) else Path(text) for text in texts]


def _variables_from_flags(assignments: list[str]) -> dict[str, str]:
    variables = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"The variable {assignment!r} has no value. Write it as NAME=VALUE.")
        variables[name.strip()] = value
    return variables


def _parameters_from_flags(assignments: list[str]) -> Mapping[str, str]:
    from aurora_hosting.parameters.typed_text import parse_assignments  # It is slow to import.

    return parse_assignments(assignments)


# General kinds. Where a check has `or_none`, the word `none` removes the value.
SWITCH = ValueKind(values.switch, "", "bool", Shape.SWITCH)
BOOLEAN = ValueKind(
    values.boolean,
    "",
    "bool",
    Shape.BOOLEAN,
    to_text=lambda value: "yes" if value else "no",
    choices={"no": "No", "yes": "Yes"},
)
TEXT = ValueKind(or_none(values.text), "TEXT", "str")
TEXTS = _list_of(values.texts, "TEXT")._replace(shape=Shape.LINES)
DURATION = ValueKind(
    parse_duration, "DURATION", "str | float", to_text=_duration_text, describe=format_duration
)
TIME_LIMIT = DURATION._replace(check=or_none(values.positive_duration))
VARIABLES = ValueKind(
    values.variables,
    "NAME=VALUE",
    "Mapping[str, str]",
    Shape.ENTRIES,
    from_flag=_variables_from_flags,
)

# Kinds for particular options.
ARGUMENTS = ValueKind(values.check_arguments, "ARGS", "Sequence[str]", Shape.LINES)
CALENDARS = _list_of(values.calendars, "NAME")
CRON = _list_of(values.cron_expressions, "EXPR")._replace(shape=Shape.LINES)
DATE = ValueKind(or_none(values.date_or_time), "DATE", "str")
DAYS_OFF = _list_of(values.days_off, "DATES|FILE")._replace(from_flag=_dates_or_files)
DESCRIPTION = ValueKind(or_none(values.one_line(values.MAX_DESCRIPTION)), "TEXT", "str")
LABELS = _list_of(values.labels, "LABEL")
OWNER = ValueKind(or_none(values.one_line(values.MAX_OWNER)), "WHO", "str")
SECRET = ValueKind(or_none(values.secret_name), "SECRET", "str")
GLOBS = _list_of(values.globs, "GLOB")._replace(shape=Shape.LINES)
KEPT_GLOBS = GLOBS._replace(check=values.kept_globs)
PACKAGES = _list_of(values.package_names, "PACKAGE")
PARAMETERS = ValueKind(
    values.mapping,
    "KEY=VALUE",
    "Mapping[str, object]",
    Shape.ENTRIES,
    from_flag=_parameters_from_flags,
)
PYTHON = ValueKind(or_none(values.python_versions), "VERSION", "str")
POOL = ValueKind(or_none(values.pool_name), "NAME", "str")
SHIFT = ValueKind(
    or_none(values.shift),
    "previous|next|skip",
    'Literal["previous", "next", "skip"]',
    choices={"": "Skip", "previous": "Run the day before", "next": "Run the day after"},
)
STORED_SIZE = size(0)._replace(
    check=values.stored_size, describe=lambda value: f"{value / 2**20:.4g}MB"
)
TAGS = ValueKind(values.tags, '"a;b"', "str | Sequence[str]", to_text="; ".join)
TEAM = ValueKind(or_none(team_name), "NAME", "str")
TEAMS = _list_of(values.teams, "TEAM")
TIME = ValueKind(values.text, "TIME", "str")
TITLE = ValueKind(or_none(values.title_template), "TEMPLATE", "str")
ZONE = ValueKind(values.zone, "ZONE", "str")
