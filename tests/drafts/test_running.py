"""Test runs on a real node: what they get from their workflow, and what they leave alone."""

import os
import subprocess
import sys
import textwrap
import zipfile
from datetime import date

import pytest
from sqlalchemy import func, select

from aurora_hosting import Client
from aurora_hosting.alerts.detection import AlertCheck
from aurora_hosting.duties.retention import sweep
from aurora_hosting.errors import AuroraError, InputError, NotFoundError
from aurora_hosting.store.alerts import channels
from aurora_hosting.store.cluster import duty_problems
from aurora_hosting.store.retention import draft_runs as old_tests
from aurora_hosting.store.runs import after_end, draft_runs
from aurora_hosting.store.sql.statements import statement
from aurora_schema import tables
from tests.rigs.index import Index
from tests.rigs.listeners import web_server
from tests.rigs.pipelines import JOB, Pipelines, step
from tests.rigs.waiting import until
from tests.rigs.web import Panel

WRITER = """
    import pathlib
    pathlib.Path("total.txt").write_text("real")
    pathlib.Path("job.log").write_text("real line")
    pathlib.Path("large.bin").write_text("r" * 5000)
"""
FIRST = """
    import os, pathlib, sys
    print(*(os.environ[name] for name in ("TOKEN", "FROM_FILE", "OVERRIDE")), *sys.argv[1:])
    print(pathlib.Path("total.txt").read_text(), pathlib.Path("large.bin").read_text()[-1])
    for name in ("total.txt", "job.log", "large.bin", "new.txt"):
        with open(name, "a") as file:
            file.write(" test")
"""
SECOND = "print(open('total.txt').read(), open('large.bin').read()[-4:])"
DRAFT = """
    cron = "* * * * * *"
    env = { OVERRIDE = "declared" }
    parameters = { region = "north" }
    triggers = [{ after = "other" }]
    [steps.first]
    run = "first.py"
    args = ["{{params.region}}", "{{day}}"]
    outputs = ["new.txt"]
    [steps.ask]
    approve = "Go on?"
    needs = ["first"]
    [steps.second]
    run = "second.py"
    needs = ["ask"]
    [steps.child]
    workflow = "other"
    needs = ["second"]
"""


def texts(**files):
    return {name.replace("_", "."): textwrap.dedent(text) for name, text in files.items()}


def rows(client, *names):
    """The number of rows in each of these tables."""
    counts = (select(func.count()).select_from(getattr(tables, name)) for name in names)
    found = client._store.read(*(statement(lambda _, one=one: one)() for one in counts))
    return [count for [(count,)] in found]


def settled(client):
    until(lambda: not after_end.ended_runs(client._store), what="the master to take all ends")


def alerts_so_far(client, listener):
    """Check at once, with no grace period, and return all that is queued or was sent."""
    [channel] = channels.list_channels(client._store)
    for _ in ("the master may check at the same time", "and win"):
        AlertCheck(client._store, [channel], 0).report()
    return f"{channels.queued(client._store, channel.id)} {listener.posts}"


