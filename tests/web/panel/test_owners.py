"""Finding workflows by owner, label and description, and seeing where a version came from."""

import re

from playwright.sync_api import expect

from tests.owners.test_commits import Repository
from tests.web.panel.tab import CUT_OFF, HOSTILE, one_pass


@one_pass
def test_workflows_are_described_searched_and_grouped(cluster, visit, tmp_path):
    repository = Repository(tmp_path / "repository")
    script = repository.write("orders.py", "")
    commit = repository.commit()
    repository.write("orders.py", "print(1)")
    cluster.client.publish(script, owner="Shop desk", labels="erp, nightly")
    cluster.publish("ledger", owner=HOSTILE, label="erp", description=f"Books orders. {HOSTILE}")
    cluster.publish("backup")

    tab = visit("workflows/backup/options", role="deployer")
    tab.field("Description").fill("Copies the files.")
    tab.field("Labels").fill("disk, Nightly")
    tab.page.keyboard.press("Enter")
    head = tab.page.locator(".page-head")
    expect(head).to_contain_text("Copies the files.")
    head.get_by_role("link", name="Nightly").click()
    names, headings = tab.page.locator("tbody .name"), tab.page.locator("th.heading strong")
    expect(names).to_have_text(["backup", "orders"])
    tab.button("Shop desk").click()
    expect(names).to_have_text(["orders"])
    tab.field("Owner").select_option("No owner")
    expect(names).to_have_text(["backup"])
    tab.field("Search workflows").fill("books")
    tab.button("Clear filters").click()

    tab.field("Group by").select_option("Group by label")
    expect(headings).to_have_text(["disk", "erp", "Nightly"])
    expect(names).to_have_text(["backup", "ledger", "orders", "backup", "orders"])
    tab.field("Group by").select_option("Group by owner")
    tab.field("Search workflows").fill("orders")
    tab.page.reload()
    expect(headings).to_have_text([HOSTILE, "Shop desk"])
    expect(tab.field("Group by")).to_have_value("owner")
    assert tab.page.evaluate(CUT_OFF) == []

    tab.page.keyboard.press("Control+k")
    tab.page.keyboard.type("orders")
    expect(tab.dialog.get_by_role("option")).to_have_text(["orders", re.compile("^ledgerBooks")])
    tab.page.keyboard.type(" shop")
    tab.page.keyboard.press("Enter")
    expect(head).to_contain_text("Owner: Shop desk")
    tab.link("Source").click()
    for text in (f"{commit[:7]} Zoë Test", "With uncommitted changes", "Published by"):
        expect(tab.card("Versions")).to_contain_text(text)
