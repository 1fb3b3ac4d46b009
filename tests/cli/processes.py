"""The command as a process of its own."""

import os
import signal
import subprocess
import sys

AURORA = [sys.executable, "-m", "aurora_hosting"]
WINDOWS = sys.platform == "win32"


def spawn(*arguments, **environment):
    return subprocess.Popen(
        [*AURORA, *map(str, arguments)],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        creationflags=subprocess.CREATE_NEW_PROCESS_GROUP if WINDOWS else 0,
        # A test runner in the background would pass on that it ignores Ctrl+C.
        preexec_fn=None if WINDOWS else lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def interrupt(process):
    process.send_signal(signal.CTRL_BREAK_EVENT if WINDOWS else signal.SIGINT)
    return process.communicate(timeout=60)
