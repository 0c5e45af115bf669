"""Members give memories to their project, and what they gave stays theirs to export, forget and erase."""

import json

import pytest

from memsteward.kernel import witness
from memsteward.models.admin import DAY
from tests.support.fakes import ScriptedModel
from tests.support.learner import learning
from tests.support.world import Caller

ACME = "project:acme"
DATABASE = f"/v1/memories/database?scope={ACME}"
POSTGRES = "The company runs Postgres on Zebrafinch"


def member(world, name, project="acme"):
    world.user(name)
    return world.with_roles("user", user=name, projects=[project])


def team(world, members_write="direct"):
    world.owner.put("/v1/projects/acme", {"members_write": members_write})
    return member(world, "ada"), member(world, "bob")


def give(caller, value=POSTGRES, key="database", scope=ACME, **fields):
    return caller.post("/v1/proposals", {"key": key, "value": value, "scope": scope, **fields})


def said_and_given(caller):
    caller.say("chat", "Between us, we run Postgres on Zebrafinch.", "What is the time?")
    return give(caller, sources=[{"session_id": "chat", "seq": 1}])


def known(caller, scope=ACME):
    return [memory["value"] for memory in caller.all(f"/v1/memories?scope={scope}")]


def tool(caller, name, setting="session_id=chat", **arguments):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    return json.loads(caller.post(f"/mcp?{setting}", message)["result"]["content"][0]["text"])


def test_members_write_nothing_by_default(local_world):
    ada = member(local_world, "ada")
    assert ada.error("POST", "/v1/proposals", {"key": "k", "value": "v", "scope": ACME}) == "forbidden"
    assert ada.error("PUT", DATABASE, {"value": "v"}) == "forbidden"


def test_a_colleague_gets_the_memory_but_neither_who_gave_it_nor_their_words(world):
    ada, bob = team(world)
    assert said_and_given(ada)["status"] == "approved"
    world.settle()
    context = bob.context(project="acme", query="Which database does the company run?")
    assert POSTGRES in context["retrieved"]
    answers = str([context, bob.get(DATABASE), world.owner.get(f"/v1/memories/database/history?scope={ACME}")])
    for secret in ("Between us", "'chat'", "'ada'", world.call("ada").caller.user_ref):
        assert secret not in answers
    assert bob.get(DATABASE)["contributed"]


def test_under_review_a_member_cannot_approve_their_own(local_world):
    ada, bob = team(local_world, "review")
    made = said_and_given(ada)
    for own in (ada, local_world.with_roles("agent", acting_for="ada")):
        assert own.error("POST", f"/v1/proposals/{made['id']}/approve") == "forbidden"
        assert own.error("PUT", DATABASE, {"value": "v"}) == "forbidden"
    assert known(bob) == []

    maintainer = local_world.with_roles("maintainer")
    assert maintainer.all("/v1/review?project=globex") == []
    (item,) = maintainer.all("/v1/review?project=acme")
    assert (item["user"], item["proposal"]["sources"]) == (None, [])
    maintainer.post(f"/v1/review/{item['id']}/approve")
    assert (known(bob), bob.get(DATABASE)["approved_by"]) == ([POSTGRES], "maintainer")
    # Letting it in is no statement that it is true.
    local_world.erase(ada)
    assert known(bob) == []


def test_what_a_maintainer_decided_is_not_a_members_to_change(local_world):
    ada, _ = team(local_world)
    owner = local_world.owner
    owner.remember("policy", "Never share keys", ACME, mandatory=True)
    owner.remember("secret", "Merger in May", ACME, groups=["board"])
    owner.remember("database", "Runs Oracle", ACME)
    for key in ("policy", "secret"):
        assert ada.error("POST", "/v1/proposals", {"key": key, "value": "v", "scope": ACME}) == "forbidden"
    for fields in ({"mandatory": True}, {"groups": []}, {"always": True}):
        assert ada.error("PUT", f"/v1/memories/new?scope={ACME}", {"value": "v", **fields}) == "forbidden"
    for fields in ({"scope": "org"}, {"sensitive": True}, {"retracts": True}):
        body = {"key": "new", "value": "v", "scope": ACME} | fields
        assert ada.error("POST", "/v1/proposals", body) == "invalid_request"
    assert ada.error("PUT", f"/v1/memories/new?scope={ACME}", {"value": "long " * 1000}) == "too_large"
    assert ada.error("DELETE", DATABASE) == "forbidden"
    assert give(ada)["status"] == "pending"
    assert sorted(known(owner)) == ["Merger in May", "Never share keys", "Runs Oracle"]


