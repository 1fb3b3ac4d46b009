import subprocess
import sys
from pathlib import Path

import pytest

from aurora_hosting.common.examples import EXAMPLES


def test_users_code_passes_strict_mypy(tmp_path):
    pytest.importorskip("mypy")
    files = [Path(__file__).with_name("typed_usage.py"), *(EXAMPLES / "patterns").glob("*.py")]
    command = [sys.executable, "-m", "mypy", "--strict", *files]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
