"""What holds in every section: text stays text, and the page suits a phone, a keyboard and a dark screen."""

from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.panel import sample
from tests.panel.browser import PHONE, card, dialog, go_to, press, toast
from tests.support.server import eventually

MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script><b>' + "w" * 80
SECTIONS = {
    "Memories": ["Edit", "Dispute", "History", "Delete"],
    "Notes": ["Delete"],
    "Suggestions": ["Approve"],
    "Conversations": ["Read", MARKUP],
    "Archive": ["Read"],
    "Policy": [],
    "Documents": ["Review", "Revoke"],
    "Shared memories": ["Edit"],
}
AUDIT = Path(__file__).with_name("audit.js").read_text()


def link_with_both_roles(owner, person):
    return f"{owner.url}/panel#token={owner.create_key(['user', 'maintainer'], user=person.user, ttl_seconds=900).key}"


def test_stored_markup_stays_text_and_fits_a_phone(visit, owner, person):
    sources = [{"session_id": MARKUP, "seq": 1}]
    person.put_session(MARKUP, goal=MARKUP, project=MARKUP)
    person.append_turns(MARKUP, [{"role": "user", "content": MARKUP}])
    person.put_memory(MARKUP, {MARKUP: MARKUP}, sources=sources)
    person.put_memory(MARKUP, MARKUP, kind="preference", sources=sources)
    person.context(4000, session_id=MARKUP)
    person.archive_session(MARKUP)
    # The dispute withholds the message and the other memory, so it comes after the context.
    person.put_memory("disputed", MARKUP)
    person.dispute_memory("disputed", reason=MARKUP)
    person.put_store_item([MARKUP, MARKUP], MARKUP, {MARKUP: MARKUP})
    person.create_proposal(MARKUP, MARKUP, reason=MARKUP, sources=sources)
    owner.put_memory(MARKUP, MARKUP, scope="org", groups=[MARKUP])
    owner.approve_document(MARKUP, owner.put_document(MARKUP, "First").etag)
    owner.put_document(MARKUP, MARKUP, title=MARKUP, groups=[MARKUP], metadata={MARKUP: MARKUP})
    page = visit(link_with_both_roles(owner, person), viewport=PHONE)

    def check(part):
        expect(part).to_contain_text(MARKUP)
        assert page.locator(":is(main, dialog) :is(img, script, b)").count() == 0
        assert page.evaluate(AUDIT) == []

    for section, buttons in SECTIONS.items():
        go_to(page, section)
        check(card(page, MARKUP))
        for button in buttons:
            press(card(page, MARKUP), button)
            check(dialog(page))
            page.keyboard.press("Escape")
            page.locator("dialog").wait_for(state="detached")
    go_to(page, "Withheld")
    check(card(page, f"Memory {MARKUP}"))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_section_is_legible_and_labelled(visit, owner, person, scheme):
    sample.fill(owner, person)
    page = visit(link_with_both_roles(owner, person), color_scheme=scheme, viewport=PHONE | {"width": 320})
    for section in [*SECTIONS, "Withheld", "Privacy"]:
        go_to(page, section)
        assert page.evaluate(AUDIT) == [], section
    press(page, "Erase everything…")
    assert page.evaluate(AUDIT) == []
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (scheme == "dark")


def test_the_keyboard_reaches_everything_and_never_loses_its_place(visit, person):
    person.put_memory("older", "Uses npm")
    person.put_memory("newer", "Has a tortoise")
    page = visit(person.panel_link())
    card(page, "newer").wait_for()
    focused = page.locator(":focus")

    def keys(*names):
        for name in names:
            page.keyboard.press(name)

    expect(focused).to_have_text("Memories")
    keys("Tab", "Tab", "Enter")
    expect(dialog(page).get_by_label("What to remember")).to_be_focused()
    keys("Escape")
    expect(card(page, "newer").get_by_role("button", name="Edit")).to_be_focused()
    keys("Tab", "Tab", "Tab", "Enter")
    expect(focused).to_have_text("Cancel")
    keys("Tab", "Enter")
    expect(card(page, "older")).to_be_focused()
    expect(toast(page)).to_have_text("Deleted.")

    keys("Shift+Tab", "Enter")
    expect(page.get_by_role("heading", level=1, name="Privacy")).to_be_focused()
    page.get_by_role("switch").first.wait_for()
    keys("Tab", "Space")
    expect(dialog(page)).to_contain_text("Switch off and delete?")


def test_the_browser_enforces_the_policy(visit, tab, person):
    page = visit(person.panel_link())
    assert "TrustedHTML" in page.evaluate("() => { try { document.body.innerHTML = '' } catch (e) { return `${e}` } }")
    page.evaluate("document.body.setAttribute('style', 'color: red')")
    eventually(lambda: page.evaluate("true") and len(tab.faults) == 2)
    assert sorted(tab.take_faults()) == ["violation of require-trusted-types-for", "violation of style-src-attr"]


def test_only_the_panels_own_files_are_served(server):
    with httpx.Client(base_url=server.url, trust_env=False) as http:
        policy = http.get("/panel").headers["content-security-policy"]
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
        assert "unsafe" not in policy
        # The last is ../handler.py in the encoding of ids.
        for name in ("missing.js", "main.js", "handler.py", "~Li4vaGFuZGxlci5weQ"):
            assert http.get(f"/panel/{name}").status_code == 404
