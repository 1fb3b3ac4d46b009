"""What the pages say agrees with what is so, and all of it can be read."""

import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.web.panel.tab import CUT_OFF, one_pass


def test_a_count_opens_its_rows_and_the_address_keeps_the_page(cluster, visit):
    client = cluster.client
    cluster.publish("counted", paused=True)
    cluster.publish("later", repeat="1h")
    runs = client.start_many("counted", [{}] * 52)
    done = cluster.finished(client.runs("later")[-1])
    tab = visit()
    tab.page.locator(".figure", has_text="Queued52").click()
    tab.shows("52 runs. Page 1")
    tab.button("Older").click()
    rows = tab.page.locator("tbody tr")
    expect(rows).to_have_count(2)
    tab.page.reload()
    tab.shows("52 runs. Page 2")
    expect(rows.last).to_contain_text(f"#{runs[0].id}")

    tab.button("All").click()
    tab.field("Workflow").select_option("later")
    tab.shows("2 runs.")
    tab.field("Node").select_option(done.node)
    tab.shows("1 run.")
    tab.field("Ended before").fill("2001-01-01T09:00")
    tab.shows("No run matches")
    assert "until=2001-01-01T00%3A00" in tab.page.url


def test_a_failure_needs_attention_until_it_is_retried(cluster, visit):
    cluster.publish("ordered", "raise ValueError")
    failed = cluster.finished(cluster.client.submit("ordered", title="Order 1"))
    cluster.publish("ordered")
    cluster.finished(cluster.client.submit("ordered", title="Order 2"))
    tab = visit()
    expect(tab.card("Needs attention")).to_contain_text(f"run {failed.id}")
    cluster.finished(cluster.client.retry(failed, latest=True))
    tab.shows("Nothing is unhandled, late or stuck now")
    tab.page.locator(".figure", has_text="Failed").click()
    expect(tab.page.locator("tbody .name")).to_have_text([f"#{failed.id}"])
    assert "since=" in tab.page.url


def test_workflows_read_as_what_they_are(cluster, visit):
    cluster.publish("leader", cron="0 6 1 1 *", timezone="UTC")
    cluster.publish("follower")
    cluster.client.triggers.add("follower", after="leader")
    for number in range(8):
        cluster.publish(f"a{number}", tags="leader")
    tab = visit("workflows")
    tab.refusals = {404}
    expect(tab.row("January")).to_contain_text("Idle")
    expect(tab.row("follower")).to_contain_text("When a run of leader has completed")
    tab.page.keyboard.press("Control+k")
    tab.page.keyboard.type("leader")
    expect(tab.dialog.get_by_role("option").first).to_have_text("leader")
    tab.page.keyboard.press("Enter")
    expect(tab.card("Details").locator("time").first).to_have_text(re.compile(r"1 Jan \d{4}"))
    tab.button("Delete").click()
    expect(tab.dialog).to_contain_text("will no longer start: follower")
    tab.confirm()
    expect(tab.row("follower")).to_contain_text("Broken trigger")


def test_a_fast_clock_does_not_age_the_nodes(visit):
    tab = visit("nowhere")
    tab.page.clock.set_system_time(datetime.now(UTC) + timedelta(minutes=5))
    tab.go("nodes")
    expect(tab.row("amber").locator("time")).to_have_text(re.compile(r"^(now|\d+s ago)$"))


def test_a_run_that_is_being_cancelled_says_so(cluster, visit):
    ignoring = "import signal, time\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\nprint('up')\n"
    gate = cluster.folder / "stubborn.gate"
    cluster.publish(
        "stubborn", f"{ignoring}import os\nwhile not os.path.exists({str(gate)!r}): time.sleep(.02)"
    )
    tab = visit(f"runs/{cluster.client.start('stubborn').id}")
    expect(tab.page.get_by_role("log")).to_contain_text("up")
    tab.button("Cancel").click()
    tab.confirm()
    tab.has_status("Cancelling")
    gate.touch()


def test_the_log_is_searched_by_task_and_a_hit_is_seen_in_context(cluster, visit):
    source = """
        from aurora_workflows import task, workflow

        @task
        def needle():
            print("\\x1b[31mred\\x1b[0m line")

        @workflow
        def coloured():
            for number in range(1200):
                print("line", number)
                if number == 300:
                    needle()
    """
    cluster.publish("coloured", source)
    run = cluster.finished(cluster.client.start("coloured"))
    tab = visit(f"runs/{run.id}?log=needle")
    log = tab.page.get_by_role("log")
    expect(log.locator(".text")).to_have_text(["needle red line"])
    tab.button("In context").click()
    expect(log.get_by_text("line 301", exact=True)).to_be_in_viewport()


def test_the_audit_log_is_filtered_and_has_the_run_and_the_previous_value(cluster, visit):
    cluster.publish("audited", retries=1, paused=True)
    cluster.client.set("audited", retries=2)
    run = cluster.client.start("audited")
    tab = visit("audit?subject=audited")
    expect(tab.row("workflow.set")).to_contain_text("Before: retries 1")
    tab.field("Action").fill("start")
    expect(tab.page.locator("tbody tr")).to_have_count(1)
    expect(tab.link(f"Run {run.id}")).to_be_visible()
    tab.field("Who").fill("nobody")
    tab.shows("No entries")
    tab.field("Who").fill("")
    expect(tab.link(f"Run {run.id}")).to_be_visible()
    tab.field("Before").fill("2001-01-01T09:00")
    tab.shows("No entries")


@one_pass
def test_no_page_cuts_off_a_long_name(cluster, visit):
    name = "finance_month_end_consolidation_for_all_european_subsidiaries_and_branches"
    zone = "America/Argentina/ComodRivadavia"
    cluster.publish(name, "raise ValueError('no table')", cron="0 6 1 1 *", timezone=zone)
    run = cluster.finished(cluster.client.submit(name, title=f"The close of {name}"))
    cluster.client.set(name, tags="sql-server-reporting-services-primary")
    tab = visit("nowhere")
    for route, text in {
        "": "failed in run",
        "workflows": zone,
        "runs": "ValueError: no table",
        f"workflows/{name}": f"The close of {name}",
        f"workflows/{name}/options": "Next due times",
        f"workflows/{name}/source": "Save to host",
        f"runs/{run.id}": "Traceback",
        "nodes": "Drain",
        "audit": zone,
        "tokens": "Revoke",
    }.items():
        tab.go(route)
        for width in (1280, 1024, 375):
            tab.page.set_viewport_size({"width": width, "height": 800})
            tab.shows(text)
            assert tab.page.evaluate(CUT_OFF) == [], (width, route)

    tab.go("runs")
    expect(tab.button("Cancelled")).to_be_in_viewport(ratio=1)
