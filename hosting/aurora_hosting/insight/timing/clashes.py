"""Finds the times at which the expected runs are in each other's way."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from aurora_hosting.common.instants import SECOND, to_datetime
from aurora_hosting.common.messages import MOST_NAMED
from aurora_hosting.insight.timing.models import Clash, ClashKind
from aurora_hosting.insight.timing.plans import Expected, Plan
from aurora_workflows.durations import format_duration

LOAD_PARTS = 96

_OUTCOMES = {"skip": "is skipped", "queue": "is queued", "replace": "replaces it"}


class Change(NamedTuple):
    """A run starts or ends. At the same time, the ends sort first."""

    at: int
    is_start: bool
    workflow: str
    run: Expected


@dataclass
class _Crowd:
    """A stretch of time in which more runs are expected than fit."""

    at: int
    peak: int = 0
    workflows: set[str] = field(default_factory=set)


def changes_of(plans: Sequence[Plan], now: int) -> list[Change]:
    changes: list[Change] = []
    for plan in plans:
        name = plan.workflow.name
        for run in (*plan.live, *plan.coming):
            if run.holds_slot and run.end > (start := max(run.start, now)):
                changes += (Change(start, True, name, run), Change(run.end, False, name, run))
    changes.sort(key=lambda change: 2 * change.at + change.is_start)
    return changes


def load_of(changes: Sequence[Change], since: int, until: int) -> list[int]:
    """Return the most runs at once in each part of the time."""
    load, running, part = [0] * LOAD_PARTS, 0, 0
    for at, is_start, _, _ in changes:
        # The end of a run belongs to the part before it.
        reached = (at - since - (not is_start)) * LOAD_PARTS // (until - since + 1)
        while part < min(reached, LOAD_PARTS - 1):
            part += 1
            load[part] = running
        running += 1 if is_start else -1
        if reached < LOAD_PARTS:
            load[part] = max(load[part], running)
    return load


def find_clashes(
    plans: Sequence[Plan],
    changes: Sequence[Change],
    slots: int,
    pools: Mapping[str, int],
    only: str | None = None,
) -> list[Clash]:
    """Return the clashes by time, or those of the workflow `only`, and mark their runs.

    `pools` has the sizes by casefolded names.
    """
    found = [one for p in plans if only in (None, p.workflow.name) for one in _own_clashes(p)]
    if slots:
        found += _crowds("slots", changes, slots, f"the nodes have {_some(slots, 'slot')}", only)
    pool_of = {p.workflow.name: pool.casefold() for p in plans if (pool := p.workflow.options.pool)}
    by_pool = defaultdict(list)
    for change in changes if pool_of else ():
        if (pool := pool_of.get(change.workflow, "")) in pools:
            by_pool[pool].append(change)
    for pool, own in by_pool.items():
        room = f"the pool {pool} has {_some(pools[pool], 'place')}"
        found += _crowds("pool", own, pools[pool], room, only)
    return sorted(found, key=lambda clash: clash.at)


def _own_clashes(plan: Plan) -> Iterator[Clash]:
    name, options = plan.workflow.name, plan.workflow.options
    for kind in ("overlap", "deadline"):
        if not (times := [run.due_at for run in plan.coming if kind in run.clashes]):
            continue
        what = f"is due while its last run is live, and the new run {_OUTCOMES[options.overlap]}"
        if kind == "deadline":
            what = f"would miss its deadline of {format_duration(options.deadline or 0)}"
        usual = format_duration(max(round(plan.length / SECOND), 1))
        message = f"{name} {what}." + f" It usually takes {usual}." * (plan.usual is not None)
        yield Clash(kind, to_datetime(times[0]), len(times), [name], message)


def _crowds(
    kind: ClashKind, changes: Sequence[Change], size: int, room: str, only: str | None
) -> Iterator[Clash]:
    """Yield a clash for each set of workflows that ever needs more than `size` places."""
    running: dict[Expected, str] = {}
    crowds: list[_Crowd] = []
    for at, is_start, workflow, run in changes:
        if not is_start:
            del running[run]
            continue
        running[run] = workflow
        if len(running) <= size:
            continue
        if is_new := len(running) == size + 1:
            crowds.append(_Crowd(at))
        for member in running if is_new else [run]:
            member.mark(kind)
            crowds[-1].workflows.add(running[member])
        crowds[-1].peak = max(crowds[-1].peak, len(running))
    alike = defaultdict(list)
    for crowd in crowds:
        if only is None or only in crowd.workflows:
            alike[frozenset(crowd.workflows)].append(crowd)
    for names, same in alike.items():
        message = f"{_some(max(one.peak for one in same), 'run')} at once, and {room}."
        yield Clash(kind, to_datetime(same[0].at), len(same), sorted(names)[:MOST_NAMED], message)


def _some(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
