import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from tests.rigs.waiting import until
from tests.web.panel.designer import WINDOW, Designer
from tests.web.panel.tab import HOSTILE, one_pass

TIDY = """\
cron = "0 2 * * *"
timezone = "Europe/Berlin"

[steps.extract]
run = "extract.py"
args = ["{{day-1}}"]
retries = 2

[steps.orders]
run = "orders.sh"
needs = ["extract"]
tags = "reporting"

[steps.rest]
sleep = "1s"
needs = ["extract"]

[steps.agree]
approve = "Send the report?"
needs = ["orders", "rest"]

[steps.report]
run = "report.py"
needs = ["agree"]
"""
BY_HAND = """\
# The night's work.
timezone='UTC'   # not local time

[steps.load]  # comes first
run   = "load.py"
retries = 1 # the line drops
env = { A = "1",B = '2' }


# Then this one.
[steps."send"]
needs = [
    "load", # it has the rows
]
command = 'python load.py'
"""
NEEDS = """async (needs) => {
    const { drawableNeeds } = await import("./js/pages/designer/nodes.js");
    const steps = needs.map((own, at) => ({ name: `s${at}`, needs: own.map((n) => `s${n}`) }));
    const found = drawableNeeds(steps);
    return steps.map(({ name }) => found.get(name).map((need) => Number(need.slice(1))));
}"""


@pytest.fixture
def publish(cluster, tmp_path):
    def publish(text=BY_HAND):
        (folder := tmp_path / "night").mkdir(exist_ok=True)
        (folder / "pipeline.toml").write_bytes(text.encode())
        (folder / "load.py").write_text("print('loaded')\n")
        cluster.client.publish(folder)

    return publish


def saved_text(cluster):
    return cluster.client.code.file("night", "pipeline.toml").text


def begin(visit, name, starter, role="deployer"):
    tab = visit("workflows", role, **WINDOW)
    tab.button("New").click()
    tab.field("Name").fill(name)
    tab.field(starter).check()
    tab.confirm()
    return tab, Designer(tab)


def test_a_pipeline_is_built_tested_scheduled_and_saved_with_no_toml(cluster, visit, tmp_path):
    tab, design = begin(visit, "night", "Empty pipeline", "admin")  # An admin may also approve.
    tab.button("Add the first step").click()
    design.pick("Python script")
    design.name("script", "extract")
    design.write("extract.py", "import sys\nprint('rows of', sys.argv[1])\n")
    tab.button("Insert a placeholder in Arguments").click()
    design.pick("{{day-1}}")
    tab.button("Failures and limits").click()
    tab.field("Retries").fill("often")
    design.is_checked("1 mistake")
    expect(design.box("extract")).to_contain_class("bad")
    expect(tab.field("Retries")).to_have_attribute("aria-invalid", "true")
    tab.field("Retries").fill("2")

    design.port("extract").click()
    design.pick("Shell script")
    design.name("shell", "orders")
    tab.button("Placement").click()
    tab.button("Choose a tag for Tags").click()
    design.pick("reporting")
    design.port("extract").click()
    design.pick("Sleep")
    design.name("sleep", "rest")
    tab.field("Duration").fill("1s")
    design.port("orders").click()
    design.pick("Approval")
    design.name("approval", "agree")
    tab.field("Question").fill("Send the report?")
    design.drag("rest", "agree")
    expect(design.wire("rest", "agree")).to_have_count(1)
    design.port("agree").click()
    design.pick("Python script")
    design.name("script", "report")

    tab.button("Settings").click()
    tab.field("Run").select_option("cron")
    tab.button("Choose a common schedule").click()
    design.pick("0 2 * * *")
    tab.field("Time zone").fill("Europe/Berlin")
    expect(tab.page.locator(".due-times")).to_contain_text("Berlin")
    design.is_checked()

    tab.page.reload()
    expect(design.box("report")).to_be_visible()
    design.keys.press("F5")
    expect(tab.dialog).to_contain_text("Its effects are real")
    tab.field("Day").fill("2027-03-02")
    tab.confirm()
    design.has_state("agree", "Waiting")
    design.box("extract").click()
    expect(tab.page.get_by_role("log")).to_contain_text("rows of 2027-03-01")
    tab.button("Approve").click()
    design.has_state("report", "Completed")
    assert (cluster.client.workflows(), cluster.client.runs()) == ([], [])

    design.confirm("Control+s")
    expect(tab.link("Design")).to_have_attribute("aria-current", "page")
    expect(design.box("report")).to_be_visible()
    assert cluster.client.workflow("night").next_run_at is not None
    cluster.client.code.pull("night", pulled := tmp_path / "pulled")
    assert (pulled / "pipeline.toml").read_text() == TIDY
    files = {path.name for path in pulled.iterdir()}
    assert files == {"pipeline.toml", "extract.py", "orders.sh", "report.py"}
    assert tab.page.evaluate("Object.keys(localStorage).filter((key) => /draft/.test(key))") == []


