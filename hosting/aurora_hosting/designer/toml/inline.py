"""Rewrites one value. In a list or an inline table, the other items stay as they were written."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

from aurora_hosting.common.toml_lines import Key, Part
from aurora_hosting.designer.toml.data import MISSING, Table, is_same, value_at
from aurora_hosting.designer.toml.spelling import (
    WIDTH,
    key_text,
    list_on_lines,
    long_value_text,
    same_ends,
    value_text,
    with_joined_lines,
)
from aurora_hosting.designer.toml.splices import Splice, indent_at, line_end, line_start, spliced

_MOST_MATCHED = 500  # Matching more changed items than this with each other would be slow.


class _Item(NamedTuple):
    text: str
    place: int | None = None  # This is its place among the old items. A new one has none.


def changed_value(text: str, part: Part, old: Any, new: Any, *, is_line: bool = False) -> str:
    """Return the text of the part, with the new value. `is_line` says that it is not nested."""
    assert part.value is not None
    head, written = text[part.start : part.value], text[part.value : part.end]
    if is_same(old, new):
        return head + written
    if part.parts and new and isinstance(old, list) and isinstance(new, list):
        items = list(_list_items(text, part, old, new))
    elif part.parts and new and isinstance(old, dict) and isinstance(new, dict):
        items = _table_items(text, part, old, new)
    elif joined := with_joined_lines(written, new):
        return head + joined
    elif is_line:
        return head + long_value_text(new, len(head), written)
    else:
        return head + value_text(new, written)
    if _has_a_line_for_each(text, part):
        return _on_lines(text, part, items)
    changed = _in_a_row(text, part, items)
    has_grown = isinstance(new, list) and len(new) > len(old)
    if is_line and has_grown and "\n" not in changed and part.end - part.start <= WIDTH:
        on_lines = list_on_lines([item.text for item in items], indent_at(text, part.start))
        return head + on_lines if len(changed) > WIDTH else changed
    return changed


def _list_items(text: str, part: Part, old: list[Any], new: list[Any]) -> Iterator[_Item]:
    for was, now in _matched([*map(repr, old)], [*map(repr, new)]):
        if was is None:
            yield _Item(value_text(new[now], text[part.parts[0].start]))
        else:
            yield _Item(changed_value(text, part.parts[was], old[was], new[now]), was)


def _matched(old: list[str], new: list[str]) -> Iterator[tuple[int | None, int]]:
    """Yield the place of each new item, after that of the old item from which it comes."""
    head, tail = same_ends(old, new)
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    blocks = [(0, len(before), 0, len(after))]
    if max(len(before), len(after)) <= _MOST_MATCHED:
        blocks = [one[1:] for one in SequenceMatcher(None, before, after).get_opcodes()]
    yield from ((at, at) for at in range(head))
    for start, end, new_start, new_end in blocks:
        for was, now in zip_longest(range(start, end), range(new_start, new_end)):
            if now is not None:
                yield None if was is None else head + was, head + now
    yield from ((len(old) - at, len(new) - at) for at in range(tail, 0, -1))


def _table_items(text: str, part: Part, old: Table, new: Table) -> list[_Item]:
    kept: dict[Key, _Item] = {}
    for place, inner in enumerate(part.parts):
        key = inner.key[len(part.key) :]
        if (value := value_at(new, key)) is not MISSING:
            kept[key] = _Item(changed_value(text, inner, value_at(old, key), value), place)
    dotted = {key[:length] for key in kept for length in range(1, len(key))}

    last: Key | None = None

    def added(start: Key, table: Table) -> Iterator[tuple[Key | None, _Item]]:
        """Yield each new item, after the key of the kept item that it follows."""
        nonlocal last
        for name, value in table.items():
            if (key := (*start, name)) in dotted:
                yield from added(key, value)
            elif key in kept:
                last = key
            else:
                yield last, _Item(f"{key_text(key)} = {value_text(value)}")

    after: dict[Key | None, list[_Item]] = defaultdict(list)
    for before, item in added((), new):
        after[before].append(item)
    return [*after[None], *(one for key in kept for one in (kept[key], *after[key]))]


def _gaps(text: str, part: Part) -> list[str]:
    """Return what stands before each item, and after the last one."""
    ends = [part.start, *(inner.end for inner in part.parts)]
    starts = [*(inner.start for inner in part.parts), part.end]
    return [text[end:start] for end, start in zip(ends, starts, strict=True)]


def _has_a_line_for_each(text: str, part: Part) -> bool:
    *before, last = _gaps(text, part)
    has_commas = all(gap.lstrip(" \t").startswith(",") for gap in before[1:])
    ends_plainly = not any(line.lstrip().startswith(",") for line in last.split("\n")[1:])
    return has_commas and ends_plainly and all("\n" in gap for gap in (*before, last))


def _on_lines(text: str, part: Part, items: list[_Item]) -> str:
    kept = {item.place for item in items}
    splices = [
        Splice(line_start(text, inner.start), line_end(text, inner.end))
        for place, inner in enumerate(part.parts)
        if place not in kept
    ]
    first, last = part.parts[0], part.parts[-1]
    at, indent = line_start(text, first.start), indent_at(text, first.start)
    for item in items:
        if item.place is None:
            splices.append(Splice(at, at, f"{indent}{item.text},\n"))
            continue
        inner = part.parts[item.place]
        lacks_comma = inner is last and not text[last.end : part.end].lstrip().startswith(",")
        comma = "," * (lacks_comma and item is not items[-1])
        splices.append(Splice(inner.start, inner.end, item.text + comma))
        at = line_end(text, inner.end)
    return spliced(text, splices, part.start, part.end)


def _in_a_row(text: str, part: Part, items: list[_Item]) -> str:
    gaps = _gaps(text, part)
    usual = next((gap for gap in gaps[1:-1] if "\n" not in gap), ", ")
    pieces = [gaps[0], items[0].text]
    for before, item in pairwise(items):
        # The gap after an item may hold that item's comment.
        has_gap = before.place is not None and before.place + 1 < len(part.parts)
        pieces += [gaps[(before.place or 0) + 1] if has_gap else usual, item.text]
    last = items[-1].place
    if last is not None and last + 1 < len(part.parts) and "#" in gaps[last + 1]:
        return "".join([*pieces, gaps[last + 1], gaps[-1][-1]])
    return "".join([*pieces, gaps[-1]])
