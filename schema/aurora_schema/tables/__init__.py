"""The current schema, with a module for each subject of the store.

There are no foreign keys. A foreign key would lock a workflow's row for every new run, and a
cascade cannot delete history in batches. Ids are never reused, so a leftover row matches nothing.
"""

from aurora_schema.tables.access_tables import audit_entries, secrets, tokens
from aurora_schema.tables.alert_tables import alert_memory, alerts, channels, panels
from aurora_schema.tables.approval_tables import approvals
from aurora_schema.tables.base import metadata
from aurora_schema.tables.cluster_tables import lease, machines, nodes, problems, restarts, wakeups
from aurora_schema.tables.content_tables import chunk_data, chunk_parts, chunks, outputs
from aurora_schema.tables.failure_tables import failures
from aurora_schema.tables.kept_tables import kept_files, own_files
from aurora_schema.tables.pipeline_tables import pipeline_steps
from aurora_schema.tables.pool_tables import pools
from aurora_schema.tables.report_tables import ends, titles, totals, totals_lock
from aurora_schema.tables.retention_tables import forgotten
from aurora_schema.tables.run_tables import attempts, inbox, logs, queues, runs, schedules, skips
from aurora_schema.tables.task_tables import signals, state, steps
from aurora_schema.tables.trigger_tables import trigger_items, triggers
from aurora_schema.tables.workflow_tables import bundle_chunks, bundles, versions, workflows

__all__ = [
    "alert_memory",
    "alerts",
    "approvals",
    "attempts",
    "audit_entries",
    "bundle_chunks",
    "bundles",
    "channels",
    "chunk_data",
    "chunk_parts",
    "chunks",
    "ends",
    "failures",
    "forgotten",
    "inbox",
    "kept_files",
    "lease",
    "logs",
    "machines",
    "metadata",
    "nodes",
    "outputs",
    "own_files",
    "panels",
    "pipeline_steps",
    "pools",
    "problems",
    "queues",
    "restarts",
    "runs",
    "schedules",
    "secrets",
    "signals",
    "skips",
    "state",
    "steps",
    "titles",
    "tokens",
    "totals",
    "totals_lock",
    "trigger_items",
    "triggers",
    "versions",
    "wakeups",
    "workflows",
]
