"""A TOML text that can be given other values, and changes only where they differ.

A library that parses a file and writes it again moves comments and tables, and takes too long for
a large file. So this replaces parts of the text, and then reads the result to verify it.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from aurora_hosting.common.toml_lines import Key, Span, all_parts
from aurora_hosting.designer.toml.data import MISSING, Table, is_same, load, value_at, with_value
from aurora_hosting.designer.toml.inline import changed_value
from aurora_hosting.designer.toml.layout import Layout, Line
from aurora_hosting.designer.toml.spelling import key_text, lines_for, section_text, value_text
from aurora_hosting.designer.toml.splices import Splice, indent_at, line_start, spliced
from aurora_hosting.errors import InputError

_BARE_BREAK = re.compile(r"(?<!\r)\n")


class Document:
    def __init__(self, text: str, group: Key, data: Table | None = None) -> None:
        """Each table in `group` gets a [header], and owns the comments above it."""
        self.text, self._group = text, group
        self.data = load(text) if data is None else data

    def with_data(self, wanted: Table) -> "Document":
        if is_same(self.data, wanted):
            return self
        text = spliced(self._layout.text, map(self._with_line_ends, self._splices(wanted)))
        return self._verified(text, wanted)

    def with_name(self, key: Key, name: str) -> "Document":
        """Rename a key wherever it is written."""
        text = self._layout.text
        parts = all_parts([self._layout.top, *self._layout.headers])
        spans = (part.names[key] for part in parts if key in part.names)
        splices = (Splice(start, end, _name_text(name, text[start])) for start, end in spans)
        table = {name if k == key[-1] else k: v for k, v in value_at(self.data, key[:-1]).items()}
        wanted = with_value(self.data, key[:-1], table) if key[:-1] else table
        return self._verified(spliced(text, splices), wanted)

    @cached_property
    def _line_break(self) -> str:
        return "\r\n" if self.text.count("\r\n") * 2 > self.text.count("\n") else "\n"

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.text + self._line_break * self._lacks_last_break)

    @property
    def _lacks_last_break(self) -> bool:
        return self.text[-1:] not in ("", "\n")

    def _with_line_ends(self, splice: Splice) -> Splice:
        return splice._replace(text=_BARE_BREAK.sub(self._line_break, splice.text))

    def _verified(self, text: str, wanted: Table) -> "Document":
        if self._lacks_last_break:
            text = text.removesuffix("\n").removesuffix("\r")
        try:
            found = load(text)
        except ValueError:
            found = {}
        # A group without tables may or may not have a header of its own.
        has_no_tables = value_at(wanted, self._group) == {}
        if not is_same(with_value(found, self._group, {}) if has_no_tables else found, wanted):
            raise InputError(
                "This change would alter other parts of the file, so it was not made. "
                "Make it in the text."
            )
        return Document(text, self._group, found)

    def _splices(self, wanted: Table) -> list[Splice]:
        changes = _Changes(self._layout, self._group)
        changes.compare((), self.data, wanted)
        return changes.splices()


class _Changes:
    """Collects the splices that turn the old values into the new ones."""

    def __init__(self, layout: Layout, group: Key) -> None:
        self._layout, self._text, self._group = layout, layout.text, group
        self._written: list[Splice] = []
        self._removed: list[Span] = []
        self._sections: list[tuple[int, str]] = []

    def compare(self, key: Key, old: Table, new: Table) -> None:
        """Compare a table that is spread over lines."""
        old = self._with_renamed_entry(key, old, new)
        for name in old.keys() - new.keys():
            self._remove((*key, name))
        added = []
        for name, value in new.items():
            inner, was = (*key, name), old.get(name, MISSING)
            if is_same(was, value):
                continue
            if part := self._layout.pairs.get(inner):
                text = changed_value(self._text, part, was, value, is_line=True)
                self._written.append(Splice(part.start, part.end, text))
            elif isinstance(was, dict) and isinstance(value, dict):
                self.compare(inner, was, value)
                if not (value or inner == self._group or self._has_header(inner)):
                    added.append(name)  # Without its entries, the table would not exist.
            elif _has_as_many_tables(was, value):
                for place, table in enumerate(value):
                    self.compare((*inner, place), was[place], table)
            else:
                self._remove(inner)
                added.append(name)
        if added:
            self._add(key, new, added)

    def _with_renamed_entry(self, key: Key, old: Table, new: Table) -> Table:
        """If only the name of one entry differs, change that. Its line keeps its comments."""
        renamed = [(was, now) for was, now in zip(old, new, strict=False) if was != now]
        if not key or key == self._group or len(old) != len(new) or len(renamed) != 1:
            return old
        [(was, now)] = renamed
        part = self._layout.pairs.get((*key, was))
        if not (part and is_same(old[was], new[now])):
            return old
        start, end = part.names[part.key]
        self._written.append(Splice(start, end, _name_text(now, self._text[start])))
        return {now if name == was else name: value for name, value in old.items()}

    def splices(self) -> list[Splice]:
        used = {splice.start for splice in self._written} | {at for at, _ in self._sections}
        removals = [
            Splice(start, end) if used & {start, end} else self._with_spare_blank(start, end)
            for start, end in self._joined_removals(used)
        ]
        return [*self._written, *self._spaced_sections(), *removals]

    def _has_header(self, key: Key) -> bool:
        return any(line.is_header and line.part.key == key for line in self._layout.under(key))

    def _remove(self, key: Key) -> None:
        layout, owns_comments = self._layout, key[:-1] == self._group
        for part, section in layout.under(key):
            start, end = layout.span(part)
            if part is section:
                # Comments at the very top may be about the whole file, so they stay.
                start = layout.start_with_comments(part) or start
                self._removed.append((start, layout.end_of_section(part)))
            elif len(section.key) < len(key):
                start = (owns_comments and layout.start_with_comments(part)) or start
                self._removed.append((start, end))

    def _joined_removals(self, used: set[int]) -> list[Span]:
        """Join those with only blank lines between them, unless new text goes there."""
        joined: list[Span] = []
        for start, end in sorted(self._removed):
            last = joined[-1][1] if joined else None
            if last is not None and last not in used and not self._text[last:start].strip():
                start = joined.pop()[0]
            joined.append((start, end))
        return joined

    def _with_spare_blank(self, start: int, end: int) -> Splice:
        """Where the removed lines stood between blank lines, remove one of those too."""
        layout = self._layout
        if not (layout.follows_blank(start) and layout.is_blank(end)):
            return Splice(start, end)
        if start:
            return Splice(line_start(self._text, start - 1), end)
        return Splice(start, self._text.find("\n", end) + 1 or end)

    def _add(self, key: Key, table: Table, names: list[str]) -> None:
        """Add these entries of the table, each after the entries that come before it."""
        lines = self._layout.under(key)
        header = next((one for one in lines if one.is_header and one.part.key == key), None)
        own = [one for one in lines if not one.is_header and len(one.section.key) <= len(key)]
        if key == self._group or (*key, *names) == self._group:
            names = [name for name in names if not self._add_to_group(key, table, name, own)]
        if not names:
            return
        if key and not (header or own):
            at = self._layout.start_with_comments(lines[0].part)
            if key[:-1] == self._group:  # The comments stay at the top of the table.
                at = self._layout.span(lines[0].part)[0]
            self._sections.append((at, section_text(key, {name: table[name] for name in names})))
            return
        last_of = {one.part.key[len(key)]: one for one in own}
        before, new = header, set(names)
        for name, value in table.items():
            if name in new:
                self._add_line((*key, name), value, before, next(iter(own), None))
            elif (line := last_of.get(name)) and (
                not before or before.part.start < line.part.start
            ):
                before = line

    def _add_line(self, key: Key, value: Any, before: Line | None, first: Line | None) -> None:
        """Add the value below the line `before`, or else above the table's `first` line."""
        layout = self._layout
        if line := before or first:
            section, at = line.section, layout.span(line.part)[bool(before)]
            indent = indent_at(self._text, (first if line.is_header and first else line).part.start)
        else:  # The top level has no key yet.
            section, indent, at = layout.top, "", len(self._text)
            if layout.headers:
                at = layout.start_with_comments(layout.headers[0])
            self._sections.append((at, ""))
        text = "".join(lines_for(key[len(section.key) :], value, indent))
        self._written.append(Splice(at, at, text))

    def _add_to_group(self, key: Key, table: Table, name: str, own: list[Line]) -> bool:
        """Add a table of the group, or the group itself. Return False if it needs a plain line."""
        layout, value = self._layout, table[name]
        if key != self._group:
            if not (isinstance(value, dict) and all(isinstance(v, dict) for v in value.values())):
                return False
            texts = (section_text((*self._group, one), value[one]) for one in value)
            self._sections += [(len(self._text), text) for text in texts]
            return True
        if not isinstance(value, dict):
            return False
        names = list(table)
        earlier = (layout.under((*key, one)) for one in reversed(names[: names.index(name)]))
        before = next(filter(None, earlier), None)
        if before and before[-1] in own:
            if before[-1].part.key[:-1] != key:
                return False
            # The others are inline tables, so this becomes one too.
            part, section = before[-1]
            start = indent_at(self._text, part.start) + key_text((*key, name)[len(section.key) :])
            at = layout.span(part)[1]
            self._written.append(Splice(at, at, f"{start} = {value_text(value)}\n"))
            return True
        last = (before if before and name != names[-1] else layout.under(key))[-1]
        at = len(self._text) if last.section is layout.top else layout.end_of_section(last.section)
        self._sections.append((at, section_text((*key, name), value)))
        return True

    def _spaced_sections(self) -> Iterator[Splice]:
        """Yield the new sections, with a blank line on each side. An empty one is only a gap."""
        layout, texts = self._layout, dict[int, list[str]]()
        for at, text in self._sections:
            texts.setdefault(at, []).extend([text] if text else [])
        has_lines = {splice.start for splice in self._written if splice.start == splice.end}
        for at, sections in texts.items():
            is_spaced = layout.follows_blank(at) and at not in has_lines
            is_comment = at and self._text[line_start(self._text, at - 1) : at].lstrip()[:1] == "#"
            is_owned = is_comment and not layout.is_blank(at) and at not in has_lines
            before = "\n" * bool(sections and not (is_spaced or is_owned))
            yield Splice(at, at, before + "\n".join(sections) + "\n" * (not layout.is_blank(at)))


def _name_text(name: str, first: str) -> str:
    """Write a name with the quotes that the old one had."""
    return value_text(name, first) if first in "\"'" else key_text((name,))


def _has_as_many_tables(old: Any, new: Any) -> bool:
    """Return whether a list of [[tables]] can keep its headers."""
    are_lists = isinstance(old, list) and isinstance(new, list)
    return are_lists and len(old) == len(new) and all(isinstance(one, dict) for one in new)
