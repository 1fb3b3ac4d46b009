"""Adds what describes a workflow, and who and which commit each version came from."""

from alembic.operations import Operations
from sqlalchemy import Column, Integer

from aurora_schema.columns import Digest, LongText, Name


def upgrade(op: Operations, schema: str) -> None:
    op.add_column("aurora_workflows", Column("description", LongText), schema=schema)
    op.add_column("aurora_workflows", Column("owner", Name), schema=schema)
    op.add_column("aurora_workflows", Column("labels", LongText), schema=schema)
    op.add_column("aurora_versions", Column("published_by", Name), schema=schema)
    op.add_column("aurora_versions", Column("git_commit", Digest), schema=schema)
    op.add_column("aurora_versions", Column("git_author", Name), schema=schema)
    op.add_column("aurora_versions", Column("git_uncommitted", Integer), schema=schema)
