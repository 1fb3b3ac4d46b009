"""`aurora-node`, with `time.time` off by the seconds in the file that CLOCK_OFFSET names.

libfaketime 0.9.10 cannot do this: under it, Python 3.11 either fails to sleep or never wakes.
"""

import os
import time
from pathlib import Path

if __name__ == "__main__":
    offset, true_time_ns = Path(os.environ["CLOCK_OFFSET"]), time.time_ns
    time.time_ns = lambda: true_time_ns() + int(offset.read_text()) * 10**9
    time.time = lambda: time.time_ns() / 10**9

    from aurora_hosting.cli.node_command import main

    main()
