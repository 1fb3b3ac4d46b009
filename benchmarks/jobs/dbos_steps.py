"""Prints the seconds that workflows of so many steps take: dbos_steps.py URL COUNT WORKFLOWS"""

import sys
import time

from dbos import DBOS

DBOS(config={"name": "bench", "system_database_url": sys.argv[1], "log_level": "ERROR"})


@DBOS.step()
def step(number: int) -> int:
    return number


@DBOS.workflow()
def steps(count: int) -> float:
    started = time.perf_counter()
    assert sum(step(number) for number in range(count)) == sum(range(count))
    return time.perf_counter() - started


DBOS.launch()
steps(100)
started = time.perf_counter()
handles = [DBOS.start_workflow(steps, int(sys.argv[2])) for _ in range(int(sys.argv[3]))]
assert all(handle.get_result() for handle in handles)
print(time.perf_counter() - started)
DBOS.destroy()
