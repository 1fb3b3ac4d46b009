"""Every request that makes something takes an Idempotency-Key."""

import inspect
import re

from fastapi.routing import iter_route_contexts

from tests.web.test_once import actions, api, keyed, together  # noqa: F401

# Any other route that is not a GET or a DELETE must take a key. Add one here only if a repeat of
# its request cannot leave a second thing behind.
MAKES_NOTHING = {
    "It stores nothing.": """
        preview_options merge_source test_channel start_sign_in edit_pipeline_text check_draft
    """,
    "It sets the state of something that exists.": """
        set_node_tags drain_node resume_node pause_cluster resume_cluster cancel_run cancel_runs
        pause_workflow resume_workflow stop_workflow resume_trigger
    """,
    "Its answer is a cookie, which a repeat could not give again.": """
        sign_in receive_posted_answer finish_sign_in
    """,
}


def test_every_route_that_makes_something_takes_a_key(panel):
    described, lacking = panel.app.openapi()["paths"], set()
    for route in iter_route_contexts(panel.app.routes):
        for method in set(route.methods or ()) - {"GET", "HEAD", "DELETE"}:
            operation = described.get(route.path_format, {}).get(method.lower(), {})
            takes = any(one["name"] == "idempotency-key" for one in operation.get("parameters", ()))
            source = inspect.getsource(route.endpoint)
            is_used = len(re.findall(r"\b(once|idempotency_key)[:(,)]", source)) > 1
            if not (takes and is_used):
                lacking.add(route.name)
    assert lacking == {name for names in MAKES_NOTHING.values() for name in names.split()}


def test_a_late_repeat_does_not_undo_a_newer_value(local, admin):
    client = local.client
    for path, first, second, delete in (
        ("pools/erp", {"size": 1}, {"size": 2}, client.pools.delete),
        ("secrets/erp", {"value": "old"}, {"value": "new"}, client.secrets.delete),
    ):
        url, headers = f"/api/{path}", keyed()
        assert admin.put(url, json=first, headers=headers).is_success
        assert admin.put(url, json=second, headers=headers).status_code == 422
        newer = admin.put(url, json=second, headers=keyed()).json()
        repeat = admin.put(url, json=first, headers=headers)
        assert (repeat.json(), repeat.headers["Idempotent-Replayed"]) == (newer, "true")
        delete("erp")
        assert "since been deleted" in admin.put(url, json=first, headers=headers).json()["detail"]
    assert client.pools.list() == client.secrets.list() == []

    headers = keyed()
    bodies = [{"name": "ops", "url": f"json://127.0.0.1/{word}"} for word in "aab"]
    answers = [admin.post("/api/alerts", json=body, headers=headers) for body in bodies]
    assert [answer.status_code for answer in answers] == [201, 201, 422]


def test_requests_that_arrive_together_make_one_backfill_and_one_pool(cluster, api):  # noqa: F811
    cluster.publish("job", cron="0 6 * * *")
    days = {"from": "2024-01-01", "to": "2024-01-03"}
    for action, method, path, body in (
        ("run.backfill", "POST", "/api/workflows/job/backfill", days),
        ("pool.set", "PUT", "/api/pools/erp", {"size": 2}),
    ):
        request = api.build_request(method, path, json=body, headers=keyed())
        answers = together(lambda request=request: api.send(request))
        assert [answer.status_code for answer in answers] == [200] * 4
        assert sum("Idempotent-Replayed" not in answer.headers for answer in answers) == 1
        assert len(actions(cluster, action)) == 1
    assert len(cluster.client.runs()) == 3
