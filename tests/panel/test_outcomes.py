"""What the screen says is what happened, and stays so."""

from playwright.sync_api import expect

from tests.panel.browser import card, click, dialog, finish, go_to, press, toast
from tests.panel.network import Delay


def test_a_memory_is_pinned_and_doubts_and_sensitive_suggestions_are_marked(visit, person):
    person.append_turns("chat", [{"role": "user", "content": "I use a wheelchair."}])
    before = person.put_memory("access", "Uses a wheelchair", sources=[{"session_id": "chat", "seq": 1}])
    person.put_memory("city", "Lisbon")
    person.create_proposal("city", "Porto", sensitive=True)
    page = visit(person.panel_link())
    expect(card(page, "city")).to_contain_text("In doubt")
    press(card(page, "access"), "Pin")
    for shown in ("Always present", "Noted by the assistant"):
        expect(card(page, "access")).to_contain_text(shown)
    expect(card(page, "access").get_by_text("I use a wheelchair.")).to_be_visible()
    assert "wheelchair" in person.context(2000).system
    assert person.get_memory("access") == before.model_copy(update={"always": True, "similar": []})
    press(card(page, "access"), "Unpin")
    expect(card(page, "access")).not_to_contain_text("Always present")
    go_to(page, "Suggestions")
    expect(card(page, "city")).to_contain_text("Sensitive")


def test_approving_says_when_the_memory_stays_disputed_or_nothing_was_stored(visit, person):
    for key, value in (("team", "Works on payments"), ("car", "Drives a Fiat")):
        person.put_memory(key, value)
    person.dispute_memory("team")
    person.create_proposal("team", "works on payments.")
    person.create_proposal("car", "Sold it", retracts=True)
    person.forget_memory("car")
    page = visit(person.panel_link())
    go_to(page, "Suggestions")
    press(card(page, "team"), "Approve")
    finish(page, "Replace")
    expect(toast(page)).to_contain_text("stays disputed")
    press(card(page, "car"), "Approve")
    expect(toast(page)).to_have_text("Approved, but no memory was stored.")


def test_revoke_and_reject_say_what_is_kept(visit, owner, maintainer_link):
    owner.approve_document("plan", owner.put_document("plan", "First", title="Pl\u200ban").etag)
    owner.put_document("plan", "Second")
    page = visit(maintainer_link)
    plan = card(page, "Pl⟨U+200B⟩an")
    press(plan, "Revoke")
    expect(dialog(page)).to_contain_text("the draft of version 2 stays")
    finish(page, "Revoke")
    expect(page.get_by_role("article")).to_contain_text("Revoked")
    press(page, "Reject")
    expect(dialog(page)).to_contain_text("Version 1 is kept, and stays revoked.")
    finish(page, "Reject")
    assert (owner.get_document("plan").text, owner.get_document("plan").status) == ("First", "revoked")


def test_policy_names_a_project_that_the_link_cannot_show(visit, person):
    person.put_session("chat", project="storefront")
    page = visit(person.panel_link())
    go_to(page, "Policy")
    expect(page.get_by_role("main")).to_contain_text("this link cannot show them: storefront")


def test_a_mistyped_project_is_pointed_out_and_the_real_ones_are_offered(visit, owner, maintainer_link):
    owner.put_project("checkout", groups=["web"])
    page = visit(maintainer_link)
    go_to(page, "Shared memories")
    page.get_by_label("Project").fill("chekout")
    press(page, "Add a memory")
    expect(dialog(page)).to_contain_text("There is no project “chekout” yet")
    dialog(page).get_by_label("Name").fill("lint")
    dialog(page).get_by_label("What to remember").fill("Lint first")
    finish(page, "Save")
    expect(toast(page)).to_contain_text("reaches nobody")
    press(page, "checkout")
    expect(page.get_by_role("main")).to_contain_text("Project checkout has none yet")
    expect(page.get_by_role("main")).not_to_contain_text("no project")


def test_both_switches_follow_the_latest_answer(visit, person):
    person.put_consent(episodes=False)
    page = visit(person.panel_link())
    go_to(page, "Privacy")
    person.put_consent(memories=False)
    click(page.get_by_role("switch", name="Archive my conversations"))
    expect(page.get_by_role("switch", name="Remember things about me")).not_to_be_checked()


def test_a_slow_dialog_does_not_open_in_another_section(visit, person):
    person.append_turns("chat", [{"role": "user", "content": "Hello"}])
    page = visit(person.panel_link())
    go_to(page, "Conversations")
    preview = Delay(page, "**/cascade")
    press(card(page, "chat"), "Delete")
    preview.wait()
    go_to(page, "Privacy")
    preview.release()
    # The answer to a later request has come, so that of the earlier one has had its turn.
    page.evaluate("fetch('health').then((answer) => answer.text())")
    assert page.locator("dialog").count() == 0


def test_a_list_shows_before_it_has_been_read_to_its_end(visit, person):
    for number in range(13):
        person.put_store_item([], f"note-{number}", '"' * 120_000)
    page = visit(person.panel_link())
    expect(page.get_by_text("No memories yet")).to_be_visible()
    later = []

    def keep_later_pages(route):
        if route.request.post_data_json["cursor"] and not later:
            later.append(route)
        else:
            route.fallback()

    page.route("**/v1/store/search", keep_later_pages)
    go_to(page, "Notes")
    expect(page.get_by_text("notes so far")).to_be_visible()
    assert 0 < page.get_by_role("article").count() < 13
    later[0].fallback()
    expect(page.get_by_text("13 notes", exact=True)).to_be_visible()


def test_an_exports_progress_stays_until_it_is_done(new_tab, person):
    page = new_tab.page
    page.clock.install()
    new_tab.open(person.panel_link())
    go_to(page, "Privacy")
    answer = Delay(page, "**/v1/export?*")
    press(page, "Download my data")
    answer.wait()
    page.clock.fast_forward(10_000)
    expect(toast(page)).to_contain_text("Collecting your data")
    answer.release()
    expect(toast(page)).to_contain_text("Downloaded")


def test_deleting_a_conversation_lists_the_notebook_entries_learnt_from_it(visit, person):
    person.append_turns("chat", [{"role": "user", "content": "A bigger pool did not help."}])
    page = visit(person.panel_link())
    go_to(page, "Conversations")
    # The server has no language model, so it learns nothing itself.
    learnt = {"notebook_entries": [{"project": "shop", "key": "pool", "removed": True}]}
    page.route("**/cascade", lambda route: route.fulfill(json=route.fetch().json() | learnt))
    press(card(page, "chat"), "Delete")
    expect(dialog(page).get_by_role("listitem")).to_have_text(["The entry pool in the notebook of shop is deleted"])
