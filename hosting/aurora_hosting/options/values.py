"""Checks of option values, as people write them.

Each check returns the value to store, or raises ValueError. A check imports slow modules only when
it runs, because `aurora --help` loads this module.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from aurora_hosting.access.reach import team_list
from aurora_hosting.errors import InputError
from aurora_workflows._protocol.storable import UNSTORABLE
from aurora_workflows.durations import parse_duration

MAX_COUNT = 1_000_000
MAX_CRONS = 100
MAX_DESCRIPTION, MAX_OWNER, MAX_LABEL, MAX_LABELS = 1000, 100, 50, 20
MAX_STORED = 10 << 30
# This many characters are allowed in a variable, or in all arguments. Windows allows few more.
MAX_ENVIRONMENT = 30_000
SECRET_NAME = re.compile(r"\w[\w./-]{0,99}")


def or_none(check: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return a check that reads `none` and empty text as None, and otherwise calls `check`."""
    return lambda value: None if str(value).strip().lower() in ("none", "") else check(value)


def one_of(*words: str) -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if (word := str(value).strip().lower()) not in words:
            raise ValueError(f"{value!r} is not one of {', '.join(words)}.")
        return word

    return check


def whole_number(lowest: int) -> Callable[[Any], int]:
    def check(value: Any) -> int:
        if not re.fullmatch(r"[-+]?[0-9]{1,9}", str(value).strip()) or not (
            lowest <= int(value) <= MAX_COUNT
        ):
            raise ValueError(f"{value!r} is not a whole number from {lowest} to {MAX_COUNT}.")
        return int(value)

    return check


def pool_name(value: Any) -> str:
    name = text(value).strip()
    if not re.fullmatch(r"\w[\w.@+-]{0,99}", name) or name.lower() == "none":
        raise ValueError(
            f"{name[:100]!r} cannot name a pool. Use up to 100 letters, digits and . @ + _ -"
        )
    return name


def positive_duration(value: Any) -> float:
    if (seconds := parse_duration(value)) <= 0:
        raise ValueError("it must be longer than zero. Write `none` for no limit.")
    return seconds


def size(lowest_mb: int) -> Callable[[Any], int]:
    def check(value: Any) -> int:
        found = re.fullmatch(
            r"([0-9]{1,15}(?:\.[0-9]+)?) *(?:([kmgt])i?)?b?", str(value).strip().lower()
        )
        amount = int(float(found[1]) * 1024 ** " kmgt".index(found[2] or " ")) if found else -1
        if amount < lowest_mb << 20:
            raise ValueError(
                f"{value!r} is not a size of {lowest_mb}MB or more, such as 500MB or 2GB."
            )
        return amount

    return check


def text(value: Any) -> str:
    if isinstance(value, list | tuple | dict | None) or UNSTORABLE.search(str(value)):
        raise ValueError(f"{value!r} is not text.")
    return str(value)


def one_line(longest: int) -> Callable[[Any], str]:
    """Return a check of text for people. It joins the lines, so that a file may wrap them."""

    def check(value: Any) -> str:
        if not isinstance(value, str):
            raise ValueError(f"{value!r} is not text. Write it in quotes.")
        line = " ".join(text(value).split())
        if len(line) > longest:
            raise ValueError(f"it has {len(line):,} characters. Use at most {longest:,}.")
        if re.search("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", line):
            raise ValueError(f"{line[:100]!r} holds a control character. Type it again.")
        return line

    return check


def check_arguments(value: Any) -> list[str]:
    if not isinstance(value, list | tuple):
        raise InputError(f"A script's arguments must be a list, not {value!r}.")
    try:
        arguments = [text(argument) for argument in value]
    except ValueError:  # The value is not shown, because it may hold a secret.
        raise InputError(
            "Each of a script's arguments must be one Unicode text, with no NUL character."
        ) from None
    if sum(map(len, arguments)) > MAX_ENVIRONMENT:
        raise InputError(f"A script's arguments may have {MAX_ENVIRONMENT} characters in all.")
    return arguments


def mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{value!r} is not a dictionary.")
    return dict(value)


def variables(value: Any) -> dict[str, str]:
    checked = {text(name): text(item) for name, item in mapping(value).items()}
    for name, item in checked.items():
        if not name or "=" in name or len(name + item) > MAX_ENVIRONMENT:
            raise ValueError(f"{name!r} needs a name without `=`, and a value of at most 30 KB.")
    return checked


def python_versions(value: Any) -> str:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    if isinstance(value, float):  # As a number, 3.10 is the same as 3.1.
        raise ValueError('write the version in quotes, as in "3.13".')
    given = "".join(text(value).split()).lower().removeprefix("python")
    if re.fullmatch(r"3\.\d{1,2}(\.\d{1,2})?", given):
        return given
    with suppress(InvalidSpecifier):
        if len(given) <= 100 and len(SpecifierSet(given)):
            return given
    raise ValueError("write a version such as 3.13, or a range such as '>=3.12,<3.14'.")


