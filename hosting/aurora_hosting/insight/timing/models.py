"""What the client returns about lengths and coming runs. Lengths are in seconds."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from aurora_hosting.models import Status

Source = Literal["cron", "at", "repeat", "service", "retry", "after", "live"]
ClashKind = Literal["slots", "pool", "overlap", "deadline"]


@dataclass(frozen=True)
class RunLength:
    run_id: int
    workflow: str
    team: str | None
    status: Status
    started_at: datetime
    finished_at: datetime | None
    seconds: float  # so far, if the run is live
    usual_seconds: float | None
    is_slow: bool  # True if the run is far above the usual length
    is_partial: bool  # True for a retry, a continued run, or a run of one step


@dataclass(frozen=True)
class Durations:
    workflow: str
    usual_seconds: float | None
    runs: list[RunLength]  # the last ended runs, oldest first


@dataclass(frozen=True)
class SlowRuns:
    """Each list has at most one ended and one live run of each workflow: the longest."""

    since: datetime
    slowest: list[RunLength]
    unusual: list[RunLength]  # far above their usual length; the live ones come first
    unusual_count: int  # with those that the limit has left out
    notes: list[str]  # which runs were not compared, in sentences for people


@dataclass  # A frozen one takes three times as long to make, and a forecast has thousands.
class DueTime:
    workflow: str
    due_at: datetime
    source: Source
    is_estimate: bool  # True if the time depends on the end of another run
    usual_seconds: float | None
    starts_at: datetime | None  # the expected start, or None if it will probably be skipped
    ends_at: datetime | None
    pool: str | None
    team: str | None
    run_id: int | None  # set if the run exists already
    reason: str | None  # why a run could not start now
    clashes: list[ClashKind]
    has_more: bool  # True if the limit has left out the workflow's later due times


@dataclass(frozen=True)
class Clash:
    kind: ClashKind
    at: datetime  # the first time
    times: int  # how often the same clash occurs
    workflows: list[str]  # at most ten
    message: str


@dataclass(frozen=True)
class Forecast:
    since: datetime
    until: datetime
    due_times: list[DueTime]  # the earliest first
    live: list[DueTime]  # the runs that have begun, with their expected ends
    slots: int  # those of the active nodes
    load: list[int]  # the most runs at once in each of 96 equal parts of the time
    clashes: list[Clash]  # the first hundred
    clash_count: int
    notes: list[str]  # what is missing from the forecast, in sentences for people