TAKING_BACK = {
    "erasure": lambda world, ada: world.erase(ada),
    "cascade": lambda _, ada: ada.delete("/v1/sessions/chat?cascade=true"),
    "cascade of a turn": lambda _, ada: ada.delete("/v1/sessions/chat/turns/1?cascade=true"),
    "delete": lambda _, ada: ada.delete(DATABASE),
    "forget": lambda _, ada: ada.post("/v1/forget", {"about": "The company runs Postgres on Zebrafinch"}),
    "phrase": lambda _, ada: ada.post("/v1/forget", {"phrases": ["zebrafinch"]}),
    "tool": lambda _, ada: tool(ada, "forget", "project=acme", key="database"),
    "consent": lambda world, ada: (ada.put("/v1/consent", {"memories": False}), world.settle()),
}


@pytest.mark.parametrize("way", TAKING_BACK)
def test_taking_back_removes_only_what_nobody_else_stated(local_world, way):
    world = local_world
    ada, bob = team(world)
    bob.remember("database", "Runs MySQL", ACME)
    bob.remember("region", "Hosted in Ireland", ACME)
    world.pass_time(60)
    said_and_given(ada)
    assert POSTGRES in known(bob)
    TAKING_BACK[way](world, ada)
    assert sorted(known(bob)) == ["Hosted in Ireland", "Runs MySQL"]
    world.settle()
    shared = [item for item in world.items("data") if item.key.partition.startswith("shared#")]
    assert not any(b"zebrafinch" in (item.fields + item.payload).lower() for item in shared)
    assert world.call("ada").caller.user_ref not in str(shared)


CONFIRMING = {
    "member": lambda _, bob: give(bob, POSTGRES.lower()),
    "reaffirmed": lambda world, _: world.owner.post(f"/v1/memories/database/reaffirm?scope={ACME}"),
    "written again": lambda world, _: world.owner.remember("database", POSTGRES, ACME),
    "reworded": lambda world, _: world.owner.remember("database", POSTGRES, ACME, kind="procedure"),
}


@pytest.mark.parametrize("way", CONFIRMING)
def test_what_someone_else_confirmed_stays(local_world, way):
    ada, bob = team(local_world)
    said_and_given(ada)
    CONFIRMING[way](local_world, bob)
    local_world.erase(ada)
    assert known(bob) == [POSTGRES]
    assert local_world.call("ada").caller.user_ref not in str(list(local_world.items("data")))
    local_world.erase(bob)
    assert known(local_world.owner) == ([] if way == "member" else [POSTGRES])


def test_the_export_lists_it_and_the_receipt_counts_it_also_from_the_history(world):
    ada, bob = team(world)
    said_and_given(ada)
    give(ada)
    bob.remember("database", "Runs MySQL", ACME)
    (given,) = [record["data"] for record in ada.all("/v1/export") if record["type"] == "contribution"]
    assert (given["scope"], given["value"], given["current"]) == (ACME, POSTGRES, False)
    assert "MySQL" not in str(ada.all("/v1/export"))
    assert world.erase(ada)["receipt"]["counts"]["project_memories"] == 1
    assert not world.stores("Zebrafinch")
    assert known(bob) == ["Runs MySQL"]


ENDING = {
    "erasure": lambda ada: ada.post("/v1/erasures", {}),
    "consent": lambda ada: ada.put("/v1/consent", {"memories": False}),
}


