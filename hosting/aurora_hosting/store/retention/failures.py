"""Keeps the runs of unhandled failures from being pruned, and records those that go even so."""

from sqlalchemy import ClauseElement, ColumnElement, cast, delete, func, insert, literal, select

from aurora_hosting.store.sql.statements import Kind, Terms, no_row, statement
from aurora_schema.columns import Word
from aurora_schema.tables import audit_entries, failures, runs, workflows

# For each workflow. Without a limit, a job that fails every minute would fill the database.
MOST_KEPT = 1000


def is_kept(terms: Terms) -> ColumnElement[bool]:
    """Return the condition that a run is among the newest unhandled failures of its workflow."""
    own = failures.alias("own")
    times = select(own.c.failed_at).where(
        own.c.acknowledged_at == 0, own.c.workflow_id == terms.integer("workflow")
    )
    oldest = times.order_by(own.c.failed_at.desc()).offset(MOST_KEPT - 1).limit(1)
    is_unhandled = ~no_row(failures.c.run_id == runs.c.id, failures.c.acknowledged_at + 0 == 0)
    return is_unhandled & (runs.c.finished_at + 0 >= func.coalesce(oldest.scalar_subquery(), 0))


@statement
def audit_unhandled(terms: Terms) -> ClauseElement:
    """Add an audit entry for the unhandled failures among these runs, which are being deleted."""
    is_given = failures.c.run_id == terms.rows(id=Kind.INTEGER).c.id
    counts = select(failures.c.workflow_id, func.count().label("runs"))
    lost = counts.where(is_given, failures.c.acknowledged_at + 0 == 0)
    each = lost.group_by(failures.c.workflow_id).subquery("lost")
    values = {
        "created_at": terms.now,
        "actor": literal("retention"),
        "action": literal("run.prune"),
        "subject": workflows.c.name,
        "subject_key": workflows.c.name_key,
        "detail": "unhandled failures: " + cast(each.c.runs, Word),
        "team": workflows.c.team,
    }
    source = select(*values.values()).where(workflows.c.id == each.c.workflow_id)
    return insert(audit_entries).from_select(list(values), source)


@statement
def delete_given(terms: Terms) -> ClauseElement:
    return delete(failures).where(failures.c.run_id.in_(select(terms.rows(id=Kind.INTEGER))))
