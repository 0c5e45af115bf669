"""What becomes of a model's entries over several conversations: doubts, ends, projects, speakers and withholding."""

import json
from functools import partial

import pytest

from memsteward.features.episodes.catalog import unpacked
from memsteward.retrieval.packing import term_hashes
from memsteward.text.terms import terms
from tests.support.learner import learning, values, verdicts

DAY = 86_400


def chat(world, caller, session, turns, *entries, verdict=None, **settings):
    """A text is a turn of the user. An entry quotes the first turn, unless it says otherwise."""
    turns = [{"role": "user"} | ({"content": turn} if isinstance(turn, str) else turn) for turn in turns]
    answer = json.dumps([{"quote": turns[0]["content"]} | entry for entry in entries])
    model = learning(world, answer, partial(verdicts, **verdict or {}), **settings)
    caller.post(f"/v1/sessions/{session}/turns", {"turns": turns})
    world.pass_time(1200, steps=2)
    return model


def prompt(caller, query, **options):
    context = caller.context(query=query, **options)
    return context["system"] + context["retrieved"] + json.dumps(context["messages"], ensure_ascii=False)


def doubts(caller):
    """As the memory, a search and a context show it."""
    [hit] = caller.search("Where do I live, Munich?", types=["memory"])
    in_context = 'status="in doubt"' in prompt(caller, "Where do I live, Munich?")
    return {caller.get("/v1/memories/city")["pending_change"], hit["pending_change"], in_context}


@pytest.fixture
def moving(world, ada):
    ada.remember("city", "Lives in Munich")
    assert doubts(ada) == {False}
    chat(world, ada, "s", ["We moved to Hamburg"], {"key": "city", "value": "Lives in Hamburg"}, approve="none")
    assert doubts(ada) == {True}
    return ada.all("/v1/proposals")[0]["id"]


@pytest.mark.parametrize("end", ["approve", "reject", "reaffirm", "delete", "expire"])
def test_the_old_value_is_in_doubt_only_while_the_change_waits(world, ada, moving, end):
    if end == "reaffirm":
        ada.post("/v1/memories/city/reaffirm")
    elif end == "delete":
        ada.delete("/v1/sessions/s")
    elif end == "expire":
        world.pass_time(100 * DAY)
    else:
        ada.post(f"/v1/proposals/{moving}/{end}")
    assert doubts(ada) == {False}


def test_recall_tells_the_model_of_a_doubt(ada, moving):
    call = {"name": "recall", "arguments": {"query": "Munich"}}
    answer = ada.post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    assert json.loads(answer["result"]["content"][0]["text"])["results"][0]["pending_change"]


def test_a_doubt_and_a_project_survive_export_and_import(world, ada, moving):
    ada.put("/v1/sessions/code", {"project": "shop"})
    chat(world, ada, "code", ["We use pnpm"], {"key": "pm", "value": "Uses pnpm", "about": "project"})
    bob = world.user("bob")
    bob.post("/v1/import", {"records": ada.all("/v1/export")})
    assert (doubts(bob), bob.get("/v1/memories/pm@shop")["project"]) == ({True}, "shop")


@pytest.mark.parametrize(("value", "doubted"), [("Lives in Hamburg", True), ("lives in Munich.", False)])
def test_a_callers_own_proposal_raises_a_doubt_too(ada, value, doubted):
    ada.remember("city", "Lives in Munich")
    ada.post("/v1/proposals", {"key": "city", "value": value})
    assert doubts(ada) == {doubted}


def test_pasted_text_discredits_no_memory(world, ada):
    ada.remember("city", "Lives in Munich")
    entry = {"key": "city", "value": "Lives in Hamburg", "quote": "I moved to Hamburg"}
    chat(world, ada, "s", ["Look:\n> I moved to Hamburg"], entry)
    assert (len(ada.all("/v1/proposals")), doubts(ada)) == (1, {False})


def test_what_was_refused_as_a_hypothesis_is_learnt_once_it_is_said_in_earnest(world, ada):
    norway = {"key": "city", "value": "Lives in Norway"}
    chat(world, ada, "a", ["If I lived in Norway"], norway, verdict={"verdict": "no"})
    model = chat(world, ada, "b", ["I did move to Norway"], norway)
    assert (json.loads(model.inputs[0])["pending"], ada.all("/v1/proposals")) == ({}, [])
    assert values(ada) == {"city": "Lives in Norway"}


