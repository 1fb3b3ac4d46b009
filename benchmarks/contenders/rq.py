import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress

from redis import Redis
from rq import Queue, Worker

from benchmarks.contenders.base import JOBS, Contender
from tests.rigs.postgres import free_port
from tests.rigs.waiting import until

JOB = "rq_job.first_line"
# The job's module is imported before the fork, as RQ's manual advises.
WORKER = """
import sys, rq_job, redis, rq
rq.Worker(["default"], connection=redis.Redis(port=int(sys.argv[1]))).work(logging_level="WARNING")
"""


class Rq(Contender):
    def __init__(self, queue):
        self._queue = queue
        self._jobs = []

    def run_one(self):
        submitted = time.time()
        job = self._queue.enqueue(JOB)
        time.sleep(0.02)
        return submitted, until(job.return_value)

    def run_many(self, count):
        finished = self._queue.finished_job_registry
        goal = finished.get_job_count(cleanup=False) + count
        self._jobs = self._queue.enqueue_many([Queue.prepare_data(JOB) for _ in range(count)])
        until(lambda: finished.get_job_count(cleanup=False) >= goal, timeout=600)

    def check(self, count):
        assert [job.get_status() for job in self._jobs] == ["finished"] * count


@contextmanager
def _process(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.terminate()


def _answers(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def rq(workers):
    port = free_port()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        settings = f"--bind 127.0.0.1 --port {port} --appendonly yes --appendfsync always".split()
        stack.enter_context(_process("redis-server", *settings, "--save", "", cwd=folder))
        until(lambda: _answers(port))
        for _ in range(workers):
            stack.enter_context(_process(sys.executable, "-c", WORKER, str(port), cwd=JOBS))
        redis = stack.enter_context(Redis(port=port))
        until(lambda: Worker.count(redis) == workers)
        yield Rq(Queue(connection=redis))
