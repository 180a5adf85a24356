"""Real Chromium, for the team server's pages."""

import shutil
from contextlib import contextmanager
from urllib.parse import urljoin

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000
DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 360, "height": 740}


def program():
    """The headless shell is the same engine without a browser's windows, and far quicker."""
    return shutil.which("chromium-headless-shell") or shutil.which("chromium")


@contextmanager
def chromium():
    """While this is open, its thread has an event loop, and so cannot run another."""
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program(), args=["--process-per-site"])
        yield browser
        browser.close()


class Tabs:
    """Opens pages, each with cookies of its own, and notes whatever a page should never do.

    A new context costs a process and an empty cache, so later tests take over the plain ones.
    """

    def __init__(self, browser):
        self.browser, self.faults, self._closing = browser, [], []

    def open(self, url, cookies=(), **options):
        context = self._new_context(**options) if options else self._plain_context(url)
        context.add_cookies([{"name": name, "value": value, "url": url} for name, value in cookies])
        page = context.new_page()
        self._closing.append(context if options else page)
        page.on("pageerror", lambda error: self.faults.append(error.message))
        page.on("console", self._note_policy)
        page.on("request", self._note_outside)
        page.on("dialog", self._confirm)
        page.goto(url)
        return page

    def signed_in(self, teammate, process=0, at="/board", **options):
        """Return a page, under a sign-in of its own. test_entry.py has the pages before it."""
        server = teammate.server
        cookies = [server.cookie_for(teammate.sign_in_url())]
        return self.open(urljoin(server.processes[process].url, at), cookies, **options)

    def close(self):
        for each in self._closing:
            each.close()
        assert not self.faults, self.faults

    def _new_context(self, **options):
        context = self.browser.new_context(**{"viewport": DESKTOP} | options)
        context.set_default_timeout(PATIENCE_MS)
        return context

    def _plain_context(self, url):
        """Its first page stays open, and keeps its process alive between tests."""
        free = (c for c in self.browser.contexts if c not in self._closing and len(c.pages) == 1)
        if not (context := next(free, None)):
            (context := self._new_context()).new_page()
        [keeper], health = context.pages, urljoin(url, "/health")
        if keeper.url != health:
            keeper.goto(health)
        keeper.evaluate("localStorage.clear()")
        context.clear_cookies()
        return context

    def _note_policy(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def _note_outside(self, request):
        if not request.url.startswith("http://127.0.0.1:"):
            self.faults.append(request.url)

    def _confirm(self, dialog):
        if dialog.type != "confirm":
            self.faults.append(dialog.message)
        dialog.accept()


def live(page):
    """Wait until the page follows its board, and mark it so that a reload would show."""
    expect(page.locator("#connection")).to_have_text("Live")
    page.evaluate("window.neverReloaded = true")
    return page


def never_reloaded(page):
    return page.evaluate("window.neverReloaded === true")


def rule(page, clash, choice, note=""):
    form = page.locator(f"#{clash}")
    form.locator(f"[name=for][value={choice}]").check()
    form.get_by_label("Why").fill(note)
    form.get_by_role("button", name=f"Rule on {clash}").click()
