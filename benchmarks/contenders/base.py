from abc import ABC, abstractmethod
from pathlib import Path

JOBS = Path(__file__).parent.parent / "jobs"


class Contender(ABC):
    """A system whose workers are up and idle. Its job returns the time of its first line."""

    @abstractmethod
    def run_one(self) -> tuple[float, float]:
        """Run one job. The times just before it was submitted, and of its first line."""

    @abstractmethod
    def run_many(self, count: int) -> None:
        """Submit so many jobs, and return once all their results are durable."""

    @abstractmethod
    def check(self, count: int) -> None:
        """Fail unless the last so many jobs succeeded."""
