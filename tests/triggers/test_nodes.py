from pathlib import Path

import pytest

from tests.rigs.cluster import Cluster, Place
from tests.rigs.waiting import until
from tests.triggers.rig import passed, session, taking

COUNT = 12


@pytest.fixture
def cluster(postgres, tmp_path):
    with Cluster(Place(postgres.new_database()), tmp_path) as cluster:
        yield cluster


def test_every_event_yields_one_run_though_the_watching_node_is_killed(cluster, inbox):
    def feed(numbers):
        for number in numbers:
            (inbox / str(number)).write_text("x")
            user.execute("INSERT INTO orders DEFAULT VALUES")

    def followed():
        return [run["result"] for run in passed(client, "report", "run")]

    client, target = cluster.client, cluster.place.settings.target
    with session(target) as user, session(target) as slow:
        user.execute("CREATE TABLE orders (id SERIAL PRIMARY KEY)")
        cluster.publish("files", taking("path", "return path"), retries=3)
        cluster.publish("rows", taking("row", "return row['id']"), retries=3)
        cluster.publish("report", taking("run"), paused=True)
        client.triggers.add("files", folder=inbox, settle="0.1s")
        client.triggers.add("rows", table="orders", key="id")
        client.triggers.add("report", after="rows")
        slow.execute("BEGIN; INSERT INTO orders DEFAULT VALUES")
        feed(range(3))  # while no node runs

        first = cluster.start_node("first", LeaseSeconds=3)
        until(lambda: client.runs("files") and client.runs("rows"), 60)
        second = cluster.start_node("second", LeaseSeconds=3)
        feed(range(3, 8))
        first.kill()
        feed(range(8, COUNT))
        until(lambda: len(followed()) >= COUNT, 90)
        slow.execute("COMMIT")
        until(lambda: len(followed()) > COUNT and len(client.runs("files")) >= COUNT, 60)

    assert sorted(followed()) == list(range(1, COUNT + 2))
    assert sorted(row["id"] for row in passed(client, "rows", "row")) == sorted(followed())
    files = [int(Path(path).name) for path in passed(client, "files", "path")]
    assert sorted(files) == list(range(COUNT))
    until(lambda: [one.node for one in client.triggers.list()] == ["second", "second", None])
    assert second.stop() == 0
    assert "Traceback" not in first.output + second.output
