"""A pipeline's graph, grid and repair buttons."""

import re

import pytest
from playwright.sync_api import expect

from tests.rigs.pipelines import Pipelines, step
from tests.web.panel.tab import CUT_OFF, HOSTILE, one_pass

PHONE = {"width": 390, "height": 800}


@pytest.fixture
def pipelines(cluster):
    yield Pipelines(cluster)
    for mark in [*cluster.folder.glob("*.hold"), *cluster.folder.glob("*.fail")]:
        mark.unlink()
    (cluster.folder / "trail").unlink(missing_ok=True)


def publish_night(pipelines):
    steps = step("fetch"), step("load", needs=["fetch"]), step("report", needs=["load"])
    pipelines.publish("night", *steps)


def failed_night(pipelines):
    publish_night(pipelines)
    pipelines.mark("load.fail")
    return pipelines.cluster.finished(pipelines.client.start("night"))


def box(tab, text):
    return tab.card("Steps").get_by_role("button", name=re.compile(f"^{text}"))


def planned(tab, heading):
    return tab.dialog.locator(f"dt:text-is('{heading}') + dd .tag")


def opened_run(tab, earlier):
    expect(tab.page.locator("dt:text-is('Continues') + dd")).to_have_text(f"Run {earlier.id}")
    return tab.run_id()


def test_the_graph_follows_a_run_and_shows_why_it_failed(pipelines, visit):
    publish_night(pipelines)
    pipelines.mark("load.hold", "load.fail")
    run = pipelines.client.start("night")
    tab = visit(f"runs/{run.id}", "viewer")
    expect(box(tab, "fetch: Completed")).to_contain_text(re.compile("amber|birch"))
    expect(box(tab, "load: Running")).to_have_attribute("aria-pressed", "true")
    expect(box(tab, "report: New, Waiting for load")).to_be_visible()
    expect(tab.card("Log")).to_contain_text("began load")

    pipelines.clear("load.hold")
    tab.has_status("Error")
    expect(tab.card("Step load").get_by_role("alert")).to_contain_text("it broke")
    expect(
        tab.page.get_by_role("button", name=re.compile("^(Continue|Skip|Run from here)$"))
    ).to_have_count(0)

    box(tab, "report: Blocked").click()
    expect(tab.card("Step report")).to_contain_text(pipelines.steps(run)["report"].reason)
    box(tab, "fetch").click()
    expect(tab.page).to_have_url(re.compile(r"\?step=fetch$"))
    tab.page.reload()
    expect(tab.card("Log")).to_contain_text("began fetch")

    tab.link(f"Open run {pipelines.steps(run)['fetch'].run_id}").click()
    tab.link(f"pipeline run {run.id}").click()
    expect(tab.card("Step fetch")).to_be_visible()


@one_pass
def test_items_and_outputs_are_shown_on_a_phone(pipelines, visit):
    source = f"""
        import sys
        open("rows.txt", "w").write("rows of " + sys.argv[1])
        sys.exit({HOSTILE!r} if sys.argv[1] == "b" else 0)
    """
    keys = {"run": "each.py", "args": ["{{item}}"], "for_each": [*"abc"], "outputs": ["*.txt"]}
    pipelines.publish("each", step("load", **keys), files={"each.py": source})
    run = pipelines.cluster.finished(pipelines.client.start("each"))
    tab = visit(f"runs/{run.id}", viewport=PHONE)
    expect(box(tab, "load: Error")).to_contain_text("1 of 3 failed")
    expect(tab.card("Log of item 2")).to_contain_text(HOSTILE)
    tab.button("Item 3").click()
    expect(tab.page).to_have_url(re.compile(r"\?step=load&item=3$"))
    expect(tab.card("Outputs")).to_contain_text("rows of c")
    assert tab.page.evaluate(CUT_OFF) == []


def test_continue_shows_its_plan_and_starts_one_run(pipelines, visit):
    run = failed_night(pipelines)
    pipelines.clear("load.fail")
    tab = visit(f"runs/{run.id}", "operator")
    tab.button("Continue").click()
    expect(planned(tab, "Keeps")).to_have_text(["fetch"])
    expect(planned(tab, "Runs")).to_have_text(["load", "report"])
    assert len(pipelines.client.runs("night")) == 1

    tab.lose_answer("**/continue")
    tab.submit()
    expect(tab.dialog).to_contain_text("Sending it again is safe")
    tab.confirm()
    later = opened_run(tab, run)
    tab.has_status("Completed")
    expect(box(tab, "fetch: Completed · kept")).to_be_visible()
    assert pipelines.trail() == ["fetch", "load", "load", "report"]

    tab.card("Details").get_by_role("link", name=f"Run {run.id}").click()
    tab.shows(f"This run was continued by Run {later}.")
    expect(tab.button("Continue")).to_have_count(0)


