"""Forgetting and deleting, as seen from notebooks, notes, explanations and the role `support`."""

import json

import pytest

from tests.learning.test_stories import DAY, chat

BOOK = "/v1/notebooks/shop"
FAILED = "Raising the connection limit did nothing."
DEAD_END = {"key": "pool", "value": "A bigger pool failed", "kind": "dead_end", "quote": FAILED}


@pytest.fixture
def world(local_world):
    return local_world


def forget(world, caller, about=None, phrases=()):
    world.pass_time(1)
    return caller.post("/v1/forget", {"about": about, "phrases": list(phrases)})


def told(caller):
    """All the ways in which an agent gets the notebook."""
    run = caller.post(f"{BOOK}/runs")["notebook"]
    read = [(book["status"], book["entries"]) for book in (run, caller.get(BOOK))]
    return json.dumps([read, caller.context(project="shop")["system"]])


def moved(world, ada):
    bo = world.user("bo")
    bo.post("/v1/import", {"records": ada.all("/v1/export")})
    return bo


def learn_dead_end(world, ada, session="s"):
    ada.put(f"/v1/sessions/{session}", {"project": "shop"})
    chat(world, ada, session, [f"My landlord is Mr Pike. {FAILED}"], DEAD_END)
    world.backend.language_model = None
    assert "bigger pool" in told(ada)


def test_a_users_notebook_is_read_without_what_they_forgot(world, ada):
    ada.put(f"{BOOK}/entries/pause", {"kind": "decision", "text": "Wait a week. Tom Reyes left.", "reason": "Churn"})
    ada.put(f"{BOOK}/entries/lead", {"kind": "term", "text": "That is Tom Reyes"})
    ada.put(f"{BOOK}/entries/sku", {"kind": "term", "text": "A product's number"})
    run = ada.post(f"{BOOK}/runs")["id"]
    ada.post(f"{BOOK}/runs/{run}/close", {"status": {"task": "Refunds", "next": "Call Tom Reyes"}})
    forget(world, ada, phrases=["Tom Reyes"])
    # The user has no conversation, so only the notebook keeps the mark from the sweep.
    world.pass_time(15 * DAY, steps=3)
    assert [text in told(ada) for text in ("Reyes", "Wait a week.", "Refunds")] == [False, True, True]
    assert ada.get(BOOK)["withheld_keys"] == ["lead"]
    assert "That is Tom Reyes" in json.dumps(ada.all("/v1/export"))
    after_import = told(moved(world, ada))
    assert ("Reyes" in after_import, "product's number" in after_import) == (False, True)
    ada.put(f"{BOOK}/entries/lead", {"kind": "term", "text": "Tom Reyes is back"})
    assert "Tom Reyes is back" in told(ada)


def test_a_learnt_dead_end_is_withheld_and_restored_with_its_sentence(world, ada):
    learn_dead_end(world, ada)
    forget(world, ada, phrases=["Pike"])
    assert "bigger pool" in told(ada)
    sentence, entry = forget(world, ada, "Raising the connection limit did nothing")["withheld"]
    assert entry["key"] == "learnt_pool"
    assert "bigger pool" not in told(ada)
    ada.delete(f"/v1/withheld/{sentence['id']}")
    assert "bigger pool" in told(ada)


def test_a_learnt_dead_end_is_not_served_after_its_consent(world, ada):
    learn_dead_end(world, ada)
    for memories in (False, True):
        ada.put("/v1/consent", {"memories": memories, "episodes": True})
        assert "bigger pool" not in told(ada)


@pytest.mark.parametrize("granted_again", [False, True])
def test_withdrawing_consent_deletes_a_learnt_dead_end(world, ada, granted_again):
    def exported():
        world.pass_time(60)
        return sorted(each["data"]["key"] for each in ada.all("/v1/export") if each["type"] == "notebook_entry")

    learn_dead_end(world, ada)
    ada.put(f"{BOOK}/entries/sku", {"kind": "term", "text": "A product's number"})
    ada.put("/v1/consent", {"episodes": False})
    assert exported() == ["learnt_pool", "sku"]
    ada.put("/v1/consent", {"memories": False})
    if granted_again:
        ada.put("/v1/consent", {"memories": True})
    assert exported() == ["sku"]
    assert ada.get(BOOK)["withheld_keys"] == []


