from playwright.sync_api import expect

from tests.panel.browser import card, dialog, finish, go_to, press, toast


def test_a_maintainer_approves_exactly_the_text_that_was_read(visit, owner, maintainer_link):
    owner.put_document("ops/runbook", "Log in with AKIA" + "Q7ZP3M5XW2LRT6YB.\U000e0041", title="Runbook")
    page = visit(maintainer_link)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Documents", "Shared memories", "Review"])
    expect(card(page, "Runbook")).to_contain_text("1 warning")
    press(card(page, "Runbook"), "Review")
    for shown in ("Log in with", "holds a credential", "⟨U+E0041⟩"):
        expect(dialog(page)).to_contain_text(shown)

    owner.put_document("ops/runbook", "Redeploy the previous tag.", title="Runbook")
    press(dialog(page), "Approve version 1")
    expect(dialog(page).get_by_role("alert")).to_contain_text("changed since you opened it")
    assert owner.get_document("ops/runbook").approved_version is None
    finish(page, "Cancel")

    expect(card(page, "Runbook")).to_contain_text("Version 2")
    press(card(page, "Runbook"), "Review")
    expect(dialog(page)).to_contain_text("Redeploy the previous tag.")
    finish(page, "Approve version 2")
    expect(card(page, "Runbook")).to_contain_text("Approved")
    assert owner.get_document("ops/runbook").approved_version == 2

    press(card(page, "Runbook"), "Revoke")
    finish(page, "Revoke")
    expect(card(page, "Runbook")).to_contain_text("Revoked")
    assert owner.get_document("ops/runbook").approved_version is None


def test_a_long_draft_is_reviewed_a_part_at_a_time(visit, owner, maintainer_link, monkeypatch):
    monkeypatch.setattr("memsteward.limits.DOCUMENT_PART_BYTES", 30)
    monkeypatch.setattr("memsteward.client.long_texts.PART_BYTES", 30)
    owner.put_document("manual", "Open the first valve.\nThen close the second.\u200b\n", title="Manual")
    page = visit(maintainer_link)
    press(card(page, "Manual"), "Review")
    expect(dialog(page)).to_contain_text("Part 1 of 2")
    press(dialog(page), "Next part")
    expect(dialog(page)).to_contain_text("close the second.⟨U+200B⟩")
    press(dialog(page), "Previous part")
    expect(dialog(page)).to_contain_text("first valve")
    finish(page, "Approve version 1")
    assert owner.get_document("manual").approved_version == 1


def test_a_maintainer_edits_and_deletes_policy(visit, owner, maintainer_link):
    owner.put_memory("tone", "Be brief", scope="org", kind="procedure", mandatory=True, groups=["a, b", " c"])
    page = visit(maintainer_link)
    go_to(page, "Shared memories")
    press(card(page, "tone"), "Edit")
    dialog(page).get_by_label("What to remember").fill("Be kind")
    finish(page, "Save")
    after = owner.get_memory("tone", scope="org")
    assert (after.value, after.kind, after.mandatory, after.groups) == ("Be kind", "procedure", True, ["a, b", " c"])

    expect(card(page, "tone")).to_contain_text("Be kind")
    press(card(page, "tone"), "Delete")
    finish(page, "Delete")
    assert owner.list_memories(scope="org").items == []


def test_a_maintainer_adds_to_a_project_without_overwriting(visit, owner, maintainer_link):
    scope = "project:shop & café"
    owner.put_memory("tests", "Run them", scope=scope)
    page = visit(maintainer_link)
    go_to(page, "Shared memories")
    page.get_by_label("Project").fill("shop & café")
    press(page, "Add a memory")
    dialog(page).get_by_label("Name").fill("tests")
    dialog(page).get_by_label("What to remember").fill("Lint first")
    dialog(page).get_by_label("Groups").fill("web\n ops \n")
    dialog(page).get_by_label("Mandatory").check()
    press(dialog(page), "Save")
    expect(dialog(page).get_by_role("alert")).to_contain_text("name is taken")

    dialog(page).get_by_label("Name").fill("lint")
    finish(page, "Save")
    expect(card(page, "lint")).to_contain_text("Project shop & café")
    stored = {each.key: (each.value, each.mandatory, each.groups) for each in owner.list_memories(scope=scope).items}
    assert stored == {"tests": ("Run them", False, []), "lint": ("Lint first", True, ["web", "ops"])}


