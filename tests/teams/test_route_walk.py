"""Walks every route of the OpenAPI description with every role of another team."""

import re

import pytest

from aurora_hosting.access.rights import Role
from aurora_hosting.store.reports import totals
from aurora_hosting.store.sql.statements import ConflictError
from tests.rigs.listeners import web_server
from tests.rigs.waiting import until
from tests.rigs.web import Panel
from tests.web.test_roles import NEEDS, WITHOUT_TEAM

# Everything that sales must not see has one of these words in it.
HIDDEN = re.compile("finance|payroll|salar|legacy", re.IGNORECASE)
SOURCE = """
    print("salaries are paid")
    open("salaries.csv", "w").write("salary\\n1\\n")
    raise SystemExit("salaries are wrong")
"""
ASKING = """
    from aurora_workflows import ask_approval, workflow
    @workflow
    def main(): ask_approval("Pay the salaries?")
"""
# With a valid body, a request gets as far as the lookup.
BODIES = {
    "options": {"options": {"retries": 1}},
    "preview": {"options": {"retries": 1}},
    "source": {"base_version": 1, "files": {"new.py": ""}},
    "merge": {"base_version": 1, "files": {"new.py": ""}},
    "acknowledge": {"note": "seen"},
    "answer": {"approved": True},
    "cancel": {"ids": [1, 2, 4, 5]},
    "signals": {"name": "go"},
    "backfill": {"from": "2024-01-01", "to": "2024-01-01"},
    "triggers": {"after": "leads"},
    "pools": {"size": 9},
    "secrets": {"value": "replaced"},
}
# These create what is missing, so they can only refuse a name that is taken.
CREATING = {("PUT", "/api/pools/{name}"), ("PUT", "/api/secrets/{name}")}


class Company:
    """Finance has a workflow with all that can belong to one. `legacy` has no team."""

    def __init__(self, cluster, panel, listener):
        self.cluster, self.panel, client = cluster, panel, cluster.client
        client.pools.set("payroll", 1, team="Finance")
        options = {"title": "Salaries", "outputs": ["*.csv"], "pool": "payroll"}
        cluster.publish("payroll", SOURCE, team="finance", cron="0 0 1 1 *", **options)
        cluster.publish("legacy", "raise SystemExit(1)")
        cluster.publish("leads", "print('called')", team="sales")
        cluster.publish_gated("payroll-live", team="finance")
        cluster.publish("payroll-ask", ASKING, team="finance")
        self.trigger = client.triggers.add_webhook("payroll").id
        client.tokens.create("admin", "payroll", teams=["finance"])
        client.secrets.new_key()
        client.secrets.set("payroll", "salaries' password", team="finance")
        client.alerts.add(f"json://{listener.address}", name="payroll", team="finance")
        cluster.start_node("one")
        runs = [client.start(name) for name in ("payroll", "legacy", "leads")]
        self.run, self.teamless_run, _ = (cluster.finished(run).id for run in runs)
        cluster.reached(client.submit("payroll-live", title="Salary run"))
        self.asking_run = cluster.reached(client.start("payroll-ask"), "Waiting").id
        until(lambda: client.run(self.asking_run).node_id is None)
        [self.question] = client.approvals.list()

    def ask(self, caller, method, path, name="payroll", run=None):
        ids = {
            "/triggers/": self.trigger,
            "/approvals/": self.question.id,
            "/answer": self.asking_run,
        }
        number = run or next((ids[part] for part in ids if part in path), self.run)
        values = {"name": name, "id_or_name": name, "id": number, "number": 1}
        file = "payroll.py" if "/versions/" in path else "salaries.csv"
        address = path.format(**values, path=file)
        body = next((BODIES[part] for part in path.split("/")[::-1] if part in BODIES), {})
        query = {"from": 1} if path.endswith("diff") else {}
        return caller.request(method, address, json=None if method == "GET" else body, params=query)


@pytest.fixture(autouse=True)
def key_file(private_settings, monkeypatch, tmp_path):
    monkeypatch.setenv("Secrets__KeyFile", str(tmp_path / "secrets.key"))