def test_a_draft_runs_with_all_that_its_workflow_has_and_changes_none_of_it(cluster):
    client, pipelines = cluster.client, Pipelines(cluster)
    client.secrets.new_key()
    (env_file := cluster.folder / "values.env").write_text("FROM_FILE=filed\n")
    cluster.publish("other")
    cluster.publish("follower")
    cluster.publish("joiner")
    pipelines.publish(
        "night",
        "[steps.write]\nrun = 'write.py'",
        files={"write.py": WRITER},
        env={"OVERRIDE": "overridden"},
        env_file=env_file,
        keep_limit="2KB",
        title="Night",
        cron="0 0 1 1 *",
    )
    client.secrets.set("token", "very secret", workflows=["night"])
    client.set("night", secret_env={"TOKEN": "token"})
    cluster.start_node("one")
    real = cluster.finished(client.start("night"))
    assert real.status == "Completed", real.error
    settled(client)
    client.triggers.add("follower", after="night")
    client.triggers.add("joiner", after=["night", "other"], all=True)
    client.pause("night")

    def everything():
        files = [
            (one, one.path == "total.txt" and client.files.get("night", one.path))
            for one in client.files.list("night")
        ]
        return (
            client.insight.workflow("night"),
            client.code.versions("night"),
            files,
            client.triggers.list("night"),
            client.runs("night"),
            client.insight.step_grid("night"),
            [one.name for one in client.workflows()],
        )

    before = everything()
    on_node = {path: path.read_bytes() for path in cluster.folder.glob(".workflows/.kept/*/*/*")}
    assert len(on_node) == 2
    files = texts(pipeline_toml=DRAFT, first_py=FIRST, second_py=SECOND)
    with Panel(cluster) as panel, Client(url=panel.url, token=panel.token()) as remote:
        run = remote.test_draft(
            "NIGHT", files, {"region": "south"}, base_version=1, day="2027-03-01"
        )
        assert (run.is_test, run.workflow, run.version, run.title) == (True, "night", 0, "Night")
        [question] = until(remote.approvals.list)
        assert (question.is_test, question.workflow, question.run_id) == (True, "night", run.id)
        assert everything() == before
        overview = client.insight.overview()
        assert (overview.workflows, overview.waiting, overview.running) == (4, 0, 0)
        with pytest.raises(NotFoundError):
            client.signal("Night", "go")
        remote.approvals.answer(run.id, approved=True)
        assert cluster.finished(run).status == "Completed"
        steps = {one.name: one for one in remote.insight.run(run.id).steps}
        assert remote.outputs.read(steps["first"].run_id, "new.txt") == b" test"
        lines = [one.line for one in remote.logs(run.id) if one.source == "stdout"]
    assert lines[0] == "*** filed overridden south 2027-03-01"
    assert lines[1:] == ["real r", "real test test"]
    settled(client)
    assert everything() == before
    assert {path: path.read_bytes() for path in on_node} == on_node

    # The child is a real run. The test itself starts no follower and counts for no join.
    child = client.run(steps["child"].run_id)
    assert (child.is_test, child.version, child.day) == (False, 1, date(2027, 3, 1))
    assert [one.id for one in client.runs()] == [child.id, real.id]
    [day] = client.triggers.list("joiner")[0].incomplete
    assert (day.day, day.lacks) == (child.day, ["night"])
    assert client.insight.metrics()[1].completed == 2

    only = client.test_draft("night", files, base_version=1, only="second")
    assert cluster.finished(only).status == "Completed"
    assert cluster.lines(only) == ["real rrrr"]
    for repeat in (client.retry, client.continue_run, client.plan_continuation):
        for one in (run.id, steps["first"].run_id):
            with pytest.raises(InputError, match="is a test of a draft"):
                repeat(one)
    assert pipelines.publish("night", step("a")).version == 2

    client.delete("night")
    settled(client)
    with pytest.raises(NotFoundError):
        client.run(run)
    assert rows(client, "workflows", "versions", "runs", "kept_files", "own_files") == [
        3,
        3,
        1,
        0,
        0,
    ]


def test_a_test_raises_no_alert_and_is_in_no_real_runs_way(cluster):
    client, pipelines = cluster.client, Pipelines(cluster)
    client.secrets.new_key()
    client.pools.set("db", 1)
    options = {"concurrency": 1, "title": "Job", "deadline": "1h"}
    cluster.publish("job", "raise SystemExit('really')", **options)
    cluster.publish("pooled", pool="db")
    cluster.publish("broken", "raise SystemExit('the child')")
    node = cluster.start_node("one")

    def test(source, name="job", **keywords):
        code = {f"{name}.py": textwrap.dedent(source)}
        return client.test_draft(name, code, base_version=1, **keywords)

    with web_server() as listener:
        client.alerts.add(f"json://{listener.address}", name="ops")
        real = cluster.finished(client.start("job"))
        assert "job failed" in alerts_so_far(client, listener)

        passed = cluster.finished(test("print('mended')"))
        assert passed.status == "Completed"
        assert client.workflow("job").last_error == real.error
        outgrown = "open('data.txt', 'a').write('x' * 5000); raise SystemExit('in the draft')"
        declared = "# /// script\n# [tool.aurora]\n# {}\n# ///\n".format
        files = {"job.py": declared("keep_limit = '1KB'") + outgrown, "data.txt": "x"}
        assert cluster.finished(client.test_draft("job", files, base_version=1)).status == "Error"
        nowhere = test(declared("tags = ['gpu']"))
        assert "gpu" in client.run(nowhere).reason
        assert "gpu" not in (client.workflow("job").reason or "")
        service = cluster.finished(
            test(declared("always = true") + "raise SystemExit(1)", "pooled")
        )
        assert (service.status, service.attempt) == ("Error", 1)
        late = "deadline = '0.001s'\n[steps.ask]\napprove = 'Pay?'\n[steps.b]\nworkflow = 'broken'"
        asking = client.test_draft("new", {"pipeline.toml": late}, entry="pipeline.toml")
        pipelines.reached(asking, ask="Waiting", b="Error")
        ended = f"Test run {service.id} of pooled ended Error"
        [line] = until(lambda: [line for line in node.output.splitlines() if ended in line])
        assert "ERR" not in line

        said = alerts_so_far(client, listener)
        assert "broken failed" in said  # The child is a real run, and its parent stays silent.
        for word in (
            "recovered",
            "draft",
            "cannot start",
            "approval",
            "deadline",
            "pooled",
            "fits",
        ):
            assert word not in said
        assert not duty_problems.current(client._store)
        overview = client.insight.overview()
        assert {one.run_id for one in overview.problems} == {real.id, client.runs("broken")[0].id}
        assert (overview.pending, overview.last_day.completed, overview.last_day.failed) == (
            0,
            0,
            2,
        )
        assert len(client.runs(status="Error")) == len(client.runs()) == 2

    # A live test takes a place in a pool, but not the workflow's concurrency, title or due time.
    pipelines.mark("held.hold")
    held = JOB.format(folder=str(cluster.folder))
    files = {"a.py": declared("pool = 'db'") + textwrap.dedent(held)}
    holder = client.test_draft("unborn", files, entry="a.py", arguments=["held"])
    beside = test(held, arguments=["held"])
    cluster.reached(holder), cluster.reached(beside)
    queued = client.start("pooled")
    assert "db" in client.run(queued).reason
    assert [one.run for one in client.pools.list()[0].holders] == [holder.id]
    started = client.start("job")
    assert started.created
    assert cluster.finished(started).status == "Error"
    client.set("job", cron="* * * * * *")
    until(lambda: client.runs("job")[0].id > started.id)
    client.pause("job")
    client.cancel(holder)
    assert cluster.finished(queued).status == "Completed"

    # A publish leaves it running, and a delete waits for it.
    cluster.publish("job", "print('new')", restart=True)
    assert client.run(beside).cancel_reason is None
    with pytest.raises(AuroraError, match=f"being tested in run {nowhere.id}, run {beside.id}"):
        client.delete("job")
    client.stop("job")
    assert {cluster.finished(one).status for one in (beside, nowhere)} == {"Cancelled"}
    until(lambda: all(one.ended for one in client.runs("job")))
    client.delete("job")
    assert not draft_runs.of_workflow(client._store, "job")


