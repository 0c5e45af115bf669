"""No work outlives the link that it began under."""

from playwright.sync_api import expect

from tests.panel.browser import ask_to_erase, card, downloaded, go_to, heading, press
from tests.panel.network import Delay


def test_an_export_is_dropped_when_another_link_is_opened(visit, owner, person):
    for _ in range(11):
        person.append_turns("long", [{"role": "user", "content": "Of the first person"}] * 50)
    other = owner.for_user(f"{person.user}-2")
    other.append_turns("chat", [{"role": "user", "content": "Of the second person"}])
    page = visit(person.panel_link())
    go_to(page, "Privacy")
    first_page = Delay(page, "**/v1/export?*")
    press(page, "Download my data")
    first_page.wait()

    asked = []
    page.route("**/v1/export?*", lambda route: (asked.append(route.request.url), route.fallback()))
    visit(other.panel_link())
    expect(page.get_by_text("Remembering is switched off")).to_be_visible()
    first_page.release()
    go_to(page, "Privacy")
    text = downloaded(page, "Download my data")
    assert ("second person" in text, "first person" in text, len(asked)) == (True, False, 1)


def test_a_receipt_does_not_reach_the_next_persons_screen(visit, tab, owner, person):
    page, answer = visit(person.panel_link()), Delay(tab.page, "**/v1/erasures")
    ask_to_erase(page)
    answer.wait()
    visit(owner.for_user(f"{person.user}-2").panel_link())
    expect(page.get_by_text("Remembering is switched off")).to_be_visible()
    answer.release()
    go_to(page, "Archive")
    page.reload()
    expect(heading(page)).to_have_text("Archive")


def test_a_draft_does_not_open_after_signing_out(visit, owner, maintainer_link):
    owner.put_document("plan", "A confidential draft")
    page = visit(maintainer_link)
    draft = Delay(page, "**/v1/documents/plan")
    press(card(page, "plan"), "Review")
    draft.wait()
    press(page, "Sign out")
    draft.release()
    # The answer to a later request has come, so that of the earlier one has had its turn.
    page.evaluate("fetch('health').then((answer) => answer.text())")
    expect(heading(page)).to_have_text("You are signed out")
    assert "confidential" not in page.content()


def test_a_first_load_is_four_requests_and_the_script_is_kept(new_tab, person):
    person.put_memory("pet", "Has a tortoise")
    page, asked = new_tab.page, []
    page.on("request", lambda request: asked.append(request.url))
    new_tab.open(person.panel_link())
    card(page, "pet").wait_for()
    page.wait_for_load_state("networkidle")
    assert len(asked) == 4, asked

    page.reload()
    card(page, "pet").wait_for()
    script = "performance.getEntriesByType('resource').find((entry) => entry.name.endsWith('.js')).transferSize"
    assert page.evaluate(script) == 0
