"""Adds the index that finds the ended runs of a day."""

from alembic.operations import Operations

from aurora_schema.columns import only_where


def upgrade(op: Operations, schema: str) -> None:
    columns, ended = ["day", "due_at", "id"], only_where("finished_at != 0")
    op.create_index("aurora_runs_day", "aurora_runs", columns, schema=schema, **ended)
