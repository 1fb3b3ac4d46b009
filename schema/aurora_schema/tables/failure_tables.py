"""The table of the failed runs that people must handle, or have acknowledged."""

from sqlalchemy import BigInteger, Column, Index, Table

from aurora_schema.columns import Id, LongText, Micros, Name
from aurora_schema.tables.base import metadata

# The transaction that ends a run with a failure adds its row. A retry deletes the row, unless it
# was acknowledged before.
failures = Table(
    "aurora_failures",
    metadata,
    Column("run_id", Id, primary_key=True, autoincrement=False),
    Column("workflow_id", BigInteger, nullable=False),
    Column("failed_at", Micros, nullable=False),
    # This is 0 while the failure is unhandled. With NULL, PostgreSQL would sort what it reads.
    Column("acknowledged_at", Micros, nullable=False),
    Column("acknowledged_by", Name),
    Column("note", LongText),
    Index("aurora_failures_run", "acknowledged_at", "run_id"),
    Index("aurora_failures_workflow", "acknowledged_at", "workflow_id", "failed_at", "run_id"),
)

IS_UNHANDLED = failures.c.acknowledged_at == 0
