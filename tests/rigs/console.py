"""Ctrl+C for one process."""

import signal
import subprocess
import sys

OWN_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)  # creation flags
# As NSSM stops a service: to every process on its console.
CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1])) and kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def press_ctrl_c(process):
    if OWN_CONSOLE:
        command = [sys.executable, "-c", CTRL_C, str(process.pid)]
        subprocess.check_call(command, creationflags=subprocess.DETACHED_PROCESS)
    else:
        process.send_signal(signal.SIGINT)
