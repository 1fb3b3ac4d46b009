"""Aurora beside RQ, in turns within one run: python -m benchmarks"""

import argparse

from benchmarks.contenders.aurora import aurora
from benchmarks.contenders.rq import rq
from benchmarks.measures import runs_a_second, spread, start_latencies
from tests.rigs.postgres import Postgres

MEASURES = ("Runs a second", "Start, median ms", "Start, 99th percentile ms")


def measure(system, count):
    with system as contender:
        return runs_a_second(contender, count), *start_latencies(contender)


def best_worker_count():
    rates = {}
    for workers in (1, 2, 3, 4, 8):
        with rq(workers) as contender:
            rates[workers] = runs_a_second(contender, 300)
    print("RQ's runs a second, by workers:", {n: round(rate) for n, rate in rates.items()})
    return max(rates, key=rates.get)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    workers = best_worker_count()
    ours, theirs = [], []
    with Postgres() as postgres:
        for _ in range(rounds):
            ours.append(measure(aurora(postgres.new_database()), 5000))
            theirs.append(measure(rq(workers), 1000))
    print(f"| | Aurora on PostgreSQL | RQ, {workers} workers | Aurora / RQ |\n|---|---|---|---|")
    for index, name in enumerate(MEASURES):
        pairs = [(a[index], b[index]) for a, b in zip(ours, theirs, strict=True)]
        columns = [spread(values, 1 if index else 0) for values in zip(*pairs, strict=True)]
        print(f"| {name} | {' | '.join(columns)} | {spread([a / b for a, b in pairs], 2)} |")


if __name__ == "__main__":
    main()
