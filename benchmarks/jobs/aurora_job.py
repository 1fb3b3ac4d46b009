import time

from aurora_workflows import workflow


@workflow(concurrency=0)
def first_line() -> float:
    return time.time()
