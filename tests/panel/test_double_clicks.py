"""The second half of a double click presses nothing."""

import time

import pytest
from playwright.sync_api import expect

from tests.panel.browser import PHONE, dialog, finish, go_to, middle, toast
from tests.panel.network import Delay


class Pointer:
    """Clicks whose times are 200 ms apart for the page, however long the test waits between them."""

    def __init__(self, page):
        self._browser, self._time = page.context.new_cdp_session(page), time.time()

    def click(self, place):
        self._time += 0.2
        at = {"x": place[0], "y": place[1], "button": "left", "clickCount": 1, "timestamp": self._time}
        for step in ("mousePressed", "mouseReleased"):
            self._browser.send("Input.dispatchMouseEvent", {"type": step, **at})

    def pause(self):
        """Long enough for the next click to stand alone. On a fast machine, the last one's time is still to come."""
        time.sleep(max(0, self._time - time.time()) + 0.6)


def move_under(element, place):
    """Where a dialog's button lands depends on the screen, so the test puts it at the worst place."""
    x, y = middle(element)
    element.evaluate(
        "(button, by) => button.closest('dialog').style.translate = by", f"{place[0] - x}px {place[1] - y}px"
    )


@pytest.mark.parametrize("slow", [False, True])
def test_a_double_click_approves_one_suggestion(visit, person, slow):
    for key in ("first", "other"):
        person.create_proposal(key, key)
    page = visit(person.panel_link())
    go_to(page, "Suggestions")
    approve, pointer = page.get_by_role("button", name="Approve").first, Pointer(page)
    place, answer = middle(approve), Delay(page, "**/approve")
    pointer.click(place)
    if slow:
        answer.wait()
        pointer.click(place)
    answer.release()
    expect(page.get_by_role("article")).to_have_count(1)
    if not slow:
        pointer.click(middle(approve))
    assert approve.get_attribute("aria-disabled") is None
    expect(page.get_by_role("link", name="Suggestions 1")).to_be_visible()
    expect(toast(page)).to_contain_text("Approved")
    assert (len(person.list_memories().items), dialog(page).count()) == (1, 0)


@pytest.mark.parametrize(
    ("section", "role", "first", "confirmation"),
    [
        ("Privacy", "switch", "Archive my conversations", "Switch off and delete"),
        ("Documents", "button", "Review", "Approve version 1"),
    ],
)
def test_a_double_tap_does_not_confirm_the_dialog_that_it_opens(
    visit, owner, person, section, role, first, confirmation
):
    owner.put_document("plan", "A draft")
    key = owner.create_key(["user", "maintainer"], user=person.user).key
    page = visit(f"{owner.url}/panel#token={key}", viewport=PHONE)
    go_to(page, section)
    place, pointer = middle(page.get_by_role(role, name=first)), Pointer(page)
    pointer.click(place)
    confirm = dialog(page).get_by_role("button", name=confirmation)
    move_under(confirm, place)
    pointer.click(place)
    assert confirm.get_attribute("aria-disabled") is None
    assert (person.get_consent().episodes, owner.get_document("plan").status) == (True, "draft")

    pointer.pause()
    finish(page, confirmation)
    assert (person.get_consent().episodes, owner.get_document("plan").status) != (True, "draft")
