"""The same measurements for every contender."""

import random
import statistics
import time


def runs_a_second(contender, count):
    contender.run_many(50)
    started = time.perf_counter()
    contender.run_many(count)
    rate = count / (time.perf_counter() - started)
    contender.check(count)
    return rate


def start_latencies(contender, count=200):
    """The median and the 99th percentile, in ms, from a submit to the job's first line."""
    latencies = []
    for _ in range(count + 10):
        time.sleep(random.uniform(0.01, 0.03))  # out of step with any polling
        submitted, began = contender.run_one()
        latencies.append((began - submitted) * 1000)
    return statistics.median(latencies[10:]), statistics.quantiles(latencies[10:], n=100)[98]


def spread(values, digits=0):
    """The median, with the lowest and the highest."""
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:,.{digits}f} ({low:,.{digits}f} to {high:,.{digits}f})"
