import json
import runpy
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from aurora_hosting.common.examples import EXAMPLES
from aurora_workflows.testing import Answer, Simulation
from tests.executor.actions.servers import Web, serving
from tests.rigs.cluster import Cluster, Place
from tests.rigs.waiting import until

PATTERNS = EXAMPLES / "patterns"


def example(file, name):
    return runpy.run_path(str(PATTERNS / f"{file}.py"))[name]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patterns")
    with Cluster(Place(f"sqlite:///{folder / 'aurora.db'}"), folder) as cluster:
        cluster.start_node("a", "--slots", "2", environment={"no_proxy": "*"})
        yield cluster


def test_serial(tmp_path):
    (inbox := tmp_path / "orders.csv").write_text("id,cents\na,5\nb,7\n")
    flow = example("serial_steps", "import_orders")
    outcome = Simulation().run(flow, inbox=inbox, database=tmp_path / "shop.db")
    assert outcome.ran[-3:] == ["read_orders", "store", "move"]
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        assert shop.execute("select sum(cents) from orders").fetchone() == (12,)


def test_a_wait_for_a_file_gives_up_the_process(cluster, tmp_path):
    cluster.client.publish(PATTERNS / "serial_steps.py")
    inbox = tmp_path / "orders.csv"
    run = cluster.client.start("import_orders", inbox=inbox, database=tmp_path / "shop.db")
    cluster.reached(run, "Waiting")
    inbox.write_text("id,cents\na,5\n")
    assert cluster.finished(run).result == 1
    assert not inbox.exists()


def test_branches(tmp_path):
    for name in ("a", "ccc", "bb"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
    outcome = Simulation().run(example("branches", "storage_report"), folders=[*tmp_path.iterdir()])
    assert outcome.result == {"bytes": 6, "largest": tmp_path / "ccc"}


def test_events_meet_in_any_order_and_a_late_one_ships_nothing(cluster):
    client = cluster.client
    client.publish(PATTERNS / "correlated_events.py")
    values, runs = {"paid": {"cents": 5}, "packed": {"parcel": "P"}}, {}
    for order, event in ((1, "packed"), (2, "paid"), (2, "packed"), (1, "paid")):
        run = client.start("ship_order", order=order)
        assert runs.setdefault(order, run).id == run.id
        client.signal(f"Order {order}", event, values[event])
    for order, run in runs.items():
        assert cluster.finished(run).result == f"Order {order} left in P, paid with 5 cents."
    late = cluster.finished(client.start("ship_order", order=1))
    assert [step.kind for step in client.tasks(late)] == ["state"]


@pytest.mark.parametrize(
    ("approvals", "result", "days"),
    [(None, "expired", 21), ([None, Answer(True, after="2d")], "approved", 9)],
)
def test_approval(approvals, result, days):
    outcome = Simulation(approvals=approvals).run(example("approval", "approval"), request=1)
    assert (outcome.result, outcome.elapsed, len(outcome.ran)) == (result, timedelta(days), 1)


def test_a_service_has_one_instance(cluster, tmp_path):
    client, folders = cluster.client, {"spool": tmp_path, "done": tmp_path / "done"}
    (tmp_path / "a.json").touch()
    client.publish(PATTERNS / "service.py", parameters=folders | {"pause": "1h"})
    until(lambda: client.state.get("spooler/handled") == 1)
    second = client.start("spooler")
    assert "concurrency" in until(lambda: client.run(second).reason).lower()
    client.stop("spooler")
    assert (tmp_path / "done" / "a.json").exists()


def test_many_devices(cluster):
    cluster.client.publish(PATTERNS / "device_update.py", retries=0)
    cluster.client.publish(PATTERNS / "fleet_update.py")
    pages = {f"/{n}/firmware": (200, {}, json.dumps({"version": str(n)}).encode()) for n in (1, 2)}
    with serving(Web, pages=pages) as web:
        devices = [f"{web.url}/{n}" for n in (1, 2, 3)]
        run = cluster.finished(cluster.client.start("fleet_update", devices=devices, version="2"))
    assert run.result == dict(zip(devices, ["updated", "current", "failed"], strict=True))
    assert [seen.path for seen in web.seen if seen.method == "PUT"] == ["/1/firmware"]
