"""Runs uv, and turns its failures into short messages."""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from aurora_config.variables import without_settings
from aurora_hosting.errors import AuroraError
from aurora_hosting.packages.credentials import masked
from aurora_hosting.packages.indexes import with_indexes
from aurora_hosting.supervisor.os.system import system

_LONGEST_REASON = 700
_FIXED = {"UV_PYTHON_DOWNLOADS": "never", "UV_NO_WRAP": "1", "GIT_TERMINAL_PROMPT": "0"}
# These would tie an environment to the cache or to the node's own packages.
_UNWANTED = {"UV_LINK_MODE", "UV_SYSTEM_PYTHON", "UV_REQUIRE_HASHES", "PYTHONPATH", "VIRTUAL_ENV"}
_UNWANTED |= {"UV_NO_VERIFY_HASHES"}  # This one would switch off the check of the lock's hashes.
_NO_ANSWER = re.compile(
    r"error sending request|HTTP status server error|network was disabled|"
    r"Network connectivity is disabled|Could not resolve host|Failed to connect to"
)
_NO_BUILD = re.compile(r"building (from source|source distributions).* disabled", re.IGNORECASE)


class UvError(AuroraError):
    """uv failed. The message is a short form of uv's output."""

    def __init__(self, output: str) -> None:
        self.output = output
        reason = " ".join(re.sub(r"(?m)^\s*(error|cause|hint):", "", _joined(output)).split())
        if len(reason) > _LONGEST_REASON:
            reason = f"{reason[: _LONGEST_REASON // 2]} ... {reason[-_LONGEST_REASON // 2 :]}"
        super().__init__(reason)

    @property
    def reached_no_index(self) -> bool:
        return bool(_NO_ANSWER.search(self.output))

    @property
    def needs_build(self) -> bool:
        return bool(_NO_BUILD.search(self.output))


def uv_environment(index_options: Sequence[str]) -> dict[str, str]:
    # A package's build script must not see the node's connection string.
    inherited = without_settings(os.environ)
    kept = {name: value for name, value in inherited.items() if name not in _UNWANTED}
    return with_indexes(index_options, kept) | _FIXED


def run_uv(
    arguments: Sequence[str | Path],
    index_options: Sequence[str],
    timeout: float,
    defaults: Mapping[str, str] | None = None,
    forced: Mapping[str, str] | None = None,
) -> str:
    """Run uv and return its output, or raise UvError if it fails.

    uv and its child processes end when this call returns, or when this process dies.
    """
    from uv import find_uv_bin

    environment = {**(defaults or {}), **uv_environment(index_options), **(forced or {})}
    try:
        command = [find_uv_bin(), "--quiet", "--color=never", *map(str, arguments)]
        # The working folder is empty, so that uv reads no settings of a surrounding project.
        with (
            tempfile.TemporaryDirectory(prefix="aurora-", ignore_cleanup_errors=True) as folder,
            system.tethered(command, environment, folder) as process,
        ):
            output = process.communicate(timeout=max(timeout, 0))[0]
    except subprocess.TimeoutExpired:
        raise UvError("uv did not finish in the time allowed.") from None
    except OSError as error:
        raise UvError(f"Cannot start uv: {error}") from None
    if process.returncode:
        text = output.decode(errors="replace").strip() or system.describe_exit(process.returncode)
        raise UvError(masked(text, environment))
    return output.decode(errors="replace")


def _joined(output: str) -> str:
    """End each of uv's messages with a full stop, because they are joined into one line."""
    return re.sub(r"(?<![.\s])(?=\s*\n\s*(cause|hint):|\Z)", ".", output)
