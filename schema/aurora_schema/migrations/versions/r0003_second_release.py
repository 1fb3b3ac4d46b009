"""The changes since release 0.1.0."""

from alembic.operations import Operations

from aurora_schema.migrations.second_release import (
    alert_links,
    approvals,
    contents,
    continuing,
    day_search,
    days,
    draft_runs,
    engine,
    failures,
    jobs,
    kept,
    lengths,
    owners,
    pipelines,
    pools,
    project_file,
    reach,
    report_views,
    teams,
)

revision = "0003"
down_revision = "0002"


def upgrade(op: Operations, schema: str) -> None:
    engine.upgrade(op, schema)
    kept.upgrade(op, schema)  # An index of the next one covers a column that this adds.
    pipelines.upgrade(op, schema)
    lengths.upgrade(op, schema)
    alert_links.upgrade(op, schema)
    approvals.upgrade(op, schema)
    contents.upgrade(op, schema)
    project_file.upgrade(op, schema)
    jobs.upgrade(op, schema)
    days.upgrade(op, schema)
    pools.upgrade(op, schema)
    continuing.upgrade(op, schema)
    teams.upgrade(op, schema)
    reach.upgrade(op, schema)
    draft_runs.upgrade(op, schema)
    failures.upgrade(op, schema)
    day_search.upgrade(op, schema)
    owners.upgrade(op, schema)
    report_views.upgrade(op, schema)  # The views need all columns, so they come last.
