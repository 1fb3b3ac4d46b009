"""The tables of runs, their queues and their schedules. `values.py` has their special values."""

from sqlalchemy import (
    BigInteger,
    CheckConstraint,
    Column,
    ColumnElement,
    FromClause,
    Index,
    Integer,
    Table,
    case,
    text,
)

from aurora_schema.columns import Digest, Id, LongText, Micros, Name, Word, only_where
from aurora_schema.tables.base import metadata
from aurora_schema.values import OWN_QUEUE

# The partial indexes are on columns that are set only while a run is live. On SQL Server they cover
# the frequent reads. Otherwise a read would lock index and row in the opposite order to a write.
runs = Table(
    "aurora_runs",
    metadata,
    Column("id", Id, primary_key=True),
    Column("workflow_id", BigInteger, nullable=False),
    Column("version", Integer, nullable=False),
    Column("status", Word, nullable=False),
    Column("attempt", Integer, nullable=False),
    # Grows each time that the run is assigned. A node's writes must name the current value.
    Column("claim", Integer, nullable=False),
    Column("start_key", Digest),  # makes a start safe to repeat
    Column("title", LongText),
    Column("title_key", Digest),
    Column("schedule_id", BigInteger),
    Column("retry_of", BigInteger),
    Column("origin_id", BigInteger),  # the first run in a chain of retries
    Column("parent_id", BigInteger),
    # A WatchedBy. It is NULL once the master has processed the run's end.
    Column("watched", Integer),
    # Set on a failed run until the master has checked the run for alerts.
    Column("unreported", Integer),
    # 1 while the run waits for a child or loads slowly. Another run may then use its slot.
    Column("lends_slot", Integer, nullable=False),
    # How many earlier runs of this service failed quickly in a row.
    Column("streak", Integer, nullable=False),
    Column("node_id", BigInteger),
    Column("node", Name),
    Column("created_at", Micros, nullable=False),
    Column("due_at", Micros, nullable=False),
    Column("day", Word),  # YYYY-MM-DD, or NULL for the date of `due_at` in the workflow's zone
    # When a queued run may start, or FRONT_OF_QUEUE. It orders the queue.
    Column("ready_at", Micros),
    Column("wake_at", Micros),  # when a waiting run is queued again, or FOREVER
    Column("start_by", Micros),  # the run is cancelled if it is not assigned by then
    Column("time_left", Micros),  # the rest of the attempt's timeout after a wait
    # When the run passes its `warn_after`. It is NULL once the master has checked it for alerts.
    Column("warn_at", Micros),
    Column("started_at", Micros),
    Column("attempt_started_at", Micros),
    Column("finished_at", Micros),
    Column("exit_code", BigInteger),
    Column("parameters", LongText, nullable=False),
    Column("arguments", LongText),  # replaces the workflow's arguments for this run
    Column("options", LongText),  # a copy of the version's options from when the run began
    Column("folder", LongText),
    Column("cancel_reason", LongText),
    Column("result", LongText),
    Column("error", LongText),
    Column("traceback", LongText),
    Column("last_node_id", BigInteger),  # the next attempt prefers another node
    # A restored backup gives out run ids again. The salt keeps their idempotency keys apart.
    Column("key_salt", BigInteger),
    # These hold the exact values, encrypted, when the columns above have masked secrets.
    Column("sealed_parameters", LongText),
    Column("sealed_outcome", LongText),  # the result or the error
    # A step of a pipeline is a run of the pipeline's workflow. Its parent is the pipeline's run.
    Column("step", Name),
    Column("item", Integer),  # the position in the step's `for_each`, from 0
    Column("step_queue", BigInteger, nullable=False, server_default=text("0")),  # see `queues`
    Column("only_step", Name),  # the one step that this run of a pipeline was started for
    # Set on the run of a pipeline once it has begun. It counts the master's writes in this attempt.
    Column("pipeline_turn", Integer),
    # The pool in which the run got a place when it was last assigned, and a Place.
    Column("pool_key", Digest),
    Column("place", Integer),
    Column("files_node", Name),  # the node that has one of its own files that is not stored
    Column("file_conflict", LongText),  # a sentence for people
    Column("continues", BigInteger),  # the same as `retry_of`, if `aurora continue` made the run
    Column("has_lost_files", Integer),  # 1 once its own files have been pruned
    Column("test_of", Digest),  # a copy of its workflow's, so it is set on a test and its steps
    CheckConstraint(
        "(status = 'New' AND ready_at IS NOT NULL AND node_id IS NULL AND finished_at IS NULL)"
        " OR (status IN ('Scheduled', 'Running')"
        " AND ready_at IS NULL AND node_id IS NOT NULL AND finished_at IS NULL)"
        " OR (status = 'Waiting'"
        " AND wake_at IS NOT NULL AND node_id IS NULL AND finished_at IS NULL)"
        " OR (status IN ('Completed', 'Error', 'Cancelled')"
        " AND ready_at IS NULL AND node_id IS NULL AND finished_at IS NOT NULL)",
        name="aurora_runs_state",
    ),
    Index("aurora_runs_history", "workflow_id", "id"),
    Index("aurora_runs_finished", "workflow_id", "finished_at"),
    Index(
        "aurora_runs_queue",
        "workflow_id",
        "step_queue",
        "ready_at",
        "id",
        mssql_include=["claim", "start_by", "last_node_id", "files_node"],
        **only_where("ready_at IS NOT NULL"),
    ),
    Index("aurora_runs_waking", "wake_at", **only_where("wake_at IS NOT NULL")),
    Index("aurora_runs_warning", "warn_at", **only_where("warn_at IS NOT NULL")),
    Index("aurora_runs_waiting", "workflow_id", "wake_at", **only_where("wake_at IS NOT NULL")),
    Index("aurora_runs_children", "parent_id", **only_where("parent_id IS NOT NULL")),
    Index(
        "aurora_runs_aftermath",
        "finished_at",
        mssql_include=["watched"],
        **only_where("watched IS NOT NULL AND finished_at IS NOT NULL"),
    ),
    Index("aurora_runs_unreported", "unreported", "id", **only_where("unreported IS NOT NULL")),
    Index(
        "aurora_runs_node",
        "node_id",
        mssql_include=[
            "workflow_id",
            "status",
            "claim",
            "lends_slot",
            "cancel_reason",
            "step_queue",
        ],
        **only_where("node_id IS NOT NULL"),
    ),
    Index(
        "aurora_runs_pool",
        "pool_key",
        mssql_include=["workflow_id", "status", "claim", "place", "finished_at"],
        **only_where("pool_key IS NOT NULL AND finished_at IS NULL"),
    ),
    # A run enters the next four indexes once, when it ends. Their filters use `!= 0`. The
    # scheduler's statements use `IS NOT NULL`, so no planner can choose these indexes for them.
    Index("aurora_runs_ended", "finished_at", **only_where("finished_at != 0")),
    Index("aurora_runs_ended_on", "node", "id", **only_where("finished_at != 0")),
    Index("aurora_runs_day", "day", "due_at", "id", **only_where("finished_at != 0")),
    Index(
        "aurora_runs_ended_badly",
        "status",
        "id",
        "workflow_id",
        **only_where("status IN ('Error', 'Cancelled')"),
    ),
    Index("aurora_runs_title", "title_key", **only_where("title_key IS NOT NULL")),
    Index("aurora_runs_key", "start_key", unique=True, **only_where("start_key IS NOT NULL")),
    Index(
        "aurora_runs_due",
        "schedule_id",
        "due_at",
        unique=True,
        **only_where("schedule_id IS NOT NULL"),
    ),
    Index("aurora_runs_retries", "retry_of", **only_where("retry_of IS NOT NULL")),
    Index("aurora_runs_origin", "origin_id", **only_where("origin_id IS NOT NULL")),
    sqlite_autoincrement=True,
)

