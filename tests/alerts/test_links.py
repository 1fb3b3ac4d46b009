"""Links in each format of message, and long runs on real nodes."""

import json

import requests

from aurora_hosting.alerts import sending
from aurora_hosting.store.alerts import panels
from aurora_hosting.store.alerts.channels import Alert
from tests.rigs.listeners import mail_server, web_server
from tests.rigs.pipelines import Pipelines, step
from tests.rigs.waiting import until
from tests.rigs.web import Panel


def test_every_link_arrives_whole_in_each_format(monkeypatch):
    links = [f"http://my-host:8080/a_b/#/runs/{number}" for number in range(1, 26)]
    alerts = [Alert(0, "my_job failed", "[x](http://a.test) *no*" * 9, link) for link in links]
    posts = []

    def keep(session, method, url, data, **_):
        posts.append(json.loads(data))
        answer = requests.Response()
        answer.status_code, answer._content = 200, b"ok"
        return answer

    # Apprise reaches Teams only by HTTPS and Slack only at its own address, so nothing is sent.
    monkeypatch.setattr(requests.Session, "request", keep)
    for some in (1, 25):
        posts.clear()
        with mail_server() as (mail, mails):
            teams, slack = "workflows://127.0.0.1:9/abcdef/abcdef", "slack://T1J/A1B/TIiajkdn"
            for url in (mail, teams, slack, "http://127.0.0.1:9/hook"):
                sending.send(url, *sending.compose("db", alerts[:some]), links)
        card = posts[0]["attachments"][0]["content"]["body"][-1]["text"]
        plain = mails[0].get_content(), posts[1]["attachments"][0]["text"], posts[2]["message"]
        for link in links[:some]:
            assert [text.split().count(link) for text in plain] == [1, 1, 1]
            assert card.count(f"[Open in Aurora]({link})") == 1
        assert ("[x](" in card, "\\*no\\*" in card) == (False, True)


def test_a_slow_pipeline_and_step_are_told_once_with_links_to_a_running_panel(local):
    pipelines, client = Pipelines(local), local.client
    steps = step("load", warn_after="1ms"), step("other")
    pipelines.publish("batch", 'warn_after = "2ms"', *steps)
    pipelines.mark("load.hold", "other.hold")
    with web_server() as web, Panel(local) as panel:
        client.alerts.add(f"http://{web.address}/hook")
        until(lambda: panels.best_url(client._store))
        client.alerts.test()
        assert f"{panel.url}/#/alerts" in web.posts.pop()["message"]
        local.start_node("a", LeaseSeconds=1)
        run = client.start("batch")
        pipelines.began("load", "other")

        def told():
            return "\n".join(post["message"] for post in web.posts)

        until(lambda: told().count("has taken longer") == 2, 60)
        pipelines.clear("load.hold", "other.hold")
        assert local.finished(run).status == "Completed"
    until(lambda: not panels.best_url(client._store))
    [load] = [child for child in client.children(run) if child.step == "load"]
    assert f"Run {run.id} has taken longer than 2ms" in told()
    assert "The step load of batch is slow" in told()
    assert "step other" not in told()
    assert [told().split().count(f"{panel.url}/#/runs/{one.id}") for one in (run, load)] == [1, 1]
