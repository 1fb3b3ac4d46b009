"""Reads a run's log a page at a time."""

from collections.abc import Iterator
from dataclasses import replace

from aurora_hosting.models import LogLine
from aurora_hosting.store import history
from aurora_hosting.store.database import Database
from aurora_hosting.store.history import LogPosition


class LogReader:
    def __init__(self, database: Database, run: int, attempt: int | None, tail: int | None) -> None:
        self._database = database
        self._run = run
        self._attempt = attempt
        start = None if tail is None else history.position_before_last(database, run, attempt, tail)
        self._position = start or LogPosition(0, 0)

    def new_lines(self) -> Iterator[LogLine]:
        """Those stored since the last call, with a note where the cap dropped some."""
        while page := history.log_page(self._database, self._run, self._attempt, self._position):
            for position, line in page:
                last = self._position.number if position.claim == self._position.claim else 0
                self._position = position
                if missing := position.number - last - 1:
                    note = f"[{missing:,} lines left out: the output is over the cap]"
                    yield replace(line, source="system", line=note)
                yield line