@pytest.fixture
def company(cluster):
    with Panel(cluster) as panel, web_server() as listener:
        yield Company(cluster, panel, listener)
        cluster.open_gate("payroll-live")


def test_no_route_shows_or_changes_what_another_team_has(company):
    panel, client = company.panel, company.cluster.client
    paths = panel.caller("viewer").get("/openapi.json").json()["paths"]
    described = {(m.upper(), p): one for p in paths for m, one in paths[p].items()}
    assert described.keys() == NEEDS.keys()
    assert {key for key, one in described.items() if one.get("x-teams") is False} == WITHOUT_TEAM
    guarded = {route: needed for route, needed in NEEDS.items() if needed}
    callers = {role: panel.caller(role, teams=["sales"]) for role in Role}
    owner = panel.caller("admin", teams=["finance"])
    last_entry = client.audit(limit=1)[0].id

    for role, caller in callers.items():
        for route, needed in guarded.items():
            check_as_stranger(company, caller, role, route, needed)

    sales = callers[Role.ADMIN]
    assert sales.get("/api/runs", params={"title": "Salaries"}).json() == []
    assert sales.post("/api/signals", json={"title": "Salary run", "name": "go"}).status_code == 404
    assert sales.get("/api/runs/count", params={"workflow": "payroll"}).status_code == 404
    assert sales.get("/api/audit", params={"subject": "payroll"}).json() == []
    assert {one.team for one in client.audit(limit=1000) if one.id > last_entry} <= {"sales"}
    assert client.secrets.reveal("payroll", "payroll") == "salaries' password"
    # The same addresses are real: the owner gets an answer from each.
    for method, path in guarded.keys() - WITHOUT_TEAM:
        if method == "GET" and not re.search(r"(grid|steps)$|approvals/.*path", path):
            assert company.ask(owner, method, path).status_code == 200, path
    check_counts(company, callers[Role.VIEWER], owner)


def check_as_stranger(company, caller, role, route, needed):
    where, (_, path) = (role, *route), route
    answer = company.ask(caller, *route)
    if route in WITHOUT_TEAM or (needed != "any" and not role.covers(Role(needed))):
        assert answer.status_code == 403, where
    elif route in CREATING:
        assert answer.status_code == 422, where
        assert "is taken" in answer.text, where
    elif "{" in path:
        missing = company.ask(caller, *route, name="payrole", run=999)
        teamless = company.ask(caller, *route, name="legacy", run=company.teamless_run)
        assert answer.status_code == teamless.status_code == missing.status_code, where
        assert answer.status_code == 404, where
        assert without_names(answer) == without_names(missing) == without_names(teamless), where
        assert not HIDDEN.search(missing.text.replace("salaries.csv", "")), where  # no hint
    else:
        assert answer.status_code in (200, 204, 403, 422), where
        assert path == "/openapi.json" or not HIDDEN.search(answer.text), where


def without_names(answer):
    return re.sub(r"payroll|payrole|legacy|\d+", "", answer.text)


def check_counts(company, sales, finance):
    def counts(caller, **query):
        overview = caller.get("/api/overview", params=query).json()
        metrics = caller.get("/metrics", params=query).text
        return (
            overview["workflows"],
            overview["running"],
            overview["nodes"][0]["running"],
            overview["last_day"]["completed"],
            overview["last_day"]["failed"],
            caller.get("/api/runs/count", params=query).json()["runs"],
            float(re.search(r"^aurora_runs_failed_total (.*)", metrics, re.MULTILINE)[1]),
        )

    everyone = company.panel.caller("viewer")
    for _ in ("before the master has added up the ends", "after"):
        assert counts(sales) == counts(everyone, team="Sales") == (1, 0, 0, 1, 0, 1, 0)
        assert counts(finance) == (3, 1, 1, 0, 1, 3, 1)
        assert counts(sales, team="finance") == (0, 0, 0, 0, 0, 0, 0)
        assert counts(everyone) == (5, 1, 1, 1, 2, 5, 2)
        until(lambda: add_up(company.cluster))


def add_up(cluster):
    try:
        return totals.add_up(cluster.client._store)
    except ConflictError:  # The master was quicker.
        return False