@one_pass
def test_a_file_written_by_hand_changes_only_in_the_edited_line(cluster, visit, publish, tmp_path):
    publish(BY_HAND.replace("\n", "\r\n"))
    tab = visit("workflows/night/design?step=load", **WINDOW)
    design = Designer(tab)
    tab.button("Failures and limits").click()
    tab.field("Retries").fill("")
    design.show("pipeline.toml")
    expect(tab.field("Source of pipeline.toml")).not_to_contain_text("retries")
    tab.field("Retries").press_sequentially("30")
    design.keys.press("Control+s")
    expect(tab.dialog.locator(".cm-deletedChunk")).to_have_text("retries = 1 # the line drops")
    tab.confirm()
    cluster.client.code.pull("night", pulled := tmp_path / "pulled")
    wanted = BY_HAND.replace("retries = 1", "retries = 30").replace("\n", "\r\n")
    assert (pulled / "pipeline.toml").read_bytes() == wanted.encode()

    # The graph follows the text, also through a cycle, a missing step and broken TOML.
    loop = '[steps.a]\nsleep = "1s"\nneeds = ["b", "c"]\n[steps.b]\nneeds = "a"\n'
    design.write("pipeline.toml", f"{loop}when = 'constructor'\napprove = '''{HOSTILE}'''")
    design.is_checked("3 mistakes")
    expect(design.box("b")).to_have_count(1)
    design.write("pipeline.toml", "[steps.a\n")
    expect(tab.card("Steps").get_by_role("alert")).to_contain_text("not valid TOML")
    tab.button("Discard").click()
    tab.confirm()
    expect(design.box("send")).to_be_visible()


@one_pass
def test_every_change_works_by_keyboard_and_can_be_undone(cluster, visit, publish):
    publish()
    tab = visit("workflows/night/design", **WINDOW)
    design, press = Designer(tab), tab.page.keyboard.press
    design.box("load").focus()
    press("a")
    design.pick("Sleep")
    design.name("sleep", "rest")
    press("Enter")
    expect(tab.field("Duration")).to_be_focused()
    press("Control+a")
    design.keys.type("5s")
    press("Escape")
    expect(design.box("rest")).to_be_focused()
    press("c")
    expect(tab.dialog.get_by_role("option")).to_have_text(["sendpython load.py"])
    press("Enter")
    expect(design.wire("send", "rest")).to_have_count(1)
    press("Control+d")
    design.name("rest_2", "later")
    press("Home")
    design.name("load", "fetch")
    press("End")
    press("ArrowLeft")
    expect(design.box("send")).to_be_focused()
    press("Delete")
    expect(design.box("send")).to_have_count(0)

    for _ in range(8):
        press("Control+z")
    expect(tab.button("Undo")).to_have_attribute("aria-disabled", "true")
    expect(tab.button("Save to host")).to_have_attribute("aria-disabled", "true")
    expect(tab.page.locator(".box:focus")).to_have_count(1)
    for _ in range(8):
        press("Control+y")
    design.confirm("Control+s")
    steps = {step.name: (step.needs, step.seconds) for step in cluster.client.code.steps("night")}
    assert list(steps) == ["fetch", "rest", "later"]
    assert steps["rest"] == steps["later"] == (("fetch",), 5)


@one_pass
def test_arrows_are_cut_and_split_and_a_cycle_is_refused(cluster, visit, publish):
    publish()
    tab = visit("workflows/night/design", **WINDOW)
    tab.refusals = {422}
    design = Designer(tab)
    design.drag("send", "load")
    tab.shows("cycle")

    def click_on_arrow(need, step, handle):
        at = design.port(need).bounding_box()
        tab.page.mouse.move(at["x"] + at["width"] + 6, at["y"] + at["height"] / 2)
        design.wire(need, step).locator(handle).click()

    click_on_arrow("load", "send", ".handle:not(.cut)")
    design.pick("Sleep")
    expect(design.wire("sleep", "send")).to_have_count(1)
    design.keys.press("Delete")
    expect(design.wire("load", "send")).to_have_count(1)
    tab.button("Undo").click()
    click_on_arrow("load", "sleep", ".cut")
    design.confirm("Control+s")
    needs = {step.name: step.needs for step in cluster.client.code.steps("night")}
    assert needs == {"load": (), "sleep": (), "send": ("sleep",)}


