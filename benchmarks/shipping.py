"""An `apply` that changes nothing, and a large bundle: python -m benchmarks.shipping"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import pairwise

import psutil

from tests.rigs.cluster import Cluster, Place
from tests.rigs.postgres import Postgres

MB = 1 << 20
WORKFLOW = """from aurora_workflows import workflow

@workflow(cron="{} 6 1 1 *", retries=3)
def job_{}(day: int = 1): ...
"""


def command(cluster, *arguments):
    """The seconds that `aurora` takes, and its largest size in MB."""
    started, largest = time.perf_counter(), 0
    words = [sys.executable, "-m", "aurora_hosting", *map(str, arguments)]
    variables = {**os.environ, **cluster.place.environment}
    process = psutil.Popen(words, env=variables, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        largest = max(largest, process.memory_info().rss)
        time.sleep(0.02)
    assert process.returncode == 0
    return time.perf_counter() - started, largest // MB


def unchanged_apply(cluster):
    (folder := cluster.folder / "many").mkdir()
    for number in range(200):
        (folder / f"job_{number}.py").write_text(WORKFLOW.format(number % 60, number))
    command(cluster, "apply", folder)
    print(f"An apply of 200 unchanged workflows: {command(cluster, 'apply', folder)[0]:.1f} s")


def large_bundle(cluster):
    (folder := cluster.folder / "large").mkdir()
    (folder / "main.py").touch()
    with (folder / "data").open("wb") as file:
        file.writelines(os.urandom(MB) for _ in range(200))
    node = cluster.start_node("bench").handle
    print("Publishing 200 MB: {:.1f} s, at most {} MB".format(*command(cluster, "publish", folder)))
    run, beats, largest = cluster.client.start("large"), set(), 0
    while not (run := cluster.client.run(run)).ended:
        beats.add(cluster.node("bench").last_seen_at)
        largest = max(largest, node.memory_info().rss)
        time.sleep(0.05)
    assert run.status == "Completed"
    gap = max((later - earlier).total_seconds() for earlier, later in pairwise(sorted(beats)))
    seconds = (run.finished_at - run.created_at).total_seconds()
    print(f"Loading it: {seconds:.1f} s, at most {largest // MB} MB, heartbeats {gap:.2f} s apart")


def main():
    with (
        Postgres() as postgres,
        tempfile.TemporaryDirectory() as folder,
        closing(Cluster(Place(postgres.new_database()), folder)) as cluster,
    ):
        unchanged_apply(cluster)
        large_bundle(cluster)


if __name__ == "__main__":
    main()
