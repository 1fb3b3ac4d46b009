from playwright.sync_api import expect

from tests.rigs.waiting import until
from tests.web.panel.tab import one_pass


@one_pass
def test_a_test_is_marked_and_offers_no_repair_or_dead_link(cluster, visit):
    files = {"pipeline.toml": "[steps.ok]\napprove = 'Pay?'"}
    run = cluster.client.test_draft("unborn", files, entry="pipeline.toml")
    until(lambda: cluster.client.approvals.list(run), 60)

    tab = visit("approvals")
    expect(tab.row("Pay?").get_by_text("Test", exact=True)).to_be_visible()
    tab.link("Pay?").click()
    tab.shows("its effects are real")
    tab.button("Reject").click()
    tab.shows("Rejected by")
    tab.link(str(run.id)).click()
    tab.has_status("Error")
    tab.shows("its effects are real")
    for name in ("Retry", "Continue", "Skip", "Run from here"):
        expect(tab.button(name)).to_have_count(0)
    expect(tab.link("unborn")).to_have_count(0)
