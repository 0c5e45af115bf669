"""Events, on the same sessions as everything else."""

import json

import pytest

from memsteward import limits
from memsteward.models.admin import DAY
from tests.support.agentcore import STRATEGIES, AgentCore
from tests.support.holds import everything_of, held_text, missing, place, release
from tests.support.world import Caller

WHERE = {"actorId": "ada", "sessionId": "s"}


def texts(events):
    return [event["payload"][0]["conversational"]["content"]["text"] for event in events]


def test_an_event_comes_back_as_it_was_sent_and_once(world, connect):
    aws, actor = connect(world), "acme/ada:1"
    memory = aws.memory()
    arn = aws.control.get_memory(memoryId=memory)["memory"]["arn"]
    payload = [
        {"blob": {"b": [1, 2.5, None], "a": "x" * 40_000}},
        {"conversational": {"role": "ASSISTANT", "content": {"text": "héllo"}}},
        {"json": {"content": {"n": 1}}},
    ]
    fields = {"payload": payload, "eventTimestamp": 1700000000.123456, "clientToken": "t"}
    made = aws.say(arn, actor=actor, metadata={"k": {"stringValue": "v"}}, **fields)
    assert aws.say(arn, actor=actor, metadata={"k": {"stringValue": "v"}}, **fields) == made
    assert (made["payload"], made["eventTimestamp"].microsecond) == (payload, 123456)
    assert aws.data.get_event(memoryId=arn, actorId=actor, sessionId="s", eventId=made["eventId"])["event"] == made
    assert aws.events(memory, actor) == [made]
    assert "payload" not in aws.events(memory, actor, includePayloads=False)[0]
    assert aws.data.list_actors(memoryId=memory)["actorSummaries"] == [{"actorId": actor}]
    assert aws.data.list_sessions(memoryId=memory, actorId=actor)["sessionSummaries"][0]["sessionId"] == "s"

    person = world.with_roles("user", user=actor)
    assert [turn["content"] for turn in person.get("/v1/sessions/s/turns", {"Memory-Agent": memory})["items"]] == [
        "héllo"
    ]
    assert world.erase(person)["receipt"]["counts"]["events"] == 1
    assert aws.events(memory, actor) == aws.data.list_actors(memoryId=memory)["actorSummaries"] == []
    assert not world.stores("héllo")


def test_events_are_newest_first_and_paging_survives_deletes(aws):
    memory = aws.memory()
    for number, second in enumerate([20, 10, 20, 30, 5]):
        aws.say(memory, str(number), eventTimestamp=second)
    seen = []
    for page in aws.data.get_paginator("list_events").paginate(
        memoryId=memory, **WHERE, PaginationConfig={"PageSize": 2}
    ):
        seen += texts(page["events"])
        for event in page["events"]:
            aws.data.delete_event(memoryId=memory, eventId=event["eventId"], **WHERE)
    assert (seen, aws.events(memory)) == (["3", "2", "0", "1", "4"], [])
    with_events = {"filter": {"eventFilter": "HAS_EVENTS"}}
    assert aws.data.list_sessions(memoryId=memory, actorId="ada", **with_events)["sessionSummaries"] == []


def test_branches_and_metadata_filter_a_list(aws):
    memory = aws.memory()
    root = aws.say(memory, "root", metadata={"kind": {"stringValue": "state"}})
    aws.say(memory, "main")
    fork = aws.say(memory, "fork", branch={"name": "b", "rootEventId": root["eventId"]})
    aws.say(memory, "more", branch={"name": "b"})
    aws.say(memory, "twig", branch={"name": "c", "rootEventId": fork["eventId"]})

    def on(name, parents):
        return texts(aws.events(memory, filter={"branch": {"name": name, "includeParentBranches": parents}}))

    def where(operator, **right):
        condition = {"left": {"metadataKey": "kind"}, "operator": operator, **right}
        return texts(aws.events(memory, filter={"eventMetadata": [condition]}))

    assert [on("main", True), on("b", False), on("c", True)] == [
        ["main", "root"],
        ["more", "fork"],
        ["twig", "fork", "root"],
    ]
    assert where("EXISTS") == where("EQUALS_TO", right={"metadataValue": {"stringValue": "state"}}) == ["root"]
    assert len(where("NOT_EXISTS")) == 4
    with pytest.raises(aws.data.exceptions.ValidationException, match="rootEventId"):
        aws.say(memory, "lost", branch={"name": "d", "rootEventId": "1#a"})


