from playwright.sync_api import expect

from tests.web.panel.tab import one_pass


@one_pass
def test_a_run_is_started_for_a_day_and_a_trigger_shows_what_the_day_lacks(cluster, visit):
    for name in ("customers", "orders", "report"):
        cluster.publish(name)
    cluster.client.triggers.add("report", after=["customers", "orders"], all=True)
    tab = visit("workflows/orders")
    tab.button("Start").click()
    tab.dialog.get_by_label("Day").fill("2026-03-01")
    tab.confirm()
    expect(tab.card("Details")).to_contain_text("2026-03-01")
    tab.go("runs")
    expect(tab.row("2026-03-01")).to_contain_text("Completed")
    tab.go("workflows/report")
    expect(tab.card("Triggers")).to_contain_text("2026-03-01 lacks customers")


@one_pass
def test_a_pool_is_created_watched_and_deleted(cluster, visit):
    tab = visit("pools")
    tab.button("New pool").click()
    tab.field("Name").fill("erp")
    tab.field("Size").fill("2")
    tab.confirm()
    cluster.publish_gated("export", pool="erp")
    run = cluster.client.start("export")
    expect(tab.row("erp")).to_contain_text(f"1 of 2#{run.id}export")
    cluster.client.set("export", pool="none")
    cluster.open_gate("export")
    cluster.finished(run)
    tab.row("erp").get_by_role("button", name="Delete").click()
    tab.confirm()
    assert cluster.client.pools.list() == []
