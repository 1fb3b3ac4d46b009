"""How long a cluster with default settings takes to get over a killed master.

    python -m benchmarks.failover [--kills N] [--db CONNECTION]

Without --db it starts a private PostgreSQL server.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack, closing

from tests.rigs.cluster import Cluster, Place
from tests.rigs.postgres import Postgres
from tests.rigs.waiting import until

GOAL = 7.5
HEARTBEAT = 1.0


def fail_over(cluster, master, run, attempt):
    """Seconds from the kill to a new master, and to the first stored line of the next attempt."""
    killed = time.monotonic()
    master.kill()
    until(lambda: any(n.role == "master" and n.pid != master.pid for n in cluster.client.nodes()))
    elected = time.monotonic()
    cluster.executor_of(run, attempt + 1)
    return elected - killed, time.monotonic() - killed


def measure(cluster, kills):
    cluster.publish_gated("job", retries=kills)
    run = cluster.client.start("job")
    master = cluster.start_node("node-0")
    for number in range(1, kills + 1):
        cluster.executor_of(run, number)
        backup = cluster.start_node(f"node-{number}")
        # The kills are spread over the time between heartbeats. The first is the worst case.
        name = cluster.master()
        seen = cluster.node(name).last_seen_at
        until(lambda name=name, seen=seen: cluster.node(name).last_seen_at != seen)
        time.sleep(HEARTBEAT * (number - 1) / kills)
        yield fail_over(cluster, master, run, number)
        master = backup


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=5)
    parser.add_argument("--db", help="an empty database")
    arguments = parser.parse_args()
    restarts = []
    with ExitStack() as stack:
        connection = arguments.db or stack.enter_context(Postgres()).new_database()
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        cluster = stack.enter_context(closing(Cluster(Place(connection), folder)))
        for elected, restarted in measure(cluster, arguments.kills):
            print(f"new master after {elected:.2f} s, run restarted after {restarted:.2f} s")
            restarts.append(restarted)
    median, worst = statistics.median(restarts), max(restarts)
    print(f"restart: median {median:.2f} s, worst {worst:.2f} s, goal {GOAL} s")


if __name__ == "__main__":
    main()