@one_pass
def test_a_step_is_skipped_and_another_is_repeated(pipelines, visit):
    run = failed_night(pipelines)
    tab = visit(f"runs/{run.id}", "operator")
    tab.button("Skip").click()
    expect(planned(tab, "Skips")).to_have_text(["load"])
    expect(planned(tab, "Runs")).to_have_text(["report"])
    tab.confirm()
    second = pipelines.cluster.finished(opened_run(tab, run))
    tab.has_status("Completed")
    assert pipelines.trail() == ["fetch", "load", "report"]

    box(tab, "report").click()
    tab.card("Step report").get_by_role("button", name="Run from here").click()
    expect(planned(tab, "Runs")).to_have_text(["report"])
    tab.confirm()
    pipelines.cluster.finished(opened_run(tab, second))
    assert pipelines.trail() == ["fetch", "load", "report", "report"]


@one_pass
def test_a_python_workflow_continues_on_its_new_code(cluster, visit):
    source = """
        from aurora_workflows import task, workflow

        @task
        def fetch():
            return 6

        @workflow
        def main():
            return fetch() // DIVISOR
    """
    cluster.publish("sums", source.replace("DIVISOR", "0"))
    run = cluster.finished(cluster.client.start("sums"))
    cluster.publish("sums", source.replace("DIVISOR", "2"))
    tab = visit(f"runs/{run.id}", "operator")
    tab.button("Continue").click()
    expect(tab.dialog).to_contain_text("version 2")
    expect(planned(tab, "Keeps")).to_have_text(["fetch"])
    tab.confirm()
    assert cluster.finished(opened_run(tab, run)).result == 3


def test_the_workflow_has_a_graph_and_a_grid_and_starts_one_step(pipelines, visit):
    publish_night(pipelines)
    tab = visit("workflows/night", "operator")
    box(tab, "load").click()
    expect(tab.card("Days")).to_have_count(0)
    tab.button("Start this step").click()
    expect(tab.dialog.get_by_label("Steps")).to_have_value("load")
    tab.dialog.get_by_label("Day").fill("2027-03-01")
    tab.confirm()
    run = pipelines.cluster.finished(tab.run_id())
    assert pipelines.trail() == ["load"]

    tab.go("workflows/night")
    tab.card("Days").get_by_role("link", name="load on 2027-03-01: Completed").click()
    expect(tab.page).to_have_url(re.compile(rf"#/runs/{run.id}\?step=load$"))
    expect(tab.card("Log")).to_contain_text("began load")


@one_pass
def test_a_long_graph_is_walked_zoomed_dragged_and_searched(pipelines, visit):
    needs = [[], *([f"s{number}"] for number in range(599))]
    steps = (f'[steps.s{at}]\nsleep = "1h"\nneeds = {own}' for at, own in enumerate(needs))
    pipelines.publish("long", *steps)
    tab = visit(f"runs/{pipelines.client.start('long').id}?step=s300")
    expect(box(tab, "s300:")).to_be_in_viewport()
    assert tab.page.locator(".box").count() < 100

    box(tab, "s300:").press("ArrowRight")
    expect(box(tab, "s301:")).to_be_focused()
    tab.page.keyboard.press("End")
    expect(box(tab, "s599:")).to_be_in_viewport()
    tab.page.keyboard.press("ArrowLeft")
    tab.page.keyboard.press("Enter")
    expect(tab.card("Step s598")).to_contain_text("Waiting for s597")

    before = box(tab, "s597:").bounding_box()
    tab.page.mouse.move(before["x"] + 20, before["y"] + 20)
    tab.page.mouse.down()
    tab.page.mouse.move(before["x"] + 120, before["y"] + 20, steps=4)
    tab.page.mouse.up()
    assert box(tab, "s597:").bounding_box()["x"] == pytest.approx(before["x"] + 100, abs=2)
    expect(tab.card("Step s598")).to_be_visible()
    tab.button("Zoom out").click()
    assert box(tab, "s597:").bounding_box()["width"] < before["width"]

    tab.field("Find a step").fill("S123")
    tab.button("s123").click()
    tab.button("Graph").click()
    expect(box(tab, "s123:")).to_be_in_viewport()
