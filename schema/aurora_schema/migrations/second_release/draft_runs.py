"""Adds the mark of test runs, and of the hidden workflows that hold their drafts."""

from alembic.operations import Operations
from sqlalchemy import Column

from aurora_schema.columns import Digest, only_where


def upgrade(op: Operations, schema: str) -> None:
    for table in ("aurora_workflows", "aurora_runs"):
        op.add_column(table, Column("test_of", Digest), schema=schema)
    options = only_where("test_of IS NOT NULL")
    op.create_index(
        "aurora_workflows_tests", "aurora_workflows", ["test_of"], schema=schema, **options
    )
