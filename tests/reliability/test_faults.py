"""Clients that retry, against a table, an index and models that keep failing. Nothing is lost or doubled."""

import random
import threading

import pytest

from memsteward.domain.items import ConditionFailedError, Page
from memsteward.errors import ThrottledError, UnavailableError
from tests.support.fakes import ScriptedModel
from tests.support.faults import ALWAYS, faulty_index, faulty_table
from tests.support.soak import size


class Storm:
    def __init__(self, world, seed):
        self.world, self._random, self._lock = world, random.Random(seed), threading.Lock()
        self.raging = True
        self.table, index = faulty_table(world), faulty_index(world, settle_seconds=3, write_seconds=10)
        self.rules = [
            self.table.fail(None, ThrottledError("throttled"), when=self.one_in(25), times=ALWAYS),
            self.table.fail("write", ConditionFailedError(), when=self.one_in(8), times=ALWAYS),
            self.table.fail("write", UnavailableError("timed out"), applied=True, when=self.one_in(8), times=ALWAYS),
            self.table.before("query", self.table.delete_partly, when=self.one_in(20), times=ALWAYS),
            index.fail(None, when=self.one_in(3), times=ALWAYS),
        ]
        self.table.query = self._with_empty_pages(self.table.query)
        world.backend.language_model = ScriptedModel(self._moody_model)

    def one_in(self, many):
        def decide(*_):
            with self._lock:
                return self.raging and self._random.randrange(many) == 0

        return decide

    def _with_empty_pages(self, query):
        def sometimes_empty(span, *, limit=None, descending=False):
            start = span.before if descending else span.after
            if start and self.one_in(3)():
                return Page([], start)
            return query(span, limit=2 if self.one_in(2)() else limit, descending=descending)

        return sometimes_empty

    def _moody_model(self, *_):
        if self.one_in(2)():
            raise UnavailableError("The model is down.")
        return "a summary"

    def insist(self, caller, method, path, body=None):
        """One logical request, sent until it is acknowledged, while the background works on."""
        headers = {"Idempotency-Key": str(self._random.random())}
        self.world.backend.open_embedder("hash:256").down = self.one_in(2)()
        for _ in range(200):
            self.world.runner.work()
            self.world.clock.advance(0.5)
            response = caller.send(method, path, body, headers)
            if response.status_code not in (429, 503):
                assert response.is_success, response.text
                return response.json() if response.content else None
        raise AssertionError("never acknowledged")

    def end(self):
        self.raging = False
        self.table.heal()
        self.world.backend.open_embedder("hash:256").down = False
        self.world.pass_time(4 * 3600, steps=16)


@pytest.mark.parametrize("seed", range(size(3, 60)))
def test_no_acknowledged_write_is_lost_or_doubled(local_world, seed):
    world = local_world
    ada, bob = world.user("ada"), world.user("bob")
    storm, said = Storm(world, seed), []
    for number in range(36):
        said.append(f"turn{number}" + " padding" * 50_000 * (number % 12 == 0))
        turns = {"turns": [{"role": "user", "content": said[-1]}]}
        assert storm.insist(ada, "POST", "/v1/sessions/s/turns", turns)["items"] == [{"seq": number + 1}]
        if number % 6 == 0:
            storm.insist(ada, "PUT", "/v1/memories/count", {"value": number})
            storm.insist(ada, "POST", "/v1/sessions/s/archive")
            storm.insist(bob, "PUT", f"/v1/memories/k{number}", {"value": "bobs words"})
            draft = storm.insist(ada, "PUT", "/v1/documents/guide", {"text": f"edition {number}"})
            storm.insist(ada, "POST", "/v1/documents/guide/approve", {"etag": draft["etag"]})
            storm.insist(ada, "POST", "/v1/context", {"budget_tokens": 10**6, "session_id": "s"})
    about = storm.insist(bob, "PUT", "/v1/documents/about", {"text": "bobs words", "subjects": ["bob"]})
    storm.insist(bob, "POST", "/v1/documents/about/approve", {"etag": about["etag"]})
    erasure = storm.insist(bob, "POST", "/v1/erasures")
    world.pass_time(120, steps=40)
    # Jobs that back off may hardly reach the index, so the storm lasts until every kind of fault has struck.
    for _ in range(200):
        if all(rule.fired for rule in storm.rules):
            break
        storm.insist(ada, "POST", "/v1/search", {"query": "edition"})
        world.pass_time(30)
    storm.end()

    assert all(rule.fired for rule in storm.rules)
    assert [turn["content"] for turn in ada.all("/v1/sessions/s/turns")] == said
    assert [version["value"] for version in ada.all("/v1/memories/count/history")] == [30, 24, 18, 12, 6, 0]
    assert ada.get("/v1/episodes/s")["turn_count"] == 31
    assert [(hit["text"], hit["version"]) for hit in ada.search("edition", types=["document"])] == [("edition 30", 6)]
    assert ada.get("/v1/sessions/s/summary")["to_seq"] >= 20
    counts = bob.get(f"/v1/erasures/{erasure['id']}")["receipt"]["counts"]
    assert (counts["memories"], counts["documents"], world.stores("bobs words")) == (6, 1, False)
    # Three large turns of two chunks each, and none that a failed attempt left behind.
    chunks = [item for item in world.items("data") if item.kind == "chunk" and item.key.sort.startswith("sessions#")]
    assert (len(chunks), world.due_now()) == (6, [])
