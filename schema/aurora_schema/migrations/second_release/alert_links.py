"""Adds the link of an alert, and the addresses of the running panels."""

from alembic.operations import Operations
from sqlalchemy import Column, Integer

from aurora_schema.columns import Digest, LongText, Micros


def upgrade(op: Operations, schema: str) -> None:
    op.add_column("aurora_alerts", Column("link", LongText), schema=schema)
    op.create_table(
        "aurora_panels",
        Column("token", Digest, primary_key=True),
        Column("url", LongText, nullable=False),
        Column("audience", Integer, nullable=False),
        Column("seen_at", Micros, nullable=False),
        schema=schema,
    )
