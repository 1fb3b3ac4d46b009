"""The rules for the tests of a workflow that are still live."""

from aurora_hosting.access.scope import is_visible
from aurora_hosting.common.messages import name_runs
from aurora_hosting.errors import AuroraError, InputError
from aurora_hosting.store.runs import draft_runs
from aurora_hosting.store.runs.draft_runs import StoredTest
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.workflows.definitions import WorkflowRecord

MOST_LIVE = 20


def live_tests(database: Database, name: str) -> list[StoredTest]:
    return [test for test in draft_runs.of_workflow(database, name) if test.is_live]


def _visible_ids(database: Database, name: str) -> list[int]:
    return [one.run_id for one in live_tests(database, name) if is_visible(one.options.team)]


def check_room_for_test(database: Database, name: str) -> None:
    """Forgotten tests would fill the queues and the list of approvals."""
    if len(ids := _visible_ids(database, name)) >= MOST_LIVE:
        raise InputError(
            f"{name} has {len(ids)} tests that have not ended, which is the limit. "
            f"Cancel one, such as run {min(ids)}, and try again."
        )


def check_no_live_test(database: Database, name: str) -> None:
    """No list shows a test, so the error names it."""
    if ids := _visible_ids(database, name):
        raise AuroraError(
            f"{name} is being tested in {name_runs(ids)}. Let that end, or use `aurora stop`, "
            "and try again."
        )


def cancel_overreaching(
    database: Database, old: WorkflowRecord | None, new: WorkflowRecord
) -> None:
    """Cancel the tests that have rights which the workflow no longer has, or never had."""
    if old and old.options.reached == new.options.reached:
        return
    team, allowed = new.options.reached
    for test in live_tests(database, new.name):
        if test.options.team != team or not set(test.options.reach) <= set(allowed):
            why = f"The workflow {new.name} now has another team or reach than this test."
            draft_runs.cancel(database, test, why)
