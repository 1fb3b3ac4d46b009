import pytest
from hypothesis import given
from hypothesis import strategies as st

from aurora_config.connection import SqliteTarget
from aurora_hosting.errors import InputError
from aurora_hosting.triggers import table
from aurora_hosting.triggers.gaps import Unseen
from tests.triggers.rig import Watcher, passed, session, taking

SHOP = {"table": "[my orders]", "key": "id", "connection_secret": "shop"}


@pytest.fixture
def shop(store, tmp_path):
    store.client.secrets.set("shop", f"sqlite:///{tmp_path / 'shop.db'}")
    with session(SqliteTarget(tmp_path / "shop.db")) as user:
        user.execute('CREATE TABLE "my orders" (id PRIMARY KEY, version, scan)')
        yield user


def insert(shop, keys):
    shop.execute("BEGIN")
    shop.executemany('INSERT INTO "my orders" VALUES (?, 1, NULL)', [(key,) for key in keys])
    shop.execute("COMMIT")


def keys(store):
    return [row["id"] for row in passed(store.client, "load", "row")]


@given(st.lists(st.sets(st.integers(-20, 20))))
def test_a_key_is_unseen_until_it_is_seen(batches):
    unseen = Unseen()
    for batch in batches:
        unseen = unseen.without(batch)
    for key in range(-21, 22):
        is_unseen = key > unseen.mark or any(low <= key <= high for low, high in unseen.gaps)
        assert is_unseen != any(key in batch for batch in batches)


def test_a_burst_is_all_delivered_and_the_file_is_left_as_it_was(store, shop, watch):
    watcher = watch(**SHOP)
    insert(shop, range(0, 20_000, 2))
    watcher.look()
    insert(shop, [19_001, 5001])
    for _ in range(51):  # old gaps take turns
        watcher.look()
    assert sorted(keys(store)) == sorted([*range(0, 20_000, 2), 19_001, 5001])
    assert shop.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_a_change_is_found_anywhere_in_a_table_of_many_pages(store, shop, watch):
    insert(shop, (f"key {number:04}" for number in range(1200)))
    watcher = watch(**SHOP, version_column="version")
    shop.execute("""UPDATE "my orders" SET version = 0, scan = x'ff00' WHERE id = 'key 1100'""")
    for _ in range(6):
        watcher.look()
    assert passed(store.client, "load", "row") == [{"id": "key 1100", "version": 0, "scan": "ff00"}]


def test_a_row_that_always_changes_hides_no_other(store, shop, watch):
    insert(shop, range(1200))
    watcher = watch(**SHOP, version_column="version")
    shop.execute('UPDATE "my orders" SET version = 0 WHERE id = 1100')
    for _ in range(6):
        shop.execute('UPDATE "my orders" SET version = version + 1 WHERE id = 0')
        watcher.watch.step(watcher.node, 0)
    assert 1100 in keys(store)


def test_existing_rows_on_request_and_keys_that_sqlite_uses_again(store, shop, watch):
    insert(shop, [1, 2])
    watcher = watch(**SHOP, existing=True)
    watcher.look()
    shop.execute('DELETE FROM "my orders"')
    watcher.look()
    insert(shop, [1])
    watcher.look()
    assert keys(store) == [1, 2, 1]


def test_a_table_that_goes_is_reported_until_it_is_back(store, shop, watch):
    watcher = watch(**SHOP)
    watcher.look()
    insert(shop, [1])
    shop.execute('ALTER TABLE "my orders" RENAME TO away')
    watcher.look()
    assert "Cannot read [my orders]" in store.client.triggers.list()[0].problem
    shop.execute('ALTER TABLE away RENAME TO "my orders"')
    watcher.look()
    assert (keys(store), store.client.triggers.list()[0].problem) == ([1], None)


def test_a_secret_of_other_workflows_is_not_used(store, shop, watch):
    store.client.secrets.set("shop", "sqlite:///shop.db", workflows=["other"])
    watch(**SHOP).look()
    assert "limited to other" in store.client.triggers.list()[0].problem


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"table": "orders; DROP TABLE x"}, "There is no table orders; DROP"),
        ({"key": "idd"}, "no column 'idd'. Did you mean"),
        ({"connection_secret": "shops"}, "There is no secret"),
        ({"version_column": "version"}, "may have 2 rows"),
    ],
)
def test_mistakes_are_refused_at_once(store, shop, watch, monkeypatch, change, message):
    monkeypatch.setattr(table, "MAX_COMPARED", 2)
    insert(shop, [1, 2, 3])
    with pytest.raises(InputError, match=message):
        watch(**{**SHOP, **change})
    assert store.client.triggers.list() == []


def test_a_publish_notes_the_rows_that_are_there_or_warns(store, shop):
    insert(shop, [1])
    declared = [SHOP, {"table": "missing", "key": "id"}]
    [warning] = store.publish("load", taking("row", options=f"triggers={declared}")).warnings
    assert warning.startswith("There is no table missing")
    insert(shop, [2])
    watcher = Watcher(store, store.join("one"), store.client.triggers.list()[0])
    watcher.look()
    watcher.watch.close()
    assert keys(store) == [2]
