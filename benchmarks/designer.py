"""How long the designer takes to answer in Chromium: python -m benchmarks.designer

Each time runs from a key until the page shows its result. The test runs one step.
"""

import argparse
import shutil
import tempfile
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.graphs import WINDOW, layered
from benchmarks.panel import panel
from benchmarks.sections.pipelines import publish
from tests.rigs.cluster import Cluster, Place
from tests.web.panel.conftest import OFFLINE

CHECKED = ".check-state[aria-busy=false]"
NOTE_KEYS = 'addEventListener("keydown", (event) => (window.pressedAt = event.timeStamp), true)'
SINCE_KEY = """(selector) => new Promise((resolve) => {
    const check = () => document.querySelector(selector)
        ? setTimeout(() => resolve(performance.now() - window.pressedAt))
        : requestAnimationFrame(check);
    requestAnimationFrame(check);
})"""


def one_round(page, step):
    """Yields what was timed, and its milliseconds."""
    press, box = page.keyboard.press, f'.box[aria-label^="{step}:"]'
    page.locator(box).focus()
    press("Control+d")
    yield "A step is added and drawn", page.evaluate(SINCE_KEY, f".box:focus:not({box})")
    yield "The checks have answered", page.evaluate(SINCE_KEY, CHECKED)
    press("Enter")
    press("End")
    press("x")
    yield "A typed key is on the step's box", page.evaluate(SINCE_KEY, '.box[aria-label$="x"]')
    page.wait_for_selector(CHECKED)
    press("Escape")
    press("Control+z")
    page.wait_for_selector('.box[aria-label$="x"]', state="detached")
    page.wait_for_selector(CHECKED)
    press("Shift+F5")
    page.wait_for_selector("dialog [type=submit]:focus")
    press("Enter")
    yield "A tested step is green", page.evaluate(SINCE_KEY, ".box.good")
    press("Control+s")
    page.wait_for_selector("dialog .editor")
    press("Enter")
    yield "The draft is saved", page.evaluate(SINCE_KEY, "body:not(:has(dialog))")
    page.get_by_role("button", name="Put the test away").click()
    page.wait_for_selector(CHECKED)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, nargs="+", default=[5, 200, 1000])
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    times = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        sync_playwright() as playwright,
        Cluster(Place(f"sqlite:///{Path(folder, 'aurora.db')}"), folder) as cluster,
        panel(cluster.place, folder) as http,
        playwright.chromium.launch(executable_path=program, args=OFFLINE) as browser,
    ):
        cluster.start_node("one")
        url, page = str(http.base_url).rstrip("/"), browser.new_page(viewport=WINDOW)
        token = cluster.client.tokens.create("admin", "designer").token
        assert page.request.post(f"{url}/api/session", data={"token": token}).ok
        page.add_init_script(NOTE_KEYS)
        for count in given.steps:
            publish(cluster, name := f"steps-{count}", layered(count))
            page.goto(f"{url}/#/workflows/{name}/design?step=s0")
            page.wait_for_selector(f"main:has(h1:text-is('{name}')) {CHECKED}")
            for _ in range(given.rounds):
                for what, took in one_round(page, "s0"):
                    times.setdefault(what, {}).setdefault(count, []).append(took)
    print(f"| Median ms | {' | '.join(f'{count:,} steps' for count in given.steps)} |")
    print(f"|---|{'---|' * len(given.steps)}")
    for what, by_count in times.items():
        print(f"| {what} | {' | '.join(f'{median(own):.0f}' for own in by_count.values())} |")


if __name__ == "__main__":
    main()