@pytest.mark.parametrize(("way", "few_heads"), [("erasure", 0), ("consent", 500)])
def test_nothing_is_served_from_the_request_on_though_it_has_rewritten_no_memory(
    local_world, monkeypatch, way, few_heads
):
    monkeypatch.setattr(witness, "FEW_HEADS", few_heads)
    world = local_world
    ada, bob = team(world)
    give(bob, "The company runs MySQL")
    give(ada)
    for number in range(8):
        give(ada, f"Server {number} is called Zebrafinch", f"server-{number}")
    give(bob, "Server 0 is called Wren", "server-0")
    for each in (ada, bob):
        give(each, "The office is in Porto", "office")
    asked = {"project": "acme", "query": "What does the company run, and what are the servers called?"}
    bob.say("chat", asked["query"])
    bob.context(session_id="chat", **asked)
    bob.say("chat", "Here you are.", role="assistant")
    world.pass_time(3600)
    assert any(item.kind == "index_segment" for item in world.items("data")) == (few_heads == 0)

    def served():
        paths = [f"/v1/memories/{key}?scope={ACME}" for key in ("server-1", "server-0/history", "database/history")]
        answers = [bob.send("GET", path).text for path in [*paths, "/v1/sessions/chat/turns/2/sources"]]
        return [*answers, bob.context(**asked), bob.search("Zebrafinch", project="acme"), known(world.owner)]

    def stored():
        return [item for item in world.items("data") if item.kind == "memory"]

    assert all("Zebrafinch" in str(answer) for answer in served())
    before = stored()
    ENDING[way](ada)
    assert stored() == before
    assert "Zebrafinch" not in str(served())
    assert sorted(known(bob)) == ["Server 0 is called Wren", "The office is in Porto"]

    # A write meanwhile loses nobody else's version, and is the writer's own even with the same words.
    give(bob, "The company runs Oracle")
    give(bob, "Server 1 is called Zebrafinch", "server-1")
    world.pass_time(60, steps=3)
    history = [version["value"] for version in bob.all(f"/v1/memories/database/history?scope={ACME}")]
    assert history == ["The company runs Oracle", "The company runs MySQL"]
    assert len(known(bob)) == 4
    assert world.call("bob").tenant.ended_givers == []
    give(world.user("ada"), "The mascot is a wren", "mascot")
    assert "The mascot is a wren" in known(bob)


def judging(world, reveals):
    """A judge that finds the claim in each candidate that holds this word."""

    def reply(_, text):
        candidates = json.loads(text)["candidates"]
        return json.dumps({"revealing": [each["id"] for each in candidates if reveals in each["text"]]})

    world.backend.language_model = ScriptedModel(reply)


def test_a_gift_that_a_forget_finds_on_a_guess_is_withheld_and_can_be_restored(local_world):
    ada, bob = team(local_world)
    give(ada, f"{POSTGRES}, with two replicas and a nightly backup")
    give(ada, "The office is in Porto", "office")
    local_world.pass_time(60)
    (found,) = ada.post("/v1/forget", {"about": "Our company runs Postgres on Zebrafinch"})["withheld"]
    assert (found["key"], found["scope"], found["restorable"]) == ("database", ACME, True)
    assert (ada.all("/v1/withheld"), bob.all("/v1/withheld")) == ([found], [])
    assert known(bob) == known(local_world.owner) == ["The office is in Porto"]
    assert "Zebrafinch" not in str(bob.context(project="acme", query="Postgres"))
    ada.delete(f"/v1/withheld/{found['id']}")
    assert POSTGRES in bob.context(project="acme", query="Postgres")["retrieved"]
    assert ada.all("/v1/withheld") == []


def test_a_gift_that_only_may_say_the_same_is_offered(local_world):
    ada, bob = team(local_world)
    give(ada, "Acme plans to lay off forty people in March", "layoffs")
    local_world.pass_time(60)
    outcome = ada.post("/v1/forget", {"about": "Several people leave the sales team in March or April"})
    assert [(each["key"], each["scope"]) for each in outcome["still_remembered"]] == [("layoffs", ACME)]
    assert len(known(bob)) == 1


def test_the_judge_finds_a_gift_in_other_words_and_releases_a_look_alike(local_world):
    ada, bob = team(local_world)
    give(ada, "The company is moving to Lisbon", "move")
    give(ada, "Staff relocate to the capital of Portugal, says the company", "plans")
    local_world.pass_time(60)
    judging(local_world, "Portugal")
    ada.post("/v1/forget", {"about": "Our company is moving to Lisbon"})
    assert "The company is moving to Lisbon" not in known(bob)
    local_world.settle()
    assert known(bob) == ["The company is moving to Lisbon"]
    assert [(each["key"], each["evidence"]) for each in ada.all("/v1/withheld")] == [("plans", "judged")]
    local_world.erase(ada)
    assert not local_world.stores("Portugal")


