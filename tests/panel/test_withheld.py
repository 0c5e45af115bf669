"""The person sees what else a change reached, and decides about each piece."""

import re

from playwright.sync_api import expect

from tests.panel.browser import PHONE, card, click, dialog, finish, go_to, press, retype, toast
from tests.panel.test_page import AUDIT

SAID = ["I am allergic to peanuts.", "Remember that I am allergic to peanuts."]


def archive(person, name, texts):
    person.append_turns(name, [{"role": "user", "content": text} for text in texts])
    person.archive_session(name)


def entry(page, text):
    return dialog(page).get_by_role("listitem").filter(has=page.get_by_text(text, exact=True))


def test_deleting_a_memory_lists_what_was_withheld_to_restore_or_delete(visit, person):
    archive(person, "chat", SAID)
    person.put_memory("allergy", "Is allergic to peanuts")
    person.put_memory("diet", "Allergic to peanuts")
    page = visit(person.panel_link(), viewport=PHONE)
    press(card(page, "allergy"), "Delete")
    press(dialog(page), "Delete")
    expect(dialog(page).get_by_role("list", name="Withheld").get_by_role("listitem")).to_have_count(3)
    assert page.evaluate(AUDIT) == []
    assert person.search("peanuts").items == []

    press(entry(page, SAID[1]), "Restore")
    expect(entry(page, SAID[1])).to_contain_text("Restored.")
    press(entry(page, SAID[0]), "Delete")
    press(page.get_by_role("dialog", name="Delete this message?"), "Delete")
    expect(entry(page, SAID[0])).to_contain_text("Deleted.")
    finish(page, "Close")
    assert [hit.seq for hit in person.search("peanuts").items] == [2]
    assert [turn.seq for turn in person.list_turns("chat").items] == [2]

    expect(card(page, "diet")).to_contain_text("Withheld, not used")
    go_to(page, "Withheld")
    press(card(page, "Memory diet"), "Delete")
    finish(page, "Delete")
    expect(card(page, "Memory diet")).to_have_count(0)
    assert person.list_memories().items == []


def test_a_dispute_and_an_edit_show_what_else_says_it(visit, person):
    archive(person, "chat", [SAID[0], "I live in Berlin."])
    person.put_memory("allergy", "Is allergic to peanuts")
    person.put_memory("city", "Lives in Berlin", sources=[{"session_id": "chat", "seq": 2}])
    person.put_memory("home", "Lives in Berlin with a cat")
    page = visit(person.panel_link())
    press(card(page, "allergy"), "Dispute")
    press(dialog(page), "Dispute")
    expect(dialog(page).get_by_role("list", name="Withheld")).to_contain_text(SAID[0])
    finish(page, "Close")
    expect(page.get_by_label("Filter memories").get_by_role("option")).to_have_text(["All", "Disputed"])

    retype(page, "city", "Lives in Lisbon")
    press(dialog(page), "Save")
    expect(dialog(page).get_by_role("list", name="Still used")).to_contain_text("with a cat")
    press(dialog(page).get_by_role("list", name="Out of date"), "Withhold")
    press(page.get_by_role("dialog", name="Withhold this message?"), "Withhold")
    expect(entry(page, "I live in Berlin.")).to_contain_text("Withheld.")
    assert person.search("Berlin", types=["episode"]).items == []


def test_something_that_was_said_is_forgotten_without_a_memory(visit, person):
    archive(person, "chat", ["I owe Tom Reyes money. My landlord is Mr Pike."])
    page = visit(person.panel_link())
    for words, shown in (("Zanzibar", "Nothing was withheld"), ("tom reyes", "I owe Tom Reyes money.")):
        press(page, "Forget something I said")
        dialog(page).get_by_label("Exact words").fill(words)
        press(dialog(page), "Forget")
        expect(dialog(page)).to_contain_text(shown)
        finish(page, "Close")
    assert [hit.text for hit in person.search("Reyes landlord").items] == ["My landlord is Mr Pike."]


