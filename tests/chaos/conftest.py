import sys

import pytest

from tests.chaos.world import World

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*"]


@pytest.fixture
def world(postgres, tmp_path):
    with World(tmp_path, postgres) as world:
        yield world
