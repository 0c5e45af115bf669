"""Memories and proposals that lack a field of today's, as an earlier release stored or exported them."""

import json
from dataclasses import replace

import pytest

from memsteward.domain.items import Put
from memsteward.text.terms import terms
from tests.support.fakes import ScriptedModel
from tests.support.world import Caller

SAID = "I keep bees. I have asthma and hay fever."
SOURCES = [{"session_id": "s", "seq": 1}]


def rewrite(world, kinds, change, schema=1):
    for item in world.items("data"):
        if item.kind in kinds:
            fields = change(json.loads(item.fields))
            world.table.write([Put(replace(item, schema=schema, fields=json.dumps(fields).encode()))])
    world.backend.cache.clear()


def without_agents(fields):
    return fields | {"sources": [source[:5] for source in fields.get("sources", [])]}


def agent_of(world, name, user="ada"):
    return Caller(world.with_roles("agent", agent=name).key, user)


def excerpts(caller, path):
    return [source["excerpt"] for each in caller.all(path) for source in each["sources"]]


def cite_as_coach(world):
    """The session ends, so that only a mark's hashes can find a sentence in its excerpts."""
    coach = agent_of(world, "coach")
    coach.put("/v1/sessions/s", {"ttl_seconds": 600})
    coach.say("s", SAID)
    for value in ("Keeps bees", "Keeps bees in the garden"):
        coach.remember("hobby", value, sources=SOURCES)
    coach.post("/v1/proposals", {"key": "honey", "value": "Keeps bees for honey", "sources": SOURCES})
    world.pass_time(3600)
    assert coach.error("GET", "/v1/sessions/s") == "not_found"
    return coach


@pytest.mark.parametrize("path", ["/v1/memories", "/v1/memories/hobby/history", "/v1/proposals"])
def test_what_an_agent_forgets_leaves_the_excerpts_that_name_no_agent(world, ada, path):
    coach = cite_as_coach(world)
    rewrite(world, ("memory", "memory_version", "proposal"), without_agents)
    assert set(excerpts(coach, path)) == {SAID}
    coach.post("/v1/forget", {"about": "Has asthma and hay fever"})
    assert set(excerpts(coach, path)) == {"I keep bees."}
    assert "asthma" not in json.dumps(ada.all("/v1/export"))


# A head that release 0.3 rewrote has schema 2, and still has the old sources.
@pytest.mark.parametrize("schema", [1, 2])
@pytest.mark.parametrize("name", [None, "coach"])
def test_a_source_that_names_no_agent_keeps_its_readers_and_its_cascade(local_world, name, schema):
    ada = local_world.user("ada")
    writer = agent_of(local_world, name) if name else ada
    writer.say("s", SAID)
    for value in ("Keeps bees", "Keeps bees in the garden"):
        writer.remember("hobby", value, sources=SOURCES, common=True)
    rewrite(local_world, ("memory", "memory_version"), without_agents, schema)
    history = "/v1/memories/hobby/history"
    assert excerpts(agent_of(local_world, "tutor"), history) == []
    # Among the agents that a common memory cites, nothing tells whose session it was.
    assert excerpts(ada, history) == ([] if name else [SAID, SAID])
    writer.delete("/v1/sessions/s?cascade=true")
    assert ada.all("/v1/memories") == []


@pytest.mark.parametrize("path", ["/v1/memories", "/v1/memories/hobby/history", "/v1/proposals"])
def test_an_exported_source_that_names_no_agent_is_its_memorys_agents(local_world, path):
    ada, bob = local_world.user("ada"), local_world.user("bob")
    cite_as_coach(local_world)
    records = [record for record in ada.all("/v1/export") if record["data"].get("sources")]
    for source in (source for record in records for source in record["data"]["sources"]):
        del source["said_to"]
    bob.post("/v1/import", {"records": records})
    coach = agent_of(local_world, "coach", "bob")
    assert set(excerpts(coach, path)) == {SAID}
    coach.post("/v1/forget", {"about": "Has asthma and hay fever"})
    assert set(excerpts(coach, path)) == {"I keep bees."}


@pytest.mark.parametrize(("has_spelling", "proposed"), [(False, []), (True, ["Prefers coffee to tea"])])
def test_a_rejection_holds_by_whichever_hash_its_release_stored(local_world, has_spelling, proposed):
    ada = local_world.user("ada")
    proposal = ada.post("/v1/proposals", {"key": "drink", "value": "Prefers tea to coffee"})
    ada.post(f"/v1/proposals/{proposal['id']}/reject")
    tenant = local_world.call("ada").tenant
    fingerprint = [tenant.ref("term", term)[:8] for term in sorted(terms("Prefers tea to coffee"))]
    old = {"fingerprint": fingerprint} if has_spelling else {"fingerprint": fingerprint, "spelling": ""}
    rewrite(local_world, ("proposal",), lambda fields: fields | old)
    values = ["Prefers tea to coffee", "Prefers coffee to tea", "Keeps bees"]
    entries = [{"key": f"k{number}", "value": value, "seqs": [1]} for number, value in enumerate(values)]
    local_world.backend.language_model = ScriptedModel(json.dumps(entries))
    ada.say("s", *values)
    assert [each["value"] for each in ada.post("/v1/sessions/s/extract")["items"]] == [*proposed, "Keeps bees"]


def as_mark_of_0_2(fields):
    kept = {name: fields[name] for name in ("claim", "standing", "whole_memory", "served_from")}
    wording = {"weights": fields["wording"]["weights"]}
    return kept | {"wording": wording, "served_until": fields["at"], "reach": "lessons"}


def test_a_claim_of_one_word_that_release_0_2_forgot_is_learnt_only_from_later_turns(local_world):
    ada = local_world.user("ada")

    def learnt_from(session):
        entries = [{"key": f"k{seq}", "value": value, "seqs": [seq]} for seq, value in [(1, "Vegan"), (2, "Beekeeper")]]
        local_world.backend.language_model = ScriptedModel(json.dumps(entries))
        return [each["value"] for each in ada.post(f"/v1/sessions/{session}/extract")["items"]]

    ada.say("earlier", "I am vegan", "I am a beekeeper")
    local_world.pass_time(60)
    ada.remember("diet", "Vegan")
    ada.delete("/v1/memories/diet")
    rewrite(local_world, ("mark",), as_mark_of_0_2)
    assert learnt_from("earlier") == ["Beekeeper"]
    local_world.pass_time(60)
    ada.say("later", "I am vegan", "I am a beekeeper")
    assert "Vegan" in learnt_from("later")
