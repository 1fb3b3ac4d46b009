"""Fails when a disk is nearly full. A plain script: it knows nothing of Aurora.

aurora publish examples/disk_space.py --repeat 5m --retries 3 -- /var --least-free-mb 500
"""

import argparse
import shutil
import sys

parser = argparse.ArgumentParser()
parser.add_argument("folder", nargs="?", default=".")
parser.add_argument("--least-free-mb", type=int, default=100)
arguments = parser.parse_args()

usage = shutil.disk_usage(arguments.folder)
print(f"{usage.free >> 20:,} MB of {usage.total >> 20:,} MB are free")
if usage.free >> 20 < arguments.least_free_mb:
    sys.exit(f"That is less than {arguments.least_free_mb:,} MB.")
