import re

import pytest
from fastapi.routing import iter_route_contexts

# The whole policy. A route that is not listed here fails the first test.
POLICY = {
    None: """
        GET /healthz, POST /api/session, POST /hooks/{name}, GET /api/sign-in,
        POST /api/sign-in/start, POST /api/sign-in/finish, GET /signin-oidc, POST /signin-oidc
    """,
    "any": """
        GET /api/session, DELETE /api/session, GET /api/approvals, GET /api/approvals/{id},
        GET /api/approvals/{id}/outputs, GET /api/approvals/{id}/outputs/{path},
        GET /api/approvals/{id}/previews/{path}, POST #/answer
    """,
    "viewer": """
        GET /openapi.json, GET /metrics, GET /api/teams, GET /api/definitions,
        GET /api/workflow-groups, GET /api/workflow-choices,
        GET ~/runs/latest, GET ~/steps, GET #/logs/steps,
        GET /api/overview, GET /api/timeline, GET /api/nodes, GET /api/cluster,
        GET /api/workflows, GET ~, GET ~/runs, GET ~/skips, GET ~/triggers,
        GET /api/runs, GET #, GET #/tasks, GET #/attempts, GET #/children,
        GET #/logs, GET #/logs/stream, GET #/logs/text, GET /api/runs/count,
        GET #/outputs, GET #/outputs/{path}, GET #/previews/{path}, GET /api/pools,
        GET /api/upcoming, GET /api/slow, GET ~/durations, GET /api/workflow-names,
        GET ~/grid, GET /api/triggers, GET /api/trigger-kinds
    """,
    "operator": """
        POST ~/runs, POST ~/pause, POST ~/resume, POST ~/stop, POST ~/triggers/{id}/resume,
        PATCH ~/options, POST ~/options/preview,
        POST /api/runs/cancel, POST #/cancel, POST #/retry, POST #/continue, POST #/signals,
        POST /api/signals, POST ~/backfill, POST #/acknowledge,
        POST /api/nodes/{name}/drain, POST /api/nodes/{name}/resume,
        POST /api/cluster/pause, POST /api/cluster/resume, PUT /api/pools/{name}
    """,
    "deployer": """
        POST /api/publish, POST /api/apply, GET /api/origins, GET ~/baseline,
        GET ~/versions/{number}/manifest, POST /api/test-runs,
        GET /api/secrets, PUT /api/secrets/{name}, DELETE /api/secrets/{name},
        GET /api/alerts, POST /api/alerts, POST /api/alerts/{name}/test, DELETE /api/alerts/{name},
        POST /api/workflows, DELETE ~, PUT ~/source, POST ~/rollback, GET ~/diff, GET ~/versions,
        GET ~/versions/{number}/files, GET ~/versions/{number}/files/{path},
        POST ~/source/merge, GET ~/files, GET ~/files/{path}, PUT ~/files/{path},
        DELETE ~/files/{path}, DELETE ~/all-files, GET ~/file-notices,
        GET ~/versions/{number}/bundle, POST ~/webhooks, DELETE ~/triggers/{id}, POST ~/triggers,
        GET /api/designer/catalog, POST /api/designer/edit, POST /api/designer/check,
        POST /api/designer/workflows
    """,
    "admin": """
        PUT /api/nodes/{name}/tags, GET /api/audit, DELETE /api/pools/{name},
        GET /api/tokens, POST /api/tokens, DELETE /api/tokens/{id_or_name},
        GET /api/sessions, DELETE /api/sessions/{id_or_name}
    """,
}
# These concern the whole cluster, so they refuse a role that is limited to teams.
WITHOUT_TEAM = {
    ("POST", "/api/nodes/{name}/drain"),
    ("POST", "/api/nodes/{name}/resume"),
    ("PUT", "/api/nodes/{name}/tags"),
    ("POST", "/api/cluster/pause"),
    ("POST", "/api/cluster/resume"),
    ("GET", "/api/sessions"),
    ("DELETE", "/api/sessions/{id_or_name}"),
}
ROLES = list(POLICY)
NEEDS = {
    tuple(route.replace("~", "/api/workflows/{name}").replace("#", "/api/runs/{id}").split()): role
    for role, routes in POLICY.items()
    for route in routes.split(",")
}
FAILING = """
    import warnings
    def connect(password): raise OSError("no route")
    warnings.warn("old" or "s3cret in a warning")
    try: connect("s3cret in the source")
    except OSError as error: raise ExceptionGroup("all failed", [error] or "s3cret too")
"""


def routes_of(app):
    found = iter_route_contexts(app.routes)
    return {(method, route.path_format) for route in found for method in route.methods}