def test_the_archive_is_searched_inside_and_a_message_is_withheld_while_reading(visit, person):
    archive(person, "trip", ["Hello", "The safe is behind the mirror", "Bye"])
    archive(person, "other", ["Hello"])
    page = visit(person.panel_link())
    go_to(page, "Archive")
    page.get_by_role("searchbox").fill("MIRROR")
    expect(page.get_by_text("1 of 2 conversations")).to_be_visible()
    expect(card(page, "trip")).to_contain_text("The safe is behind the mirror")
    press(card(page, "trip"), "Read")
    message = entry(page, "The safe is behind the mirror")
    press(message, "Withhold")
    press(page.get_by_role("dialog", name="Withhold this message?"), "Withhold")
    expect(message).to_contain_text("Withheld from the assistant")
    expect(message.get_by_role("button")).to_have_text(["Delete"])
    finish(page, "Close")
    expect(card(page, "trip")).to_contain_text("Withheld from the assistant")
    assert person.search("mirror").items == []

    press(card(page, "trip"), "Delete")
    click(dialog(page).get_by_label("Also delete the conversation itself"))
    finish(page, "Delete")
    expect(toast(page)).to_have_text("Deleted.")
    assert [session.id for session in person.list_sessions().items] == ["other"]


def test_of_the_doubtful_messages_only_the_chosen_one_is_withheld(visit, person):
    hints = ["No satay for me.", "I never order satay."]
    archive(person, "chat", hints)
    person.put_memory("allergy", "Is allergic to peanuts")
    page = visit(person.panel_link())

    def with_doubts(route):
        """The server has no embedder, so it would not think of these."""
        doubts = [{"episode_id": "chat", "seq": seq, "role": "user", "text": text} for seq, text in enumerate(hints, 1)]
        route.fulfill(json=route.fetch().json() | {"still_said": doubts})

    page.route("**/forget?*", with_doubts)
    press(card(page, "allergy"), "Delete")
    press(dialog(page), "Delete")
    expect(dialog(page).get_by_role("list", name="Still used").get_by_role("listitem")).to_have_count(2)
    press(entry(page, hints[0]), "Withhold")
    press(page.get_by_role("dialog", name="Withhold this message?"), "Withhold")
    expect(entry(page, hints[0])).to_contain_text("Withheld.")
    assert [hit.seq for hit in person.search("satay").items] == [2]


def test_a_forget_shows_the_gift_and_the_writings_that_it_withheld_and_each_is_deleted(visit, owner, person):
    said = "Our company buys its servers from Zebrafinch"
    person.put_session("chat", goal=f"{said}, they say")
    person.put_scratch("chat", "plan", f"{said} each year")
    person.put_store_item(["files"], "facts", f"{said} in bulk")
    owner.put_project("hooli", members_write="direct")
    person.create_proposal("vendor", "The company buys its servers from Zebrafinch", scope="project:hooli")
    person.put_notebook_entry("hooli", "supplier", kind="term", text=said)
    page = visit(person.panel_link())
    press(page, "Forget something I said")
    dialog(page).get_by_label("What should be forgotten?").fill(said)
    press(dialog(page), "Forget")
    gift, entry = (dialog(page).get_by_role("listitem").filter(has_text=key) for key in ("vendor", "supplier"))
    expect(gift).to_contain_text("You gave it to Project hooli")
    expect(entry).to_contain_text("In your notebook of hooli")
    finish(page, "Close")
    go_to(page, "Notes")
    expect(page.get_by_role("main")).to_contain_text("More is kept than shows here")
    go_to(page, "Withheld")
    for title in ("Memory vendor", "Notebook entry supplier", "Goal", "Note plan", "Stored item facts"):
        press(card(page, title), "Delete")
        finish(page, "Delete")
        expect(card(page, title)).to_have_count(0)
    assert person.get_notebook("hooli").withheld_keys == []
    assert "Zebrafinch" not in str(list(person.paginate(person.export)))


def test_no_chip_names_a_memory_that_was_forgotten(visit, person):
    for key, value in (("asthma", "Has asthma"), ("pet", "Has a tortoise"), ("debt", "Owes Tom Reyes money")):
        person.put_memory(key, value, kind="preference")
    person.append_turns("chat", [{"role": "user", "content": "Hello"}])
    person.context(4000, session_id="chat")
    person.append_turns("chat", [{"role": "assistant", "content": "Good morning"}])
    page = visit(person.panel_link())
    go_to(page, "Conversations")
    chips = card(page, "chat").get_by_role("list", name="Memories used").get_by_role("listitem")
    expect(chips).to_have_count(3)

    go_to(page, "Memories")
    press(card(page, "asthma"), "Delete")
    finish(page, "Delete")
    go_to(page, "Conversations")
    expect(chips).to_have_count(2)
    # Another device forgets one while the list is open.
    person.forget_memory("debt")
    press(card(page, "chat"), "debt")
    expect(chips).to_have_text(["pet"])
    press(card(page, "chat"), "Read")
    expect(dialog(page).get_by_role("list", name="Drew on")).to_contain_text("A memory that has since gone")
    expect(dialog(page).get_by_role("button", name=re.compile("asthma|debt"))).to_have_count(0)
