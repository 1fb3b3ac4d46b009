"""Keeps the secrets that a run was given out of what is stored about it."""

import json
import re
from typing import Any
from urllib.parse import quote, quote_plus

from aurora_hosting.supervisor.messages import Line
from aurora_hosting.supervisor.output import LINE_LIMIT
from aurora_workflows._steps import CUT

MASK = "***"
_SHORTEST_PIECE = 4
_FULL_LINE = LINE_LIMIT - 100  # less a task's mark


class Mask:
    def __init__(self) -> None:
        self._forms: set[str] = set()
        self._was_cut: dict[str, bool] = {}  # each source's last line
        self._pattern: re.Pattern[str] | None = None

    def __bool__(self) -> bool:
        return bool(self._forms)

    def add(self, value: str) -> None:
        """Also as Python, JSON and URLs write it, and each of its lines."""
        written = [repr(value)[1:-1], repr(value.encode())[2:-1], json.dumps(value)[1:-1]]
        written += [quote(value), quote(value, safe=""), quote_plus(value)]
        lines = [
            line.strip() for line in value.splitlines() if len(line.strip()) >= _SHORTEST_PIECE
        ]
        self._forms.update(filter(None, [value, *written, *lines]))
        longest_first = sorted(self._forms, key=len, reverse=True)
        self._pattern = (
            re.compile("|".join(map(re.escape, longest_first))) if longest_first else None
        )

    def text(self, text: str, *, cut_before: bool = False, cut_after: bool = False) -> str:
        """Where a text was cut, a secret's start or end may stand at the cut."""
        if not self._pattern:
            return text
        pieces = self._pattern.sub(MASK, text).split(CUT)
        for index, piece in enumerate(pieces):
            if index or cut_before:
                piece = self._without_start(piece, self._forms)
            if index < len(pieces) - 1 or cut_after:
                piece = self._without_start(piece[::-1], {form[::-1] for form in self._forms})[::-1]
            pieces[index] = piece
        return CUT.join(pieces)

    def line(self, line: Line) -> str:
        """A long line comes in pieces."""
        was_cut = self._was_cut.get(line.source, False)
        is_cut = self._was_cut[line.source] = len(line.text) > _FULL_LINE
        return self.text(line.text, cut_before=was_cut, cut_after=is_cut)

    def optional(self, text: str | None) -> str | None:
        return text and self.text(text)

    def json(self, text: str | None) -> str | None:
        if not text or not self._pattern:
            return text
        return json.dumps(self._value(json.loads(text)))

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self._value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._value(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    @staticmethod
    def _without_start(text: str, forms: set[str]) -> str:
        """Masks the start of a text if that is the end of a secret."""
        start, longest = text[:_SHORTEST_PIECE], 0
        for form in forms if len(start) == _SHORTEST_PIECE else ():
            at = form.find(start)
            while at >= 0 and not text.startswith(form[at:]):
                at = form.find(start, at + 1)
            longest = max(longest, len(form) - at if at >= 0 else 0)
        return MASK + text[longest:] if longest else text
