"""The limits of a forecast and of a ranking."""

from aurora_hosting.errors import InputError

DUE_TIMES, MOST_DUE_TIMES = 5000, 50_000
MOST_RANKED = 1000


def check_due_times(limit: int) -> int:
    return _checked(limit, MOST_DUE_TIMES)


def check_ranked(limit: int) -> int:
    return _checked(limit, MOST_RANKED)


def _checked(limit: int, most: int) -> int:
    if not 1 <= limit <= most:
        raise InputError(f"--limit must be from 1 to {most:,} here, not {limit}.")
    return limit