@pytest.mark.parametrize("imported", [False, True])
def test_a_cascade_removes_a_learnt_dead_end_with_its_last_source(world, ada, imported):
    learn_dead_end(world, ada, "a")
    learn_dead_end(world, ada, "b")
    user = moved(world, ada) if imported else ada
    user.delete("/v1/sessions/b/turns/1?cascade=true")
    assert "bigger pool" in told(user)
    user.delete("/v1/sessions/a")
    listed = user.get("/v1/sessions/a/cascade")["notebook_entries"]
    assert listed == [{"project": "shop", "key": "learnt_pool", "removed": True}]
    user.delete("/v1/sessions/a?cascade=true")
    assert "bigger pool" not in told(user) + json.dumps(user.all("/v1/export"))


def test_notes_for_a_model_lack_what_was_forgotten(world, ada):
    ada.put("/v1/sessions/s/scratch/todo", {"value": "Two tests fail. Ask Tom Reyes."})
    ada.put("/v1/sessions/s/scratch/count", {"value": {"failing": 2}})
    forget(world, ada, phrases=["Tom Reyes"])
    notes = {note["key"]: note["value"] for note in ada.all("/v1/sessions/s/scratch?for_model=true")}
    assert notes == {"todo": "Two tests fail.", "count": {"failing": 2}}
    assert "Reyes" in ada.get("/v1/sessions/s/scratch/todo")["value"]


def test_a_goal_and_notes_stay_withheld_after_an_import(world, ada):
    ada.put("/v1/sessions/s", {"goal": "Repay Tom Reyes"})
    ada.put("/v1/sessions/s/scratch/todo", {"value": {"ask": "Tom Reyes"}})
    ada.put("/v1/sessions/s/scratch/count", {"value": "Two tests fail"})
    ada.put("/v1/sessions/other", {"goal": "Make a budget"})
    forget(world, ada, phrases=["Tom Reyes"])
    bo, cy = moved(world, ada), world.user("cy")
    cy.post("/v1/import", {"records": bo.all("/v1/export")})

    def served(user):
        return json.dumps([user.context(session_id="s"), user.all("/v1/sessions/s/scratch?for_model=true")])

    for user in (bo, cy):
        user.put("/v1/sessions/s", {"goal": "Repay Tom Reyes", "state": {"step": 2}})
        assert ("Reyes" in served(user), "Two tests fail" in served(user)) == (False, True)
        assert "Make a budget" in json.dumps(user.context(session_id="other"))
        assert user.get("/v1/sessions/s/scratch/todo")["value"] == {"ask": "Tom Reyes"}
    bo.put("/v1/sessions/s", {"goal": "Thank Tom Reyes"})
    bo.put("/v1/sessions/s/scratch/todo", {"value": "Call Tom Reyes"})
    assert ("Thank Tom Reyes" in served(bo), "Call Tom Reyes" in served(bo)) == (True, True)


def test_a_reply_whose_context_named_no_session_may_have_drawn_on_the_memory(world, ada):
    ada.remember("pet", "Has an elderly tortoise called Archibald")
    world.pass_time(60)
    ada.say("s", "Any tips for my holiday?")
    assert "Archibald" in ada.context(query="Any tips for my holiday?")["retrieved"]
    ada.say("s", "Pack light. Find a neighbour who can feed Archibald while you are away.", role="assistant")
    world.pass_time(120)
    ada.delete("/v1/memories/pet")
    assert ada.all("/v1/sessions/s/turns?for_model=true")[1]["content"] == "Pack light."


def test_a_cascade_does_not_bring_back_a_forgotten_value(world, ada):
    ada.remember("landlord", "Rents from Mr Pike")
    world.pass_time(60)
    ada.say("s", "I bought a flat")
    ada.remember("landlord", "Owns a flat", source="agent", sources=[{"session_id": "s", "seq": 1}])
    forget(world, ada, phrases=["Pike"])
    ada.delete("/v1/sessions/s?cascade=true")
    assert "Pike" not in json.dumps(ada.context(query="Who is my landlord?"))
    assert [each["key"] for each in ada.all("/v1/withheld")] == ["landlord"]


