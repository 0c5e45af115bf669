"""Headless Chromium, kept off the network."""

import math
import re
import shutil
import time
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from playwright.sync_api import expect, sync_playwright

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
DESKTOP = {"width": 1040, "height": 720}
PHONE = {"width": 360, "height": 740}
# Only keeps a broken test from hanging.
PATIENCE_MILLISECONDS = 30_000
REPORT_VIOLATIONS = "addEventListener('securitypolicyviolation', (event) => reportViolation(event.violatedDirective))"
DROP_THE_KEY = "sessionStorage.clear(); history.replaceState(null, '', location.pathname)"
SCROLL_TO_MIDDLE = """(element) => {
  element.scrollIntoViewIfNeeded();
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}"""
# The panel takes two clicks for a double one within half a second and 32 pixels.
DOUBLE_CLICK_SECONDS, DOUBLE_CLICK_PIXELS = 0.55, 40
_last_clicks = WeakKeyDictionary()


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "The panel's tests need chromium on PATH."
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


class Tab:
    """A page with storage of its own, which notes script errors, policy violations and requests to other hosts."""

    def __init__(self, browser, origin, **options):
        self.faults = []
        self._origin = origin
        context = browser.new_context(viewport=DESKTOP, **options)
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        context.expose_function("reportViolation", lambda directive: self.faults.append(f"violation of {directive}"))
        context.add_init_script(REPORT_VIOLATIONS)
        context.on("request", self._check)
        self.page = context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(f"script error: {error}"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.context.close()

    def _check(self, request):
        if not request.url.removeprefix("blob:").startswith(f"{self._origin}/"):
            self.faults.append(f"request to {request.url}")

    def open(self, link, viewport=DESKTOP, color_scheme="light"):
        """With the panel already there, a link changes only the fragment and nothing is loaded again."""
        self.page.set_viewport_size(viewport)
        self.page.emulate_media(color_scheme=color_scheme)
        self.page.goto(link)
        return self.page

    def reset(self):
        """Back to the page without a link, so that nothing on the screen can satisfy the next test."""
        self.page.unroute_all(behavior="ignoreErrors")
        self.page.evaluate(DROP_THE_KEY)
        self.page.reload()
        expect(heading(self.page)).to_have_text("This page opens from a link")

    def take_faults(self):
        taken, self.faults = self.faults, []
        return taken


def middle(element):
    return element.evaluate(SCROLL_TO_MIDDLE)


def click(element):
    """A click that is meant by itself, so it waits if it would pass for the second half of a double one."""
    place = middle(element)
    earlier, when = _last_clicks.get(element.page, (place, -math.inf))
    if math.dist(place, earlier) < DOUBLE_CLICK_PIXELS:
        time.sleep(max(0, when + DOUBLE_CLICK_SECONDS - time.monotonic()))
    element.click()
    _last_clicks[element.page] = place, time.monotonic()


def heading(page):
    return page.get_by_role("heading", level=1)


def toast(page):
    return page.locator("#status")


def go_to(page, section):
    click(page.get_by_role("navigation").get_by_role("link", name=re.compile(f"^{section}")))
    page.get_by_role("heading", level=1, name=section, exact=True).wait_for()
    page.get_by_text("Loading…").wait_for(state="detached")


def card(page, title):
    return page.get_by_role("article", name=title, exact=True)


def press(within, name):
    click(within.get_by_role("button", name=name, exact=True))


def dialog(page):
    return page.get_by_role("dialog")


def finish(page, action):
    """Carry out the open dialog, and wait for it to go."""
    press(dialog(page), action)
    page.locator("dialog").wait_for(state="detached")


def retype(page, key, text):
    press(card(page, key), "Edit")
    dialog(page).get_by_label("What to remember").fill(text)


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value.path().read_text("utf-8")


def ask_to_erase(page):
    go_to(page, "Privacy")
    press(page, "Erase everything…")
    dialog(page).get_by_label("to confirm").fill("erase")
    press(dialog(page), "Erase everything")
