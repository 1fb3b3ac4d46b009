"""Saved tasks beside DBOS's steps, and the cost of replays and waits.

python -m benchmarks.tasks [rates] [waits]
"""

import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from itertools import product

from benchmarks.contenders.base import JOBS
from benchmarks.measures import spread
from tests.rigs.cluster import Cluster, Place
from tests.rigs.postgres import Postgres
from tests.rigs.waiting import until

ROUNDS = 3
STEPS = 4000
MANY = 10_000


@contextmanager
def aurora(connection):
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Cluster(Place(connection), folder)) as cluster,
    ):
        cluster.client.publish(JOBS / "aurora_tasks.py")
        node = cluster.start_node("bench")
        cluster.finished(cluster.client.start("steps", count=100))
        yield cluster, node.handle


def our_rate(connection, workflows):
    with aurora(connection) as (cluster, _):
        runs = cluster.client.start_many("steps", [{"count": STEPS // workflows}] * workflows)
        runs = [cluster.finished(run) for run in runs]
        assert all(run.result for run in runs)
        return STEPS / (max(run.finished_at for run in runs) - runs[0].created_at).total_seconds()


def their_rate(connection, workflows):
    job = [JOBS / "dbos_steps.py", connection, str(STEPS // workflows), str(workflows)]
    return STEPS / float(subprocess.check_output([sys.executable, *job]).split()[-1])


def idle_cost(node, seconds=10):
    """The share of a core that the node and its helpers use, and how many they are."""
    time.sleep(2)
    family = [node, *node.children(recursive=True)]
    before = sum(sum(process.cpu_times()[:2]) for process in family)
    time.sleep(seconds)
    used = sum(sum(process.cpu_times()[:2]) for process in family) - before
    return f"{used / seconds:.1%} of a core, {len(family)} processes"


def replay_and_waits(connection):
    with aurora(connection) as (cluster, node):
        client = cluster.client
        run = cluster.reached(client.start("steps", count=MANY, waits=True), "Waiting", timeout=300)
        seconds = cluster.finished(client.signal(run, "go")).result
        print(f"A replay of {MANY:,} tasks: {seconds:.2f} s")
        print("Idle:", idle_cost(node))
        last = client.start_many("steps", [{"count": 0, "waits": True}] * MANY)[-1]
        cluster.reached(last, "Waiting", timeout=1200)
        until(lambda: client.workflow("steps").status == "Waiting")
        print(f"Idle with {MANY:,} runs waiting:", idle_cost(node))


def is_wanted(part):
    return part in (sys.argv[1:] or [part])


def main():
    print("| Saved steps a second | Aurora | DBOS | Aurora / DBOS |\n|---|---|---|---|")
    with Postgres() as postgres, tempfile.TemporaryDirectory() as folder:
        places = {
            "PostgreSQL": postgres.new_database,
            "SQLite": lambda: f"sqlite:///{tempfile.mkdtemp(dir=folder)}/bench.db",
        }
        for (name, new), workflows in product(places.items(), (1, 8) if is_wanted("rates") else ()):
            pairs = [
                (our_rate(new(), workflows), their_rate(new(), workflows)) for _ in range(ROUNDS)
            ]
            rates = " | ".join(spread(values) for values in zip(*pairs, strict=True))
            ratio = spread([ours / theirs for ours, theirs in pairs], 2)
            print(f"| {name}, {workflows} at once | {rates} | {ratio} |")
        if is_wanted("waits"):
            replay_and_waits(postgres.new_database())


if __name__ == "__main__":
    main()