@pytest.mark.parametrize("how", ["phrase", "claim", "memory", "revised later"])
def test_as_of_serves_no_earlier_version_that_states_a_forgotten_claim(world, ada, how):
    def served(user):
        asked = {"query": "Who do I rent from, and where do I work?", "as_of": "2021-01-01T00:00:00Z"}
        return [json.dumps(user.post("/v1/search", asked)["items"]), json.dumps(user.context(**asked))]

    ada.remember("home", "Rents from Mr Pike", valid_from="2020-01-01T00:00:00Z")
    ada.remember("work", "Works at Acme", valid_from="2020-01-01T00:00:00Z")
    ada.remember("work", "Works at Globex")
    if how != "revised later":
        ada.remember("home", "Owns a flat")
    assert all("Pike" in text for text in served(ada))
    if how == "memory":
        ada.remember("landlord", "Rents a room from Mr Pike")
        world.pass_time(1)
        ada.delete("/v1/memories/landlord")
    elif how == "phrase":
        forget(world, ada, phrases=["Pike"])
    else:
        forget(world, ada, "Rents from Mr Pike")
    world.pass_time(1)
    ada.remember("home", "Owns a flat")
    # The user has no conversation, so only the history keeps the mark from the sweep.
    world.pass_time(15 * DAY, steps=3)
    for user in (ada, moved(world, ada)):
        assert [("Pike" in text, "Acme" in text) for text in served(user)] == [(False, True)] * 2
        assert "Owns a flat" in json.dumps(user.context(query="Do I own a flat?"))


def test_an_explanation_does_not_quote_a_retracted_memory_that_is_withheld(world, ada):
    ada.remember("landlord", "Rents from Mr Pike")
    proposal = ada.post("/v1/proposals", {"key": "landlord", "value": "No more", "retracts": True})
    ada.post(f"/v1/proposals/{proposal['id']}/approve")
    assert "Pike" in json.dumps(ada.context(query="Who is my landlord?", explain=True))
    forget(world, ada, phrases=["Pike"])
    assert "Pike" not in json.dumps(ada.context(query="Who is my landlord?", explain=True))


def test_support_does_not_see_what_was_forgotten_in_a_session(world, ada):
    ada.remember("reyes_debt", "Owes Tom Reyes money")
    ada.put("/v1/sessions/s", {"goal": "Make a budget. Repay Tom Reyes.", "state": {"last": "Tom Reyes"}})
    ada.say("s", "What do I owe?")
    ada.context(session_id="s")
    support = world.with_roles("support", label="desk", acting_for="ada")

    def seen():
        return json.dumps([support.all("/v1/sessions"), support.all("/v1/sessions/s/sources")]).lower()

    assert seen().count("reyes") == 3
    forget(world, ada, phrases=["Tom Reyes"])
    assert ("reyes" in seen(), "make a budget." in seen()) == (False, True)
    assert ada.get("/v1/sessions/s")["state"] == {"last": "Tom Reyes"}


def test_only_the_person_can_approve_a_withheld_sentence_in_other_words(world, ada):
    ada.say("s", "I take metformin for my diabetes. My landlord is Mr Pike.")
    sources = [{"session_id": "s", "seq": 1}]
    health = ada.post("/v1/proposals", {"key": "health", "value": "Has diabetes", "sources": sources})
    ada.post("/v1/proposals", {"key": "landlord", "value": "Landlord is Mr Pike", "sources": sources})
    forget(world, ada, phrases=["metformin"])
    support = world.with_roles("support", label="desk", acting_for="ada")
    assert [item["proposal"]["key"] for item in support.all("/v1/review")] == ["landlord"]
    assert [proposal["key"] for proposal in support.all("/v1/proposals")] == ["landlord"]
    assert support.send("POST", f"/v1/proposals/{health['id']}/approve").status_code == 404
    assert [proposal["key"] for proposal in ada.all("/v1/proposals")] == ["landlord"]
    assert ada.error("POST", f"/v1/proposals/{health['id']}/approve") == "not_found"
    assert len(world.with_roles("user", user="ada").all("/v1/proposals")) == 2


def test_a_cascade_after_an_import_does_not_bring_back_a_forgotten_value(world, ada):
    ada.remember("landlord", "Rents from Mr Pike")
    world.pass_time(60)
    ada.say("s", "I bought a flat")
    ada.remember("landlord", "Owns a flat", source="agent", sources=[{"session_id": "s", "seq": 1}])
    forget(world, ada, phrases=["Pike"])
    bo = moved(world, ada)
    bo.delete("/v1/sessions/s?cascade=true")
    assert bo.get("/v1/memories/landlord")["withheld"]
    assert "Pike" not in json.dumps(bo.context(query="Who is my landlord?"))