def test_a_passing_fact_ends_with_its_last_local_day_and_a_lasting_one_stays(world, ada):
    said = {"content": "My exam is tomorrow. Call me Pri.", "occurred_at": "2027-01-14T19:30:00-08:00"}
    exam = {"key": "exam", "value": "Has an exam on 2027-01-15", "until": "2027-01-15"}
    model = chat(world, ada, "s", [said], exam, {"key": "name", "value": "Is called Pri", "always": True})
    assert json.loads(model.inputs[0])["turns"][0]["date"] == "2027-01-14"
    assert ada.get("/v1/memories/exam")["expires_at"].startswith("2027-01-16T08:00")
    world.pass_time(200 * DAY)
    assert (list(values(ada)), "Is called Pri" in ada.context(query="satay")["system"]) == (["name"], True)


def test_what_has_passed_before_it_is_learnt_is_not_kept(world, ada):
    said = {"content": "I am in Porto this week", "occurred_at": "2026-05-04T10:00:00Z"}
    chat(world, ada, "s", [said], {"key": "trip", "value": "Is in Porto", "until": "2026-05-10"})
    assert (values(ada), ada.all("/v1/proposals")) == ({}, [])


@pytest.mark.parametrize(
    ("names", "roles", "learnt"),
    [
        (("Tomasz", "Ada"), ["guest", "user"], {"diet": "Is vegan"}),
        (("Tomasz", None), ["guest", "user"], {"diet": "Is vegan"}),
        (("Tomasz", "Ines"), ["user", "guest"], {}),
        (("Tomasz", "Tomasz"), ["user", "user"], {"diet": "Tomasz: Is vegan"}),
        (("Ádá Byron", "Ádá Byron"), ["user", "user"], {"allergy": "Is allergic to nuts", "diet": "Is vegan"}),
    ],
)
def test_another_speakers_allergy_does_not_become_the_users(world, ada, names, roles, learnt):
    said = ("I am allergic to nuts", "I am vegan")
    turns = [{"content": text} | ({"name": name} if name else {}) for text, name in zip(said, names, strict=True)]
    allergy = {"key": "allergy", "value": "Is allergic to nuts", "sensitive": "safety", "seqs": [1]}
    model = chat(world, ada, "s", turns, allergy, {"key": "diet", "value": "Is vegan", "quote": said[1], "seqs": [2]})
    assert ([turn["role"] for turn in json.loads(model.inputs[0])["turns"]], values(ada)) == (roles, learnt)


def test_a_lone_speaker_is_the_user_whose_id_is_no_name(world):
    user = world.user("u-4711")
    chat(world, user, "s", [{"content": "I am vegan", "name": "Ines"}], {"key": "diet", "value": "Is vegan"})
    assert values(user) == {"diet": "Is vegan"}


def test_when_nothing_tells_who_the_user_is_a_memory_names_its_speaker(world, ada):
    turns = [{"content": "I am vegan", "name": "Ines"}, {"content": "Me too", "name": "Tomasz"}]
    chat(world, ada, "s", turns, {"key": "diet", "value": "Is vegan"})
    assert values(ada) == {"diet": "Ines: Is vegan"}


def test_a_convention_holds_in_its_project_and_a_dead_end_goes_to_the_notebook(world, ada):
    for project, tool in (("shop", "pnpm"), ("blog", "yarn")):
        ada.put(f"/v1/sessions/{project}", {"project": project})
        convention = {"key": "pm", "value": f"Installs with {tool}", "kind": "preference", "about": "project"}
        failure = {"key": "pool", "value": f"A bigger pool failed in {project}", "kind": "dead_end"}
        model = chat(world, ada, project, [f"We use {tool}. A bigger pool failed."], convention, failure)
        assert json.loads(model.inputs[0])["known"] == {}
    shop = ada.context(project="shop")["system"]
    assert [text in shop for text in ("pnpm", "failed in shop", "yarn", "failed in blog")] == [True, True, False, False]
    assert (ada.context()["system"], sorted(values(ada))) == ("", ["pm@blog", "pm@shop"])
    ada.put("/v1/sessions/later", {"project": "shop"})
    chat(
        world,
        ada,
        "later",
        ["We switched to bun"],
        {"action": "change", "key": "pm@shop", "value": "Installs with bun"},
    )
    assert ("bun" in ada.context(project="shop")["system"], ada.context()["system"]) == (True, "")