def test_a_card_tells_the_version_in_use_from_a_draft_which_can_be_rejected(visit, owner, maintainer_link):
    owner.approve_document("plan", owner.put_document("plan", "In force", title="Plan", groups=["web"]).etag)
    hidden = "Hello\ufe01\U000e0100, but ❤️ needs its own"
    owner.put_document("plan", hidden, title="New plan", metadata={"note": "a\u200bb"})
    owner.approve_document("other", owner.put_document("other", "Text").etag)
    page = visit(maintainer_link)
    page.get_by_label("Filter documents").select_option("Needs review")
    expect(page.get_by_role("heading", level=2)).to_have_text(["Plan"])
    expect(card(page, "Plan")).to_contain_text("In use Version 1 For web")
    press(card(page, "Plan"), "Read version 1")
    expect(dialog(page)).to_contain_text("In force")
    finish(page, "Close")

    press(card(page, "Plan"), "Review")
    for shown in ("Hello⟨U+FE01⟩⟨U+E0100⟩, but ❤️ needs", "a⟨U+200B⟩b"):
        expect(dialog(page)).to_contain_text(shown)
    finish(page, "Cancel")
    press(card(page, "Plan"), "Reject")
    finish(page, "Reject")
    expect(card(page, "Plan")).to_contain_text("Approved")
    assert owner.get_document("plan").text == "In force"


def test_what_is_added_reaches_those_it_was_meant_for(visit, owner, maintainer_link):
    page = visit(maintainer_link)
    go_to(page, "Shared memories")
    page.get_by_label("Project").fill("atlas ")
    press(page, "Add a memory")
    for name, value, refusal in ((" ", "Lint", "Give it a name"), ("lint", " \n", "Write what to remember")):
        dialog(page).get_by_label("Name").fill(name)
        dialog(page).get_by_label("What to remember").fill(value)
        press(dialog(page), "Save")
        expect(dialog(page).get_by_role("alert")).to_contain_text(refusal)

    dialog(page).get_by_label("What to remember").fill("Lint first. " * 200)
    dialog(page).get_by_label("Groups").fill("eng, ops")
    expect(dialog(page).get_by_text("This is long")).to_be_hidden()
    dialog(page).get_by_label("Mandatory").check()
    expect(dialog(page).get_by_text("This is long")).to_be_visible()
    finish(page, "Save")
    assert owner.get_memory("lint", scope="project:atlas").groups == ["eng", "ops"]


def test_a_maintainer_reviews_a_projects_suggestions_without_learning_whose(visit, owner, person, maintainer_link):
    owner.put_project("initech", members_write="review")
    owner.put_memory("database", "Initech runs MySQL", scope="project:initech")
    person.create_proposal("database", "Initech runs Postgres", scope="project:initech")
    own = person.create_proposal("diet", "Is vegan")
    page = visit(maintainer_link)
    go_to(page, "Review")
    expect(card(page, "database")).to_contain_text("For everyone in Project initech")
    expect(card(page, "diet")).to_have_count(0)
    assert person.user not in page.content()
    press(card(page, "database"), "Approve")
    expect(dialog(page)).to_contain_text("MySQL")
    owner.put_memory("database", "Initech runs Oracle", scope="project:initech")
    press(dialog(page), "Replace")
    expect(dialog(page)).to_contain_text("Oracle")
    finish(page, "Replace")
    expect(toast(page)).to_have_text("Approved. It is now a memory.")
    assert owner.get_memory("database", scope="project:initech").approved_by == "maintainer"
    person.reject_proposal(own.id)

    go_to(page, "Shared memories")
    press(page, "initech")
    expect(card(page, "database")).to_contain_text("From a member")
    press(card(page, "database"), "Confirm")
    expect(card(page, "database")).not_to_contain_text("From a member")