ITEMS = {
    "profile": {"allergy": "peanuts", "city": "Leeds", "peanut_allergy": True, "owed": {"Tom Reyes": 400}},
    "diary": "Likes hiking. She has a peanut allergy.\nWorks nights.",
    "tom_reyes": {"content": "A plumber"},
    "fact": {"content": "Is allergic to peanuts"},
}


def stored(user, **search):
    return {item["key"]: item["value"] for item in user.post("/v1/store/search", search)["items"]}


@pytest.mark.parametrize("agent", [None, "coach"])
def test_a_stores_items_are_read_without_what_was_forgotten(world, ada, agent):
    def as_agent(user):
        return world.with_roles("agent", acting_for=user, agent=agent)

    program = as_agent("ada")
    for key, value in ITEMS.items():
        program.put("/v1/store", {"namespace": ["notes"], "key": key, "value": value})
    forget(world, ada, "Allergic to peanuts", ["Tom Reyes"])
    # The user has no conversation, so only the store keeps the mark from the sweep.
    world.pass_time(15 * DAY, steps=3)
    moved(world, ada)
    for reader in (program, as_agent("bo")):
        assert stored(reader) == {
            "profile": {"allergy": "[withheld]", "city": "Leeds", "owed": {}},
            "diary": "Likes hiking. Works nights.",
            "fact": {"content": "[withheld]"},
        }
        assert "fact" not in stored(reader, query="allergic")
        assert stored(reader, filter={"allergy": "peanuts"}) == {}
        diary = reader.post("/v1/store/get", {"namespace": ["notes"], "key": "diary"})
        assert (diary["value"], diary["withheld"]) == ("Likes hiking. Works nights.", True)
    exported = [each["data"] for each in ada.all("/v1/export") if each["type"] == "store_item"]
    assert {each["key"]: each["value"] for each in exported} == ITEMS
    program.put("/v1/store", {"namespace": ["notes"], "key": "fact", "value": ITEMS["fact"]})
    assert stored(program)["fact"] == ITEMS["fact"]


def test_what_is_found_in_a_writing_is_listed_and_can_be_restored_after_an_import(world, ada):
    ada.remember("pet", "Has an elderly tortoise called Archibald")
    world.pass_time(60)
    ada.put("/v1/sessions/s", {"goal": "Plan the trip. Find a sitter for Archibald."})
    ada.put("/v1/sessions/s/scratch/todo", {"value": ["Pack", "Buy lettuce for Archibald before Friday"]})
    ada.put(f"{BOOK}/entries/away", {"kind": "dead_end", "text": "Archibald would not board", "reason": "Noise"})
    ada.put("/v1/store", {"namespace": ["notes"], "key": "1", "value": "Worries that Archibald is off his food"})
    world.pass_time(60)
    found = ada.post("/v1/memories/pet/forget")["withheld"]
    assert sorted(each["type"] for each in found) == ["goal", "note", "notebook_entry", "store_item"]
    ada.say("s", "Hello again")
    for user in (moved(world, ada), ada):
        served = json.dumps([user.context(session_id="s", project="shop"), stored(user)])
        assert [text in served for text in ("Archibald", "Plan the trip.", "Pack")] == [False, True, True]
        listed = user.all("/v1/withheld")
        assert sorted(each["text"] for each in listed) == sorted(each["text"] for each in found)
        for each in listed:
            user.delete(f"/v1/withheld/{each['id']}")
        assert json.dumps([user.context(session_id="s", project="shop"), stored(user)]).count("Archibald") == 4


def test_an_item_with_only_the_verb_of_a_forgotten_claim_stays(world, ada):
    for key, value in enumerate(["Likes jazz", "Likes hiking"]):
        ada.put("/v1/store", {"namespace": [], "key": str(key), "value": value})
    forget(world, ada, "Likes jazz")
    assert stored(ada) == {"0": "[withheld]", "1": "Likes hiking"}


