"""Reports what the cluster is doing, for people and for monitoring systems."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import TypeVar, Unpack

from aurora_hosting.access.scope import current_scope
from aurora_hosting.common.instants import micros, to_instant
from aurora_hosting.errors import InputError
from aurora_hosting.insight import workflow_lists as lists
from aurora_hosting.insight.limits import check_count
from aurora_hosting.insight.models import (
    ClusterOverview,
    RunCount,
    RunDetails,
    Timeline,
    Totals,
    WorkflowDetails,
    WorkflowRow,
)
from aurora_hosting.insight.overview import ended_since, overview_of, read_cluster_state, totals_of
from aurora_hosting.insight.runs import details_of_run
from aurora_hosting.insight.status_reasons import Describer
from aurora_hosting.insight.step_grid import grid_of
from aurora_hosting.insight.step_models import MOST_DAYS, StepGrid
from aurora_hosting.insight.timeline import timeline_of
from aurora_hosting.insight.timing.limits import check_ranked
from aurora_hosting.insight.workflow_lists import WorkflowChoices, WorkflowFilters, WorkflowGroup
from aurora_hosting.models import Run, Status
from aurora_hosting.operations.lookup import find_run, find_workflow
from aurora_hosting.options.titles import check_title
from aurora_hosting.store.access import audit
from aurora_hosting.store.cluster import nodes
from aurora_hosting.store.reports import overview, search
from aurora_hosting.store.reports.run_filters import RunSearch
from aurora_hosting.store.reports.slowest import slowest_runs
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.digests import name_key
from aurora_hosting.store.workflows import definitions
from aurora_hosting.timetables.days import parse_day

WORKFLOW_STATUSES = ("New", "Scheduled", "Running", "Waiting", "Paused", "Error", "Stopped", "Idle")
QUEUED = "Queued"  # This filter selects the runs that are ready to start or are being loaded.
UNHANDLED = "Unhandled"  # This filter selects the failures that nobody has handled.
MOST_COUNTED = 10_000
MOST_HOURS = 31 * 24

Word = TypeVar("Word", bound=str)


class Insight:
    def __init__(self, database: Database) -> None:
        self._database = database

    def overview(self) -> ClusterOverview:
        return overview_of(self._database, read_cluster_state(self._database))

    def teams(self) -> list[str]:
        """Return the teams that have a workflow. A caller of the API gets only its own teams."""
        return sorted({*definitions.teams(self._database), *(current_scope().teams or ())})

    def workflow_names(self) -> list[str]:
        """Return the names of the workflows, sorted. This is much quicker than `workflows`."""
        return sorted(definitions.names(self._database).values(), key=str.casefold)

    def metrics(self) -> tuple[ClusterOverview, Totals]:
        """Return the overview, and the counters that never decrease."""
        state = read_cluster_state(self._database)
        totals = totals_of(self._database, state)
        return overview_of(self._database, state), totals

    def timeline(self, hours: float = 1, limit: int = 1000) -> Timeline:
        """Return each node's running runs, and the last `limit` that ended in the last hours."""
        if not 0 < hours <= MOST_HOURS:
            raise InputError(f"A timeline covers more than 0 and up to {MOST_HOURS} hours.")
        return timeline_of(self._database, micros(hours * 3600), check_count("--limit", limit, 1))

    def workflows(
        self,
        search: str | None = None,
        *,
        status: str | None = None,
        limit: int | None = None,
        offset: int = 0,
        **filters: Unpack[WorkflowFilters],
    ) -> list[WorkflowRow]:
        """Return workflows, sorted by name.

        Each word of `search` must be a part of the name, description, owner, team, or of a label or
        tag.
        """
        found = lists.matching(self._database, search, _status(status, WORKFLOW_STATUSES), filters)
        return lists.rows_in(self._database, lists.page_of(found, limit, offset))

    def workflow_groups(
        self,
        by: str,
        search: str | None = None,
        *,
        status: str | None = None,
        limit: int | None = None,
        offset: int = 0,
        **filters: Unpack[WorkflowFilters],
    ) -> list[WorkflowGroup]:
        """Return what `workflows` finds, grouped by owner, label or team."""
        found = lists.matching(self._database, search, _status(status, WORKFLOW_STATUSES), filters)
        return lists.groups_of(self._database, found, by, limit, offset)

    def workflow_choices(self) -> WorkflowChoices:
        return lists.choices_of(self._database)

    def workflow(self, name: str) -> WorkflowDetails:
        from aurora_hosting.insight.workflows import details_of

        if found := overview.overviews(self._database, name):
            return details_of(self._database, found[0])
        return self.workflow(find_workflow(self._database, name).name)

    def run(self, run: Run | int) -> RunDetails:
        """Return a run with its details: where it executes, what it waits for, and its retries."""
        return details_of_run(self._database, find_run(self._database, run))

    def step_grid(self, name: str, days: int = 14) -> StepGrid:
        """Return a pipeline's steps, and their states in the newest run of each recent day."""
        if not 0 < days <= MOST_DAYS:
            raise InputError(f"A grid covers 1 to {MOST_DAYS} days.")
        return grid_of(self._database, find_workflow(self._database, name), days)

    def runs(
        self,
        workflow: str | None = None,
        *,
        status: str | None = None,
        node: str | None = None,
        title: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        day: date | str | None = None,
        before: int | None = None,
        limit: int = 50,
        brief: bool = False,
        slowest: bool = False,
    ) -> list[Run]:
        """Return runs, newest first, or with `slowest` the longest first.

        `status` may also be "Queued" or "Unhandled". `day` is the day that a run is for.
        `title` matches a part of the title. `before` is the last id of the previous page. `since`
        and `until` limit the time at which a run ended, and only `until` excludes live runs.
        `brief` leaves out long parameters, results and tracebacks, and names them in `omitted`.
        """
        record = None if workflow is None else find_workflow(self._database, workflow)
        searches = self._searches(record, status, node, title, since, until, day, before)
        count = check_ranked(limit) if slowest else check_count("--limit", limit, 1)
        find = slowest_runs if slowest else search.newest_runs
        found = find(self._database, searches, count, brief=brief)
        return Describer(self._database, record).runs(found)

    def count_runs(
        self,
        workflow: str | None = None,
        *,
        status: str | None = None,
        node: str | None = None,
        title: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        day: date | str | None = None,
    ) -> RunCount:
        """Count the runs that `runs` finds on all its pages, up to 10,000."""
        record = None if workflow is None else find_workflow(self._database, workflow)
        searches = self._searches(record, status, node, title, since, until, day, None)
        first, counted = searches[0], 0
        # The totals are read first, so a run that ends meanwhile is never counted as deleted.
        if first.status and first.since and not (workflow or node or title or until or day):
            counted = ended_since(self._database, first.status, first.since)
        found = search.count_runs(self._database, searches, MOST_COUNTED + 1)
        if found > MOST_COUNTED:
            return RunCount(MOST_COUNTED, True, 0)
        return RunCount(found, False, max(counted - found, 0))

    def audit(
        self,
        subject: str | None = None,
        *,
        actor: str | None = None,
        action: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        before: int | None = None,
        limit: int = 50,
    ) -> list[audit.AuditEntry]:
        """Return audit entries, newest first. `actor` and `action` match parts of those names."""
        parts = ((text or "").strip() or None for text in (actor, action))
        wanted = audit.Filter._make([subject, *parts, _instant(since), _instant(until), before])
        return audit.newest(self._database, wanted, check_count("--limit", limit, 1))

    def _searches(
        self,
        workflow: definitions.WorkflowRecord | None,
        status: str | None,
        node: str | None,
        title: str | None,
        since: datetime | None,
        until: datetime | None,
        day: date | str | None,
        before: int | None,
    ) -> list[RunSearch]:
        wanted, title = _status(status, [*Status, QUEUED, UNHANDLED]), (title or "").strip()
        query = RunSearch(
            workflow.id if workflow else None,
            None if wanted in (None, QUEUED, UNHANDLED) else Status(str(wanted)),
            self._node_name(node) if node and node.strip() else None,
            title and check_title(title),
            _instant(since),
            _instant(until),
            None if before is None else check_count("--before", before, 1),
            is_unhandled=wanted == UNHANDLED,
            day=parse_day(day) if day else None,
        )
        if wanted != QUEUED:
            return [query]
        ready = query._replace(status=Status.NEW, is_ready=True)
        return [ready, query._replace(status=Status.SCHEDULED)]

    def _node_name(self, name: str) -> str:
        """Return the name as the node spells it.

        An unknown name is kept, as it may still have runs.
        """
        if not name.isprintable():
            raise InputError(f"{name[:100]!r} is no node's name. `aurora nodes` lists them.")
        known = {node.name_key: node.name for node in nodes.list_nodes(self._database)[1]}
        return known.get(name_key(name), name.strip())


def _status(given: str | None, known: Iterable[Word]) -> Word | None:
    statuses = {status.lower(): status for status in known}
    if given and given.strip().lower() not in statuses:
        raise InputError(f"{given!r} is no status. There are: {', '.join(statuses.values())}.")
    return statuses[given.strip().lower()] if given else None


def _instant(moment: datetime | None) -> int | None:
    if moment and not moment.tzinfo:
        raise InputError(f"The time {moment} needs a zone, as in 2027-03-31T18:00:00Z.")
    return None if moment is None else to_instant(moment)