def test_each_event_expires_on_its_own_while_the_session_goes_on_for_years(aws):
    # A summary would outlast the events, as it does on AWS.
    memory, world = aws.memory(days=400, strategies=STRATEGIES[:2]), aws.world
    aws.say(memory, "zanzibar")
    world.pass_time(399 * DAY)
    aws.say(memory, "later")
    assert texts(aws.events(memory)) == ["later", "zanzibar"]
    world.clock.advance(DAY)
    assert texts(aws.events(memory)) == ["later"]
    world.pass_time(1)
    assert not world.stores("zanzibar")
    world.pass_time(399 * DAY)
    assert not world.stores("later")


def test_a_turn_and_its_event_are_deleted_together_also_after_an_import(aws):
    memory, world = aws.memory(), aws.world
    first = aws.say(memory, "zanzibar", "and timbuktu")
    aws.say(memory, "kyoto " * 10_000)
    aws.data.delete_event(memoryId=memory, eventId=first["eventId"], **WHERE)
    assert not world.stores("zanzibar")
    assert not world.stores("timbuktu")

    records = world.user("ada", consent=False).all("/v1/export")
    world.user("bob", consent=False).post("/v1/import", {"records": records})
    assert texts(aws.events(memory, "bob")) == texts(aws.events(memory))
    for user in ("ada", "bob"):
        world.with_roles("user", user=user).delete("/v1/sessions/s/turns/3", {"Memory-Agent": memory})
        assert aws.events(memory, user) == []
    world.settle()
    assert not world.stores("kyoto")


@pytest.mark.parametrize("destroy", ["delete", "expire", "delete the memory", "erase"])
def test_a_hold_keeps_events_and_records_unserved_until_its_release(aws, destroy):
    memory, world = aws.memory(), aws.world
    event = aws.say(memory, payload=[{"blob": "zanzibar"}])
    expiry = {"recordExpirySpecification": {"recordExpiryDurationDays": 31}}
    record = aws.add(memory, "timbuktu", options=expiry)["memoryRecordId"]
    hold, before = place(world, "ada"), everything_of(world, "ada")
    if destroy == "delete":
        aws.data.delete_event(memoryId=memory, eventId=event["eventId"], **WHERE)
        aws.data.delete_memory_record(memoryId=memory, memoryRecordId=record)
    elif destroy == "delete the memory":
        aws.control.delete_memory(memoryId=memory)
    elif destroy == "erase":
        erasure = world.user("ada", consent=False).post("/v1/erasures")
    world.pass_time(40 * DAY if destroy == "expire" else 60, steps=2)

    served = json.dumps(world.user("ada", consent=False).all("/v1/export"))
    assert missing(world, before) == []
    for word in ("zanzibar", "timbuktu"):
        assert word not in served
        assert word in held_text(world, hold)
    release(world, hold)
    world.pass_time(60)
    assert not world.stores("zanzibar")
    assert not world.stores("timbuktu")
    if destroy == "erase":
        assert world.owner.get(f"/v1/erasures/{erasure['id']}")["receipt"]["counts"]["events"] == 1


def test_an_actor_is_listed_among_the_users(aws):
    aws.say(aws.memory(), "Hello", actor="team/ada")
    assert [user["id"] for user in aws.world.owner.all("/v1/users")] == ["team/ada"]


