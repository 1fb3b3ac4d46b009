"""Formats the cluster's overview and totals as Prometheus metrics.

Prometheus's own library is too slow for the series of many workflows.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import get_args

from fastapi import Response

from aurora_hosting.insight.models import ClusterOverview, ProblemKind, Totals
from aurora_hosting.store.cluster.nodes import NodeState

_STATES = (NodeState.ACTIVE, NodeState.DRAINING, NodeState.LOST, NodeState.STOPPED)


class Exposition(Response):
    media_type = "text/plain; version=0.0.4; charset=utf-8"


@dataclass(frozen=True)
class Metrics:
    overview: ClusterOverview
    totals: Totals

    def text(self) -> str:
        return "".join([*self._cluster(), *self._runs(), *self._nodes(), *self._workflows()])

    def _cluster(self) -> Iterator[str]:
        now = self.overview
        for name, meaning, value in (
            ("master_up", "1 while a node holds the lease.", now.master is not None),
            ("paused", "1 while the cluster is paused.", now.paused),
            ("workflows", "Published workflows.", now.workflows),
            ("runs_pending", "Runs that are ready to start or being loaded.", now.pending),
            ("runs_running", "Runs whose code is running.", now.running),
            ("runs_waiting", "Runs that wait without a process.", now.waiting),
            ("runs_unhandled", "Failed runs that nobody has handled.", now.unhandled),
            ("queue_age_seconds", "How long the oldest ready run has waited.", now.queue_age),
        ):
            yield _family("gauge", name, meaning, [("", value)])
        counts = ((kind, now.problem_counts.get(kind, 0)) for kind in get_args(ProblemKind))
        yield _by("kind", "gauge", "problems", "What `aurora status` lists.", counts)

    def _runs(self) -> Iterator[str]:
        for end in ("completed", "failed", "cancelled"):
            count = getattr(self.totals, end)
            yield _family("counter", f"runs_{end}", f"Runs that ended {end}.", [("", count)])
        within = self.totals.completed_within.items()
        tops = (("+Inf" if math.isinf(top) else top, count) for top, count in within)
        samples = [(f'_bucket{{le="{top}"}}', count) for top, count in tops]
        yield _family(
            "histogram",
            "run_duration_seconds",
            "From the start to the end of each completed run.",
            [*samples, ("_count", samples[-1][1]), ("_sum", self.totals.duration)],
        )

    def _nodes(self) -> Iterator[str]:
        now, nodes = self.overview.now, self.overview.nodes
        counts = ((state, sum(node.state == state for node in nodes)) for state in _STATES)
        yield _by("state", "gauge", "nodes", "Nodes in each state.", counts)
        for name, meaning, values in (
            ("up", "1 if it is active or draining.", [n.state in _STATES[:2] for n in nodes]),
            ("score", "Its free capacity, from 0 to 100.", [n.score for n in nodes]),
            ("slots", "Runs that it takes at once.", [n.slots for n in nodes]),
            ("running", "Runs that it holds.", [n.running for n in nodes]),
            (
                "silence_seconds",
                "Time since its last heartbeat.",
                [max((now - n.last_seen_at).total_seconds(), 0) for n in nodes],
            ),
        ):
            pairs = zip((node.name for node in nodes), values, strict=True)
            yield _by("node", "gauge", f"node_{name}", meaning, pairs)

    def _workflows(self) -> Iterator[str]:
        workflows = self.totals.workflows
        for name, field, meaning in (
            ("runs_completed", "completed", "Its runs that completed."),
            ("runs_failed", "failed", "Its runs that failed."),
            ("duration_seconds", "duration", "What its completed runs took in all."),
        ):
            pairs = ((one.name, getattr(one, field)) for one in workflows)
            yield _by("workflow", "counter", f"workflow_{name}", meaning, pairs)
        failing = ((one.name, 1) for one in workflows if one.is_failing)
        meaning = "Present while its last run to end is one that failed."
        yield _by("workflow", "gauge", "workflow_failing", meaning, failing)
        unhandled = ((one.name, one.unhandled) for one in workflows if one.unhandled)
        meaning = "Its failed runs that nobody has handled. Present while it has any."
        yield _by("workflow", "gauge", "workflow_runs_unhandled", meaning, unhandled)


def _family(kind: str, name: str, meaning: str, samples: Iterable[tuple[str, float]]) -> str:
    """Return the lines of one metric. A sample has the text that follows the name, and a value."""
    name = f"aurora_{name}{'_total' * (kind == 'counter')}"
    lines = [f"{name}{rest} {float(value)}\n" for rest, value in samples]
    return f"# HELP {name} {meaning}\n# TYPE {name} {kind}\n{''.join(lines)}"


def _by(label: str, kind: str, name: str, meaning: str, values: Iterable[tuple[str, float]]) -> str:
    samples = ((f'{{{label}="{_escaped(key)}"}}', value) for key, value in values)
    return _family(kind, name, meaning, samples)


def _escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")
