"""Tells a trigger that fires on its own workflow's writes from one that is merely busy.

Both have event after event while runs are live. So firing stops for a while: events from outside
keep coming, and the workflow's own do not.
"""

from dataclasses import dataclass, replace

from aurora_hosting.store.triggers import Activity

MOST_GENERATIONS = 20
TRIAL_GENERATIONS = 3
QUIET_SECONDS = 10.0


@dataclass(frozen=True)
class Feedback:
    generations: int = 0  # since nothing was last live or waiting
    last_run: int = 0  # a generation is over when the runs up to this one have ended
    silences: int = 0
    quiet_since: float | None = None
    pulse: object = None
    fired_at: float | None = None
    gap: float = 0  # the longest between two firings

    @property
    def is_listening(self) -> bool:
        return self.generations >= MOST_GENERATIONS

    @property
    def is_self_feeding(self) -> bool:
        """One silence may be the end of a burst. A second, after more runs, is no chance."""
        return self.silences > 1

    def after_firing(self, activity: Activity, now: float) -> "Feedback":
        gap = 0 if self.fired_at is None else now - self.fired_at
        fired = replace(self, fired_at=now, gap=max(self.gap, gap))
        if activity.oldest_live is not None and activity.oldest_live <= self.last_run:
            return fired
        return replace(fired, generations=self.generations + 1, last_run=activity.newest or 0)

    def after_listening(self, activity: Activity, pulse: object, now: float) -> "Feedback":
        """`activity` must have been read before `pulse`."""
        if activity.oldest_live is not None:
            return replace(self, quiet_since=None)
        if self.quiet_since is None:
            return replace(self, quiet_since=now, pulse=pulse)
        if pulse != self.pulse:
            return Feedback()
        if now - self.quiet_since < max(QUIET_SECONDS, 3 * self.gap):
            return self
        trial = MOST_GENERATIONS - TRIAL_GENERATIONS
        return Feedback(trial, self.last_run, self.silences + 1, gap=self.gap)
