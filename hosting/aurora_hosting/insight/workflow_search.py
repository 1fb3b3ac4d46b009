"""Searches and groups workflows by their names, descriptions, owners, labels and teams."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar, get_args

from aurora_hosting.errors import InputError
from aurora_hosting.models import WorkflowSummary
from aurora_hosting.options import Options
from aurora_hosting.options.values import labels

T = TypeVar("T")

Described = Options | WorkflowSummary
Grouping = Literal["owner", "label", "team"]

NONE = "none"  # As a filter, it finds the workflows that have no owner, no label or no team.


@dataclass(frozen=True)
class WorkflowSearch:
    """What a workflow must have. All texts are casefolded."""

    words: Sequence[str]
    values: Sequence[tuple[Grouping, str]]

    @classmethod
    def of(
        cls,
        search: str | None = None,
        owner: str | None = None,
        label: str | Sequence[str] = (),
        team: str | None = None,
    ) -> "WorkflowSearch":
        values: list[tuple[Grouping, str]] = [("owner", owner or ""), ("team", team or "")]
        for given in [label] if isinstance(label, str) else label:
            try:
                values += [("label", one) for one in labels(given) or [given]]
            except ValueError as error:
                raise InputError(f"Bad --label: {error}") from None
        folded = [(by, " ".join(value.casefold().split())) for by, value in values]
        return cls((search or "").casefold().split(), [pair for pair in folded if pair[1]])

    def finds(self, name: str, workflow: Described) -> bool:
        for by, wanted in self.values:
            if wanted not in map(str.casefold, values_of(workflow, by) or [NONE]):
                return False
        if not self.words:
            return True
        texts = name, workflow.description, workflow.owner, workflow.team
        text = " ".join([*filter(None, texts), *workflow.labels, *workflow.tags]).casefold()
        return all(word in text for word in self.words)

    def rank(self, name: str) -> int:
        """Return 0 if the name starts with the words, 1 if it has them all, and else 2."""
        folded = name.casefold()
        if folded.startswith(" ".join(self.words)):
            return 0
        return 1 if all(word in folded for word in self.words) else 2


def check_grouping(given: str) -> Grouping:
    known: tuple[Grouping, ...] = get_args(Grouping)
    for grouping in known:
        if grouping == given.strip().lower():
            return grouping
    raise InputError(f"Workflows cannot be grouped by {given[:100]!r}. Use owner, label or team.")


def values_of(workflow: Described, by: Grouping) -> list[str]:
    if by == "label":
        return workflow.labels
    value = workflow.owner if by == "owner" else workflow.team
    return [value] if value else []


def grouped(items: Iterable[T], values: Callable[[T], list[str]]) -> dict[str | None, list[T]]:
    """Return the items of each value, sorted by value. Those without one come last, under None.

    An item with several values is in several groups. A group has the first spelling of its value.
    """
    groups: dict[str, tuple[str, list[T]]] = {}
    others = []
    for item in items:
        if not (own := values(item)):
            others.append(item)
        for value in own:
            groups.setdefault(value.casefold(), (value, []))[1].append(item)
    found: dict[str | None, list[T]] = dict(groups[key] for key in sorted(groups))
    return found | {None: others} if others else found
