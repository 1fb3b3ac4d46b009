"""Ends and deletes old test runs."""

from collections import defaultdict

from aurora_hosting.common.instants import SECOND
from aurora_hosting.store.retention import files
from aurora_hosting.store.retention.delete import Batches
from aurora_hosting.store.runs import draft_runs
from aurora_hosting.store.runs.draft_runs import StoredTest
from aurora_hosting.store.sql.database import Database

DAYS = 7
LIFETIME = DAYS * 24 * 3600 * SECOND
LATEST = 20  # Each test may have a bundle of its own, so few ended tests of one name stay.


def prune(database: Database, period: int) -> Batches:
    """Delete the hidden workflows of old tests. `finish_deletions` then deletes all that they had.

    `period` is how long other runs are kept. It can shorten the life of a test that has ended.
    """
    after, ended = 0, defaultdict[str, list[StoredTest]](list)
    while page := draft_runs.page_after(database, after):
        for test in page:
            if test.is_live:
                if test.age > LIFETIME:
                    draft_runs.cancel(database, test, f"A test may last {DAYS} days at most.")
            elif test.age > min(period, LIFETIME):
                yield database.write(draft_runs.delete_queries([test]))
            else:
                if test.has_kept_files:  # No run can start with this copy again.
                    yield from files.KEPT.delete(database, test.workflow_id)
                (kept := ended[test.test_of]).append(test)
                if len(kept) > LATEST:
                    yield database.write(draft_runs.delete_queries([kept.pop(0)]))
        after = page[-1].workflow_id
        yield page
