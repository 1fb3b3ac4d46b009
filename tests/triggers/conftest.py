from contextlib import closing

import pytest

from tests.store.conftest import Store
from tests.triggers.rig import Watcher


@pytest.fixture
def store(local):
    with closing(Store(local)) as store:
        yield store


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def watch(store):
    """Adds a trigger to the workflow `load`, and returns its watcher."""
    node, watchers = store.join("one"), []

    def add(**settings):
        watchers.append(Watcher(store, node, store.client.triggers.add("load", **settings)))
        return watchers[-1]

    store.publish("load")
    yield add
    for watcher in watchers:
        watcher.watch.close()
