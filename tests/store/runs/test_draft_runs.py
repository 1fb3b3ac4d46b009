import pytest

from aurora_hosting.errors import InputError
from aurora_hosting.models import Status
from aurora_hosting.operations import live_tests
from aurora_hosting.operations.lookup import find_workflow
from aurora_hosting.store import publishing
from aurora_hosting.store.files import kept
from aurora_hosting.store.files.entries import Entry, FileKind
from aurora_hosting.store.retention import delete
from aurora_hosting.store.retention import draft_runs as old_tests
from aurora_hosting.store.runs import draft_runs
from aurora_hosting.store.runs.endings import Ending
from aurora_hosting.store.runs.starts import Start
from aurora_hosting.store.sql.statements import ConflictError
from aurora_hosting.store.workflows import definitions, versions

STORED = Entry("a.txt", FileKind.STORED, 3, content_key="0" * 64)
HELD = Entry("big", FileKind.OUTGROWN, 2**40, node="one", target="copy")
LOG = Entry("job.log", FileKind.LOG, 9, node="one", target="log")
FOREVER = 2**62


def test_a_test_has_a_copy_of_the_files_and_of_the_lock_until_it_is_pruned(store, node):
    database, real = store.database, store.publish("job").id
    empty = kept.read(database, real)
    files = empty.after([STORED, HELD, LOG], kept.PERSON)
    database.write(kept.save_queries(empty, files, is_serial=False))
    versions.keep_lock(database, real, 1, "a lock")

    run = store.client.test_draft("job", {}, base_version=1)
    hidden = run.workflow_id
    assert {one.entry for one in kept.read(database, hidden).files.values()} == {STORED, HELD}
    assert kept.holder_of(database, hidden) == "one"
    assert versions.packages_of(database, hidden, run.version).node_lock == "a lock"
    assert definitions.names(database) == {real: "job"}

    def prune(period):
        list(old_tests.prune(database, period))
        list(delete.finish_deletions(database))
        return [(one.is_live, one.has_kept_files) for one in draft_runs.page_after(database, 0)]

    held = store.begin(run, node)
    assert prune(0) == [(True, True)]
    store.end(node, Ending(held.id, held.claim, hidden, Status.COMPLETED))
    assert prune(FOREVER) == [(False, False)]
    assert prune(0) == []
    assert versions.history_of(database, hidden) == []
    assert kept.read(database, real).files.keys() == files.files.keys()


def test_many_tests_do_not_pile_up(store, monkeypatch):
    database, client = store.database, store.client
    monkeypatch.setattr(live_tests, "MOST_LIVE", 2)
    monkeypatch.setattr(old_tests, "LATEST", 1)

    def test(name):
        return client.test_draft(name, {"main.py": ""}, entry="main.py").id

    first, other, second = test("job"), test("other"), test("job")
    with pytest.raises(InputError, match=f"Cancel one, such as run {first},"):
        test("job")
    for run in (first, other, second):
        client.cancel(run)
    live = test("job")
    list(old_tests.prune(database, FOREVER))
    assert [one.run_id for one in draft_runs.page_after(database, 0)] == [other, second, live]


def test_a_test_and_a_change_of_its_workflow_cannot_pass_each_other(store):
    database, client = store.database, store.client
    store.publish("job")
    stale = find_workflow(database, "job")
    client.set("job", retries=1)
    with pytest.raises(ConflictError):
        draft_runs.enqueue(database, stale, Start("key", "{}"), (None, None), [])

    workflow = find_workflow(database, "job")
    planned = draft_runs.queries_before_deleting(database, workflow)
    client.test_draft("job", {}, base_version=1)
    with pytest.raises(ConflictError):
        database.write(planned)
    with pytest.raises(ConflictError):
        publishing.delete_if_idle(database, workflow)
    [test] = draft_runs.of_workflow(database, "JOB")
    draft_runs.cancel(database, test, "Enough.")
    client.delete("job")
    assert draft_runs.workflow_with_id(database, test.workflow_id) is None
    assert versions.history_of(database, test.workflow_id) == []
