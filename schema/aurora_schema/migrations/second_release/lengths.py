"""Adds what finds the usual length of runs, and the runs that take too long."""

from alembic.operations import Operations
from sqlalchemy import Column

from aurora_schema.columns import Micros, only_where


def upgrade(op: Operations, schema: str) -> None:
    op.add_column("aurora_runs", Column("warn_at", Micros), schema=schema)
    op.create_index(
        "aurora_runs_warning",
        "aurora_runs",
        ["warn_at"],
        schema=schema,
        **only_where("warn_at IS NOT NULL"),
    )
    op.create_index(
        "aurora_runs_lengths",
        "aurora_runs",
        [
            *("workflow_id", "finished_at", "started_at", "status", "id"),
            *("step_queue", "retry_of", "only_step"),
        ],
        schema=schema,
        **only_where("finished_at != 0 AND step_queue = 0"),
    )
