"""Knows the lines of a TOML text: which key each holds, and which comments belong to it."""

from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

from aurora_hosting.common.toml_lines import Key, Part, Span, sections_of
from aurora_hosting.designer.toml.splices import line_end, line_start


class Line(NamedTuple):
    """A [header], or a `key = value` that is not nested in another value."""

    part: Part
    section: Part

    @property
    def is_header(self) -> bool:
        return self.part is self.section


class Layout:
    def __init__(self, text: str) -> None:
        self.text = text
        self.top, *self.headers = sections_of(text)
        self.pairs: dict[Key, Part] = {}
        self._under: dict[Key, list[Line]] = defaultdict(list)
        for section in (self.top, *self.headers):
            self.pairs |= {part.key: part for part in section.parts}
            for part in section.parts if section is self.top else (section, *section.parts):
                line = Line(part, section)
                for length in range(len(part.key) + 1):
                    self._under[part.key[:length]].append(line)
        self._ends = [0, *(line_end(text, line.part.end) for line in self.under(()))]

    def under(self, key: Key) -> list[Line]:
        """Return the lines that hold this key or something inside it, in their order."""
        return self._under.get(key, [])

    def span(self, part: Part) -> Span:
        return line_start(self.text, part.start), line_end(self.text, part.end)

    def start_with_comments(self, part: Part) -> int:
        """Return the start of the comments that stand directly above the line."""
        start = line_start(self.text, part.start)
        floor = self._ends[bisect_right(self._ends, start) - 1]
        while start > floor and self._is_comment(above := line_start(self.text, start - 1)):
            start = above
        return start

    def end_of_section(self, section: Part) -> int:
        """Comments directly below a section belong to it, unless a header follows them at once."""
        end = after = line_end(self.text, (section.parts or [section])[-1].end)
        while self._is_comment(after):
            after = line_end(self.text, after)
        return after if self.is_blank(after) else end

    def is_blank(self, start: int) -> bool:
        """Return whether the line that starts here is blank, or the text has ended."""
        return not self._line(start)

    def follows_blank(self, start: int) -> bool:
        return not start or self.is_blank(line_start(self.text, start - 1))

    def _is_comment(self, start: int) -> bool:
        return self._line(start).startswith("#")

    def _line(self, start: int) -> str:
        return self.text[start : line_end(self.text, start)].strip()