def test_what_a_member_wrote_in_a_projects_notebook_follows_their_forgetting(world, ada):
    def read_by(user):
        return json.dumps([user.get(f"{BOOK}?scope=project"), user.context(project="shop")["system"]])

    bo = world.user("bo")
    ada.put(f"{BOOK}/entries/hours?scope=project", {"kind": "term", "text": "Core hours end at four. She has asthma."})
    bo.put(f"{BOOK}/entries/kit?scope=project", {"kind": "term", "text": "The asthma kit is product 12"})
    run = ada.post(f"{BOOK}/runs?scope=project")["id"]
    ada.post(f"{BOOK}/runs/{run}/close?scope=project", {"status": {"task": "Refunds", "next": "Call Tom Reyes"}})
    ada.remember("health", "Has asthma")
    world.pass_time(1)
    ada.post("/v1/memories/health/dispute", {})
    assert "She has" not in read_by(bo)
    ada.post("/v1/memories/health/reaffirm")
    assert "She has" in read_by(bo)
    [guess] = forget(world, ada, "Has asthma")["withheld"][1:]
    assert (guess["text"], guess["scope"]) == ("She has asthma.", "project:shop")
    assert [text in read_by(bo) for text in ("She has", "Core hours", "asthma kit")] == [False, True, True]
    ada.delete(f"/v1/withheld/{guess['id']}")
    forget(world, ada, phrases=["Tom Reyes"])
    world.pass_time(15 * DAY, steps=3)
    world.erase(ada)
    assert [text in read_by(bo) for text in ("She has", "Refunds", "Reyes")] == [True, True, False]


def test_writing_a_served_item_back_keeps_what_is_withheld_restorable(world, ada):
    whole = {
        "diary": "Likes hiking. She has a peanut allergy. Works nights.",
        "facts": ["Is allergic to peanuts", "Keeps bees"],
        "peanut_allergy": True,
        "city": "Leeds",
    }
    address = {"namespace": ["notes"], "key": "me"}
    ada.put("/v1/store", address | {"value": whole, "search_text": "Is allergic to peanuts"})
    forget(world, ada, "Allergic to peanuts")
    for city in ("York", "Hull"):
        world.pass_time(60)
        item = ada.post("/v1/store/get", address)
        value = item["value"]
        value |= {"city": city, "diary": f"{value['diary']} Saw {city}.", "facts": [city, *value["facts"]]}
        answer = ada.put("/v1/store", address | {"value": value, "search_text": item["search_text"]})
        assert "eanut" not in json.dumps([answer, ada.post("/v1/store/get", address)])
    world.pass_time(15 * DAY, steps=3)
    for user in (moved(world, ada), ada):
        assert stored(user) == {"me": value}
        for each in user.all("/v1/withheld"):
            user.delete(f"/v1/withheld/{each['id']}")
        assert stored(user)["me"] == whole | {
            "diary": "Likes hiking. Works nights. Saw York. Saw Hull.\nShe has a peanut allergy.",
            "facts": ["Hull", "York", *whole["facts"]],
            "city": "Hull",
        }


@pytest.mark.parametrize("has_session", [False, True])
def test_a_correction_reaches_notes_notebooks_and_items(world, ada, has_session):
    def served(user):
        found = [stored(user)["me"], user.get(BOOK)["entries"][0]["text"]]
        if has_session:
            found += [note["value"] for note in user.all("/v1/sessions/s/scratch?for_model=true")]
            assert json.dumps(user.context(session_id="s")).count(found[0]) == 2
        return set(found)

    def shared():
        return world.user("cy").get(f"{BOOK}?scope=project")["entries"][0]["text"]

    text = "Keeps bees. Her doctor is Dr Okafor."
    ada.remember("doctor", "Doctor is Dr Okafor")
    ada.put("/v1/store", {"namespace": [], "key": "me", "value": text})
    for scope in ("user", "project"):
        ada.put(f"{BOOK}/entries/me?scope={scope}", {"kind": "term", "text": text})
    if has_session:
        ada.put("/v1/sessions/s", {"goal": text})
        ada.put("/v1/sessions/s/scratch/me", {"value": text})
    world.pass_time(1)
    ada.post("/v1/memories/doctor/dispute", {})
    assert served(ada) == {shared()} == {"Keeps bees."}
    ada.post("/v1/memories/doctor/reaffirm")
    assert served(ada) == {shared()} == {text}
    world.pass_time(1)
    ada.remember("doctor", "Doctor is Dr Lindqvist")
    world.pass_time(60 if has_session else 15 * DAY, steps=3)
    ada.put("/v1/store", {"namespace": [], "key": "me", "value": stored(ada)["me"]})
    marked = {"Keeps bees. [superseded] Her doctor is Dr Okafor."}
    assert served(ada) == served(moved(world, ada)) == {shared()} == marked
    ada.put("/v1/store", {"namespace": [], "key": "me", "value": "Keeps bees. Her doctor is Dr Lindqvist."})
    assert stored(ada)["me"] == "Keeps bees. Her doctor is Dr Lindqvist."
