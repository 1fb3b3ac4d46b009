from tests.cli.conftest import both_ways

PARENT = """
    from aurora_workflows import *

    @workflow(concurrency=0)
    def parent(way: str):
        child = start("child")
        if way == "raises":
            child.result()
        elif way == "catches":
            try:
                child.result()
            except Exception:
                pass
"""
NIGHT = """
    [steps.own]
    run = "own.py"

    [steps.other]
    workflow = "child"
"""


def unhandled(aurora, *flags):
    return [run["id"] for run in aurora("runs", *flags, "--unhandled", "--json").json]


@both_ways
def test_failures_are_listed_and_acknowledged(local, aurora):
    local.publish("load", "raise ValueError('no')")
    local.start_node("worker")
    first, second, third = (
        local.finished(local.client.submit("load", day=f"2026-03-0{day}")).id for day in (1, 2, 3)
    )
    overview = aurora("status").out
    assert "3 failures in 1 workflow" in overview
    assert f"WARNING: load failed in run {third}, and has 3 unhandled failures since" in overview
    assert unhandled(aurora, "load", "--day", "2026-03-02") == [second]
    assert f"aurora acknowledge {first} --note" in aurora("status", first).out
    assert "--note" in aurora("acknowledge", first, code=2).err
    assert "not a day" in aurora("runs", "--day", "Friday", code=2).err

    done = aurora("acknowledge", second, "--and-earlier", "--note", "The ERP was down.").out
    assert "Acknowledged 2 failures of load" in done
    assert "still has 1 unhandled failure." in done
    assert unhandled(aurora) == [third]
    [entry] = local.client.audit(action="run.acknowledge")
    shown = aurora("status", first).out
    assert f"by {entry.actor} at " in shown
    assert "The ERP was down." in shown
    assert "already acknowledged" in aurora("acknowledge", first, "--note", "x", code=1).err
    last = aurora("acknowledge", third, "--note", "x", "--json").json
    assert last == {"workflow": "load", "runs": 1, "unhandled": 0}
    assert aurora("status", "--strict").out.startswith("OK")


def test_a_failure_counts_once_however_it_is_passed_on(local, aurora):
    client = local.client
    local.publish("child", "raise ValueError('no')", concurrency=0)
    local.publish("parent", PARENT)
    (local.folder / "night").mkdir()
    (local.folder / "night" / "own.py").write_text("raise SystemExit(1)")
    (local.folder / "night" / "pipeline.toml").write_text(NIGHT)
    client.publish(local.folder / "night")
    local.start_node("worker")
    raises, catches, leaves = (
        local.finished(client.start("parent", way=way)) for way in ("raises", "catches", "leaves")
    )
    night = local.finished(client.start("night"))
    [orphan], [caught] = client.children(leaves), client.children(catches)
    local.finished(orphan)
    assert unhandled(aurora) == [night.id, orphan.id, raises.id]
    assert "to its parent" in aurora("acknowledge", caught.id, "--note", "x", code=1).err
    step = client.insight.run(night).steps[0].run_id
    assert "Acknowledge that run" in aurora("acknowledge", step, "--note", "x", code=2).err

    # A test's failure never counts, so its child's does.
    test = local.finished(client.test_draft("parent", {}, {"way": "raises"}, base_version=1))
    assert unhandled(aurora, "child") == [client.children(test)[0].id, orphan.id]

    again = local.finished(client.continue_run(night))
    assert unhandled(aurora, "night") == [again.id]
    assert "unhandled failures of night, " in aurora("export", "all.zip").err
