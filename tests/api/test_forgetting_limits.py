"""Forgetting under faults, among many sessions and marks, and on marks that 0.2 stored."""

import json
from contextlib import suppress
from dataclasses import replace

import pytest

from benchmarks.performance.metering import usage_of
from memsteward.domain.items import Put
from memsteward.errors import ThrottledError
from tests.support.faults import Crash, faulty_table

DAY = 86_400


def said(caller, query):
    return {hit["text"]: hit["superseded"] for hit in caller.search(query, types=["episode"], limit=50)}


@pytest.mark.parametrize("fault", [ThrottledError("busy"), Crash()])
def test_an_inquiry_that_its_request_could_not_finish_is_finished_by_a_worker(local_world, fault):
    def saves_findings(operations):
        return any(isinstance(each, Put) and b'"findings"' in each.item.fields for each in operations)

    ada = local_world.deployment.client("ada")
    ada.put_consent(memories=True, episodes=True)
    texts = ["I have type 2 diabetes", "I'm diabetic and take metformin"]
    ada.append_turns("s", [{"role": "user", "content": text} for text in texts])
    ada.archive_session("s")
    ada.put_memory("health", "Has type 2 diabetes")
    faulty_table(local_world).fail("write", fault, when=saves_findings)
    with suppress(Crash):
        ada.forget_memory("health")
    assert [hit.text for hit in ada.search("diabetes").items] == texts[1:]
    local_world.pass_time(120)
    assert (ada.search("diabetes").items, local_world.stores("Has type 2")) == ([], False)


def test_a_revision_reads_no_more_for_more_sessions_and_still_reaches_them_all(local_world):
    ada, table, calls = local_world.user("ada"), faulty_table(local_world), []
    for batch in ("a", "b"):
        for number in range(40):
            ada.say(f"{batch}{number}", f"I live in Berlin{batch}")
            local_world.clock.advance(1)
        ada.remember("city", f"Lives in Berlin{batch}")
        before = len(table.calls)
        ada.remember("city", "Lives in Lisbon")
        calls.append(len(table.calls) - before)
    assert calls[1] <= calls[0] + 2 < 35
    ada.post("/v1/sessions/a0/archive")
    assert said(ada, "Berlina") == {"I live in Berlina": True}


def test_a_sweep_costs_in_step_with_the_marks(local_world):
    ada, table, read = local_world.user("ada"), faulty_table(local_world), []
    ada.say("s", "Hello")
    for count in (5, 45):
        for number in range(count):
            ada.post("/v1/forget", {"phrases": [f"secret{count}x{number}"]})
        before = len(table.calls)
        local_world.pass_time(8 * DAY)
        read.append(len(table.calls) - before)
        ada.say("s", "Still here")
    assert read[1] <= 10 * read[0]
    assert sum(item.kind == "mark" for item in local_world.items("data")) == 50


def test_a_mark_of_release_0_2_hides_the_turns_that_it_hid(local_world):
    ada = local_world.user("ada")
    ada.say("s", "I have asthma and hay fever. My landlord is Mr Pike.")
    ada.say("s", "Asthma is common. Anything else?", role="assistant")
    ada.say("s", "I keep bees", "And goats", "And hens")
    ada.remember("health", "Has asthma and hay fever", sources=[{"session_id": "s", "seq": 1}])
    ada.delete("/v1/memories/health")
    (item,) = [item for item in local_world.items("data") if item.kind == "mark"]
    new = json.loads(item.fields)
    old = {name: new[name] for name in ("claim", "standing", "whole_memory", "served_from")} | {
        "places": [dict(zip(("session_id", "session", "seq"), new["sources"][0], strict=True))],
        "wording": {"weights": dict.fromkeys(new["wording"]["weights"], 1)},
        "served_until": new["at"],
        "reach": "statements",
    }
    local_world.table.write([Put(replace(item, schema=1, fields=json.dumps(old).encode()))])
    local_world.backend.cache.clear()
    local_world.clock.advance(DAY / 2)
    ada.say("s", "You said that you have asthma and hay fever.", role="assistant")
    ada.post("/v1/sessions/s/archive")
    assert said(ada, "asthma landlord else bees").keys() == {"I keep bees", "And goats", "And hens"}
    assert {entry["seq"] for entry in ada.all("/v1/withheld")} >= {1}


def with_sessions(world, name, count, *, archived=False, notes=False):
    user = world.user(name)
    for number in range(count):
        user.say(f"s{number}", f"Chapter{number} was dull")
        if archived:
            user.post(f"/v1/sessions/s{number}/archive")
        if notes:
            user.put(f"/v1/sessions/s{number}/scratch/next", {"value": f"Read part{number}"})
    world.pass_time(1)
    return user


def units(world, action):
    """What a request and its jobs read."""
    return usage_of(world, lambda: (action(), world.settle())).read_units


def listed(user):
    return sorted((entry["type"], entry["text"]) for entry in user.all("/v1/withheld"))


def test_an_archived_session_adds_only_its_two_heads_to_what_a_forget_reads(local_world):
    def cost(count):
        user = with_sessions(local_world, f"u{count}", count, archived=True)
        user.say("s0", "I have asthma")
        local_world.pass_time(1)
        user.search("chapter")
        spent = units(local_world, lambda: user.post("/v1/forget", {"about": "Has asthma"}))
        assert listed(user) == [("turn", "I have asthma")]
        return spent

    assert cost(150) - cost(50) < 0.5 * 100


def test_listing_what_is_withheld_reads_no_more_for_more_sessions_and_notes(local_world):
    def cost(count):
        user = with_sessions(local_world, f"u{count}", count, notes=True)
        user.put("/v1/sessions/s3/scratch/call", {"value": "Ring Tom Reyes at noon"})
        local_world.pass_time(1)
        user.post("/v1/forget", {"phrases": ["Tom Reyes"]})
        local_world.settle()
        assert listed(user) == [("note", "Ring Tom Reyes at noon")]
        return units(local_world, lambda: listed(user))

    assert cost(60) <= cost(10)


def test_the_list_follows_new_marks_revisions_and_imports_after_a_survey(world):
    ada, bo = with_sessions(world, "ada", 9, notes=True), world.user("bo")
    bo.put("/v1/sessions/old/scratch/debt", {"value": "Pay Tom Reyes back soon"})
    ada.put("/v1/sessions/s1", {"goal": "Meet Tom Reyes for lunch"})
    ada.remember("friend", "Plays squash with Tom Reyes")
    ada.remember("boss", "Reports to Tom Reyes directly")
    ada.remember("boss", "Is self-employed")
    world.pass_time(1)
    ada.post("/v1/forget", {"phrases": ["Tom Reyes"]})
    world.pass_time(1)
    expected = {("goal", "Meet Tom Reyes for lunch"), ("memory_version", "Reports to Tom Reyes directly")}
    assert set(listed(ada)) == expected | {("memory", "Plays squash with Tom Reyes")}
    assert any(item.kind == "writings_survey" for item in world.items("data"))
    ada.remember("friend", "Has given up sport")
    expected.add(("memory_version", "Plays squash with Tom Reyes"))
    assert set(listed(ada)) == expected
    ada.post("/v1/import", {"records": bo.all("/v1/export")})
    expected.add(("note", "Pay Tom Reyes back soon"))
    assert set(listed(ada)) == expected
    ada.post("/v1/forget", {"phrases": ["part4"]})
    assert set(listed(ada)) == expected | {("note", "next: Read part4")}
    world.pass_time(8 * DAY)
    assert not any(item.kind == "writings_survey" for item in world.items("data"))
