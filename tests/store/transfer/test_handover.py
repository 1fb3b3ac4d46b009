"""From each kind of database to SQLite, and from there back."""

from contextlib import closing
from zipfile import ZipFile

import pytest

from aurora_hosting.common.instants import SECOND
from aurora_hosting.store.retention import pruned_ranges
from aurora_hosting.store.runs.endings import Ending
from aurora_hosting.store.transfer import export_rows, handover
from aurora_hosting.store.triggers import edits, firing, seen_items
from aurora_hosting.store.triggers.seen_items import SeenItem
from aurora_schema.tables import metadata
from tests.rigs.cluster import Cluster, Place
from tests.store.conftest import Store
from tests.triggers.rig import taking

ODD = 'it\'s \\ "ü" \U0001f600 :x $y$ ?'
STAY_BEHIND = {
    "runs": "runs attempts logs steps signals approvals titles skips inbox outputs own_files",
    "runs of pipelines": "pipeline_steps",
    "failed runs": "failures",
    "records": "alerts alert_memory audit ends totals totals_lock",
    "nodes": "nodes lease wakeups restarts machines problems panels",
    "made anew": "queues schedules forgotten bundles bundle_chunks zone_offsets",
    "moved as whole sets": "kept_files chunks chunk_data chunk_parts",
}


@pytest.fixture
def other(tmp_path):
    (folder := tmp_path / "other").mkdir()
    cluster = Cluster(Place(f"sqlite:///{folder / 'aurora.db'}"), folder)
    with closing(cluster), closing(Store(cluster)) as store:
        yield store


def contents(store):
    def below(part, parent):
        for row in export_rows.rows_of(store.database, part, parent):
            yield row
            for child in export_rows.PARTS:
                if child.parent and child.parent[0] is part:
                    yield from below(child, row[part.key])

    return [list(below(part, None)) for part in export_rows.PARTS if not part.parent]


def test_everything_survives_the_way_there_and_back(store, other, tmp_path):
    client = other.client
    for number in range(3):
        other.publish("report", f"print({number})", cron="0 6 * * *", env={"A": ODD}, deadline="1h")
    other.publish("poll", repeat="1d")
    other.publish("service", always=True)
    other.publish("resting", paused=True)
    other.publish(
        "files", "from aurora_workflows import workflow\n@workflow\ndef f(path: str): ..."
    )
    trigger = client.triggers.add("files", folder=tmp_path)
    seen = [
        SeenItem(f"{n:032x}", "f", 2**61 + n, n, n % 2, n) for n in range(export_rows.MOST_ROWS + 1)
    ]
    [listed] = edits.list_all(other.database)
    firing.advance(other.database, listed, {}, seen, firing.TriggerFiring())
    client.state.set(ODD, {"k": ODD}, expires="1h")
    client.alerts.add("json://127.0.0.1:1/hook", name="hook", workflows=["report"])
    client.alerts._secrets.delete("alerts/hook")  # a server has no key here
    client.tokens.create("viewer", name="monitor")
    node = other.join("one")
    [first] = client.runs("poll")
    held = other.begin(first, node)
    other.end(node, Ending(held.id, held.claim, held.workflow_id, "Completed"))
    client.set("poll", repeat="2d")
    before = contents(other)

    client.transfer.export(tmp_path / "there.zip")
    store.client.transfer.restore(tmp_path / "there.zip")
    assert contents(store) == before
    for old, new in zip(client.workflows(), store.client.workflows(), strict=True):
        assert (new.name, new.status, new.next_run_at) == (old.name, old.status, old.next_run_at)
    [moved] = store.client.triggers.list()
    assert list(seen_items.all_of(store.database, moved.id)) == seen
    assert (moved.when, moved.problem) == (trigger.when, None)
    span = pruned_ranges.range_of(store.database, store.client.workflow("poll").id)
    assert abs(span.last - first.due_at.timestamp() * SECOND) < SECOND

    store.client.start("resting")
    assert handover.runs_left_behind(store.database) == {"resting": 1}
    store.client.transfer.export(tmp_path / "back.zip")
    client.delete("report")
    assert client.transfer.restore(tmp_path / "back.zip").counts["versions"] == 3
    assert contents(other) == before


def test_a_file_without_the_optional_columns_is_restored(store, other, tmp_path):
    other.publish("files", taking("path"))
    other.client.triggers.add("files", folder=tmp_path)
    [listed] = edits.list_all(other.database)
    seen = [SeenItem("a" * 32, "f", 1, 2)]
    firing.advance(other.database, listed, {}, seen, firing.TriggerFiring())
    other.client.transfer.export(tmp_path / "new.zip")
    with ZipFile(tmp_path / "new.zip") as new, ZipFile(tmp_path / "old.zip", "w") as old:
        column = b', "changed_at": null'
        assert column in new.read("trigger_items.jsonl")
        for name in new.namelist():
            old.writestr(name, new.read(name).replace(column, b""))
    store.client.transfer.restore(tmp_path / "old.zip")
    [moved] = store.client.triggers.list()
    assert list(seen_items.all_of(store.database, moved.id)) == seen


def test_every_table_is_moved_or_said_to_stay_behind():
    staying = {f"aurora_{name}" for names in STAY_BEHIND.values() for name in names.split()}
    moved = {part.table.name for part in export_rows.PARTS}
    assert {table.name for table in metadata.tables.values()} == moved | staying


@pytest.mark.parametrize("part", export_rows.PARTS, ids=lambda part: part.name)
def test_every_column_is_moved_or_said_to_stay_behind(part):
    staying = {"id", "workflow_id", "trigger_id", "node_id", "parent_id", "error"}
    staying |= {"files_revision", "files_node"}  # These follow from the kept files.
    staying |= {"test_of"}  # The hidden workflow of a test is not moved.
    staying |= {"person", "subject", "member_of"}  # Only a browser's session has these.
    assert {column.key for column in part.table.c} <= {*part.columns, *part.fresh, *staying}
