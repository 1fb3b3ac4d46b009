import re

from playwright.sync_api import expect

from aurora_hosting.store.triggers import firing
from tests.web import test_forms
from tests.web.panel.tab import HOSTILE, one_pass

TYPED = """
    from datetime import date, datetime, timedelta
    from typing import Literal
    from aurora_workflows import workflow

    @workflow
    def typed(text: str, count: int, day: date, at: datetime, sizes: list[int], pause: timedelta,
              mode: Literal["fast", "slow"] = "fast", dry: bool = False, extra: dict | None = None):
        print(text)
        return [text, count, day.isoformat(), at.hour, sum(sizes), pause.seconds, mode, dry, extra]
"""


def test_the_list_is_searched_filtered_and_live(cluster, visit):
    cluster.publish("list one (a+b)", tags="reporting", cron="0 6 * * MON-FRI", timezone="UTC")
    cluster.publish("list two", paused=True)
    tab = visit("workflows")
    tab.shows("list two")
    tab.page.keyboard.press("/")
    tab.page.keyboard.type("LIST")
    names = tab.page.locator("tbody .name")
    expect(names).to_have_text(["list one (a+b)", "list two"])
    expect(tab.row("list one")).to_contain_text("06:00")

    cluster.client.start("list one (a+b)")
    expect(tab.row("list one").locator(".results .good")).to_have_count(1)
    expect(tab.field("Search workflows")).to_be_focused()

    tab.field("Status").select_option("Paused")
    expect(names).to_have_text(["list two"])
    tab.page.reload()
    expect(names).to_have_text(["list two"])
    tab.field("Status").select_option("")
    tab.button("reporting").first.click()
    expect(names).to_have_text(["list one (a+b)"])
    names.click()
    expect(tab.card("Details")).to_contain_text("amber")


def test_the_list_is_paged_and_a_search_starts_at_its_top(cluster, visit):
    for number in range(52):
        cluster.publish(f"job{number:02}")
    tab = visit("workflows")
    names = tab.page.locator("tbody .name")
    expect(names).to_have_count(50)
    tab.button("Next").click()
    expect(names).to_have_text(["job50", "job51"])
    expect(tab.button("Next")).to_be_disabled()
    tab.button("Previous").click()
    tab.shows("1 to 50")
    tab.button("Next").click()
    tab.shows("51 to 52")
    tab.field("Search workflows").fill("job07")
    expect(names).to_have_text(["job07"])


def test_triggers_are_listed_and_a_held_one_is_resumed(cluster, visit):
    cluster.publish("leader")
    cluster.publish("follower")
    client = cluster.client
    client.triggers.add("follower", after="leader")
    hook = client.triggers.add_webhook("follower")
    firing.hold(client._store, firing.read(client._store, hook.id).trigger, HOSTILE)
    tab = visit("workflows/follower", "operator")
    card = tab.card("Triggers")
    expect(card).to_contain_text("A run of leader has completed")
    expect(card).to_contain_text(HOSTILE)
    expect(card.locator(".badge")).to_have_text(["Watching", "Held"])
    tab.button("Resume the trigger").click()
    expect(card.locator(".badge")).to_have_text(["Watching", "Watching"])


def test_only_the_lines_that_were_edited_change_variables(cluster, visit):
    awkward = {"KEY": "first\nsecond=2", "PADDED": " x ", "QUOTED": '"x"'}
    cluster.publish("varied", env={**awkward, "OLD": "1", "THEIRS": "1"}, parameters={"a": 1})
    tab = visit("workflows/varied/options")
    text = tab.field("Environment").input_value()
    tab.field("Environment").fill(text.replace("OLD=1", 'NEW="a\\nb"'))
    tab.field("Stored parameters").fill("")
    cluster.client.set("varied", env={"THEIRS": "2", "ADDED": "3"}, priority=7)
    expect(tab.field("Priority")).to_have_value("7")
    tab.button("Apply").click()
    tab.shows("Applied.")
    varied = cluster.client.workflow("varied")
    assert varied.options["env"] == {**awkward, "NEW": "a\nb", "THEIRS": "2", "ADDED": "3"}
    assert (varied.parameters, varied.overridden) == ({}, ["env", "priority"])


@one_pass
def test_a_double_click_on_apply_starts_one_run(cluster, visit):
    cluster.publish("single", paused=True)
    tab = visit("workflows/single/options")
    tab.field("Run").select_option("once")
    tab.button("Apply").evaluate("(apply) => { apply.click(); apply.click(); }")
    tab.shows("Applied.")
    assert sum(url.endswith("api/workflows/single/options") for url in tab.requests) == 1
    assert len(cluster.client.runs("single")) == 1