def test_a_cascade_is_previewed_spares_other_turns_and_outlasts_the_session(local_world):
    ada, bob = team(local_world)
    ada.put("/v1/sessions/chat", {"project": "acme"})
    ada.say("chat", "The company runs Postgres on Zebrafinch.", "What is the time?", "Thanks")
    assert tool(ada, "remember", key="database", value=POSTGRES, shared=True)["status"] == "remembered"
    ada.delete("/v1/sessions/chat/turns/2?cascade=true")
    ada.delete("/v1/sessions/chat/turns/1")
    local_world.pass_time(40 * DAY)
    assert known(bob) == [POSTGRES]
    (listed,) = ada.get("/v1/sessions/chat/cascade")["memories"]
    assert (listed["scope"], listed["outcome"]) == (ACME, "forgotten")
    ada.delete("/v1/sessions/chat?cascade=true")
    assert known(bob) == []


@pytest.mark.parametrize("remover", ["maintainer", "member"])
def test_a_hold_keeps_what_its_user_gave(local_world, remover):
    world = local_world
    ada, bob = team(world)
    give(ada)
    hold = Caller(world.key, "ada").post("/v1/holds", {"reference": "case-1"})
    assert POSTGRES in str(world.owner.all(f"/v1/holds/{hold['id']}/export"))
    bob.remember("database", "Runs MySQL", ACME)
    if remover == "maintainer":
        world.owner.delete(DATABASE)
    world.erase(ada)
    assert POSTGRES not in str(bob.send("GET", f"/v1/memories/database/history?scope={ACME}").text)
    assert POSTGRES in str(world.owner.all(f"/v1/holds/{hold['id']}/export"))
    world.owner.delete(f"/v1/holds/{hold['id']}")
    world.pass_time(3600, steps=2)
    assert not world.stores("Zebrafinch")


def noting(**entry):
    """A model that notes each turn as it was said, under the turn's first word."""

    def reply(instructions, text):
        turns = json.loads(text)["turns"] if "JSON array" in instructions else []
        noted = [
            {"key": t["text"].split()[0], "value": t["text"], "quote": t["text"], "seqs": [t["seq"]]} for t in turns
        ]
        return json.dumps({"memories": [each | entry for each in noted]})

    return reply


def chat(world, caller, text, project="acme"):
    caller.put("/v1/sessions/chat", {"project": project})
    caller.say("chat", text)
    world.pass_time(700)


@pytest.mark.parametrize(
    ("entry", "settings", "is_shared"),
    [
        ({"about": "organisation"}, {"projects": True}, True),
        ({"about": "project"}, {"projects": True}, True),
        ({"about": "organisation"}, {}, False),
        ({"about": "user"}, {"projects": True}, False),
        ({"about": "other"}, {"projects": True}, False),
        ({"about": "organisation", "sensitive": "union"}, {"projects": True, "sensitive": "allow"}, False),
        ({"about": "organisation", "quote": "never said"}, {"projects": True}, False),
    ],
)
def test_learning_shares_only_stated_facts_about_the_work(local_world, entry, settings, is_shared):
    ada, bob = team(local_world)
    learning(local_world, noting(**entry), **settings)
    chat(local_world, ada, POSTGRES)
    assert known(bob) == ([POSTGRES] if is_shared else [])
    own = [*known(ada, "user"), *(p["value"] for p in ada.all("/v1/proposals") if p["scope"] == "user")]
    assert own == ([] if is_shared else [POSTGRES])


def test_what_learning_finds_sensitive_is_kept_from_support(local_world):
    ada, _ = team(local_world)
    learning(local_world, noting(sensitive="health"))
    chat(local_world, ada, "I have diabetes")
    assert [proposal["sensitive"] for proposal in ada.all("/v1/proposals")] == [True]
    assert local_world.with_roles("support").all("/v1/review") == []


