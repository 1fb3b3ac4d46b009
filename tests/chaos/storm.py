"""Draws faults from a seed, and lets them overlap."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

from tests.chaos.faults import ERROR_TRIGGERS, FAULTS
from tests.chaos.machines import LEASE
from tests.chaos.world import DATABASE_AWAY

MEAN_GAP = 0.8
MOST_AT_ONCE = 4
LARGEST_BACKLOG = 600
LONGEST_LULL = 10


class Storm:
    """The seed fixes the faults and their lengths. What each one hits depends on timing too."""

    def __init__(self, world, random, only=()):
        self.counts = Counter()
        self._world = world
        self._random = random
        self._faults = [
            fault
            for fault in FAULTS
            if fault.applies(world) and (fault.name in only if only else fault.weight)
        ]
        if not self._faults:
            raise SystemExit("None of these faults applies to this database.")
        self._busy = set()
        self._changed = threading.Condition()
        if world.postgres:
            world.query(ERROR_TRIGGERS)

    def rage(self, count, stop):
        """Returns once so many faults have struck, or `stop` is set, and all is mended."""
        weights = [fault.weight or 3 for fault in self._faults]
        with ThreadPoolExecutor(MOST_AT_ONCE) as pool:
            active = []
            while self.counts.total() < count and not stop.is_set():
                [fault] = self._random.choices(self._faults, weights)
                random = Random(self._random.random())
                seconds = _length(fault, random)
                stop.wait(random.uniform(0, 2 * MEAN_GAP))
                self._let_cluster_catch_up(stop)
                machine, parts = self._reserve(fault, random)
                struck = threading.Event()
                job = pool.submit(self._strike, fault, machine, parts, seconds, random, struck)
                struck.wait()
                active = [each for each in [*active, job] if not each.done() or each.result()]
            for job in active:
                job.result()

    def _let_cluster_catch_up(self, stop):
        """Else, on a slow machine, faults would meet only queued runs and starting nodes."""
        deadline = time.monotonic() + LONGEST_LULL
        with suppress(*DATABASE_AWAY):
            while self._is_behind() and time.monotonic() < deadline:
                stop.wait(0.3)

    def _is_behind(self):
        starting = sum(not machine.has_joined for machine in self._world.machines)
        return starting > 1 or self._world.count_live() > LARGEST_BACKLOG

    def _reserve(self, fault, random):
        machines = random.sample(self._world.machines, len(self._world.machines))
        if fault.isolates:  # which tests nothing on a node that is idle
            marks = self._world.latest_marks()
            machines.sort(key=lambda machine: -marks.count(f" {machine.name} "))
        with self._changed:
            while True:
                master = self._world.master() if fault.target == "master" else None
                for machine in [master] if master else machines:
                    needed = machines if fault.target == "all" else [machine]
                    parts = {(fault.part, each.name) for each in needed}
                    if self._busy.isdisjoint(parts):
                        self._busy |= parts
                        return machine, parts
                self._changed.wait(0.3)

    def _strike(self, fault, machine, parts, seconds, random, struck):
        where = "all" if fault.target == "all" else machine.name
        try:
            for _ in fault.act(self._world, machine, random):
                self.counts[fault.name] += 1
                self._note(f"{fault.name} {where} for {seconds:.2f} s")
                struck.set()
                time.sleep(seconds)
            self._note(f"{fault.name} {where} is over")
        finally:
            struck.set()
            with self._changed:
                self._busy -= parts
                self._changed.notify()

    def _note(self, text):
        with (self._world.folder / "faults").open("a") as file:
            print(f"{time.monotonic():.3f} {time.time():.3f} {text}", file=file)


def _length(fault, random):
    """Near the lease, where the close calls are, or long enough for another attempt to begin."""
    if fault.isolates and random.random() < 0.5:
        return LEASE * random.uniform(2.5, 4)
    return LEASE * random.triangular(0, 2.2, 1)
