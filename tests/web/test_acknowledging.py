from aurora_hosting.store.cluster import snapshot
from aurora_hosting.store.runs import assigning
from tests.web.test_insight import samples


def test_an_operator_of_the_team_acknowledges_once(local, panel):
    client = local.client
    local.publish("payroll", team="finance")
    local.publish("leads", team="sales")
    ids = [client.start(name).id for name in ("payroll", "payroll", "payroll", "leads")]
    fence = snapshot.read_cluster(client._store).fence
    assigning.assign(client._store, fence, [], [], too_late=ids)
    viewer = panel.caller("viewer", teams=["finance"])
    assert viewer.get("/api/overview").json()["unhandled"] == 3
    assert viewer.get("/api/runs/count?status=Unhandled").json()["runs"] == 3
    assert viewer.get("/api/workflow-names").json() == ["payroll"]
    seen = samples(viewer)
    assert seen["aurora_runs_unhandled",] == seen["aurora_workflow_runs_unhandled", "payroll"] == 3

    route, body = f"/api/runs/{ids[1]}/acknowledge", {"note": "Known", "and_earlier": True}
    assert viewer.post(route, json=body).status_code == 403
    assert panel.caller("operator", teams=["sales"]).post(route, json=body).status_code == 404
    operator = panel.caller("operator", teams=["finance"])
    assert "note" in operator.post(route, json={"note": ""}).json()["fields"]
    for _ in ("the request", "its repeat"):
        answer = operator.post(route, json=body, headers={"Idempotency-Key": "k"})
        assert answer.json() == {"workflow": "payroll", "runs": 2, "unhandled": 1}
    assert operator.post(route, json=body).status_code == 409
    [entry] = client.audit(action="run.acknowledge")
    assert (entry.team, entry.detail) == ("finance", f"2 up to run {ids[1]}: Known")
    assert viewer.get(f"/api/runs/{ids[0]}").json()["acknowledgement"]["by"] == entry.actor
