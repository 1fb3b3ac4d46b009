"""Detects the failures, recoveries and other problems since the last check, and queues alerts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from typing import Any, NamedTuple

from aurora_hosting.access.scope import only
from aurora_hosting.alerts import long_runs
from aurora_hosting.alerts.last_lines import last_lines
from aurora_hosting.alerts.links import NODES, OVERVIEW, Links, run_page, workflow_page
from aurora_hosting.alerts.output_links import output_links
from aurora_hosting.alerts.owners import Owners
from aurora_hosting.alerts.questions import body_of, page_of, subject_of
from aurora_hosting.common.instants import SECOND, to_instant, to_text
from aurora_hosting.common.messages import how_to_continue
from aurora_hosting.insight.status_reasons import Describer
from aurora_hosting.insight.steps import pipeline_of
from aurora_hosting.models import Run, Status
from aurora_hosting.scheduling.placement import Capacity
from aurora_hosting.store.alerts import causes, channels
from aurora_hosting.store.alerts.channels import ChannelRecord
from aurora_hosting.store.cluster import duty_problems, nodes, snapshot
from aurora_hosting.store.cluster.machines import Standby
from aurora_hosting.store.cluster.nodes import NodeState
from aurora_hosting.store.pipelines import views
from aurora_hosting.store.runs import history
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import ConflictError
from aurora_hosting.store.tasks import questions
from aurora_hosting.store.workflows import definitions
from aurora_hosting.triggers.joins import overdue_days, what_it_lacks
from aurora_hosting.triggers.listing import list_triggers
from aurora_schema.values import SkipKind
from aurora_workflows.durations import format_duration

REMIND_AFTER = 3600 * SECOND  # A problem that keeps coming back is reported this often.
MOST_NOTICES = 800  # for one channel and check, so that one statement can store them all


class Notice(NamedTuple):
    workflow: str | None  # None if the notice is about the cluster
    subject: str
    body: str
    page: str | None = None  # the page to link to, if it is not that of the workflow or the nodes
    pipeline: str | None = None  # A channel that covers this pipeline gets its notice instead.
    asked: Sequence[str] = ()  # the people and groups that a question names


class AlertCheck:
    """One check of the cluster.

    The check keeps a memory in the database of what has been reported. The memory and the new
    alerts are committed together, so nothing is reported twice.
    """

    def __init__(
        self,
        database: Database,
        listening: list[ChannelRecord],
        grace_period: int,
        standby: Sequence[Standby] = (),
        public_url: str | None = None,
    ) -> None:
        """Read the cluster's state.

        A broken trigger, or a run that fits no node, is reported only after `grace_period`. A
        failover is shorter than that, so it causes no alert.
        """
        self._database = database
        self._channels = listening
        self._grace_period = grace_period
        self._standby = standby
        self._links = Links(database, public_url)
        self._misfits: dict[str, snapshot.QueueKey] = {}  # by the keys of their conditions
        self._since = min(channel.created_at for channel in listening)
        self._revision, self._before, self._has_long_runs = channels.read_memory(database)
        self._cluster, self._queues = snapshot.read_ready_queues(database)
        self._now = self._cluster.now
        is_stale = self._before.get("looked_at", 0) < self._since
        fresh = {"looked_at": self._since, "told": {}, "failing": {}, "conditions": {}}
        self._memory: dict[str, Any] = fresh if is_stale else deepcopy(self._before)

    def report(self) -> None:
        failed = causes.failures(self._database)
        skipped = causes.unreported_skips(self._database)
        asked = questions.unannounced(self._database)
        long = causes.long_runs(self._database) if self._has_long_runs else []
        notices = [*map(self._question, asked)]
        notices += [*self._failures(failed), *self._recoveries(), *self._skips(skipped)]
        notices += [*self._deadlines(), *self._long_runs(long), *self._conditions()]
        owners = Owners(self._database)
        notices = [one._replace(body=owners.added_to(one.body, one.workflow)) for one in notices]
        told = self._memory["told"]
        self._memory["told"] = {k: at for k, at in told.items() if self._now - at < REMIND_AFTER}
        is_same = self._memory == self._before and not (failed or skipped or asked or long)
        # If only the time of the check has changed, it is stored at most once a minute.
        if is_same and self._now - self._memory["looked_at"] < REMIND_AFTER / 60:
            return
        self._memory["looked_at"] = self._now
        messages = {
            channel.id: [(one.subject, one.body, self._link(one)) for one in _within_limit(wanted)]
            for channel in self._channels
            if (wanted := [notice for notice in notices if self._concerns(channel, notice)])
        }
        with suppress(ConflictError):  # Another master has made a check meanwhile.
            ids = [run.id for run in failed], [skip.id for skip in skipped]
            also = [questions.announced_query(one.id for one in asked)] if asked else []
            also += [causes.warned_query(long)] if long else []
            channels.raise_alerts(
                self._database, self._revision, self._memory, messages, *ids, also=also
            )

    @cached_property
    def _teams(self) -> dict[str, str | None]:
        return definitions.teams_by_name(self._database)

    def _concerns(self, channel: ChannelRecord, notice: Notice) -> bool:
        def covers(workflow: str | None) -> bool:
            name = (workflow or "").casefold()
            if channel.team and self._teams.get(name) != channel.team:
                return False
            return not channel.workflows or name in channel.workflows

        if channel.approver and channel.approver.casefold() not in map(str.casefold, notice.asked):
            return False
        return covers(notice.workflow) and not (notice.pipeline and covers(notice.pipeline))

    def _link(self, notice: Notice) -> str | None:
        if notice.page is not None:
            return self._links.to(notice.page)
        return self._links.to(workflow_page(notice.workflow) if notice.workflow else NODES)

    def _should_report(self, key: str) -> bool:
        """Return True unless this key was reported recently, and remember it as reported."""
        if is_new := key not in self._memory["told"]:
            self._memory["told"][key] = self._now
        return is_new

    def _question(self, asked: questions.StoredQuestion) -> Notice:
        body = body_of(asked, self._links.to(page := page_of(asked)))
        return Notice(asked.workflow, subject_of(asked), body, page, asked=asked.asked)

    def _failures(self, failed: list[Run]) -> Iterator[Notice]:
        children = [run.id for run in failed if run.parent_id]
        pipelines = views.pipelines_of(self._database, children) if children else {}
        for run in failed:
            subject, page = f"{run.workflow} failed", run_page(run.id)
            notice = Notice(run.workflow, subject, "", page, pipelines.get(run.id))
            if notice.pipeline and not any(self._concerns(one, notice) for one in self._channels):
                continue
            if run.workflow and run.finished_at and to_instant(run.finished_at) >= self._since:
                self._memory["failing"][run.workflow] = run.workflow_id
                if self._should_report(f"failed {run.workflow_id} {_kind_of(run.error)}"):
                    cause = f"Run {run.id} failed in attempt {run.attempt}: {run.error}"
                    body = self._with_log(run, cause)
                    if pipeline_of(self._database, run):
                        body += f"\n{how_to_continue(run.id)}"
                    yield notice._replace(body=body)

    def _recoveries(self) -> Iterator[Notice]:
        failing = self._memory["failing"]
        ids = causes.last_ended_runs(self._database, list(failing.values())) if failing else []
        last = history.runs_by_id(self._database, ids) if ids else []
        self._memory["failing"] = {
            r.workflow: r.workflow_id for r in last if r.status != Status.COMPLETED
        }
        for run in last:
            if run.status == Status.COMPLETED:
                told, prefix = self._memory["told"], f"failed {run.workflow_id} "
                self._memory["told"] = {k: at for k, at in told.items() if not k.startswith(prefix)}
                subject, body = f"{run.workflow} recovered", f"Run {run.id} completed."
                yield Notice(run.workflow, subject, body, run_page(run.id))

    def _skips(self, skipped: list[causes.UnreportedSkip]) -> Iterator[Notice]:
        for skip in skipped:
            if skip.event_key:
                what, body = "skipped an event", f"{skip.cause} `aurora show` lists the skips."
            # --missed allows a missed time, so it is reported only if there is a deadline.
            elif skip.kind == SkipKind.OVERLAP or (skip.deadline and skip.kind == SkipKind.MISSED):
                what = "was skipped"
                body = f"No run was made for {to_text(skip.due_at)}. {skip.cause}"
            else:
                continue
            if skip.workflow and self._should_report(subject := f"{skip.workflow} {what}"):
                yield Notice(skip.workflow, subject, body)

    def _deadlines(self) -> Iterator[Notice]:
        for late in causes.overdue(self._database, self._memory["looked_at"], self._now):
            found = history.runs_by_id(self._database, [late.run_id])
            if found and self._should_report(f"late {late.workflow}"):
                run = self._described(found[0])
                which = f"Run {run.id}" + f", with {late.runs - 1} more," * (late.runs > 1)
                limit = format_duration(late.deadline / SECOND)
                cause = f"{which} had not completed {limit} after it was due. It is {run.status}."
                cause = " ".join(filter(None, [cause, run.reason, run.current_task]))
                subject = f"{run.workflow} missed its deadline"
                yield Notice(run.workflow, subject, self._with_log(run, cause), run_page(run.id))

    def _long_runs(self, long: list[causes.LongRun]) -> Iterator[Notice]:
        """Yield a notice for each workflow or step that has runs past their `warn_after`."""
        groups = defaultdict(list)
        for one in long:
            if one.finished_at is None or one.finished_at > max(one.warn_at, self._since):
                groups[f"slow {one.workflow_id} {one.step}"].append(one)
        for key, (first, *others) in groups.items():
            keys = [f"{key} {number}" for number in range(long_runs.MOST_IN_AN_HOUR)]
            if not any(map(self._should_report, keys)):
                continue
            for run in map(self._described, history.runs_by_id(self._database, [first.id])):
                cause = long_runs.cause_of(run, first, len(others))
                if all(one in self._memory["told"] for one in keys):
                    cause += f" {long_runs.NO_MORE}"
                body = self._with_log(run, cause)
                yield Notice(run.workflow, long_runs.subject_of(run), body, run_page(run.id))

    def _described(self, run: Run) -> Run:
        with only(run.team):  # The reason must not name the runs of other teams.
            return Describer(self._database).runs([run])[0]

    def _conditions(self) -> Iterator[Notice]:
        """Yield a notice for each lasting problem, such as a lost node, once while it lasts."""
        known, self._memory["conditions"] = self._memory["conditions"], {}
        for key, notice, grace_period in self._present_conditions():
            since = known.get(key, self._now)
            if since is not None and self._now - since >= grace_period:
                since = None
                yield notice._replace(page=self._first_queued(key))
            self._memory["conditions"][key] = since

    def _first_queued(self, key: str) -> str | None:
        """Return the page of the first run that cannot start, if the condition is about one."""
        if queue := self._misfits.get(key):
            for run in snapshot.heads(self._database, {queue: 1})[queue]:
                return run_page(run.id)
        return None

    def _present_conditions(self) -> Iterator[tuple[str, Notice, int]]:
        """Yield each current problem's key and notice, and how long it must last to count."""
        for node in nodes.list_nodes(self._database)[1]:
            if (
                node.state == NodeState.LOST
                and node.name_key
                and node.last_seen_at >= self._since - node.lease
            ):
                body = f"It was last seen at {to_text(node.last_seen_at)}, on {node.host}."
                yield f"lost {node.id}", Notice(None, f"The node {node.name} is lost", body), 0
        for trigger in list_triggers(self._database):
            if trigger.problem:
                workflow = trigger.workflow
                state = "delayed" if trigger.is_delayed else "broken"
                notice = Notice(workflow, f"A trigger of {workflow} is {state}", trigger.problem)
                key = "delayed" if trigger.is_delayed else "trigger"
                yield f"{key} {trigger.id}", notice, self._grace_period
            for day in overdue_days(self._database, trigger, self._now):
                subject = f"{trigger.workflow} still waits for {day.day}"
                notice = Notice(trigger.workflow, subject, what_it_lacks(day))
                yield f"lacks {trigger.id} {day.day}", notice, 0
        for problem in duty_problems.current(self._database):
            yield (
                f"problem {problem.key}",
                Notice(problem.workflow, problem.subject, problem.body),
                0,
            )
        # Someone chose to pause, so nothing that is paused is reported.
        capacity = Capacity(self._cluster._replace(standby=self._standby))
        for queue in [] if self._cluster.paused_at else self._queues:
            key = f"misfit {queue.workflow_id}"  # A pipeline has several queues, and one notice.
            if queue.paused or queue.test_of or key in self._misfits:
                continue
            if misfit := capacity.why_no_node_fits(queue.name, queue.options):
                self._misfits[key] = queue.key
                what = f"A step of {queue.name}" if queue.step_queue else queue.name
                yield key, Notice(queue.name, f"{what} cannot start", misfit), self._grace_period

    def _with_log(self, run: Run, cause: str) -> str:
        outputs = output_links(self._database, run, self._links.panel_url)
        return "\n".join([cause, *last_lines(self._database, run), *outputs])


def _kind_of(error: str | None) -> str:
    """Return the start of an error, so that errors that differ only in detail get one alert."""
    return re.split(r"[:\d]", error or "", maxsplit=1)[0][:40]


def _within_limit(notices: list[Notice]) -> list[Notice]:
    """Return the first notices, and one more that lists the subjects of the rest."""
    rest = ", ".join(notice.subject for notice in notices[MOST_NOTICES:])
    more = [Notice(None, "There is more", rest, OVERVIEW)] if rest else []
    return [*notices[:MOST_NOTICES], *more]
