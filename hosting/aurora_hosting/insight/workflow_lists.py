"""Builds the filtered, grouped and paged lists of workflows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import TypedDict, TypeVar

from aurora_config.errors import ConfigError
from aurora_config.tags import parse_tags
from aurora_hosting.access.scope import only
from aurora_hosting.errors import InputError
from aurora_hosting.insight.limits import check_count
from aurora_hosting.insight.models import WorkflowRow
from aurora_hosting.insight.status_reasons import status_of
from aurora_hosting.insight.workflow_search import (
    WorkflowSearch,
    check_grouping,
    grouped,
    values_of,
)
from aurora_hosting.store.reports import overview
from aurora_hosting.store.reports.overview import WorkflowState
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.workflows import definitions

T = TypeVar("T")


class WorkflowFilters(TypedDict, total=False):
    tag: str | None
    name: str | None  # a part of the name; names that start with it come first
    owner: str | None
    label: str | Sequence[str]  # The workflow must have all of these.
    team: str | None
    best_first: bool  # The workflows that `search` finds by their names come first.


@dataclass(frozen=True)
class WorkflowGroup:
    name: str | None  # None for the workflows that have no owner, no label or no team
    count: int  # of its workflows on all pages
    failing: int  # how many of those have failed in their last run
    workflows: list[WorkflowRow]


@dataclass(frozen=True)
class WorkflowChoices:
    """The values that are in use, and so are worth filtering by."""

    owners: list[str]
    labels: list[str]


def matching(
    database: Database, search: str | None, status: str | None, filters: WorkflowFilters
) -> list[WorkflowState]:
    """Return the workflows that pass all filters, sorted. `status` is already checked."""
    if unknown := filters.keys() - WorkflowFilters.__annotations__.keys():
        raise TypeError(f"Workflows have no filter {min(unknown)!r}.")
    wanted = WorkflowSearch.of(search, filters.get("owner"), filters.get("label", ()))
    try:
        tags = set(parse_tags(filters.get("tag") or ""))
    except ConfigError as error:
        raise InputError(str(error)) from None
    with only(filters.get("team")):
        found = overview.workflow_states(database)
    if status == "Paused":  # A live run's status hides that its workflow is paused.
        found = [one for one in found if one.paused]
    elif status:
        stored = "Stopped" if status == "Idle" else status
        found = [one for one in found if status_of(one) == stored]
    if tags:
        found = [one for one in found if tags.issubset(one.options.tags)]
    found = [one for one in found if wanted.finds(one.name, one.options)]
    found.sort(key=lambda one: one.name.casefold())
    if part := (filters.get("name") or "").strip().casefold():
        found = [one for one in found if part in one.name.casefold()]
        found.sort(key=lambda one: not one.name.casefold().startswith(part))
    if filters.get("best_first"):
        found.sort(key=lambda one: wanted.rank(one.name))
    return found


def page_of(items: list[T], limit: int | None, offset: int) -> list[T]:
    rest = items[check_count("offset", offset, 0) :]
    return rest if limit is None else rest[: check_count("--limit", limit, 1)]


def rows_in(database: Database, states: list[WorkflowState]) -> list[WorkflowRow]:
    from aurora_hosting.insight.workflows import rows_of  # croniter is slow to import.

    return rows_of(database, states)


def groups_of(
    database: Database, states: list[WorkflowState], by: str, limit: int | None, offset: int
) -> list[WorkflowGroup]:
    """Return the groups on one page. `limit` and `offset` count workflows, and not groups."""
    grouping = check_grouping(by)
    groups = grouped(states, lambda one: values_of(one.options, grouping))
    page = page_of([(name, one) for name, own in groups.items() for one in own], limit, offset)
    rows = {row.id: row for row in rows_in(database, [*{s.id: s for _, s in page}.values()])}
    return [
        WorkflowGroup(
            name,
            len(groups[name]),
            sum(bool(one.last_error) for one in groups[name]),
            [rows[one.id] for _, one in shown],
        )
        for name, shown in groupby(page, itemgetter(0))
    ]


def choices_of(database: Database) -> WorkflowChoices:
    found = sorted(definitions.ownerships(database), key=lambda one: one.name.casefold())
    owners = grouped(found, lambda one: [one.owner] if one.owner else [])
    labels = grouped(found, lambda one: one.labels)
    return WorkflowChoices([*filter(None, owners)], [*filter(None, labels)])