def test_every_route_refuses_exactly_those_below_its_role(panel):
    assert routes_of(panel.app) == NEEDS.keys()
    callers = [panel.caller("approver" if role == "any" else role) for role in ROLES]

    for (method, path), needed in NEEDS.items():
        address = re.sub(r"{\w+}", "999", path)
        answers = [caller.request(method, address).status_code for caller in callers]

        below = ROLES.index(needed)
        assert answers[:below] == [401, 403, 403, 403, 403][:below], (method, path)
        if path == "/hooks/{name}":  # it takes none of these tokens
            assert set(answers) == {401}
        else:
            assert set(answers[below:]) <= {200, 204, 303, 404, 422}, (method, path)
        if method == "GET" and needed:
            assert callers[below - 1].head(address).status_code in (401, 403), path


def test_the_description_names_each_role(viewer):
    paths = viewer.get("/openapi.json").json()["paths"]
    described = {(m.upper(), p): one.get("x-role") for p in paths for m, one in paths[p].items()}
    assert described == NEEDS


@pytest.mark.parametrize(
    "option",
    [
        {"env": {"PYTHONPATH": "/tmp"}},
        {"secret_env": {"A": "payroll"}},
        {"args": ["-c"]},
        {"workdir": "/tmp"},
        {"preload": ["json"]},
        {"tags": "vault"},
    ],
)
def test_an_operator_cannot_choose_what_runs_or_where(local, operator, admin, option):
    local.publish("job")
    route = "/api/workflows/job/options"

    assert operator.patch(route, json={"options": option | {"retries": 1}}).status_code == 403
    assert local.client.workflow("job").overridden == []
    assert admin.patch(route, json={"options": option}).is_success
    assert operator.patch(route, json={"reset": True}).status_code == 403
    assert operator.patch(route, json={"options": {"repeat": "1h"}}).is_success


def test_an_operator_unsets_a_parameter_but_no_variable(local, operator):
    local.publish("job", env={"A": "1"}, secret_env={"B": "key"}, parameters={"day": 1})
    for entry, status in {"env.A": 403, "secret_env.B": 403, "parameters.day": 200}.items():
        answer = operator.patch("/api/workflows/job/options", json={"unset": [entry]})
        assert answer.status_code == status
    assert local.client.workflow("job").overridden == ["env", "secret_env"]


def test_only_an_admin_gives_a_script_its_arguments(local, operator, admin):
    local.publish("job")
    for arguments in ([], ["--force"]):
        body = {"arguments": arguments}
        assert operator.post("/api/workflows/job/runs", json=body).status_code == 403
        assert admin.post("/api/workflows/job/runs", json=body).json()["arguments"] == arguments


def test_no_answer_below_an_admins_holds_source_or_environment(panel, local, operator, admin):
    options = {"env": {"KEY": "s3cret"}, "args": ["s3cret"], "retries": 1, "retry_delay": 0}
    local.publish("job", FAILING, **options)
    run = local.client.submit("job", arguments=["--password=s3cret"])
    local.start_node("one")
    local.finished(run)

    def address(path):
        return path.replace("{name}", "job").replace("{id}", str(run.id))

    reads = [address(p) for (m, p), role in NEEDS.items() if (m, role) == ("GET", "viewer")]
    logs = f"/api/runs/{run.id}/logs"
    reads += [f"{logs}?limit=1&after={line['id']}" for line in admin.get(logs).json()]
    assert sum("s3cret" in admin.get(path).text for path in reads) > 8
    answers = [operator.get(path) for path in reads]
    changes = [address(p) for (m, p), role in NEEDS.items() if (m, role) == ("POST", "operator")]
    answers += [operator.post(path, json={}) for path in changes]
    answers += [operator.patch("/api/workflows/job/options", json={})]

    assert [answer.url for answer in answers if "s3cret" in answer.text] == []
    assert 'job.py\\", line 5' in operator.get(logs).text
    assert "OSError: no route" in operator.get(logs).text


def test_a_traceback_on_standard_output_is_hidden_wherever_a_page_starts(local, viewer, admin):
    source = """
        import sys, traceback
        try: int("x" or "s3cret")
        except ValueError: traceback.print_exc(file=sys.stdout)
        print("    indented", file=sys.stderr)
    """
    local.publish("job", source)
    local.start_node("one")
    logs = f"/api/runs/{local.finished(local.client.start('job')).id}/logs"
    whole = viewer.get(logs).json()
    assert "s3cret" in admin.get(logs).text

    for place, line in enumerate(whole, 1):
        assert viewer.get(logs, params={"after": line["id"]}).json() == whole[place:]
        assert viewer.get(logs, params={"tail": place}).json() == whole[-place:]
    assert "s3cret" not in str(whole)
