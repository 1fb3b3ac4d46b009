"""Several nodes in one working folder, as replicas with a shared volume are."""

import os
import re
import time
from collections import Counter

import portalocker

from tests.faults.rig import Ticker
from tests.rigs.waiting import until

DAY = 86_400


def test_no_line_is_lost_when_the_shared_log_rolls(local):
    nodes = [local.start_node(name, "--slots", "1") for name in "abc"]
    folder = local.folder / "log"
    local.publish("job", concurrency=0)
    runs = []
    for days in range(1, 6):
        while len(list(folder.glob("log-*.log"))) < days:
            runs += local.client.start_many("job", [{}] * 6)
            until((folder / "log.log").exists)
            os.utime(folder / "log.log", (time.time() - days * DAY,) * 2)
            assert local.finished(runs[-1]).status == "Completed"
    assert {local.finished(run).node for run in runs} == set("abc")
    assert [node.stop() for node in nodes] == [0, 0, 0]
    logged = "".join(path.read_text() for path in folder.glob("log*.log"))
    printed = "".join(node.output for node in nodes)
    assert Counter(logged.splitlines()) == Counter(printed.splitlines())
    assert sorted(map(int, re.findall(r"Run (\d+) of job ended", logged))) == [r.id for r in runs]


def test_neither_a_dead_nodes_locks_nor_a_held_log_lock_block_a_start(local):
    dead = local.start_node("a")
    ticker = Ticker(local, retries=1)
    ticker.executor()
    dead.kill()
    with portalocker.Lock(local.folder / "log" / ".lock"):
        local.start_node("a")
        ticker.completes(2)
        until(lambda: "ended Completed" in (local.folder / "log" / "log.log").read_text())