@one_pass
def test_a_draft_is_shared_by_tabs_and_meets_a_rival_save(cluster, visit, publish):
    publish()
    tab = visit("workflows/night/design?step=send", **WINDOW)
    tab.refusals = {401, 409}
    design = Designer(tab)
    other = tab.page.context.new_page()
    other.goto(tab.page.url)
    expect(other.get_by_label("Command", exact=True)).to_have_value("python load.py")
    tab.field("Command").fill("python load.py mine")
    expect(other.get_by_label("Command", exact=True)).to_have_value("python load.py mine")
    other.close()

    publish(BY_HAND.replace("retries = 1", "retries = 5"))
    design.confirm("Control+s")
    both = BY_HAND.replace("retries = 1", "retries = 5").replace("load.py'", "load.py mine'")
    assert saved_text(cluster) == both
    expect(tab.button("Undo")).to_have_attribute("aria-disabled", "true")  # It would drop theirs.

    tab.field("Command").fill("python load.py again")
    expect(tab.button("Discard")).to_be_visible()
    publish(both.replace("mine", "theirs"))
    design.keys.press("Control+s")
    tab.submit()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("the same lines")
    tab.dialog.get_by_role("button", name="Merge v4 into my edits").click()
    expect(tab.field("Source of pipeline.toml")).to_contain_text("=======")

    tab.button("Sign out").click()
    expect(tab.dialog).to_contain_text("unsaved changes to night")
    tab.submit()
    expect(tab.button("Sign in")).to_be_visible()
    assert tab.page.evaluate("Object.keys(localStorage).filter((key) => /draft/.test(key))") == []


@one_pass
def test_a_slow_answer_loses_no_edit_and_sends_no_key_to_another_step(visit, publish):
    publish()
    tab = visit("workflows/night/design?step=send", **WINDOW)
    tab.refusals = {503}
    design, command = Designer(tab), tab.field("Command")
    design.is_checked()
    release = tab.hold("**/designer/edit")
    command.fill("python")
    tab.link("Source").click()
    expect(tab.field("Source of pipeline.toml")).to_contain_text("python load.py")
    release()
    expect(tab.field("Source of pipeline.toml")).to_contain_text("command = 'python'")

    tab.link("Design").click()
    design.box("send").click()
    release = tab.hold("**/designer/edit")
    design.keys.press("Control+d")
    design.keys.press("Delete")  # It is meant for the copy.
    command.focus()
    release()
    expect(design.box("send_2")).to_be_visible()
    expect(command).to_be_focused()

    tab.page.route("**/designer/edit", lambda route: route.fulfill(status=503), times=1)
    command.fill("python -V")
    tab.shows("Your last change waits for the server.")
    expect(design.box("send")).to_contain_text("python -V")


@one_pass
def test_the_editor_stays_on_the_file_that_is_being_typed_in(visit):
    tab, design = begin(visit, "night", "Empty pipeline")
    tab.button("Add the first step").click()
    design.pick("Python script")
    design.name("script", "email")
    expect(tab.field("File")).to_have_value("script.py")  # email.py would hide Python's module.
    tab.button("Choose a file for File").click()
    expect(tab.dialog.get_by_role("option")).to_have_text(["script.py"])
    design.keys.press("Escape")
    tab.field("Arguments").fill("from .csv")
    tab.field("Arguments").evaluate("(field) => field.setSelectionRange(5, 5)")
    tab.button("Insert a placeholder in Arguments").click()
    design.pick("{{day}}")
    design.keys.type("_1")
    expect(tab.field("Arguments")).to_have_value("from {{day}}_1.csv")
    design.keys.press("Escape")
    design.keys.press("a")
    design.pick("Sleep")
    expect(design.box("sleep")).to_be_focused()
    design.write("pipeline.toml", '[steps.sleep]\nrun = "script.py"\nretries = "often"\n')
    design.is_checked("1 mistake")
    expect(tab.field("Source of pipeline.toml")).to_be_focused()

    tab.button("Settings").click()
    design.show("1 problem")
    tab.card("Files and results").get_by_role("button", name="sleep").click()
    expect(tab.field("Retries")).to_be_focused()


