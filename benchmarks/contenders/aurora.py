import tempfile
import time
from contextlib import contextmanager

from benchmarks.contenders.base import JOBS, Contender
from tests.rigs.cluster import Cluster, Place


class Aurora(Contender):
    def __init__(self, client):
        self._client = client

    def run_one(self):
        submitted = time.time()
        run = self._client.start("first_line")
        time.sleep(0.02)  # asking for the result would compete with the start
        return submitted, self._client.wait(run).result

    def run_many(self, count):
        self._client.wait(self._client.start_many("first_line", [{}] * count)[-1])
        while self._client.workflow("first_line").status != "Stopped":
            time.sleep(0.001)

    def check(self, count):
        assert [run.status for run in self._client.runs(limit=count)] == ["Completed"] * count


@contextmanager
def aurora(connection, slots=None):
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Place(connection), folder)
        try:
            cluster.client.publish(JOBS / "aurora_job.py")
            cluster.start_node("bench", *(["--slots", str(slots)] if slots else []))
            yield Aurora(cluster.client)
        finally:
            cluster.close()
