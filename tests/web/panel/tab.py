"""A browser tab that notes console errors, content-policy violations and foreign requests."""

import re

import pytest
from playwright.sync_api import expect

from tests.rigs.waiting import until

HOSTILE = "<img src=x onerror=alert(1)><b id=injected>\"'&amp;"

# For a test of the page alone, which neither the database nor a proxy can change.
one_pass = pytest.mark.parametrize("site", ["sqlite"], indirect=True)

# The texts on a page that a reader cannot see whole.
CUT_OFF = """[...document.querySelectorAll("html, .table, main :is(.clip:not(.long), .tag)")]
    .filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => one.textContent)"""

_REFUSAL = re.compile(r"Failed to load resource: the server responded with a status of (\d+)")
_REPORT_VIOLATIONS = """
    addEventListener("securitypolicyviolation", (event) => console.error(event.violatedDirective))
"""


class Tab:
    def __init__(self, browser, url, **options):
        self.url = url
        self.faults = []
        self.requests = []
        self._is_losing = False
        self.other_sites = set()  # the origins that the test expects the browser to visit
        self.refusals = set()  # the HTTP statuses that the test provokes
        usual = {"locale": "en-GB", "timezone_id": "Asia/Tokyo", "ignore_https_errors": True}
        self._context = browser.new_context(**usual | options)
        self.page = page = self._context.new_page()
        page.add_init_script(_REPORT_VIOLATIONS)
        page.on("console", self._note_message)
        page.on("pageerror", lambda error: self.faults.append(error.stack or error.message))
        page.on("request", lambda request: self.requests.append(request.url))
        self.dialog = page.get_by_role("dialog")

    def sign_in(self, token):
        assert self._context.request.post(f"{self.url}api/session", data={"token": token}).ok
        return self

    def go(self, route):
        self.page.goto(f"{self.url}#/{route}")
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def row(self, text):
        return self.page.get_by_role("row").filter(has_text=text)

    def lose_answer(self, pattern):
        """The next change that is sent there reaches the server, and its answer is dropped."""

        def lose(route):
            if route.request.method == "GET":
                return route.fallback()
            headers = {**route.request.headers, "sec-fetch-site": "same-origin"}
            assert route.fetch(headers=headers).ok
            route.abort()
            return self.page.unroute(pattern, lose)

        self._is_losing = True
        self.page.route(pattern, lose)

    def hold(self, pattern):
        """The next request there waits until the returned function is called."""
        held = []
        self.page.route(pattern, lambda route: held.append(route), times=1)
        return lambda: until(lambda: self.page.evaluate("1") and held)[0].continue_()

    def submit(self):
        self.dialog.locator("[type=submit]").click()

    def confirm(self):
        self.submit()
        expect(self.dialog).to_have_count(0)

    def shows(self, text):
        expect(self.page.locator("body")).to_contain_text(text, use_inner_text=True)

    def has_status(self, status):
        expect(self.page.locator(".page-head .badge").first).to_have_text(status)

    def run_id(self):
        expect(self.page).to_have_url(re.compile(r"#/runs/\d+$"))
        return int(self.page.url.rpartition("/")[2])

    def close(self):
        own = (self.url, "blob:", "data:", *self.other_sites)
        self.faults += [f"requested {url}" for url in self.requests if not url.startswith(own)]
        if self.page.locator("#injected, img[src=x]").count():
            self.faults.append("text became markup")
        self._context.close()

    def _note_message(self, message):
        if self._is_losing and "net::ERR_FAILED" in message.text:
            return
        refusal = _REFUSAL.match(message.text)
        if message.type == "error" and not (refusal and int(refusal[1]) in self.refusals):
            self.faults.append(f"{message.text} at {message.location['url']}")
