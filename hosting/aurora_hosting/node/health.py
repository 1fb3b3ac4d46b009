"""How much room this machine has."""

import psutil

UNKNOWN = 50


def measure_health() -> int:
    """From 1 to 100: the mean of the free shares of CPU, since the last call, and memory."""
    try:
        used = (psutil.cpu_percent() + psutil.virtual_memory().percent) / 2
    except (OSError, psutil.Error):
        return UNKNOWN
    return max(round(100 - used), 1)
