from benchmarks.panel import PAGE, TEAM_NAMES, pages
from tests.rigs.waiting import until


def test_the_benchmark_sends_what_each_page_sends(cluster, visit):
    cluster.publish("timed")
    run = cluster.finished(cluster.client.start("timed"))
    tab = visit("nowhere")
    tab.shows("There is no such page")
    origin = tab.url.rstrip("/")

    def sent():
        tab.page.evaluate("0")  # Playwright delivers its events only during a call
        paths = {url.removeprefix(origin) for url in tab.requests if "/api/" in url}
        return paths - {TEAM_NAMES}

    for name, page in pages("timed", "timed", "timed.py", run.id).items():
        tab.requests.clear()
        tab.go(page.route)
        until(lambda page=page: len(sent()) >= len(page.paths), what=name)
        assert sent() == set(page.paths), name
        tab.go("nowhere").shows("There is no such page")

    cluster.client.pause("timed")
    cluster.client.start_many("timed", [{}] * PAGE)
    for page in map(pages("timed", "timed", "timed.py", run.id).get, ("Runs", "A workflow")):
        tab.requests.clear()
        tab.go(page.route).shows(f"{PAGE + 1} runs.")
        assert sent() == {*page.paths, page.count}
        tab.go("nowhere").shows("There is no such page")
