"""Output and endings that the database has not yet acknowledged."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from aurora_hosting.store.attempts import LogGap, LogRow
from aurora_hosting.store.endings import Ending
from aurora_hosting.supervisor.messages import Claim

# One report stays short, and within the store's count of texts.
MOST_LINES = 1000
MOST_ENDINGS = 200
MOST_GAPS = 8
MOST_CHARACTERS = 1 << 20


class Report(NamedTuple):
    lines: list[LogRow]
    gaps: list[LogGap]
    endings: list[Ending]


@dataclass
class _Pending:
    lines: deque[LogRow] = field(default_factory=deque)
    gap: LogGap | None = None
    ending: Ending | None = None


class Outbox:
    """It is bounded by the cap on each run's output, however long the database stays away."""

    def __init__(self) -> None:
        self._pending: dict[Claim, _Pending] = {}

    def __bool__(self) -> bool:
        return bool(self._pending)

    def add_lines(self, claim: Claim, lines: list[LogRow], dropped: tuple[int, int] | None) -> None:
        pending = self._of(claim)
        pending.lines.extend(lines)
        if dropped:
            pending.gap = gap = LogGap(*claim, *dropped)
            tail = []
            while pending.lines and pending.lines[-1].number >= gap.first:
                tail.append(pending.lines.pop())
            pending.lines.extend(line for line in reversed(tail) if line.number > gap.last)

    def add_ending(self, ending: Ending) -> None:
        self._of((ending.id, ending.claim)).ending = ending

    def discard(self, claim: Claim) -> None:
        self._pending.pop(claim, None)

    def next_report(self) -> Report:
        """An ending goes with the last of its lines, so an ended run's log is whole."""
        report = Report([], [], [])
        characters = 0
        for pending in self._pending.values():
            for line in pending.lines:
                if len(report.lines) == MOST_LINES or characters > MOST_CHARACTERS:
                    return report
                report.lines.append(line)
                characters += len(line.line)
            if pending.gap:
                report.gaps.append(pending.gap)
            if ending := pending.ending:
                report.endings.append(ending)
                characters += len(ending.result or "") + len(ending.traceback or "")
            is_full = len(report.endings) == MOST_ENDINGS or len(report.gaps) == MOST_GAPS
            if is_full or characters > MOST_CHARACTERS:
                break
        return report

    def acknowledge(self, report: Report) -> None:
        for line in report.lines:
            self._pending[line.id, line.claim].lines.popleft()
        for gap in report.gaps:
            self._pending[gap.id, gap.claim].gap = None
        for ending in report.endings:
            self._pending[ending.id, ending.claim].ending = None
        for claim in dict.fromkeys((row.id, row.claim) for rows in report for row in rows):
            # What is left goes to the back, so that one run's flood holds up no other.
            pending = self._pending.pop(claim)
            if pending.lines or pending.gap or pending.ending:
                self._pending[claim] = pending

    def _of(self, claim: Claim) -> _Pending:
        if claim not in self._pending:
            self._pending[claim] = _Pending()
        return self._pending[claim]
