"""A commit succeeds, but its answer never arrives."""

from datetime import UTC, datetime

from aurora_hosting import Client
from tests.faults.rig import LEASE, RIGGED, Ticker
from tests.rigs.waiting import until

NODE_COMMITS = {
    *("cluster_identity", "join", "beat", "take_if_free", "resign", "leave"),
    *("fire", "assign", "begin", "report", "end", "give_up"),
}


def test_no_write_of_a_node_takes_effect_twice(cluster):
    dead = cluster.start_node("a", LeaseSeconds=LEASE)
    orphan = Ticker(cluster, "orphan", retries=1)
    orphan.executor()
    dead.kill()
    lost = cluster.folder / "lost-answers"
    lost.touch()
    no_delay = {"ResilienceOptions__DatabaseRetryDelaySeconds": "0"}
    node = cluster.start_node("b", command=RIGGED, environment=no_delay, LeaseSeconds=1)
    orphan.executor(2)
    orphan.completes(2)
    Ticker(cluster, "timed", at=datetime.now(UTC).isoformat()).completes()

    cluster.publish("fails", "print('tried'); 1/0", retries=2, retry_delay="1ms")
    run = cluster.finished(cluster.client.start("fails"))
    assert (run.attempt, cluster.lines(run).count("tried")) == (3, 3)
    assert [attempt.attempt for attempt in cluster.client.attempts(run)] == [1, 2]

    cluster.publish("repeats", repeat="1h")
    until(lambda: cluster.client.runs("repeats", status="Completed"))
    assert node.stop() == 0
    assert [run.status for run in cluster.client.runs("repeats")] == ["New", "Completed"]
    assert [(n.name, n.state) for n in cluster.client.nodes()] == [("a", "lost"), ("b", "stopped")]
    assert set(lost.read_text().split()) >= NODE_COMMITS


def test_no_write_of_a_client_takes_effect_twice(remote, link):
    remote.start_node("a", "--tags", "old").stop()
    turns, losses = iter([]), []

    def loses_answer(chunk):
        if is_lost := b"COMMIT" in chunk and next(turns, False):
            losses.append(chunk)
        return is_lost

    def losing(operation, *arguments, **keywords):
        """Each of the operation's first four commits has to be sent twice."""
        nonlocal turns
        turns, before = iter([True, False] * 4), len(losses)
        result = operation(*arguments, **keywords)
        assert len(losses) > before
        return result

    link.loses_answer = loses_answer
    path = remote.folder / "job.py"
    path.write_text("pass")
    with Client(link.url) as client:
        published = losing(client.publish, path, once=True)
        assert published.version == 1
        runs = [client.run(published.queued_run), losing(client.start, "job")]
        runs += [
            losing(client.submit, "job", title="T"),
            *losing(client.start_many, "job", [{}] * 2),
        ]
        assert losing(client.cancel, runs[0]).status == "Cancelled"
        runs.append(losing(client.retry, runs[0]))
        assert [run.id for run in client.runs()] == [run.id for run in reversed(runs)]

        path.write_text("print(2)")
        assert losing(client.publish, path).version == 2
        assert losing(client.set, "job", repeat="1h").schedule == "repeat 1h"
        assert len(client.runs()) == len(runs) + 1
        assert losing(client.pause, "job").paused
        assert not losing(client.resume, "job").paused
        assert len(client.runs()) == len(runs) + 1
        assert losing(client.stop, "job").status == "Paused"
        losing(client.delete, "job")
        assert client.workflows() == client.runs() == []
        assert losing(client.set_node_tags, "a", "new").tags == ["new"]
