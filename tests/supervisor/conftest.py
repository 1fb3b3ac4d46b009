import sys

import pytest

from tests.supervisor.rig import Rig

MODES = ["spawn"] if sys.platform == "win32" else ["fork", "spawn"]


@pytest.fixture(scope="module", params=MODES)
def shared(request, tmp_path_factory):
    """For tests that do the supervisor no harm."""
    with Rig(tmp_path_factory.mktemp("runs"), spawn=request.param == "spawn") as rig:
        rig.touch()
        yield rig


@pytest.fixture(params=MODES)
def rig(request, tmp_path):
    """Not yet touched."""
    with Rig(tmp_path, spawn=request.param == "spawn") as rig:
        yield rig


@pytest.fixture
def native(tmp_path):
    """Only this platform's own way of starting executors. Not yet touched."""
    with Rig(tmp_path, spawn=sys.platform == "win32") as rig:
        yield rig
