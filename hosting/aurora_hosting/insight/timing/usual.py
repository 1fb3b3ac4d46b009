"""Defines a workflow's usual length, and which runs are far above it."""

from collections.abc import Iterable, Sequence
from statistics import median
from weakref import WeakKeyDictionary

from aurora_hosting.common.instants import SECOND
from aurora_hosting.store.reports import lengths
from aurora_hosting.store.reports.lengths import NamedWorkflow
from aurora_hosting.store.reports.overview import WorkflowState
from aurora_hosting.store.sql.database import Database

SLOW_FACTOR = 2
SLOW_MARGIN = 10 * SECOND  # A short job often doubles its length, and nobody waits for it.

# For each connection and workflow, this has the last end and the usual length as of that end.
_known: WeakKeyDictionary[Database, dict[int, tuple[int | None, int | None]]] = WeakKeyDictionary()


def usual_lengths(database: Database, workflow_ids: Iterable[int]) -> dict[int, int]:
    """Return the median of each workflow's recent lengths, if it has a completed run."""
    recent = lengths.recent_lengths(database, workflow_ids)
    return {workflow_id: max(round(median(own)), 0) for workflow_id, own in recent.items()}


def remembered_lengths(
    database: Database, workflows: Sequence[WorkflowState] | Sequence[NamedWorkflow]
) -> dict[int, int | None]:
    """Like `usual_lengths`, but read only the workflows with an end since the last call."""
    known = _known.setdefault(database, {})
    stale = [one for one in workflows if known.get(one.id, (0,))[0] != one.last_ended_at]
    found = usual_lengths(database, (one.id for one in stale)) if stale else {}
    known.update((one.id, (one.last_ended_at, found.get(one.id))) for one in stale)
    return {one.id: known[one.id][1] for one in workflows}


def is_slow(length: int, usual: int | None) -> bool:
    return usual is not None and length >= max(SLOW_FACTOR * usual, usual + SLOW_MARGIN)


def in_seconds(length: int | None) -> float | None:
    return None if length is None else length / SECOND
