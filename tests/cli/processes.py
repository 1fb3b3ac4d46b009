"""The command as a process of its own."""

import os
import subprocess
import sys

from tests.rigs.console import OWN_CONSOLE, press_ctrl_c

AURORA = [sys.executable, "-m", "aurora_hosting"]
WINDOWS = sys.platform == "win32"


def spawn(*arguments, **environment):
    return subprocess.Popen(
        [*AURORA, *map(str, arguments)],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        creationflags=OWN_CONSOLE,
    )


def interrupt(process):
    press_ctrl_c(process)
    return process.communicate(timeout=60)