def test_two_memories_and_two_tenants_never_see_each_others_data(aws, connect):
    memory, other = aws.memory(), aws.memory("other")
    event, record = aws.say(memory, "secret"), aws.add(memory, "secret")["memoryRecordId"]
    elsewhere = connect(
        aws.world, Caller(aws.world.tenant("other")).post("/v1/keys", {"roles": ["agent"], "sigv4": True})
    )
    for client, its_memory in ((aws, other), (elsewhere, elsewhere.memory())):
        assert client.events(its_memory) == client.records(its_memory, namespacePath="/") == []
        assert client.data.list_actors(memoryId=its_memory)["actorSummaries"] == []
        with pytest.raises(client.data.exceptions.ResourceNotFoundException):
            client.data.get_event(memoryId=its_memory, eventId=event["eventId"], **WHERE)
        with pytest.raises(client.data.exceptions.ResourceNotFoundException):
            client.data.delete_memory_record(memoryId=its_memory, memoryRecordId=record)
    with pytest.raises(elsewhere.data.exceptions.ResourceNotFoundException):
        elsewhere.events(memory)
    assert aws.records(memory, namespacePath="/") == ["secret"]


def test_an_event_past_a_limit_is_refused(aws):
    memory = aws.memory()
    assert len(aws.say(memory, *["x"] * 90, clientToken="t")["payload"]) == 90
    with pytest.raises(aws.data.exceptions.ServiceQuotaExceededException, match="90"):
        aws.say(memory, *["x"] * 91)
    with pytest.raises(aws.data.exceptions.ValidationException, match="10485760"):
        aws.say(memory, payload=[{"blob": "x" * 10_500_000}])
    aws.say(memory, payload=[{"blob": "x" * 10_000_000}])
    assert len(aws.events(memory)) == 2


def test_a_role_that_is_not_needed_is_accepted(aws):
    role = {"memoryExecutionRoleArn": "arn:aws:iam::123456789012:role/memory"}
    memory = aws.control.create_memory(name="plain", eventExpiryDuration=7, **role)["memory"]["id"]
    assert aws.control.update_memory(memoryId=memory, **role)["memory"]["status"] == "ACTIVE"


def test_a_checkpointers_large_event_is_stored_exported_and_imported(aws):
    memory, payload = aws.memory(), [{"blob": letter * 1_400_000} for letter in "abcd"]
    aws.say(memory, payload=payload)
    assert [event["payload"] for event in aws.events(memory)] == [payload]
    records = aws.world.user("ada").all("/v1/export")
    aws.world.user("bob").post("/v1/import", {"records": records})
    assert [event["payload"] for event in aws.events(memory, "bob")] == [payload]


@pytest.mark.parametrize(("letter", "counts_as"), [("x", 1), ("é", 6 + 1), ('"', 2 + 2)])
def test_on_lambda_an_event_is_taken_only_if_its_answers_fit(aws, monkeypatch, letter, counts_as):
    """boto3 escapes both of the last two. Lambda escapes each answer again, and then allows it 6 MB."""
    memory, answers, invoke = aws.memory(), [], aws.world.invoke

    def measured(function, event):
        answers.append(invoke(function, event))
        return answers[-1]

    monkeypatch.setattr(aws.world, "invoke", measured)
    monkeypatch.setattr(aws.world, "on_sqlite", False)
    on_lambda, most = AgentCore(aws.world, aws.key), limits.LAMBDA_EVENT_BYTES // counts_as
    with pytest.raises(on_lambda.data.exceptions.ValidationException, match="may be at most"):
        on_lambda.say(memory, payload=[{"blob": letter * most}])
    payload = [{"blob": letter * (most - 500)}]
    on_lambda.say(memory, payload=payload)
    assert [event["payload"] for event in on_lambda.events(memory)] == [payload]
    assert max(len(json.dumps(answer, ensure_ascii=False).encode()) for answer in answers) < 6 * limits.MB


def test_events_come_without_what_their_actor_had_forgotten(local_world, aws):
    memory, said = aws.memory(), "I owe Tom Reyes money. I keep bees."

    def in_envelope(text):
        return {"message": {"role": "user", "content": [{"text": text}]}, "message_id": 0}

    made = aws.say(memory, said)
    aws.say(memory, json.dumps(in_envelope(said)))
    local_world.pass_time(1)
    local_world.with_roles("user", user="ada").post("/v1/forget", {"phrases": ["Tom Reyes"]})
    wrapped, plain = texts(aws.events(memory))
    assert (json.loads(wrapped), plain) == (in_envelope("I keep bees."), "I keep bees.")
    assert texts([aws.data.get_event(memoryId=memory, eventId=made["eventId"], **WHERE)["event"]]) == [plain]
