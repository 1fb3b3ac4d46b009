"""The tables of totals, which remain after their runs are pruned, and the index of lengths."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table

from aurora_schema.columns import Id, LongText, Micros, Word, only_where
from aurora_schema.tables.base import metadata
from aurora_schema.tables.run_tables import runs

# This has all that is needed to find usual lengths and slow runs, so those read no row of a run.
Index(
    "aurora_runs_lengths",
    *runs.c["workflow_id", "finished_at", "started_at", "status", "id"],
    *runs.c["step_queue", "retry_of", "only_step"],
    **only_where("finished_at != 0 AND step_queue = 0"),
)

# The ended runs that are not yet in the totals. The transaction that ends a run adds its row.
ends = Table(
    "aurora_ends",
    metadata,
    Column("finished_at", Micros, primary_key=True, autoincrement=False),
    Column("run_id", BigInteger, primary_key=True, autoincrement=False),
    Column("workflow_id", BigInteger, nullable=False),
    Column("status", Word, nullable=False),
    Column("duration", Micros, nullable=False),  # 0 unless the run completed
)

# The counts of ended runs by minute, by hour, by workflow and by band of duration.
totals = Table(
    "aurora_totals",
    metadata,
    Column("scope", Word, primary_key=True),
    Column("item", BigInteger, primary_key=True, autoincrement=False),
    Column("completed", BigInteger, nullable=False),
    Column("failed", BigInteger, nullable=False),
    Column("cancelled", BigInteger, nullable=False),
    Column("duration", Micros, nullable=False),
    Column("first_run", BigInteger, nullable=False),
    Column("last_run", BigInteger, nullable=False),
    Column("recent", Word, nullable=False),  # a letter for each recent run, newest first
)

# The single row that a transaction locks before it changes `totals` or `titles`. A reader reads
# `batches` before and after its work, to learn whether rows moved from `ends` to `totals`.
totals_lock = Table(
    "aurora_totals_lock",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("batches", BigInteger, nullable=False),  # how many were added to the totals
)

# The titles of the runs that are in the totals. A search reads this table, as it is much smaller.
titles = Table(
    "aurora_titles",
    metadata,
    Column("run_id", Id, primary_key=True, autoincrement=False),
    Column("workflow_id", BigInteger, nullable=False),
    Column("lowered", LongText, nullable=False),
)
