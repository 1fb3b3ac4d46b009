"""What the fault tests share: a workflow that leaves evidence, traps, and ways to wait."""

import sys
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import psutil

from tests.rigs.waiting import until

LEASE = 2
EVERY_SECOND = "* * * * * *"
RIGGED = [sys.executable, str(Path(__file__).with_name("rigged_node.py"))]

TICKER = """
    import itertools, os, time
    from aurora_workflows import context, workflow

    @workflow
    def main():
        print("began", os.getpid())
        for tick in itertools.count():
            if os.path.exists(f"{os.environ['MARKS']}.gate{context.attempt}"):
                return {"attempt": context.attempt, "ticks": tick}
            with open(os.environ["MARKS"], "a") as marks:
                marks.write(f"{context.attempt} {time.time()}\\n")
            print(tick)
            time.sleep(0.1)
"""


class Ticker:
    """One run that counts aloud, and marks its progress on disk, until it is let finish."""

    def __init__(self, cluster, name="ticker", **options):
        self._cluster = cluster
        self._marks = cluster.folder / f"{name}.marks"
        self._marks.touch()
        self.name = name
        options = options if "at" in options else {"once": True, **options}
        cluster.publish(name, TICKER, env={"MARKS": str(self._marks)}, **options)

    @property
    def run(self):
        [run] = until(lambda: self._cluster.client.runs(self.name))
        return run

    def executor(self, attempt=1):
        return self._cluster.executor_of(self.run, attempt)

    def marks(self, attempt=None):
        """Pairs of attempt and time, in the order in which they were made."""
        rows = map(str.split, self._marks.read_text().split("\n")[:-1])
        marks = [(int(number), datetime.fromtimestamp(float(at), UTC)) for number, at in rows]
        return [mark for mark in marks if attempt in (None, mark[0])]

    def goes_on(self):
        count = len(self.marks())
        until(lambda: len(self.marks()) > count + 2, what="progress")

    def open_gate(self, attempt=1):
        self._marks.with_name(f"{self._marks.name}.gate{attempt}").touch()

    def completes(self, attempt=1):
        """In that attempt, after all earlier ones, with each of its lines stored once."""
        self.open_gate(attempt)
        run = self._cluster.finished(self.run)
        assert (run.status, run.attempt) == ("Completed", attempt), run
        ticks = len(self.marks(attempt))
        assert run.result == {"attempt": attempt, "ticks": ticks}
        assert self._cluster.lines(run, attempt=attempt)[1:] == list(map(str, range(ticks)))
        assert len(self._cluster.client.attempts(run)) == attempt - 1
        order = [number for number, _ in self.marks()]
        assert order == sorted(order)
        return run

    def notes(self):
        return [log.line for log in self._cluster.client.logs(self.run) if log.source == "system"]


def start_pair(cluster, *first_arguments, lease=LEASE, **options):
    """The master `a`, which keeps what it has room for, and the backup `b`."""
    options |= {"LeaseSeconds": lease, "Placement": "PreferMaster"}
    first = cluster.start_node("a", *first_arguments, **options)
    assert cluster.master() == "a"
    return first, cluster.start_node("b", **options)


def set_trap(cluster, fault, moment, verb):
    """The first rigged node to come `before` or `after` that commit suffers the fault."""
    draft = cluster.folder / "trap"
    draft.write_text(fault)
    draft.rename(cluster.folder / f"trap-{moment}-{verb}")


def trapped(cluster):
    [sprung] = until(lambda: list(cluster.folder.glob("sprung-*")), what="the trap")
    sprung.unlink()
    return next(node for node in cluster.processes if sprung.name == f"sprung-{node.pid}")


def is_frozen(process):
    return process.status() == psutil.STATUS_STOPPED


def heartbeats(cluster, name, seconds=0.5):
    """Wait until the node's heartbeats have spanned so long, by the database's clock."""
    last = cluster.node(name).last_seen_at
    until(lambda: cluster.node(name).last_seen_at != last, what=f"a heartbeat of {name}")
    enough = cluster.node(name).last_seen_at + timedelta(seconds=seconds)
    until(lambda: cluster.node(name).last_seen_at > enough, what=f"heartbeats of {name}")


def let_pass(seconds):
    """For a fault whose length is the point."""
    end = datetime.now(UTC) + timedelta(seconds=seconds)
    until(lambda: datetime.now(UTC) > end)


def publish_clock(cluster):
    """A schedule that is to miss no second."""
    cluster.publish("clock", cron=EVERY_SECOND, missed="all", overlap="queue")
    until(lambda: cluster.client.runs("clock", status="Completed"))


def clock_missed_nothing(cluster):
    """It has caught up with the present, with one completed run for each due time."""
    now = datetime.now(UTC)
    until(lambda: cluster.client.runs("clock", limit=1)[0].due_at > now, what="the schedule")
    runs = [cluster.finished(run) for run in cluster.client.runs("clock", limit=1000)]
    assert {a.due_at - b.due_at for a, b in pairwise(runs)} == {timedelta(seconds=1)}
    assert {(run.status, run.attempt) for run in runs} == {("Completed", 1)}
