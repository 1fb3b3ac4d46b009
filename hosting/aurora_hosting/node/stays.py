"""What a node keeps in memory about each run that it holds."""

from collections.abc import Callable
from dataclasses import dataclass, field

from aurora_hosting.node import outcomes
from aurora_hosting.secrets.masking import Mask
from aurora_hosting.store.attempts import Assignment, LogRow
from aurora_hosting.store.endings import Ending
from aurora_hosting.supervisor import clock
from aurora_hosting.supervisor.messages import Ended, Launch, Line


@dataclass
class Stay:
    run: Assignment
    since: float  # of its loading, and then of its launch
    launch: Launch | None = None
    is_launched: bool = False
    is_cancelled: bool = False
    has_ended: bool = False
    lends_slot: bool = False  # while it is slow to load
    mask: Mask = field(default_factory=Mask)
    noted_steps: set[str] = field(default_factory=set)  # stored, and not yet ended

    @property
    def has_history(self) -> bool:
        return self.run.claim > 1 or self.run.origin_id is not None

    def log_rows(self, lines: list[Line], database_time: Callable[[float], int]) -> list[LogRow]:
        if self.mask:
            lines = [line._replace(text=self.mask.line(line)) for line in lines]
        run, claim = self.run.id, self.run.claim
        return [
            LogRow(run, claim, line.number, database_time(line.at), *line[2:]) for line in lines
        ]

    def ending(self, end: Ended) -> Ending:
        if mask := self.mask:
            error, traceback = mask.optional(end.error), mask.optional(end.traceback)
            end = end._replace(result=mask.json(end.result), error=error, traceback=traceback)
        seconds = clock.now() - self.since
        return outcomes.after(self.run, end, seconds, was_cancelled=self.is_cancelled)
