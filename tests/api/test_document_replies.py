"""A reply follows the documents that it drew on."""

import json

import pytest

from tests.support.fakes import ScriptedModel

POLICY = "# Refunds\n\nRefunds are accepted within {} days.\n\n# Parking\n\nVisitors park on level {}."
QUESTION, REPLY = "How long are refunds accepted?", "Refunds are accepted within 30 days, says the handbook."


@pytest.fixture
def world(local_world):
    return local_world


def publish(world, days=30, level="two", **fields):
    world.pass_time(1)
    world.owner.publish("policy", POLICY.format(days, level), **fields)
    world.pass_time(1)


def answer(user, reply=REPLY, question=QUESTION):
    user.say("s", question)
    assert "30 days" in user.context(session_id="s")["retrieved"]
    user.say("s", reply, role="assistant")
    user.post("/v1/sessions/s/archive")


def replies(user, query=QUESTION):
    return [hit for hit in user.search(query) if hit.get("role") == "assistant"]


def prompt(user):
    return json.dumps(user.context(session_id="s", query=QUESTION))


def go_on(world, user, turns=40):
    user.say("s", *["Right."] * turns)
    world.settle()


def test_a_reply_is_marked_and_goes_behind_once_its_passage_changes(world, ada):
    publish(world)
    answer(ada)
    publish(world, level="three")
    assert [hit["superseded"] for hit in replies(ada)] == [False]
    publish(world, days=5)
    found = [hit for hit in ada.search("refunds accepted within 30 days handbook") if hit.get("role") != "user"]
    assert [(hit["type"], hit["superseded"]) for hit in found] == [("document", False), ("episode", True)]
    assert ada.context(session_id="s")["messages"][1]["content"].startswith("[superseded: ")
    assert ada.all("/v1/sessions/s/turns")[1]["content"] == REPLY


@pytest.mark.parametrize("reply", [REPLY, "You have a month."])
@pytest.mark.parametrize("ending", [("POST", "/v1/documents/policy/revoke"), ("DELETE", "/v1/documents/policy")])
def test_a_reply_goes_with_its_document(world, ada, ending, reply):
    publish(world)
    answer(ada, reply)
    assert reply in prompt(ada)
    world.owner.ok(*ending)
    assert (replies(ada, reply), reply in prompt(ada)) == ([], False)
    assert ada.context(session_id="s")["messages"][0]["content"] == QUESTION
    publish(world)
    assert reply in prompt(ada)


def test_a_reader_who_has_lost_access_loses_the_reply_also_after_its_session(world):
    publish(world, groups=["staff"])
    before, after = world.user("ada", groups=["staff"]), world.user("ada")
    answer(before)
    assert (REPLY in prompt(before), REPLY in prompt(after)) == (True, False)
    before.delete("/v1/sessions/s?keep_archive=true")
    assert (len(replies(before)), replies(after)) == (1, [])


def test_a_reply_stays_if_it_made_no_use_of_the_document(world, ada):
    world.owner.publish("coupons", "Coupons are not accepted for long.")
    publish(world)
    answer(ada)
    assert {each["id"] for each in ada.context(query=QUESTION)["used"]} >= {"coupons", "policy"}
    world.owner.post("/v1/documents/coupons/revoke")
    assert REPLY in prompt(ada)


def test_a_reply_that_drew_on_recall_follows_too(world, ada):
    publish(world)
    ada.say("s", QUESTION)
    recall = {"name": "recall", "arguments": {"query": QUESTION}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": recall}
    assert "30 days" in json.dumps(ada.post("/mcp?session_id=s", message))
    ada.say("s", REPLY, role="assistant")
    ada.post("/v1/sessions/s/archive")
    publish(world, days=5)
    assert [hit["superseded"] for hit in replies(ada)] == [True]
    world.owner.post("/v1/documents/policy/revoke")
    assert "30 days" not in prompt(ada)


def test_a_reply_that_a_chat_recorded_follows_too(world, ada):
    publish(world)
    asked = ada.post("/v1/sessions/s/prompt", {"turns": [{"role": "user", "content": QUESTION}], "budget_tokens": 4000})
    ada.post("/v1/sessions/s/reply", {"turns": [{"role": "assistant", "content": REPLY}], "prompt_id": asked["id"]})
    world.owner.post("/v1/documents/policy/revoke")
    assert "30 days" not in prompt(ada)


@pytest.mark.parametrize("change", ["revoked", "revised", "closed"])
def test_a_summary_is_made_again_without_the_reply(world, change):
    publish(world, groups=["staff"])
    ada = world.user("ada", groups=["staff"])
    answer(ada)
    for _ in range(3):
        go_on(world, ada)
    assert "30 days" in ada.get("/v1/sessions/s/summary")["text"]
    if change == "revoked":
        world.owner.post("/v1/documents/policy/revoke")
    elif change == "revised":
        publish(world, days=5, groups=["staff"])
    else:
        ada = world.user("ada")
    assert "30 days" not in ada.get("/v1/sessions/s/summary")["text"]
    assert "30 days" not in ada.context(session_id="s")["retrieved"]
    world.settle()
    summary = ada.get("/v1/sessions/s/summary")["text"]
    assert (QUESTION in summary, "30 days" in summary) == (True, False)


@pytest.mark.parametrize("is_summarised_again", [False, True])
def test_a_revocation_ends_the_frame_of_a_tool_loop_whose_summary_has_the_reply(world, ada, is_summarised_again):
    def step(turn, **fields):
        return ada.post("/v1/sessions/s/prompt", {"turns": [turn], "budget_tokens": 4000, **fields})

    publish(world)
    answer(ada)
    ada.delete("/v1/episodes/s")
    for _ in range(3):
        go_on(world, ada)
    asked = step({"role": "user", "content": "Zebrafinch?"})
    assert "30 days" in asked["context"]["retrieved"]
    call = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    ada.post("/v1/sessions/s/reply", {"turns": [{"role": "assistant", "tool_calls": [call]}], "prompt_id": asked["id"]})
    world.owner.post("/v1/documents/policy/revoke")
    if is_summarised_again:
        ada.context(session_id="s")
        world.settle()
    again = step({"role": "tool", "tool_call_id": "c", "content": "Done."}, prompt_id=asked["id"])
    assert "30 days" not in json.dumps(again)


def test_the_reply_stays_out_of_a_history_that_outlives_its_session(world, ada):
    publish(world)
    answer(ada)
    world.pass_time(40 * 86_400)
    ada.say("s", "Back again.")
    world.owner.post("/v1/documents/policy/revoke")
    shown = ada.post("/v1/sessions/s/screen", {"texts": [QUESTION, REPLY, "Back again."]})["texts"]
    assert shown == [QUESTION, "[withheld]", "Back again."]


def test_an_import_does_not_bring_the_reply_back(world, ada):
    publish(world)
    answer(ada)
    bob = world.user("bob")
    bob.post("/v1/import", {"records": ada.all("/v1/export")})
    assert (len(replies(bob)), REPLY in prompt(bob)) == (1, True)
    world.owner.post("/v1/documents/policy/revoke")
    assert (replies(bob), REPLY in prompt(bob)) == ([], False)


def test_nothing_is_learnt_from_the_reply(world, ada):
    publish(world)
    answer(ada)
    ada.say("s", "Good to know, I bought a kettle.")
    world.owner.post("/v1/documents/policy/revoke")
    model = world.backend.language_model = ScriptedModel('{"memories": []}')
    ada.post("/v1/sessions/s/extract")
    assert ("kettle" in model.inputs[0], "30 days" in model.inputs[0]) == (True, False)