def test_a_draft_of_a_new_workflow_leaves_nothing_behind(cluster, monkeypatch):
    client = cluster.client
    cluster.start_node("one")
    waiter = """
        from aurora_workflows import wait_for_signal, workflow
        @workflow
        def main(times: int):
            open("left.txt", "w").write("behind")
            return wait_for_signal("go") * times
    """
    run, forgotten = (
        client.test_draft("fresh", texts(main_py=waiter), {"times": 2}, entry="main.py")
        for _ in range(2)
    )
    cluster.reached(run, "Waiting"), cluster.reached(forgotten, "Waiting")
    client.signal(run, "go", 21)
    assert cluster.finished(run).result == 42
    assert client.workflows() == client.insight.workflows() == client.runs() == []
    assert client.catalog.origins() == []
    for name in ("fresh", str(run.workflow_id)):
        with pytest.raises(NotFoundError, match="`aurora workflows` lists them"):
            client.start(name)
    status = subprocess.run(
        [sys.executable, "-m", "aurora_hosting", "status", str(run.id)],
        env={**os.environ, **cluster.place.environment},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert "fresh, a draft" in status
    assert "is a test, and its effects are real" in status

    client.transfer.export(exported := cluster.folder / "all.zip")
    with zipfile.ZipFile(exported) as archive:
        assert not [name for name in archive.namelist() if b"fresh" in archive.read(name)]

    def prune():
        for _ in sweep(client._store, cluster.place.settings.retention):
            pass

    assert cluster.publish("fresh").version == 1
    assert client.files.list("fresh") == []
    prune()
    assert client.run(run).result == 42
    assert rows(client, "workflows", "kept_files") == [3, 1]  # The live test still has its file.
    monkeypatch.setattr(old_tests, "LIFETIME", 0)
    prune()
    assert "7 days" in cluster.finished(forgotten).error
    settled(client)
    prune()
    left = rows(client, "workflows", "queues", "versions", "bundles", "runs", "steps", "kept_files")
    assert left == [1, 1, 1, 1, 0, 0, 0]


def test_a_pipeline_cannot_start_its_published_self(local):
    Pipelines(local).publish("night", step("a"))
    local.start_node("one")
    files = {"pipeline.toml": "[steps.again]\nworkflow = 'night'"}
    run = local.finished(local.client.test_draft("night", files, base_version=1))
    assert "would start itself" in run.error
    assert local.client.runs() == []


def test_a_draft_has_its_own_packages_and_the_options_of_the_project_file(local, monkeypatch):
    client, project = local.client, local.folder / "project"
    project.mkdir()
    listed = "[workflows.job]\npath = 'job.py'\nargs = ['listed']\n"
    other = "[workflows.other]\npath = 'other.py'\n"
    files = {"aurora.toml": listed + other, "job.py": "", "other.py": ""}
    for name, text in files.items():
        (project / name).write_text(text)
    client.apply(project)
    script = "# /// script\n# dependencies = ['alpha']\n# ///\n"
    script += "import alpha, sys\nprint(alpha.VERSION, sys.argv[1])"
    with Index(monkeypatch, local.folder / "uv cache") as index:
        index.add("alpha", "1.5")
        run = client.test_draft("job", {"job.py": script}, base_version=1)
        client.test_draft("fresh", {"main.py": ""}, entry="main.py")
        (project / "aurora.toml").write_text(other)
        with pytest.raises(InputError, match="Cannot prune job, which is live"):
            client.apply(project, prune=True)
        local.start_node("one")
        assert local.finished(run).status == "Completed"
    assert local.lines(run) == ["1.5 listed"]
    applied = {one.name: one.action for one in client.apply(project, prune=True)}
    assert applied == {"other": "unchanged", "job": "deleted"}
