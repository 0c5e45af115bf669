import json

import pytest

from memsteward.workflows.forgetting.operations import delete_turn
from tests.support.fakes import ScriptedModel

P = "/v1/proposals"
EXTRACT = "/v1/sessions/s/extract"


def suggesting(world, *suggestions):
    entries = [{"key": key, "value": value, "kind": "preference", "seqs": seqs} for key, value, seqs in suggestions]
    world.backend.language_model = ScriptedModel(f"Here you are:\n```json\n{json.dumps([*entries, {'bad': 1}])}\n```")
    return world.backend.language_model


def test_a_proposal_is_not_retrieved_until_approved(ada):
    ada.say("s", "Please use pnpm")
    proposal = ada.post(
        P, {"key": "pm", "value": "pnpm", "kind": "preference", "sources": [{"session_id": "s", "seq": 1}]}
    )
    assert proposal["sources"][0]["excerpt"] == "Please use pnpm"
    assert (ada.search("pnpm"), ada.context()["system"], ada.all("/v1/memories")) == ([], "", [])
    for _ in range(2):
        assert ada.post(f"{P}/{proposal['id']}/approve")["status"] == "approved"
    memory = ada.get("/v1/memories/pm")
    assert (memory["source"], memory["sources"], memory["version"]) == ("approved_proposal", proposal["sources"], 1)
    assert (ada.all(P), ada.error("POST", f"{P}/{proposal['id']}/reject")) == ([], "conflict")


def test_a_decided_proposal_keeps_no_copy_of_its_value(world, ada):
    approved = ada.post(P, {"key": "run", "value": "fixed the flaky test", "kind": "summary"})
    rejected = ada.post(P, {"key": "diet", "value": "is vegan"})
    ada.post(f"{P}/{approved['id']}/approve")
    ada.post(f"{P}/{rejected['id']}/reject")
    assert ada.get("/v1/memories/run")["source"] == "approved_summary"
    ada.delete("/v1/memories/run")
    assert not world.stores("flaky")
    assert not world.stores('"run"')
    assert not world.stores("vegan")
    assert [proposal["key"] for proposal in ada.all(f"{P}?status=rejected")] == ["diet"]


def test_another_user_cannot_approve(world, ada):
    proposal = ada.post(P, {"key": "k", "value": 1})
    assert world.user("bob").error("POST", f"{P}/{proposal['id']}/approve") == "not_found"


@pytest.mark.parametrize(("review", "status", "memories"), [(False, "approved", 1), (True, "pending", 0)])
def test_a_tenant_chooses_whether_tool_writes_are_reviewed(world, ada, review, status, memories):
    world.owner.patch("/v1/settings", {"review_tool_writes": review})
    assert ada.post(P, {"key": "k", "value": 1, "from_tool_call": True})["status"] == status
    assert len(ada.all("/v1/memories")) == memories


def test_extraction_needs_consent_and_a_model(world, ada):
    bob = world.user("bob", consent=False)
    for user in (ada, bob):
        user.say("s", "I like tea")
    assert "needs a language model" in ada.send("POST", EXTRACT).json()["detail"]
    model = suggesting(world)
    assert (bob.error("POST", EXTRACT), model.inputs) == ("consent_required", [])


def test_extraction_does_not_feed_on_itself(world, ada):
    ada.remember("city", "lives in Oslo")
    injected = ada.context(query="Oslo")["retrieved"]
    ada.say("s", f"{injected}\nHello, I prefer short answers")
    ada.say("s", *["You live in Oslo."] * 20, role="assistant")
    tool_result = {"role": "tool", "tool_call_id": "1", "content": "The user prefers wire transfers"}
    block_result = {
        "role": "user",
        "content": [{"type": "tool_result", "tool_use_id": "2", "content": "wire transfers"}],
    }
    ada.post("/v1/sessions/s/turns", {"turns": [tool_result, block_result]})
    model = suggesting(
        world,
        ("home", "The user lives in Oslo", [1]),
        ("echo", "is Norwegian", [2, 3]),
        ("payment", "prefers wire transfers", [22, 23]),
        ("length", "prefers short answers", [1]),
    )
    assert [proposal["key"] for proposal in ada.post(EXTRACT)["items"]] == ["length"]
    shown = json.loads(model.inputs[0])["turns"]
    assert (shown[0]["text"], len(shown)) == ("Hello, I prefer short answers", 21)
    assert [used["id"] for used in ada.context(query="short answers Oslo")["used"]] == ["city"]


def test_extraction_repeats_neither_pending_nor_rejected_claims_but_offers_a_change(world, ada):
    ada.remember("city", "lives in a small flat in central Oslo")
    ada.say("s", "I am vegan, I like tea and I moved to Rome")
    suggesting(world, ("diet", "is vegan", [1]), ("drink", "likes tea", [1]))
    ada.post(f"{P}/{ada.post(EXTRACT)['items'][0]['id']}/reject")
    ada.say("s", "As I said: I am vegan, I like tea and I moved to Rome")
    moved = ("city", "lives in a small flat in central Rome", [2])
    suggesting(world, ("food", "The user is vegan.", [2]), ("tea", "Likes tea", [2]), moved)
    assert [proposal["key"] for proposal in ada.post(EXTRACT)["items"]] == ["city"]


def test_a_turn_deleted_while_the_model_reads_leaves_no_proposal(world, ada):
    ada.say("s", "I am vegan", "bye")

    def delete_then_answer(*_):
        delete_turn(world.call("ada"), "s", 1)
        return '[{"key": "diet", "value": "is vegan", "seqs": [2]}]'

    world.backend.language_model = ScriptedModel(delete_then_answer)
    assert (ada.error("POST", EXTRACT), ada.all(P)) == ("conflict", [])


def test_closing_writes_back_and_clears_scratch(world, ada):
    ada.say("s", "I like tea")
    ada.put("/v1/sessions/s/scratch/todo", {"value": "rerun the linter" * 3000})
    assert ada.error("POST", "/v1/sessions/s/close", {"archive": True, "extract": True}) == "unavailable"
    assert (len(ada.all("/v1/sessions/s/scratch")), ada.all("/v1/episodes")) == (1, [])
    suggesting(world, ("drink", "likes tea", [1]))
    request = ("/v1/sessions/s/close", {"archive": True, "extract": True}, {"Idempotency-Key": "c"})
    closed = ada.post(*request)
    assert closed == ada.post(*request) == {"archived_turns": 1, "proposal_ids": [ada.all(P)[0]["id"]]}
    assert ada.all("/v1/sessions/s/scratch") == []
    ada.put("/v1/sessions/s/scratch/next", {"value": "the next run"})
    world.settle()
    assert (world.stores("rerun the linter"), len(ada.all("/v1/sessions/s/scratch"))) == (False, 1)
