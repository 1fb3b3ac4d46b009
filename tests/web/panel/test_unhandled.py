from playwright.sync_api import expect

from tests.web.panel.tab import HOSTILE, one_pass


@one_pass
def test_a_night_of_failures_is_one_row_and_one_note(cluster, visit):
    def fail(day):
        return cluster.finished(cluster.client.submit("load", day=f"2026-03-0{day}"))

    cluster.publish("load", "raise ValueError('no')")
    first, *_ = map(fail, (1, 2, 3))
    viewer = visit(role="viewer")
    viewer.link("3 unhandled failures").click()
    viewer.shows("3 runs.")
    viewer.field("Day").fill("2026-03-01")
    expect(viewer.page.locator("tbody .name")).to_have_text([f"#{first.id}"])
    viewer.go("").shows("has 3 unhandled failures")
    expect(viewer.page.get_by_role("button", name="Acknowledge")).to_have_count(0)

    tab = visit(role="operator")
    tab.refusals = {422}
    expect(tab.card("Needs attention").get_by_role("listitem")).to_have_count(1)
    tab.button("Acknowledge the failures of load").press("Enter")
    unseen = fail(4)
    tab.submit()
    tab.shows("The note is empty.")
    expect(tab.field("Note")).to_be_focused()
    tab.page.keyboard.type(HOSTILE)
    tab.confirm()
    tab.shows("Acknowledged 3 failures of load. It still has 1 unhandled failure.")
    tab.go(f"runs/{first.id}").shows("Acknowledged by ")
    tab.shows(HOSTILE)
    expect(tab.button("Acknowledge")).to_have_count(0)

    tab.go(f"runs/{unseen.id}").button("Acknowledge").click()
    tab.field("Note").fill("Loaded by hand")
    tab.confirm()
    tab.shows("Loaded by hand")
    list(map(fail, (5, 6)))
    tab.go("workflows/load?status=Unhandled").button("Acknowledge all").click()
    tab.field("Note").fill("Not needed")
    tab.confirm()
    tab.shows("No failure is unhandled")