def test_learning_waits_for_the_review_and_counts_a_second_member(local_world):
    world = local_world
    ada, bob = team(world, "review")
    learning(world, noting(about="project"), projects=True)
    chat(world, ada, POSTGRES)
    (item,) = world.owner.all("/v1/review")
    assert known(bob) == []
    world.owner.post(f"/v1/review/{item['id']}/approve")
    chat(world, bob, POSTGRES)
    world.erase(ada)
    assert (known(bob), world.owner.all("/v1/review")) == ([POSTGRES], [])


def test_what_was_said_before_a_session_changed_its_project_is_not_shared_with_the_new_one(local_world):
    team(local_world)
    consultant = local_world.user("cy")
    learning(local_world, noting(about="organisation"), projects=True)
    consultant.put("/v1/sessions/chat", {"project": "globex"})
    consultant.say("chat", "Globex runs Oracle")
    chat(local_world, consultant, POSTGRES)
    assert known(consultant) == [POSTGRES]


def test_a_chat_names_the_project_that_learning_shares_with(local_world):
    team(local_world)
    consultant = local_world.user("cy")
    learning(local_world, noting(about="organisation"), projects=True)
    for project, text in (("acme", POSTGRES), ("globex", "Globex runs Oracle")):
        turns = [{"role": "user", "content": text}]
        consultant.post("/v1/sessions/chat/prompt", {"turns": turns, "project": project, "budget_tokens": 2000})
        local_world.pass_time(700)
    assert known(consultant) == [POSTGRES]


def test_an_erasure_waits_for_the_index_of_a_large_project(local_world, monkeypatch):
    monkeypatch.setattr(witness, "FEW_HEADS", 0)
    ada, bob = team(local_world)
    give(ada)
    for number in range(8):
        give(bob, f"Server {number} is in Oslo", f"server-{number}")
    bob.search("Postgres", project="acme")
    local_world.pass_time(DAY, steps=2)
    assert any(item.kind == "index_segment" for item in local_world.items("data"))
    erasure = ada.post("/v1/erasures", {})
    local_world.pass_time(60, steps=3)
    assert local_world.owner.get(f"/v1/erasures/{erasure['id']}")["status"] == "completed"
    assert not any(item.kind == "stale_row" for item in local_world.items("data"))
    assert not local_world.stores("ebrafinch")
    assert len(known(bob)) == 8


def test_nothing_crosses_between_two_accounts_of_one_tenant(local_world):
    world, words = local_world, {"acme": "Zebrafinch", "globex": "Yellowhammer"}
    model = learning(world, noting(about="organisation"), projects=True)
    for account, word in words.items():
        world.owner.put(f"/v1/projects/{account}", {"members_write": "direct"})
        first = member(world, f"{account}-1", account)
        model.inputs.clear()
        chat(world, first, f"Our database is {word}", account)
        tool(first, "remember", key="region", value=f"The database region is {word} North", shared=True)
        assert not any(other in str(model.inputs) for other in words.values() if other != word)

    for account, other in (("acme", "globex"), ("globex", "acme")):
        second = member(world, f"{account}-2", account)
        answers = [
            second.context(project=account, query="Which database?"),
            second.search("database", project=account),
            tool(second, "recall", f"project={account}", query="database"),
            known(second, f"project:{account}"),
        ]
        assert all(str(answer).count(words[account]) >= 2 for answer in answers)
        answers += [
            second.search("database"),
            second.all("/v1/projects"),
            tool(second, "recall", "", query="database", project=other),
            world.user(f"{account}-1").all("/v1/export"),
        ]
        assert words[other] not in str(answers)
        body = {"key": "region", "value": "Mars", "scope": f"project:{other}"}
        assert second.error("POST", "/v1/proposals", body) == "forbidden"
        assert second.error("PUT", f"/v1/memories/region?scope=project:{other}", {"value": "Mars"}) == "forbidden"
        assert second.error("DELETE", f"/v1/memories/region?scope=project:{other}") == "forbidden"
        assert tool(second, "remember", f"project={other}", key="k", value="Mars", shared=True)["error"] == "forbidden"

    world.erase(world.user("acme-1"))
    assert (known(world.owner), len(known(world.owner, "project:globex"))) == ([], 2)
