"""Shows what a change of options would do, without storing the change."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from aurora_hosting.common.instants import to_datetime
from aurora_hosting.insight.status_reasons import Describer
from aurora_hosting.operations.lookup import find_workflow
from aurora_hosting.options.next_times import next_times
from aurora_hosting.options.placing import options_to_begin
from aurora_hosting.scheduling.placement import Capacity
from aurora_hosting.store.sql.database import Database
from aurora_hosting.timetables.words import in_words
from aurora_hosting.workflows.changes import Edit, plan_change


@dataclass(frozen=True)
class Preview:
    options: dict[str, Any]  # These are all the options that would apply.
    schedule: str
    in_words: str | None  # This describes a cron schedule in words.
    upcoming: list[datetime]  # These times are listed even if the workflow is paused.
    runs_now: bool  # True means that --once would start a run at once.
    reason: str | None  # This says why no node would take the workflow's runs.


def preview(database: Database, name: str, edit: Edit) -> Preview:
    workflow, cluster = find_workflow(database, name), Describer(database).cluster
    change, now = plan_change(workflow, edit, cluster.now), to_datetime(cluster.now)
    options = change.workflow.options
    usable = [pool for pool in cluster.pools if options.reached.may_use_pool_of(pool.team)]
    cluster = cluster._replace(pools=usable)
    return Preview(
        options=asdict(options),
        schedule=options.describe_schedule(),
        in_words=in_words(options.cron_schedule) if options.cron else None,
        upcoming=next_times(options, now),
        runs_now=change.start is not None,
        reason=Capacity(cluster).why_no_node_fits(workflow.name, options_to_begin(options)),
    )
