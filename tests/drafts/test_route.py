"""The route for test runs: its checks, and the rights of callers and of their tests."""

from aurora_hosting.store.runs import draft_runs
from tests.rigs.pipelines import Pipelines, step
from tests.rigs.web import Panel

READER = """
from aurora_workflows import secret, wait_for_signal, workflow
@workflow
def main():
    wait_for_signal("go")
    return len(secret("shared"))
"""


def post(caller, name, files=None, key=None, **more):
    headers = {"Idempotency-Key": key} if key else {}
    body = {"name": name, "files": files or {}, **more}
    return caller.post("/api/test-runs", json=body, headers=headers)


def refusal(answer):
    return f"{answer.status_code} {answer.text}"


def declaring(line):
    return {"job.py": f"# /// script\n# [tool.aurora]\n# {line}\n# ///\n"}


def test_a_draft_passes_the_checks_of_a_publish_and_of_a_start(local):
    client = local.client
    local.publish("job", team="sales")
    local.publish("job", "print(2)")
    local.publish("payroll", team="finance")
    ask = "parameters = { n = 1 }\n[steps.ask]\napprove = 'Pay?'\n"
    Pipelines(local).publish("night", ask, step("pay", needs=["ask"]), team="sales")
    client.secrets.new_key()
    client.secrets.set("shared", "a password", workflows=["reserved"])
    new = {"files": {"main.py": ""}, "entry": "main.py"}
    with Panel(local) as panel:
        sales = panel.caller("deployer", teams=["sales"])
        for name, body, status, cause in [
            ("job", {"files": {"job.py": "def ("}, "base_version": 2}, 422, "job.py"),
            ("job", {"files": declaring("pool = 'db'"), "base_version": 2}, 422, "no pool 'db'"),
            ("job", {"files": declaring("reach = ['finance']"), "base_version": 2}, 403, "admin"),
            (
                "job",
                {"files": declaring("triggers = [{after = 'job'}]"), "base_version": 2},
                422,
                "job",
            ),
            ("job", {"files": {"../x.py": ""}, "base_version": 2}, 422, "x.py"),
            ("job", {"base_version": 2, "only": "a"}, 422, "not a pipeline"),
            ("job", {"base_version": 2, "day": "soon"}, 422, "soon"),
            ("job", {"base_version": 2, "base_sha256": "0" * 64}, 409, "deleted"),
            ("job", {"base_version": 0}, 404, "no version 0"),
            ("job", new, 422, "exists already"),
            ("night", {"base_version": 1, "only": "pya"}, 422, "pay"),
            ("night", {"base_version": 1, "typed": {"m": "1"}}, 422, "'m'"),
            ("night", {"base_version": 1, "only": "pay"}, 403, "without the approval ask"),
            ("payroll", {"base_version": 1}, 404, "no workflow"),
            ("payroll", new, 422, "is taken"),
            ("reserved", new, 422, "is reserved"),
            ("fresh", {**new, "team": "finance"}, 403, "finance"),
            ("fresh", {"files": {"main.py": ""}}, 422, ""),
            ("no/name", new, 422, "cannot name a workflow"),
        ]:
            answer = post(sales, name, **body)
            assert (answer.status_code, cause in answer.text) == (status, True), refusal(answer)
            assert "aurora-" not in answer.text  # It names no temporary folder.
        assert not draft_runs.page_after(client._store, 0)

        # An earlier version runs as it is, and the body's team counts only for a new workflow.
        old = post(sales, "job", base_version=1, team="finance")
        assert (old.status_code, old.json()["team"]) == (201, "sales"), old.text
        assert post(sales, "night", base_version=1, lines="n=5").json()["parameters"] == {"n": 5}
        moved = post(
            panel.caller("admin"),
            "payroll",
            {"payroll.py": declaring("team = 'x'")["job.py"]},
            base_version=1,
        )
        assert moved.json()["team"] == "finance"

        first, again = (post(sales, "fresh", key="once", **new) for _ in range(2))
        run = first.json()["id"]
        assert (again.json()["id"], again.headers["Idempotent-Replayed"]) == (run, "true")
        assert post(sales, "fresh", key="once", day="2027-01-01", **new).status_code == 422
        assert sales.get(f"/api/runs/{run}").json()["is_test"] is True
        assert panel.caller("admin", teams=["finance"]).get(f"/api/runs/{run}").status_code == 404
        assert sales.post(f"/api/runs/{run}/cancel").json()["status"] == "Cancelled"
        assert "is a test" in sales.post(f"/api/runs/{run}/retry").text

        # A team that takes a name ends the tests of other teams, which it cannot see.
        foreign, finance = post(sales, "rival", **new), panel.caller("admin", teams=["finance"])
        taken = finance.post("/api/designer/workflows", json={"name": "rival", **new})
        assert (taken.status_code, client.run(foreign.json()["id"]).status) == (201, "Cancelled")
        assert finance.delete("/api/workflows/rival").is_success
        assert not draft_runs.of_workflow(client._store, "rival")
    entries = [(one.action, one.team, one.run_id) for one in client.audit("fresh")]
    assert entries == [("run.cancel", "sales", run), ("run.test", "sales", run)]


def test_a_test_keeps_no_right_that_its_team_has_lost_or_never_had(local):
    client = local.client
    client.secrets.new_key()
    local.publish("moving", team="sales")
    local.publish("reaching", team="sales", reach=["finance"])
    local.publish("named", team="sales")
    local.start_node("one")

    def waiting(name, is_new=False):
        code = {f"{name}.py": READER}
        base = None if is_new else 1
        run = client.test_draft(name, code, base_version=base, entry=f"{name}.py", team="sales")
        return local.reached(run, "Waiting")

    named, moving, reaching = map(waiting, ("named", "moving", "reaching"))
    squatter, overtaken, kept = (waiting(name, True) for name in ("free", "taken", "ours"))
    client.secrets.set("shared", "a password", workflows=["named", "free", "ours"])
    client.set("moving", team="finance")
    client.set("reaching", reset=True)
    local.publish("taken", team="finance")
    local.publish("ours", team="sales")
    for run in (moving, reaching, overtaken):
        assert "another team or reach" in local.finished(run).error
    for run in (named, squatter, kept):
        client.signal(run, "go")
    assert local.finished(named).result == local.finished(kept).result == 10
    assert "only while that workflow is published" in local.finished(squatter).error
