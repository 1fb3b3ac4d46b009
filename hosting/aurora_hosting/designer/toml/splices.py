"""Finds lines in a text, and replaces parts of it."""

from collections.abc import Iterable
from typing import NamedTuple


class Splice(NamedTuple):
    """The text that replaces the characters from `start` to `end`."""

    start: int
    end: int
    text: str = ""


def spliced(text: str, splices: Iterable[Splice], start: int = 0, end: int | None = None) -> str:
    """Return a part of the text, with the splices made. Those at one place keep their order."""
    pieces = []
    for splice in sorted(splices, key=lambda one: one[:2]):
        pieces += [text[start : splice.start], splice.text]
        start = max(start, splice.end)
    return "".join([*pieces, text[start:end]])


def line_start(text: str, place: int) -> int:
    return text.rfind("\n", 0, place) + 1


def line_end(text: str, place: int) -> int:
    """Return the place after the line's break."""
    return text.find("\n", place) + 1 or len(text)


def indent_at(text: str, place: int) -> str:
    before = text[line_start(text, place) : place]
    return before[: len(before) - len(before.lstrip(" \t"))]
