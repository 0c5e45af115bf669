"""An AgentCore memory with learning on, as the weeks pass."""

import pytest

from memsteward.models.admin import DAY
from tests.support.agentcore import STRATEGIES, learner
from tests.support.fakes import ScriptedModel
from tests.support.holds import held_text, place, release


@pytest.fixture
def model(aws):
    aws.world.backend.language_model = model = ScriptedModel(learner)
    aws.world.owner.patch("/v1/settings", {"learning": {"idle_seconds": 60, "approve": "stated"}})
    return model


def talk_for(aws, memory, days):
    for _ in range(days):
        aws.say(memory, "Good morning")
        aws.world.pass_time(120)
        aws.world.pass_time(DAY - 120)


def test_an_expired_event_leaves_the_archive_of_a_session_that_goes_on(aws, model):
    memory, person = aws.memory(days=3), aws.world.with_roles("user", user="ada")
    aws.say(memory, "To zanzibar", "and timbuktu")
    talk_for(aws, memory, 1)
    assert person.get("/v1/episodes/s", {"Memory-Agent": memory})["turn_count"] == 3
    talk_for(aws, memory, 3)
    assert not aws.world.stores("zanzibar")
    assert not aws.world.stores("timbuktu")
    assert person.get("/v1/episodes/s", {"Memory-Agent": memory})["turn_count"] == len(aws.events(memory)) == 2


def test_an_expired_events_turns_are_absent_before_any_sweep(aws, model):
    memory, person = aws.memory(days=3), aws.world.with_roles("user", user="ada")
    aws.say(memory, "To zanzibar")
    talk_for(aws, memory, 2)
    agent, query = {"Memory-Agent": memory}, {"query": "zanzibar"}

    def reads():
        paths = ("sessions/s/turns", "episodes/s/turns", "openings", "openings?of=episodes")
        answers = [person.get(f"/v1/{path}", agent) for path in paths]
        answers.append(person.post("/v1/search", query, agent)["items"])
        answers.append(person.post("/v1/context", {"session_id": "s", "budget_tokens": 2000} | query, agent))
        return ["zanzibar" in str(answer) for answer in [*answers, person.all("/v1/export")]]

    assert all(reads())
    aws.world.clock.advance(DAY)
    assert not any(reads())


def test_a_reply_no_longer_shows_an_expired_turn_that_it_drew_on(aws, model):
    memory, person = aws.memory(days=3), aws.world.with_roles("user", user="ada")
    aws.say(memory, "To zanzibar")
    talk_for(aws, memory, 2)
    agent = {"Memory-Agent": memory}
    person.post("/v1/sessions/later/turns", {"turns": [{"role": "user", "content": "zanzibar?"}]}, agent)
    person.post("/v1/context", {"session_id": "later", "budget_tokens": 2000}, agent)
    person.post("/v1/sessions/later/turns", {"turns": [{"role": "assistant", "content": "Yes"}]}, agent)

    assert "To zanzibar" in str(person.get("/v1/sessions/later/turns/2/sources", agent))
    aws.world.clock.advance(DAY)
    assert "To zanzibar" not in str(person.get("/v1/sessions/later/turns/2/sources", agent))


def test_an_expired_turn_cannot_be_cited_before_the_sweep(aws, model):
    memory, person = aws.memory(days=3), aws.world.with_roles("user", user="ada")
    aws.say(memory, "To zanzibar")
    talk_for(aws, memory, 2)
    agent, body = {"Memory-Agent": memory}, {"value": "Travels", "sources": [{"session_id": "s", "seq": 1}]}

    assert person.put("/v1/memories/early", body, agent)["sources"][0]["excerpt"] == "To zanzibar"
    aws.world.clock.advance(DAY)
    assert person.error("PUT", "/v1/memories/late", body, agent) == "invalid_request"


def test_an_expired_turn_is_not_listed_as_withheld_before_the_sweep(aws, model):
    memory, person = aws.memory(days=3), aws.world.with_roles("user", user="ada")
    aws.say(memory, "To zanzibar")
    talk_for(aws, memory, 2)
    person.post("/v1/forget", {"phrases": ["zanzibar"]})

    assert "To zanzibar" in str(person.get("/v1/withheld"))
    aws.world.clock.advance(DAY)
    assert "To zanzibar" not in str(person.get("/v1/withheld"))


def test_the_other_turns_of_an_event_that_lost_one_still_expire(aws, model):
    memory = aws.memory(days=3)
    aws.say(memory, "To zanzibar", "and timbuktu", "and kyoto")
    aws.world.with_roles("user", user="ada").delete("/v1/sessions/s/turns/2", {"Memory-Agent": memory})
    talk_for(aws, memory, 4)
    assert not aws.world.stores("zanzibar")
    assert not aws.world.stores("kyoto")


def test_a_shorter_duration_leaves_earlier_events_their_own(aws):
    memory = aws.memory(days=30)
    first = aws.say(memory, "early")
    aws.control.update_memory(memoryId=memory, eventExpiryDuration=3)
    aws.say(memory, "late")
    aws.world.pass_time(29 * DAY)
    assert aws.events(memory) == [first]


