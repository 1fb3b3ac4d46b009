"""Finds the name that a mistyped one was meant to be."""

from collections.abc import Iterable
from difflib import get_close_matches


def squash(name: str) -> str:
    """The name without letter case, spaces or punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


def nearest(name: str, choices: Iterable[str], likeness: float) -> str | None:
    """The choice most like `name`, if any is at least that alike (0 to 1)."""
    spellings = {squash(choice): choice for choice in choices}
    matches = get_close_matches(squash(name), spellings, n=1, cutoff=likeness)
    return spellings[matches[0]] if matches else None
