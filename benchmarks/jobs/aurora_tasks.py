import time

from aurora_workflows import task, wait_for_signal, workflow


@task
def step(number: int) -> int:
    return number


@workflow(concurrency=0)
def steps(count: int, waits: bool = False) -> float:
    """Returns the seconds that its steps took, in its last replay."""
    started = time.perf_counter()
    assert sum(step(number) for number in range(count)) == sum(range(count))
    seconds = time.perf_counter() - started
    if waits:
        wait_for_signal("go")
    return seconds