@one_pass
def test_damaged_or_full_storage_costs_no_edit_without_a_warning(visit, publish):
    publish()
    tab = visit("workflows/night/design?step=send", **WINDOW)
    tab.field("Command").fill("python")
    place = until(lambda: tab.page.evaluate("Object.keys(localStorage).find(k => /draft/.test(k))"))
    tab.page.add_init_script(f"localStorage.setItem({place!r}, '{{\"edits')")
    tab.page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    tab.page.reload()
    expect(tab.field("Command")).to_have_value("python load.py")
    tab.page.evaluate("localStorage.clear()")
    tab.field("Command").fill("python -V")
    tab.shows("This browser has no room for your draft.")

    # Another tab finds room for its edit of another file.
    theirs = {"base": 1, "entry": None, "edits": [["more.py", "pass"]]}
    other = tab.page.context.new_page()
    other.goto(f"{tab.url}icon.svg")
    other.evaluate("([key, text]) => localStorage.setItem(key, text)", [place, json.dumps(theirs)])
    other.close()
    tab.link("Source").click()
    expect(tab.card("Files")).to_contain_text("more.py")
    expect(tab.field("Source of pipeline.toml")).to_contain_text("python -V")
    tab.page.evaluate("localStorage.clear()")
    tab.button("Sign out").click()
    expect(tab.dialog).to_contain_text("unsaved changes to night")


@one_pass
def test_one_step_is_tested_and_an_edit_ends_its_colour(cluster, visit, publish):
    publish()
    tab = visit("workflows/night/design?step=load", **WINDOW)
    design = Designer(tab)
    design.write("load.py", "print(")
    design.is_checked("1 mistake")
    expect(design.box("load")).to_contain_text("load.py, line 1")
    design.write("load.py", "print('draft')")
    design.confirm("Shift+F5")
    design.has_state("load", "Completed")
    tested = tab.page.url
    design.has_state("send", "Skipped")
    expect(tab.page.get_by_role("log")).to_contain_text("draft")
    tab.field("Arguments").fill("more")
    tab.shows("This test ran an earlier draft.")
    tab.link("Activity").click()
    tab.page.goto(tested)
    tab.page.reload()
    tab.shows("This test ran an earlier draft.")
    expect(design.box("load")).not_to_contain_text("Completed")
    tab.field("Arguments").fill("")
    design.has_state("load", "Completed")
    assert cluster.client.workflow("night").version == 1


@one_pass
def test_a_script_is_made_from_a_starter_and_tested_in_its_source_tab(cluster, visit):
    cluster.publish("taken", "print(1)")
    tab = visit("workflows", "deployer", **WINDOW)
    tab.button("New").click()
    tab.field("Name").fill("taken")
    tab.submit()
    expect(tab.field("Name")).to_have_attribute("aria-invalid", "true")

    tab, design = begin(visit, "greet", "@workflow function")
    design.is_checked()
    release = tab.hold("**/designer/workflows")
    design.keys.press("Control+s")
    tab.submit()
    design.keys.press("Escape")  # What is typed during the save must outlast it.
    design.write(
        "hello.py", "from aurora_workflows import workflow\n@workflow\ndef f(): print(7*6)"
    )
    release()
    tab.link("Open").click()
    expect(tab.field("Source of hello.py")).to_contain_text("7*6")
    design.confirm("F5")
    expect(tab.page.get_by_role("log")).to_contain_text("42")
    expect(tab.link("Design")).to_have_count(0)
    tab.go("workflows/greet/design").shows("greet is not a pipeline")
    visit("new/other", "operator").shows("This page is for deployers")


@one_pass
def test_any_needs_give_a_graph_with_no_cycle_that_keeps_the_sound_arrows(visit):
    page = visit("nowhere").page

    def reaches(needs, start):
        found = list(needs[start])
        for step in found:
            found += [need for need in needs[step] if need not in found]
        return found

    @settings(max_examples=60)
    @given(st.lists(st.lists(st.integers(0, 7), max_size=4), min_size=1, max_size=7))
    def check(written):
        drawn = page.evaluate(NEEDS, written)
        known = [[need for need in own if need < len(written)] for own in written]
        for step, own in enumerate(known):
            assert step not in reaches(drawn, step)
            sound = {need for need in own if need != step and step not in reaches(known, need)}
            assert sound <= set(drawn[step]) <= set(own)

    check()
