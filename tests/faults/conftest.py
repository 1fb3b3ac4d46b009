import sys
from urllib.parse import urlsplit

import pytest

from tests.rigs.cluster import Cluster, Place
from tests.rigs.relay import Relay


@pytest.fixture(autouse=True, scope="package")
def needs_linux():
    if sys.platform != "linux":
        pytest.skip("these faults are made with Linux's signals and limits")


@pytest.fixture
def remote(postgres, tmp_path):
    """A cluster on PostgreSQL."""
    with Cluster(Place(postgres.new_database()), tmp_path) as cluster:
        yield cluster


@pytest.fixture
def link(postgres, remote):
    """A relay to that cluster's database, which `link.url` names."""
    relay = Relay(postgres.port)
    relay.url = (
        urlsplit(remote.place.connection)
        ._replace(netloc=f"postgres@127.0.0.1:{relay.port}")
        .geturl()
    )
    yield relay
    relay.close()
