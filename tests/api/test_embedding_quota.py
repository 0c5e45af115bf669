"""Vectors under Bedrock's quota: finished work is kept, queries keep their share, and hopeless jobs stop."""

import pytest

from memsteward.features.documents.ledgers import Ledger
from memsteward.kernel.records import decode
from tests.support.bedrock import COHERE, use_bedrock
from tests.support.command_line import command_line
from tests.support.faults import ALWAYS, faulty_index

HOUR = 3600


def manual(sections, edited=None):
    words = {number: "rewritten" if number == edited else f"part{number}" for number in range(sections)}
    return "\n\n".join(f"# Chapter {number}\n\n" + f"Oil the {word} well. " * 25 for number, word in words.items())


def stored(world, kind):
    return [item for item in world.items("data") if item.kind == kind]


def complete(world):
    return [decode(Ledger, item).record.complete for item in stored(world, Ledger.KIND)]


def metric(world, name):
    return [value for each, value in world.recorder.metrics if each == name]


def test_a_long_document_gets_its_vectors_and_leaves_queries_their_share(local_world):
    world = local_world
    bedrock, index = use_bedrock(world), faulty_index(world)
    # A deployment's very first query also measures the model.
    world.owner.search("oil")
    world.pass_time(60)
    world.owner.publish("manual", manual(150))
    world.settle()
    assert world.owner.search("part149", types=["document"])[0]["id"] == "manual"
    for _ in range(110):
        assert world.owner.post("/v1/search", {"query": "oil", "types": ["memory"]})["degraded"] == []
        world.pass_time(3.1)
    assert complete(world) == [True]
    assert (sum("Chapter" in text for text in bedrock.texts), bedrock.refusals) == (150, 0)
    assert index.calls.count("put") == 2
    assert not metric(world, "JobFailed")


def test_a_quota_that_is_lower_than_it_was_said_to_be_loses_no_work(local_world):
    world = local_world
    bedrock, ada = use_bedrock(world, quota=3), world.user("ada")
    world.owner.publish("manual", manual(12))
    for number in range(12):
        ada.remember(f"key{number}", f"value{number}")
    ada.say("s", *(f"turn{number}" for number in range(12)))
    ada.post("/v1/sessions/s/archive")
    world.pass_time(HOUR, steps=120)
    assert bedrock.refusals
    assert len(bedrock.texts) == len(set(bedrock.texts)) == 36
    assert complete(world) == [True]
    assert ada.get("/v1/episodes/s")["indexed"]


def test_a_cold_process_spends_one_request_on_its_first_query(local_world):
    bedrock, ada = use_bedrock(local_world), local_world.user("ada")
    ada.remember("drink", "Green tea.")
    local_world.settle()
    first, bedrock.texts = ada.search("tea"), []
    local_world.backend.cache.clear()
    assert (ada.search("tea"), bedrock.texts) == (first, ["tea"])


def test_cohere_embeds_a_long_document_at_once(local_world):
    bedrock = use_bedrock(local_world, COHERE)
    local_world.owner.publish("manual", manual(150))
    local_world.settle()
    assert (complete(local_world), len(bedrock.accepted_at)) == ([True], 2)


def test_an_edit_embeds_only_what_changed_and_drops_the_old_vector(world):
    bedrock = use_bedrock(world)
    world.owner.publish("manual", manual(5))
    world.settle()
    before, bedrock.texts = {item.key for item in stored(world, "passage_vector")}, []
    world.owner.publish("manual", manual(5, edited=2))
    world.pass_time(60, steps=2)
    assert ["rewritten" in text for text in bedrock.texts] == [True]
    after = {item.key for item in stored(world, "passage_vector")}
    assert (len(before), len(after), len(before & after)) == (5, 5, 4)


@pytest.mark.parametrize("end", ["deleted", "revoked", "expired", "erased"])
def test_vectors_go_with_their_document_even_when_only_some_are_made(local_world, end):
    world, ada = local_world, local_world.user("ada")
    use_bedrock(world)
    world.owner.publish("manual", manual(40), subjects=["ada"], ttl_seconds=HOUR)
    world.settle()
    assert 0 < len(stored(world, "passage_vector")) < 40
    {
        "deleted": lambda: world.owner.delete("/v1/documents/manual"),
        "revoked": lambda: world.owner.post("/v1/documents/manual/revoke"),
        "expired": lambda: world.pass_time(HOUR),
        "erased": lambda: world.erase(ada),
    }[end]()
    world.settle()
    assert not stored(world, "passage_vector")
    world.pass_time(600, steps=3)
    assert not stored(world, "passage_vector")


def test_a_job_that_cannot_succeed_stops_alarms_and_can_be_restarted(local_world, monkeypatch, capsys):
    world = local_world
    bedrock, index = use_bedrock(world, quota=0), faulty_index(world)
    run = command_line(world, monkeypatch, capsys)
    world.owner.publish("manual", manual(3))
    world.pass_time(9 * HOUR, steps=36)
    refusals = bedrock.refusals
    world.pass_time(24 * HOUR, steps=4)
    assert (bedrock.refusals, index.calls.count("put"), metric(world, "JobsStopped")[-1]) == (refusals, 1, 1)
    assert world.owner.search("part1", types=["document"])
    stopped = run("jobs", "stopped", "--data-dir", world.data_dir, "--json").json
    assert stopped["items"] == [{"kind": "embed_document", "count": 1}]

    bedrock.quota = 60
    run("jobs", "retry", "--data-dir", world.data_dir)
    monkeypatch.setattr(world.clock, "now", max(world.clock(), *(i.due for i in stored(world, "embed_document"))))
    world.pass_time(1)
    assert (complete(world), metric(world, "JobsStopped")[-1]) == ([True], 0)


def test_a_deletion_that_keeps_failing_alarms_and_never_stops(local_world):
    world, index = local_world, faulty_index(local_world)
    world.owner.publish("manual", manual(1))
    world.settle()
    index.fail("delete", times=ALWAYS)
    world.owner.delete("/v1/documents/manual")
    world.pass_time(10 * HOUR, steps=40)
    assert metric(world, "JobStuck")
    assert set(metric(world, "JobsStopped")) == {0}
    index.heal()
    world.pass_time(HOUR, steps=4)
    assert not stored(world, Ledger.KIND)