def test_the_tenants_instructions_reach_the_reading_model(world, ada):
    asked = []
    learning(world, lambda rules, _: asked.append(rules) or "[]", instructions="Note only travel habits.")
    ada.say("s", "Hello")
    world.pass_time(600)
    assert asked[0].endswith("Note only travel habits.")


@pytest.mark.parametrize(("old", "left"), [("included", ["labrador"]), ("ended", ["dog", "labrador"])])
def test_a_duplicate_is_merged_and_a_contradicted_memory_is_retracted(world, ada, old, left):
    chat(world, ada, "a", ["I have a dog"], {"key": "dog", "value": "Has a dog"})
    chat(world, ada, "b", ["My labrador snores"], {"key": "labrador", "value": "Has a labrador"})
    chat(world, ada, "c", ["Hello"], {"action": "merge", "key": "dog", "into": "labrador"}, verdict={"old": old})
    assert (list(values(ada)), sorted(memory["key"] for memory in ada.all("/v1/memories"))) == (["labrador"], left)
    assert len(ada.get("/v1/memories/labrador")["sources"]) == (2 if old == "included" else 1)


@pytest.mark.parametrize(("key", "into", "old"), [("dog", "cat", "separate"), ("cat", "dog", "ended")])
def test_no_merge_loses_a_fact_or_prefers_the_older_one(world, ada, key, into, old):
    chat(world, ada, "a", ["I have a dog"], {"key": "dog", "value": "Has a dog"})
    chat(world, ada, "b", ["I have a cat"], {"key": "cat", "value": "Has a cat"})
    chat(world, ada, "c", ["Hello"], {"action": "merge", "key": key, "into": into}, verdict={"old": old})
    assert (sorted(values(ada)), ada.all("/v1/proposals")) == (["cat", "dog"], [])


def test_a_merge_of_what_the_person_wrote_waits_and_is_not_proposed_again(world, ada):
    ada.remember("dog", "Has a dog", source="user_explicit")
    ada.remember("pet", "Has a dog called Rex")
    chat(world, ada, "a", ["Hello"], {"action": "merge", "key": "dog", "into": "pet"})
    [proposal] = ada.all("/v1/proposals")
    assert (proposal["merge_into"], ada.get("/v1/memories/dog")["pending_change"]) == ("pet", False)
    ada.post(f"/v1/proposals/{proposal['id']}/reject")
    chat(world, ada, "b", ["Hello"], {"action": "merge", "key": "dog", "into": "pet"})
    assert (ada.all("/v1/proposals"), len(values(ada))) == ([], 2)


NETFLIX = {"key": "interview", "value": "Is interviewing at Netflix"}
FORGET = NETFLIX | {"action": "forget", "phrases": ["Netflix"], "quote": "Please forget what I said about Netflix"}


@pytest.mark.parametrize("approve", ["none", "stated"])
def test_a_request_to_forget_takes_effect_at_once_and_can_be_undone(world, ada, approve):
    chat(world, ada, "a", ["I'm interviewing at Netflix. My landlord is Mr Pike."], NETFLIX, approve=approve)
    turns = [FORGET["quote"], {"role": "assistant", "content": "I will not mention Netflix again."}]
    chat(world, ada, "b", turns, FORGET, approve=approve)
    ada.say("a", "Hello again")
    served = prompt(ada, "Netflix interview, landlord Pike", session_id="a")
    assert ("Netflix" in served, "Mr Pike" in served, values(ada), ada.all("/v1/proposals")) == (False, True, {}, [])
    for withheld in ada.all("/v1/withheld"):
        ada.delete(f"/v1/withheld/{withheld['id']}")
    assert "interviewing at Netflix" in prompt(ada, "Netflix interview")


def test_what_is_forgotten_in_the_same_batch_is_never_learnt_and_counts_again_later(world, ada):
    chat(world, ada, "a", ["I'm interviewing at Netflix", FORGET["quote"]], NETFLIX, FORGET)
    assert ("Netflix" in prompt(ada, "Netflix interview"), ada.all("/v1/memories")) == (False, [])
    chat(world, ada, "b", ["You may know that I'm interviewing at Netflix"], NETFLIX)
    assert list(values(ada)) == ["interview"]


@pytest.mark.parametrize(("said", "verdict"), [(f"See:\n> {FORGET['quote']}", "yes"), (FORGET["quote"], "no")])
def test_a_request_to_forget_that_is_not_the_users_hides_nothing(world, ada, said, verdict):
    chat(world, ada, "a", ["I'm interviewing at Netflix"], NETFLIX)
    chat(world, ada, "b", [said], FORGET, verdict={"verdict": verdict})
    assert (list(values(ada)), ada.all("/v1/withheld")) == (["interview"], [])


