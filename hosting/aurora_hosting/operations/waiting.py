"""Waits for a run to end, and follows its log. Both survive an outage of the database or panel."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from aurora_hosting.errors import AuroraError, DatabaseUnavailableError
from aurora_hosting.insight.step_logs import Lines
from aurora_hosting.models import LogLine, Run
from aurora_hosting.operations.lookup import find_run, find_workflow
from aurora_hosting.store.reports import search
from aurora_hosting.store.reports.run_filters import RunSearch
from aurora_hosting.store.runs import history
from aurora_hosting.store.sql.database import Database

SLOWEST_POLL = 0.2


def wait(read_run: Callable[[], Run], timeout: float | None, slowest: float = SLOWEST_POLL) -> Run:
    run = read_run()
    pauses = _pauses(timeout, slowest)
    while not run.ended:
        if next(pauses, None) is None:
            raise TimeoutError(f"Run {run.id} is still {run.status} after {timeout:g} s.")
        with suppress(DatabaseUnavailableError):
            run = read_run()
    return run


def follow(
    read_run: Callable[[], Run], reader: Lines, slowest: float = SLOWEST_POLL
) -> Iterator[LogLine]:
    for _ in _pauses(None, slowest):
        with suppress(DatabaseUnavailableError):
            # The status is read before the lines, because a run's last lines are stored when it
            # ends.
            has_ended = read_run().ended
            yield from reader.new_lines()
            if has_ended:
                return


def latest_run(database: Database, name: str) -> Run:
    workflow = find_workflow(database, name)
    if run_id := history.last_begun_run(database, workflow.id):
        return find_run(database, run_id)
    if queued := search.newest_runs(database, [RunSearch(workflow.id)], 1):
        return queued[0]
    raise AuroraError(f"{workflow.name} has not run yet. `aurora start` starts it.")


def _pauses(timeout: float | None, slowest: float) -> Iterator[bool]:
    """Sleep before each poll until the timeout. Early sleeps are short, as most runs are."""
    started = time.monotonic()
    while (waited := time.monotonic() - started) < (math.inf if timeout is None else timeout):
        time.sleep(min(0.002 + waited / 10, slowest))
        yield True