# The ended runs that the master has yet to process. This is the filter of `aurora_runs_aftermath`.
HAS_UNPROCESSED_END = runs.c.watched.is_not(None) & runs.c.finished_at.is_not(None)

# Lists, counts and limits of a workflow's runs leave out the runs of steps.
IS_NO_STEP = runs.c.step_queue == OWN_QUEUE


def is_no_test(table: FromClause) -> ColumnElement[bool]:
    """Return the condition that leaves tests out of `runs` or `workflows`, or an alias of either.

    A query needs it unless it starts from the id or the `name_key` of a real workflow.
    """
    return table.c.test_of.is_(None)


IS_TEST = case((is_no_test(runs), 0), else_=1)  # SQL Server cannot select a condition.

# The earlier attempts of each run. The last attempt is in the run's own row.
attempts = Table(
    "aurora_attempts",
    metadata,
    Column("run_id", BigInteger, primary_key=True, autoincrement=False),
    Column("attempt", Integer, primary_key=True, autoincrement=False),
    Column("node", Name),
    Column("started_at", Micros),
    Column("finished_at", Micros, nullable=False),
    Column("exit_code", BigInteger),
    Column("error", LongText),
    Column("traceback", LongText),
)

logs = Table(
    "aurora_logs",
    metadata,
    Column("run_id", BigInteger, primary_key=True, autoincrement=False),
    Column("claim", Integer, primary_key=True, autoincrement=False),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("attempt", Integer, nullable=False),
    Column("logged_at", Micros, nullable=False),
    Column("source", Word, nullable=False),
    Column("line", LongText, nullable=False),
    Column("step", Digest),  # the key of the task that printed the line
)

