"""Prints the seconds that so many steps take: dbos_steps.py URL COUNT"""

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
print(steps(int(sys.argv[2])))
DBOS.destroy()
