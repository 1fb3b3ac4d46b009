"""Runs a workflow inside a test, with skipped time, given signals and replaced tasks."""

from aurora_workflows.testing._records import Outcome, Sent, Signal, Started, TaskRun
from aurora_workflows.testing._simulation import Simulation, StuckError

__all__ = ["Outcome", "Sent", "Signal", "Simulation", "Started", "StuckError", "TaskRun"]
