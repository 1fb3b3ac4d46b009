"""A single-instance service: one run in the whole cluster empties a spool folder.

aurora publish examples/patterns/service.py -p spool=/srv/spool -p done=/srv/done
"""

from datetime import timedelta
from pathlib import Path

from aurora_workflows import actions, sleep, state, task, workflow


@task
def waiting_files(spool: Path) -> list[Path]:
    return sorted(spool.glob("*.json"))


@workflow(always=True, concurrency=1)
def spooler(spool: Path, done: Path, pause: timedelta = timedelta(seconds=10)) -> None:
    """It ends now and then, which keeps its replays short. `always` starts the next run."""
    for _ in range(100):
        for file in waiting_files(spool):
            actions.move(file, done / file.name)
            state.set("spooler/handled", state.get("spooler/handled", 0) + 1)
        sleep(pause)
