import time


def first_line() -> float:
    return time.time()
