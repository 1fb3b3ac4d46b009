"""A workflow's execution options."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from functools import lru_cache
from typing import Literal

from aurora_workflows.durations import format_duration


class Mode(StrEnum):
    MANUAL = "manual"
    ONCE = "once"
    AT = "at"
    REPEAT = "repeat"
    CRON = "cron"
    ALWAYS = "always"


@dataclass(frozen=True)
class Options:
    """Durations are in seconds."""

    timezone: str
    mode: Mode = Mode.MANUAL
    at: str | None = None
    repeat: float | None = None
    cron: list[str] = field(default_factory=list)
    missed: Literal["once", "skip", "all"] = "once"
    missed_within: float | None = None
    overlap: Literal["skip", "queue", "replace"] = "skip"
    tags: list[str] = field(default_factory=list)
    retries: int = 0
    retry_delay: float = 5
    timeout: float | None = None
    lost_after: float | None = None
    deadline: float | None = None
    memory: int | None = None
    concurrency: int = 1
    title: str | None = None
    priority: int = 0
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    secret_env: dict[str, str] = field(default_factory=dict)
    workdir: str | None = None
    python: str | None = None  # the code's requires-python

    def to_json(self) -> str:
        """Leaves the defaults out, because every run keeps a copy."""
        defaults = asdict(Options(timezone=""))
        return json.dumps({k: v for k, v in asdict(self).items() if v != defaults[k]})

    def describe_schedule(self) -> str:
        if self.mode == Mode.CRON:
            return f"cron {' | '.join(self.cron)} ({self.timezone})"
        if self.mode == Mode.AT:
            return f"at {self.at}"
        if self.mode == Mode.REPEAT:
            return f"repeat {format_duration(self.repeat or 0)}"
        return str(self.mode)


@lru_cache(maxsize=4096)
def load_options(text: str) -> Options:
    return Options(**json.loads(text))