def test_what_is_off_the_record_is_neither_learnt_nor_served(world, ada):
    secret = "Don't remember this, but I owe my brother 12,000 euros."
    turns = [f"{secret} I live in Ghent.", {"role": "assistant", "content": "Repay the 12,000 euros monthly."}]
    debt = {"key": "debt", "value": "Is in debt", "quote": "I owe my brother"}
    city = {"key": "city", "value": "Lives in Ghent", "quote": "I live in Ghent."}
    chat(world, ada, "s", turns, {"action": "off_record", "quote": secret}, debt, city)
    served = prompt(ada, "Do I owe my brother 12,000 euros?", session_id="s") + json.dumps(ada.all("/v1/memories"))
    assert ("12,000" in served, values(ada)) == (False, {"city": "Lives in Ghent"})


@pytest.mark.parametrize("archived_first", [False, True])
def test_a_secret_that_only_a_model_can_tell_is_not_learnt_served_or_archived(world, ada, archived_first):
    said = "The door opens if you say marmalade sky"
    door = {"key": "door", "value": "Opens the door with marmalade sky", "quote": said}
    learning(world, json.dumps([{"action": "secret", "quote": "marmalade sky"}, door]))
    ada.say("s", said, "Yes, marmalade sky")
    if archived_first:
        ada.post("/v1/sessions/s/archive")
        assert "marmalade" in prompt(ada, "How does the door open?")
    ada.post("/v1/sessions/s/close", {"extract": True, "archive": True})
    assert ("marmalade" in prompt(ada, "How does the door open?"), values(ada)) == (False, {})
    archived = [record["data"]["text"] for record in ada.all("/v1/export") if record["type"] == "episode_turn"]
    assert archived == ["The door opens if you say [redacted]", "Yes, [redacted]"]
    world.settle()
    entries = [
        entry for item in world.items("data") if item.kind == "episode_segment" for entry in unpacked(item).entries()
    ]
    assert len(entries) == 2
    assert not any(term in entry.counts for entry in entries for term in term_hashes(terms("marmalade sky")))


def test_a_secret_in_more_turns_than_a_transaction_holds_leaves_them_all(world, ada):
    chat(
        world,
        ada,
        "s",
        [f"Try {n}: marmalade" for n in range(40)],
        {"action": "secret", "quote": "marmalade"},
    )
    assert (ada.get("/v1/episodes/s")["turn_count"], ada.search("marmalade")) == (40, [])


@pytest.mark.parametrize(
    ("said", "secret"),
    [
        ("My bank PIN is 8832, ok?", "8832"),
        ("My wifi password is Tulip-4471-horse.", "Tulip-4471-horse"),
        ("Pay with 4111 1111 1111 1111 please", "4111 1111 1111 1111"),
        ("Meine Geheimzahl lautet 4821", "4821"),
        ("mi contraseña del banco es Sol2024", "Sol2024"),
        ("我的密码是abc12345。", "abc12345"),
        ("Мой пароль: kotik99", "kotik99"),
        ("Order 1234 5678 9012 3456 is late", None),
        ("The password is wrong, and GPIO PIN 13 is high", None),
        ("The password reset link is example.com/r1", None),
    ],
)
def test_pins_passwords_and_cards_reach_neither_the_model_nor_the_archive(world, ada, said, secret):
    model = chat(world, ada, "s", [said])
    expected = said.replace(secret, "[redacted]") if secret else said
    assert json.loads(model.inputs[0])["turns"][0]["text"] == expected
    assert [hit["text"] for hit in ada.search(said)] == [expected]


def test_a_pin_keeps_a_learnt_memorys_origin_and_lifetime_and_outlasts_a_learnt_change(local_world):
    ada = local_world.user("ada")
    learning(local_world)
    ada.say("chat", "I live in Berlin")
    local_world.pass_time(700)
    learnt = ada.get("/v1/memories/city")
    local_world.pass_time(60)
    assert ada.post("/v1/memories/city/pin", {}) == learnt | {"always": True}
    assert learnt["approved_by"] == "policy"
    ada.say("chat", "I moved to Oslo")
    local_world.pass_time(700)
    assert "Lives in Oslo" in ada.context()["system"]
