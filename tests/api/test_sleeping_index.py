"""Any request keeps an OpenSearch Serverless collection awake, and billed, for ten minutes."""

from functools import cache
from types import SimpleNamespace

import pytest

from benchmarks.performance.metering import MeteredTable
from memsteward.adapters.sqlite_index import SqliteIndex
from memsteward.cli import checkup
from memsteward.domain.items import Delete
from tests.support.command_line import command_line
from tests.support.faults import faulty_index
from tests.support.world import Caller


def live_a_day(world, key):
    ada = world.user("ada", key=key)
    ada.remember("drink", "tea")
    ada.say("s", "What about tea?")
    assert ada.context(session_id="s")["degraded"] == []
    ada.search("tea")
    ada.search("tea", filter={"team": "red"})
    Caller(key).put("/v1/documents/draft", {"title": "Draft", "text": "Tea."})
    ada.post("/v1/erasures")
    world.pass_time(86_400, steps=3)


def test_a_tenant_without_approved_documents_never_touches_the_index(local_world, monkeypatch, capsys):
    world, index = local_world, faulty_index(local_world)
    Caller(world.tenant("other")).publish("rules", "Tea is at four.")
    monkeypatch.setattr(checkup, "time", SimpleNamespace(monotonic=world.clock, sleep=world.pass_time))
    assert "approved, indexed and found" in command_line(world, monkeypatch, capsys)("doctor").out
    world.settle()
    index.calls.clear()
    live_a_day(world, world.key)
    # On OpenSearch, `scrub` sends nothing.
    assert set(index.calls) <= {"scrub"}


def test_documents_that_the_release_stored_are_searched_and_filtered(local_world):
    world = local_world
    for team in ("red", "blue"):
        world.owner.publish(team, "Tea is at four.", metadata={"team": team})
    world.settle()
    world.table.write([Delete(i.key) for i in world.items() if i.kind in ("document_catalog", "passage_vector")])
    assert len(world.owner.search("tea")) == 2
    assert [hit["id"] for hit in world.owner.search("tea", filter={"team": "red"})] == ["red"]
    world.owner.publish("blue", "Tea is at five.", metadata={"team": "red"})
    world.settle()
    assert len(world.owner.search("tea", filter={"team": "red"})) == 2


def test_a_warm_filtered_search_does_not_read_every_document(local_world):
    world, units = local_world, []
    for numbers in (range(3), range(3, 30)):
        for number in numbers:
            world.owner.publish(f"doc{number}", "Tea is at four.", metadata={"number": number})
        world.settle()
        metered = world.backend.table = MeteredTable(world.table)
        for _ in ("cold", "warm"):
            with metered.measuring() as usage:
                assert len(world.owner.search("tea", filter={"number": 1})) == 1
        units.append(usage.read_units)
    assert units[0] == units[1]


@pytest.mark.parametrize("before", ["https://old.example", ""])
def test_documents_follow_a_stack_to_another_endpoint(local_world, tmp_path, before):
    world, backend = local_world, local_world.backend
    backend.search_endpoint, backend.open_index = before, backend.open_index if before else None
    for number in range(22):
        world.owner.publish(f"doc{number}", f"Tea is at {number}.")
    world.owner.put("/v1/documents/draft", {"title": "Draft", "text": "Tea."})
    world.pass_time(300)
    backend.search_endpoint = "https://new.example"
    backend.open_index = cache(lambda name: SqliteIndex(tmp_path / f"new-{name}.db"))
    assert world.owner.search("tea") == []
    world.pass_time(300)
    assert {hit["id"] for hit in world.owner.search("tea", limit=50)} == {f"doc{number}" for number in range(22)}
