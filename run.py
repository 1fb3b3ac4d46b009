"""Sets up .venv beside this file, with nothing but Python, and runs the demo or the tests in it.

python run.py demo
python run.py test [PYTEST OPTIONS]
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
# What to install, and what to run. Most tests wait for processes, so they outnumber the cores.
TARGETS = {
    "demo": (".", ["aurora_hosting", "demo"]),
    "test": (".[test]", ["pytest", "--numprocesses", "4", "--dist", "worksteal"]),
}


def main(target="", *arguments):
    if target not in TARGETS:
        return __doc__
    requirement, command = TARGETS[target]
    steps = [] if PYTHON.with_name("activate").exists() else [[sys.executable, "-m", "venv", VENV]]
    steps.append([PYTHON, "-m", "pip", "install", "--quiet", "--editable", requirement])
    print("Installing into .venv ...", file=sys.stderr)
    for step in [*steps, [PYTHON, "-m", *command, *arguments]]:
        if exit_code := subprocess.call(step, cwd=ROOT):
            return exit_code
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