# A row for each workflow. A transaction locks this row before it queues a run. The master reads
# these rows to find work, so it never has to read past runs that cannot start. A pipeline has one
# more row for each way in which its steps are placed, so a step that cannot start delays no other.
queues = Table(
    "aurora_queues",
    metadata,
    Column("workflow_id", BigInteger, primary_key=True, autoincrement=False),
    # This is OWN_QUEUE, or a hash of `options`.
    Column(
        "step_queue", BigInteger, primary_key=True, autoincrement=False, server_default=text("0")
    ),
    # The master need not read the queue before this time. It is NULL if the queue is empty, and
    # FRONT_OF_QUEUE if the queue holds a woken run.
    Column("ready_at", Micros),
    Column("changes", BigInteger, nullable=False),  # tells the master that the queue has changed
    Column("options", LongText),  # what placement needs to know about the steps in this queue
    Index("aurora_queues_ready", "ready_at", **only_where("ready_at IS NOT NULL")),
)

# A paused workflow has no rows here.
schedules = Table(
    "aurora_schedules",
    metadata,
    Column("id", Id, primary_key=True),
    Column("workflow_id", BigInteger, nullable=False),
    Column("kind", Word, nullable=False),
    Column("pause", Micros),  # the time between two runs of a repeating workflow
    Column("next_due_at", Micros),
    # Set while the master cannot work out the next due time. It is the last time that the master
    # has handled, and `next_due_at` is then the time of the master's next try.
    Column("postponed_since", Micros),
    Index("aurora_schedules_workflow", "workflow_id"),
    Index("aurora_schedules_due", "next_due_at", **only_where("next_due_at IS NOT NULL")),
    sqlite_autoincrement=True,
)

# The due times and events that made no run.
skips = Table(
    "aurora_skips",
    metadata,
    Column("id", Id, primary_key=True),
    Column("workflow_id", BigInteger, nullable=False),
    Column("due_at", Micros, nullable=False),
    Column("cause", LongText, nullable=False),  # a sentence for people
    Column("kind", Word),  # a SkipKind; NULL for an event
    Column("event_key", Digest),  # NULL for a due time
    Column("unreported", Integer),  # set until the master has checked the skip for alerts
    Index("aurora_skips_workflow", "workflow_id", "id"),
    Index("aurora_skips_event", "event_key", **only_where("event_key IS NOT NULL")),
    Index("aurora_skips_unreported", "unreported", "id", **only_where("unreported IS NOT NULL")),
    sqlite_autoincrement=True,
)

# Start requests from SQL. The caller's transaction may still be open, so readers skip locked rows.
inbox = Table(
    "aurora_inbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("workflow", Name, nullable=False),
    Column("parameters", LongText),
    Column("title", LongText),
    Column("start_key", LongText),
    sqlite_autoincrement=True,
)
