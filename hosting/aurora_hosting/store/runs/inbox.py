"""Reads the start requests that came from SQL, and turns them into runs."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Select, case, delete, select, update

from aurora_hosting.models import Status
from aurora_hosting.store.access import audit
from aurora_hosting.store.cluster.lease import Fence, fenced
from aurora_hosting.store.runs import queues, starts, unhandled
from aurora_hosting.store.runs.end_log import note_refusals
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.dialects.polling import SKIP_UNCOMMITTED, committed_requests
from aurora_hosting.store.sql.rows import returns
from aurora_hosting.store.sql.statements import Kind, Query, Terms, no_row, statement
from aurora_hosting.store.workflows.definitions import WorkflowRecord
from aurora_schema.tables import inbox, runs, triggers, workflows
from aurora_schema.values import WatchedBy

BATCH = 50
ACTOR = "SQL"  # the name in the audit log, because a request does not say who made it


class SqlRequest(NamedTuple):
    id: int
    workflow: str
    parameters: str | None
    title: str | None
    start_key: str | None


class Accepted(NamedTuple):
    """A start that will become a run."""

    workflow: WorkflowRecord
    start: starts.Start
    error: str | None = None  # If this is set, the run fails at once with this error.


@returns(SqlRequest)
def _requests(terms: Terms) -> Select[Any]:
    return committed_requests(*inbox.c[SqlRequest._fields]).order_by(inbox.c.id).limit(BATCH)


@statement
def _remove(terms: Terms) -> ClauseElement:
    removed = delete(inbox).where(inbox.c.id.in_(select(terms.rows(id=Kind.INTEGER))))
    return removed.with_hint(SKIP_UNCOMMITTED, dialect_name="mssql")


@statement
def _refuse(terms: Terms) -> ClauseElement:
    given = terms.rows(start_key=Kind.DIGEST, error=Kind.TEXT)
    has_no_follower = no_row(
        workflows.c.id == runs.c.workflow_id, triggers.c.after_key == workflows.c.name_key
    )
    return (
        update(runs)
        .where(runs.c.start_key == given.c.start_key, runs.c.status == Status.NEW.value)
        .values(
            status=Status.ERROR.value,
            error=given.c.error,
            unreported=queues.UNREPORTED,
            watched=case((has_no_follower, runs.c.watched), else_=WatchedBy.OTHER_RUNS.value),
            finished_at=terms.now,
            **queues.ENDED,
        )
    )


def refusal_queries(accepted: Sequence[Accepted]) -> list[Query]:
    """Return the queries that fail the new runs whose starts have an error."""
    rows = [(one.start.start_key, one.error) for one in accepted if one.error]
    keys = [key for key, _ in rows]
    return [_refuse(rows=rows), note_refusals(keys), *unhandled.note_refusals(keys)] if rows else []


def requests(database: Database) -> list[SqlRequest]:
    """Return the oldest batch of committed requests."""
    return database.fetch(_requests())


def create_runs(
    database: Database, fence: Fence, handled: Sequence[SqlRequest], accepted: Sequence[Accepted]
) -> None:
    """Delete the handled requests and create their runs, in one transaction."""
    by_workflow: dict[tuple[str, int], list[starts.Start]] = {}
    for workflow, start, _ in accepted:
        by_workflow.setdefault((workflow.name_key, workflow.version.number), []).append(start)
    counts = Counter(one.workflow.name for one in accepted)
    details = {name: f"{count} runs" if count > 1 else "" for name, count in counts.items()}
    database.write(
        [
            fenced(fence),
            queues.lock(one.workflow.id for one in accepted),
            _remove(rows=[(request.id,) for request in handled]),
            *(starts.insert_query(*version, wanted) for version, wanted in by_workflow.items()),
            *refusal_queries(accepted),
            *(audit.entry(ACTOR, "run.start", *about) for about in details.items()),
        ]
    )
