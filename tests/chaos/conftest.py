import sys

import pytest

from tests.chaos.world import World

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*"]


@pytest.fixture(autouse=True)
def runs_keep_their_priority(monkeypatch):
    """At their usual low priority, other tests on the same cores would starve them."""
    monkeypatch.setenv("CHAOS_KEEP_PRIORITY", "1")


@pytest.fixture
def world(postgres, tmp_path):
    with World(tmp_path, postgres) as world:
        yield world