def _listed(value: Any) -> list[str]:
    return [*map(text, value if isinstance(value, list | tuple) else [value])]


def texts(value: Any) -> list[str]:
    return [item for item in _listed(value) if item.strip().lower() not in ("none", "")]


def globs(value: Any) -> list[str]:
    """Check globs of files in the run's folder."""
    given = [item.strip() for item in texts(value)]
    for glob in given:
        if ".." in re.split(r"[/\\]", glob) or re.match(r"[/\\~]|[A-Za-z]:", glob):
            raise ValueError(f"{glob!r} leaves the run's folder. Write it as in reports/*.csv.")
        if glob.startswith("!"):
            raise ValueError(f"{glob!r} cannot exclude files. List the files that you want.")
    return given


def kept_globs(value: Any) -> list[str]:
    """An empty list keeps all files, and ["none"] keeps none."""
    given = globs(value)
    if any(item.strip().lower() == "none" for item in _listed(value)):
        if given:
            raise ValueError(f"`none` and {given[0]!r} contradict each other. Give one of them.")
        return ["none"]
    return given


def stored_size(value: Any) -> int:
    # A stored value is a number of bytes, but someone who types 50 means megabytes.
    is_bare = isinstance(value, str) and value.strip().isdigit() and bool(value.strip("0 "))
    with suppress(ValueError):
        if not is_bare and (amount := size(0)(value)) <= MAX_STORED:
            return amount
    raise ValueError(f"{value!r} is not a size with a unit, from 0MB to 10GB, such as 200MB.")


def cron_expressions(value: Any) -> list[str]:
    from aurora_hosting.timetables.rule import CronRule

    expressions = _listed(value)
    if not 0 < len(expressions) <= MAX_CRONS:
        raise ValueError(f"give from 1 to {MAX_CRONS} expressions.")
    return list(dict.fromkeys(CronRule(item, "UTC").expression for item in expressions))


def package_names(value: Any) -> list[str]:
    names = {name for item in _listed(value) for name in re.split(r"[,;\s]+", item)} - {"", "none"}
    if wrong := [name for name in names if not name.isidentifier()]:
        raise ValueError(f"{wrong[0]!r} is not a package's name as `import` takes it.")
    return sorted(names)


def calendars(value: Any) -> list[str]:
    from aurora_hosting.timetables.holidays import check_calendars

    return check_calendars(name for name in _listed(value) if name.strip().lower() != "none")


def shift(value: Any) -> str | None:
    word = one_of("previous", "next", "skip")(value)
    return None if word == "skip" else word


def date_or_time(value: Any) -> str:
    from aurora_hosting.timetables.times import parse_start

    parse_start(cleaned := " ".join(text(value).upper().split()), "UTC")
    return cleaned


def switch(value: Any) -> bool:
    if value is not True:
        raise ValueError(f"{value!r} is not True or False.")
    return True


def boolean(value: Any) -> bool:
    return one_of("yes", "no", "true", "false")(value) in ("yes", "true")


def zone(value: Any) -> str:
    from aurora_hosting.timetables.times import parse_zone

    return parse_zone(text(value)).key


def days_off(value: Any) -> list[str]:
    from aurora_hosting.options.days_off import check_days_off

    return check_days_off(value)


def tags(value: Any) -> list[str]:
    from aurora_config.tags import parse_tags

    return list(parse_tags(value))


def teams(value: Any) -> list[str]:
    return team_list(texts([word for item in _listed(value) for word in re.split("[;,]", item)]))


def labels(value: Any) -> list[str]:
    """Return the labels in their order. Two that differ only in case are the same label."""
    found: dict[str, str] = {}
    for item in value if isinstance(value, list | tuple) else [value]:
        words = re.split("[;,]", item) if isinstance(item, str) else [item]
        for label in texts([*map(one_line(MAX_LABEL), words)]):
            found.setdefault(label.casefold(), label)
    if len(found) > MAX_LABELS:
        raise ValueError(f"{len(found):,} labels are too many. Give at most {MAX_LABELS}.")
    return list(found.values())


def title_template(value: Any) -> str:
    from aurora_hosting.options.titles import check_template

    return check_template(text(value))


def secret_name(value: object) -> str:
    # The value is not shown, because it may be a connection string with its password.
    if not (isinstance(value, str) and SECRET_NAME.fullmatch(value.strip())):
        raise ValueError(
            "Give the name of a secret. Store the connection string with `aurora secret set NAME`."
        )
    return value.strip()
