"""Adds the table of failures, with the few that were recent or current before the upgrade."""

from alembic.operations import Operations
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    MetaData,
    Table,
    exists,
    false,
    func,
    insert,
    literal,
    select,
)

from aurora_schema.columns import Id, LongText, Micros, Name, Word

_DAY = 24 * 3600


def upgrade(op: Operations, schema: str) -> None:
    failures = op.create_table(
        "aurora_failures",
        Column("run_id", Id, primary_key=True, autoincrement=False),
        Column("workflow_id", BigInteger, nullable=False),
        Column("failed_at", Micros, nullable=False),
        Column("acknowledged_at", Micros, nullable=False),
        Column("acknowledged_by", Name),
        Column("note", LongText),
        schema=schema,
    )
    for name, columns in (
        ("aurora_failures_run", ["acknowledged_at", "run_id"]),
        ("aurora_failures_workflow", ["acknowledged_at", "workflow_id", "failed_at", "run_id"]),
    ):
        op.create_index(name, "aurora_failures", columns, schema=schema)
    _take_over(op, schema, failures)


def _take_over(op: Operations, schema: str, failures: Table) -> None:
    """Take the failures of the last day of work, and the last run of each failing workflow."""
    numbers = ("id", "workflow_id", "retry_of", "parent_id", "finished_at")
    columns = (Column(name, BigInteger) for name in numbers)
    runs = Table("aurora_runs", MetaData(schema), *columns, Column("status", Word))
    workflows = Table(
        "aurora_workflows", MetaData(schema), Column("id", BigInteger), Column("paused", Boolean)
    )
    other = runs.alias("other")
    last_end = select(func.max(other.c.finished_at))
    of_cluster = last_end.where(other.c.finished_at != 0).scalar_subquery()
    of_workflow = last_end.where(other.c.workflow_id == runs.c.workflow_id).scalar_subquery()
    is_recent = (of_cluster - runs.c.finished_at) // 1_000_000 < _DAY
    source = select(runs.c.id, runs.c.workflow_id, runs.c.finished_at, literal(0)).where(
        runs.c.status == "Error",
        workflows.c.id == runs.c.workflow_id,
        workflows.c.paused == false(),
        (is_recent & runs.c.parent_id.is_(None)) | (runs.c.finished_at == of_workflow),
        ~exists().where(other.c.retry_of == runs.c.id),
    )
    op.execute(insert(failures).from_select(failures.c.keys()[:4], source))