@one_pass
def test_the_focus_is_never_behind_the_apply_bar(cluster, visit):
    cluster.publish("tabbed")
    tab = visit("workflows/tabbed/options", viewport={"width": 375, "height": 700})
    tab.field("Run").focus()
    is_on_top = """(field) => {
        const { x, y, width, height } = field.getBoundingClientRect();
        return document.elementFromPoint(x + width / 2, y + height / 2) === field;
    }"""
    for _ in range(12):
        tab.page.keyboard.press("Tab")
        assert tab.page.locator(":focus").evaluate(is_on_top)


def test_options_are_previewed_reset_and_applied(cluster, visit):
    cluster.publish("tuned")
    tab = visit("workflows/tuned/options")
    tab.refusals = {422}
    tab.field("Run").select_option("cron")
    tab.shows("They appear once the options are complete")
    expect(tab.page.get_by_role("alert")).to_have_count(0)
    tab.field("Cron expression").fill("61 6 * * *")
    expect(tab.page.get_by_role("alert")).to_contain_text("61")
    tab.field("Cron expression").fill("30 6 1 1 *")
    tab.field("Time zone").fill("UTC")
    expect(tab.card("Next due times").locator("time").first).to_contain_text(
        re.compile(r"1 Jan \d{4}, 15:30")
    )
    tab.button("Reset").click()
    expect(tab.field("Run")).to_have_value("manual")

    tab.field("Timeout").press_sequentially("9")
    cluster.client.set("tuned", priority=7)
    expect(tab.field("Priority")).to_have_value("7")
    tab.page.keyboard.type("0s")
    tab.link("Activity").click()
    tab.link("Options").click()
    expect(tab.field("Timeout")).to_have_value("90s")
    tab.field("Environment").fill(f"NOTE={HOSTILE}")
    tab.button("Apply").click()
    tab.shows("Applied.")
    tuned = cluster.client.workflow("tuned")
    assert (tuned.version, tuned.overridden) == (1, ["env", "priority", "timeout"])
    assert (tuned.options["timeout"], tuned.options["env"]) == (90, {"NOTE": HOSTILE})

    tab.button("Drop overrides").click()
    tab.confirm()
    expect(tab.field("Priority")).to_have_value("0")


def test_the_start_form_follows_the_parameters(cluster, visit):
    cluster.publish("form", TYPED)
    tab = visit("workflows/form", "operator")
    tab.refusals = {422}
    tab.button("Start").click()
    tab.submit()
    expect(tab.dialog.locator("[aria-invalid=true]")).to_have_count(6)
    expect(tab.field("text")).to_be_focused()
    typed = {"text": HOSTILE, "count": "many", "day": "2027-01-31", "at": "2027-01-31T15:00"}
    for name, text in {**typed, "sizes": "1, 2", "pause": "2m", "Run title": HOSTILE}.items():
        tab.field(name).fill(text)
    tab.field("mode").select_option(label="slow")
    tab.field("dry").select_option(label="true")
    tab.submit()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("'count' must be a whole number")

    tab.field("count").fill(str(2**60 + 1))
    tab.confirm()
    run = cluster.finished(tab.run_id())
    assert run.result == [HOSTILE, 2**60 + 1, "2027-01-31", 15, 3, 120, "slow", True, None]
    expect(tab.card("Result")).to_contain_text(str(2**60 + 1))
    expect(tab.card("Log")).to_contain_text(HOSTILE)
    expect(tab.page.locator(".page-head")).to_contain_text(HOSTILE)


def test_the_start_form_sends_what_was_typed(cluster, visit):
    cluster.publish("job", test_forms.TYPED, paused=True)
    tab = visit("workflows/job", "operator")
    tab.button("Start").click()
    for name in ("names", "count", "note"):
        tab.field(name).fill(test_forms.TEXTS[name])
    tab.field("Set text to an empty text").check()
    tab.field("dry").select_option("true")
    tab.field("Other parameters").fill("version=1.10\ncode=12E3\ncommit=1234e56")
    tab.confirm()
    assert cluster.client.run(tab.run_id()).parameters == test_forms.VALUES


def test_a_workflow_is_paused_stopped_and_deleted(cluster, visit):
    cluster.publish_gated("doomed")
    tab = visit("workflows/doomed")
    tab.button("Pause").click()
    tab.has_status("Paused")
    run = cluster.client.start("doomed")
    tab.button("Resume").click()
    expect(tab.card("Executor")).to_contain_text("Last health check")
    tab.button("Stop").click()
    tab.confirm()
    assert cluster.finished(run).status == "Cancelled"

    tab.refusals = {404}  # an update may come between the deletion and the next page
    tab.button("Delete").click()
    tab.confirm()
    tab.go("workflows/doomed").shows("There is no workflow")