def test_a_summary_is_a_record_only_under_consent(aws, model):
    memory = aws.memory()
    aws.say(memory, *["filler"] * 30)
    aws.world.settle()
    (summary,) = aws.data.list_memory_records(memoryId=memory, namespacePath="/")["memoryRecordSummaries"]
    aws.world.user("ada", consent=False).put("/v1/consent", {"memories": False})
    assert aws.records(memory, namespacePath="/") == []
    with pytest.raises(aws.data.exceptions.ResourceNotFoundException):
        aws.data.get_memory_record(memoryId=memory, memoryRecordId=summary["memoryRecordId"])


def test_no_model_reads_what_is_skipped_or_has_no_strategy(aws, model):
    summarised, plain = aws.memory(strategies=STRATEGIES[2:]), aws.memory("plain", strategies=[])
    aws.say(plain, *["A yak"] * 30)
    aws.say(summarised, "A zebra", extractionMode="SKIP")
    aws.say(summarised, *["A heron"] * 30)
    aws.world.pass_time(120)
    assert [word in str(model.inputs) for word in ("yak", "zebra", "heron")] == [False, False, True]
    # One summary was made at 30 turns, and one of the rest when the session fell quiet.
    assert len(model.inputs) == 2


def test_a_short_session_is_summarised_whole_once_it_is_quiet(aws, model):
    memory = aws.memory(strategies=STRATEGIES[2:])
    for word in ("yak", "zebra", "heron", "quail"):
        aws.say(memory, f"A {word}")
        aws.world.pass_time(30)
    assert aws.records(memory, namespacePath="/") == []
    aws.world.pass_time(60)
    assert aws.records(memory, namespacePath="/") == ["They talked about the move."]
    (asked,) = model.inputs
    assert all(word in asked for word in ("yak", "quail"))


def test_a_retry_with_a_later_timestamp_is_the_same_event(aws):
    """Strands' memory store keeps its token, but reads the clock again."""
    memory = aws.memory()
    first = aws.say(memory, "once", clientToken="t")
    aws.world.clock.advance(2)
    assert [aws.say(memory, "once", clientToken="t")] == [first] == aws.events(memory)
    with pytest.raises(aws.data.exceptions.ClientError, match="different request"):
        aws.say(memory, "other", clientToken="t")


@pytest.mark.parametrize("actor", ["ada", "acme/eu/pt/lisbon/ada"])
def test_a_record_follows_what_is_said_and_unsaid(aws, model, actor):
    memory, world, facts = aws.memory(), aws.world, f"/facts/{actor}"
    aws.say(memory, "I live in Berlin", actor=actor, session="january")
    world.pass_time(120)
    world.pass_time(20 * DAY)
    moved = aws.say(memory, "I live in Lisbon", actor=actor, session="february")
    world.pass_time(120)
    assert aws.records(memory, namespace=facts) == ["I live in Lisbon"]
    aws.data.delete_event(memoryId=memory, actorId=actor, sessionId="february", eventId=moved["eventId"])
    world.pass_time(60 * DAY)
    assert not world.stores("Lisbon")
    (record,) = aws.data.list_memory_records(memoryId=memory, namespace=facts)["memoryRecordSummaries"]
    assert record["content"]["text"] == "I live in Berlin"
    aws.data.delete_memory_record(memoryId=memory, memoryRecordId=record["memoryRecordId"])
    world.settle()
    assert not world.stores("Berlin")


def test_weeks_of_talk_survive_an_export_and_a_hold_until_the_erasure(aws, model):
    memory, world, agent = aws.memory(days=3), aws.world, aws.world.user("ada", consent=False)
    aws.say(memory, "I live in Berlin", "To zanzibar")
    hold = place(world, "ada")
    talk_for(aws, memory, 4)
    exported = agent.all("/v1/export")
    assert "zanzibar" not in str(exported)
    assert "zanzibar" in held_text(world, hold)

    bob = world.user("bob", consent=False)
    assert bob.post("/v1/import", {"records": exported})["skipped"] == {"exists": 1}
    assert aws.records(memory, namespace="/facts/bob") == ["I live in Berlin"]
    assert [e["payload"] for e in aws.events(memory, "bob")] == [e["payload"] for e in aws.events(memory)] != []
    world.erase(bob), world.erase(agent)
    assert aws.records(memory, namespacePath="/") == aws.events(memory) == []
    release(world, hold)
    world.pass_time(60)
    assert [word for word in ("Berlin", "zanzibar", "morning") if world.stores(word)] == []


def test_a_deleted_memory_leaves_nothing_that_was_learnt_or_suggested(aws, model):
    memory, second, kept = map(aws.memory, ("first", "second", "kept"))
    aws.add(second, "Lisbon"), aws.add(kept, "Kyoto")
    aws.say(memory, "I live in Berlin", "I think my sister is in Lisbon, maybe?", *["filler"] * 30)
    aws.world.pass_time(120)
    for each in (memory, second):
        aws.control.delete_memory(memoryId=each)
    aws.world.pass_time(120)
    assert aws.records(kept, namespacePath="/") == ["Kyoto"]
    assert [word for word in ("Berlin", "Lisbon", "filler", "talked about") if aws.world.stores(word)] == []
