from playwright.sync_api import expect

from tests.rigs.lengths import add_runs, daily_in
from tests.web.panel.tab import one_pass


@one_pass
def test_tonight_shows_clashes_and_slow_runs_lead_to_their_pages(cluster, visit):
    cluster.client.pools.set("night", 1)
    for name, pool in [("orders", "night"), ("customers", "night"), ("backup", None)]:
        cluster.publish(name, cron=daily_in(hours=8)[1], timezone="UTC", pool=pool)
        before, _, slow = add_runs(cluster, name, 600, 600, 3000 if name == "backup" else 600)
    tab = visit("tonight", role="viewer")
    expect(tab.card("Clashes")).to_contain_text("2 runs at once, and the pool night has 1 place.")
    lanes = tab.card("Timeline").get_by_role("link")
    expect(lanes).to_have_text(["backup", "customers", "orders"])
    expect(tab.card("Timeline").locator(".workflow-lane .bar.warn")).to_have_count(2)
    tab.button("With clashes").click()
    expect(lanes).to_have_text(["customers", "orders"])
    tab.button("6h").click()
    tab.shows("Nothing is due")

    tab.go("")
    expect(tab.card("Slowest in 24 hours")).to_contain_text("1 far above usual")
    tab.link("Show all").click()
    unusual = tab.card("Far above their usual length")
    expect(unusual.locator("tbody tr")).to_contain_text([f"#{slow}"])
    expect(unusual).to_contain_text("+40m")
    unusual.get_by_role("link", name="backup").click()
    expect(tab.card("Durations")).to_contain_text("Usually 10m")
    tab.card("Durations").get_by_role("link", name=f"Run {slow}: Completed, 50m, slow").focus()
    for key in ("ArrowLeft", "ArrowLeft", "Enter"):
        tab.page.keyboard.press(key)
    assert tab.run_id() == before
    for name in ("orders", "customers"):
        cluster.client.set(name, pool="none")
    cluster.client.pools.delete("night")
