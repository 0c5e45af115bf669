"""The screen stays true when an answer is lost or late."""

import pytest
from playwright.sync_api import expect

from tests.panel.browser import ask_to_erase, card, click, dialog, finish, go_to, heading, press, retype, toast
from tests.panel.network import TRIES, Delay, drop_answers


def test_a_consent_switch_shows_what_the_server_holds(visit, person):
    page = visit(person.panel_link())
    go_to(page, "Privacy")
    switch = page.get_by_role("switch", name="Archive my conversations")
    drop_answers(page, "PUT", "**/v1/consent", 2 * TRIES)
    click(switch)
    press(dialog(page), "Switch off and delete")
    expect(dialog(page).get_by_role("alert")).to_contain_text("may or may not")
    finish(page, "Cancel")
    expect(switch).not_to_be_checked()

    click(switch)
    expect(switch).to_be_checked()
    assert person.get_consent().episodes


@pytest.mark.parametrize("lost", [1, TRIES])
def test_a_save_does_not_conflict_with_itself(visit, person, lost):
    person.put_memory("city", "Lisbon")
    page = visit(person.panel_link())
    dropped = drop_answers(page, "PUT", "**/v1/memories/city?*", lost)
    retype(page, "city", "Porto")
    if lost == TRIES:
        press(dialog(page), "Save")
        expect(dialog(page).get_by_role("alert")).to_contain_text("may or may not")
    finish(page, "Save")
    expect(card(page, "city")).to_contain_text("Porto")
    assert (len(dropped), person.get_memory("city").version) == (lost, 2)


def test_a_deletion_whose_answer_is_lost_once_still_says_deleted(visit, person):
    person.put_memory("city", "Lisbon")
    page = visit(person.panel_link())
    dropped = drop_answers(page, "POST", "**/forget?*", 1)
    press(card(page, "city"), "Delete")
    finish(page, "Delete")
    expect(toast(page)).to_have_text("Deleted.")
    assert (len(dropped), card(page, "city").count()) == (1, 0)


@pytest.mark.parametrize("lost", [1, TRIES, "by a reload"])
def test_an_erasure_ends_in_its_receipt(visit, person, lost):
    person.put_memory("city", "Lisbon")
    page = visit(person.panel_link())
    if isinstance(lost, int):
        drop_answers(page, "POST", "**/v1/erasures", lost)
        ask_to_erase(page)
    else:
        answer = Delay(page, "**/v1/erasures")
        ask_to_erase(page)
        answer.wait()
        page.reload()
    expect(card(page, "Erasure receipt")).to_contain_text("Memories1")


def test_an_erasure_that_never_arrived_is_not_called_one(visit, person):
    person.put_memory("city", "Lisbon")
    page = visit(person.panel_link())
    drop_answers(page, "POST", "**/v1/erasures", delivered=False)
    ask_to_erase(page)
    expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("nothing is erased")
    press(page, "Back to the panel")
    go_to(page, "Memories")
    expect(card(page, "city")).to_be_visible()


def test_a_hung_request_can_be_given_up(new_tab, person):
    person.put_memory("city", "Lisbon")
    page = new_tab.page
    page.clock.install()
    new_tab.open(person.panel_link())
    retype(page, "city", "Porto")
    saving = Delay(page, "**/v1/memories/city?*")
    press(dialog(page), "Save")
    saving.wait()
    finish(page, "Cancel")
    expect(page.locator("#alert")).to_contain_text("may or may not")
    expect(card(page, "city")).to_contain_text("Porto")

    reading = Delay(page, "**/v1/episodes?*")
    click(page.get_by_role("link", name="Archive"))
    reading.wait()
    page.clock.fast_forward(5000)
    press(page, "Stop waiting")
    press(page, "Try again")
    expect(page.get_by_text("Nothing is archived")).to_be_visible()
    expect(heading(page)).to_have_text("Archive")


def test_cards_and_counters_go_with_what_they_stood_for(visit, person):
    proposals = [person.create_proposal(key, key) for key in ("first", "second")]
    person.append_turns("chat", [{"role": "user", "content": "Hello"}])
    page = visit(person.panel_link())
    go_to(page, "Suggestions")
    person.reject_proposal(proposals[0].id)
    press(card(page, "first"), "Approve")
    expect(page.get_by_role("link", name="Suggestions 1")).to_be_visible()
    expect(page.get_by_role("heading", level=2)).to_have_text(["second"])

    person.reject_proposal(proposals[1].id)
    go_to(page, "Conversations")
    expect(page.get_by_role("link", name="Suggestions", exact=True)).to_be_visible()
    person.delete_session("chat")
    press(card(page, "chat"), "Read")
    expect(page.get_by_text("No conversations")).to_be_visible()
