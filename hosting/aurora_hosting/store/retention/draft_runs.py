"""Ends and deletes old test runs."""

from aurora_hosting.common.instants import SECOND
from aurora_hosting.store.retention import files
from aurora_hosting.store.retention.delete import Batches
from aurora_hosting.store.runs import draft_runs
from aurora_hosting.store.sql.database import Database

DAYS = 7
LIFETIME = DAYS * 24 * 3600 * SECOND


def prune(database: Database, period: int) -> Batches:
    """Delete the hidden workflows of old tests. `finish_deletions` then deletes all that they had.

    `period` is how long other runs are kept. It can shorten the life of a test that has ended.
    """
    after = 0
    while page := draft_runs.page_after(database, after):
        for test in page:
            if test.is_live:
                if test.age > LIFETIME:
                    draft_runs.cancel(database, test, f"A test may last {DAYS} days at most.")
            elif test.age > min(period, LIFETIME):
                yield database.write(draft_runs.delete_queries([test]))
            elif test.has_kept_files:  # No run can start with this copy again.
                yield from files.KEPT.delete(database, test.workflow_id)
        after = page[-1].workflow_id
        yield page
