"""Forgetting follows derivation."""

import pytest

TURN_1 = [{"session_id": "s", "seq": 1}]


@pytest.fixture
def derived(world, ada):
    ada.say("s", "My locker number is 4417.", *(f"Small talk {number}." for number in range(29)))
    ada.remember("locker", "locker 4417", sources=TURN_1)
    ada.remember("unrelated", "likes talk", sources=[{"session_id": "s", "seq": 2}])
    ada.post("/v1/proposals", {"key": "gym", "value": "uses locker 4417", "sources": TURN_1})
    world.settle()
    assert "4417" in ada.get("/v1/sessions/s/summary")["text"]
    assert "4417" in str(ada.search("locker"))


def test_a_cascade_withdraws_at_once_and_the_summary_is_rebuilt_without_the_turn(world, ada, derived):
    ada.delete("/v1/sessions/s/turns/1?cascade=true")
    assert ada.error("GET", "/v1/sessions/s/summary") == ada.error("GET", "/v1/memories/locker") == "not_found"
    reads = [
        ada.all("/v1/memories"),
        ada.all("/v1/proposals"),
        ada.search("locker"),
        ada.context(session_id="s", query="locker"),
    ]
    assert "locker" not in str(reads)
    world.settle()
    assert ada.get("/v1/sessions/s/summary")["from_seq"] == 2
    assert [memory["key"] for memory in ada.all("/v1/memories")] == ["unrelated"]
    assert not world.stores("locker")


def test_without_cascade_the_memory_stays_but_loses_its_excerpt(world, ada, derived):
    ada.delete("/v1/sessions/s/turns/1")
    for _ in ("before the job", "after it"):
        assert ada.get("/v1/memories/locker")["sources"] == [{"session_id": "s", "seq": 1, "excerpt": None}]
        assert ada.all("/v1/proposals") == []
        world.settle()
    assert not world.stores("My locker number")
    assert ada.get("/v1/memories/unrelated")["sources"][0]["excerpt"] == "Small talk 0."


def test_a_sessions_cascade_reaches_history_and_spares_its_successor(world, ada, derived):
    ada.remember("locker", "has no cupboard now")
    ada.delete("/v1/sessions/s?cascade=true")
    ada.say("s", "a new session")
    ada.remember("fresh", "from the new one", sources=TURN_1)
    for _ in ("before the job", "after it"):
        assert sorted(memory["key"] for memory in ada.all("/v1/memories")) == ["fresh", "locker"]
        assert [past["value"] for past in ada.all("/v1/memories/locker/history")] == ["has no cupboard now"]
        world.settle()
    assert not world.stores("locker 4417")


def test_a_withdrawn_key_can_be_written_again_before_the_job_runs(world, ada, derived):
    ada.delete("/v1/sessions/s/turns/1?cascade=true")
    assert ada.remember("locker", "a new one")["version"] == 1
    world.settle()
    assert [past["value"] for past in ada.all("/v1/memories/locker/history")] == ["a new one"]


def test_an_excerpt_outlives_its_sessions_expiry(world, ada, derived):
    world.pass_time(31 * 86_400)
    assert ada.get("/v1/memories/locker")["sources"][0]["excerpt"] == "My locker number is 4417."
    edited = ada.remember("locker", "locker 4418", sources=TURN_1)
    assert (edited["version"], edited["sources"][0]["excerpt"]) == (2, "My locker number is 4417.")


def test_an_edit_keeps_its_sources_or_cites_the_session_that_took_their_id(world, ada, derived):
    world.pass_time(31 * 86_400)
    ada.say("s", "A new session.", "Its second turn.")
    kept = ada.remember("locker", "locker 4418", keep_sources=True)
    cited = ada.remember("unrelated", "likes seconds", sources=[{"session_id": "s", "seq": 2}])
    excerpts = [source["excerpt"] for source in kept["sources"] + cited["sources"]]
    assert excerpts == ["My locker number is 4417.", "Its second turn."]
    ada.delete("/v1/sessions/s/turns/1?cascade=true")
    ada.delete("/v1/sessions/s/turns/2?cascade=true")
    assert [memory["value"] for memory in ada.all("/v1/memories/locker/history")] == ["locker 4418", "locker 4417"]
    assert ada.get("/v1/memories/unrelated")["value"] == "likes talk"


@pytest.mark.parametrize("deleted", ["/v1/sessions/s/turns/2", "/v1/sessions/s"])
def test_a_source_can_be_named_again_though_no_turn_is_there_now(ada, derived, deleted):
    ada.delete(deleted)
    ada.say("s", "One more turn, or the first of a new session.")
    cited = {"session_id": "s", "seq": 2}
    assert ada.remember("unrelated", "edited", sources=[cited])["sources"] == [cited | {"excerpt": None}]
    assert ada.error("PUT", "/v1/memories/other", {"value": 1, "sources": [cited]}) == "invalid_request"


def test_a_cascade_follows_kept_sources(ada, derived):
    ada.remember("locker", "locker 4418", keep_sources=True)
    ada.delete("/v1/sessions/s/turns/1?cascade=true")
    assert ada.error("GET", "/v1/memories/locker") == "not_found"
    assert ada.remember("locker", "a new one", keep_sources=True)["sources"] == []


def test_a_repeated_edit_answers_with_the_sources_that_it_kept(ada, derived):
    edit = "/v1/memories/locker", {"value": "locker 4418", "keep_sources": True}, {"Idempotency-Key": "k"}
    first = ada.put(*edit)
    assert (ada.put(*edit), len(first["sources"])) == (first, 1)


def test_sources_cannot_be_both_kept_and_given(ada, derived):
    body = {"value": 1, "keep_sources": True, "sources": TURN_1}
    assert ada.error("PUT", "/v1/memories/locker", body) == "invalid_request"


def test_a_tombstone_spares_what_cites_the_session_after_it(world, ada):
    whole = [{"session_id": "s"}]
    ada.say("s", "one", "two")
    ada.remember("before", 1, sources=whole)
    ada.delete("/v1/sessions/s/turns/1?cascade=true")
    ada.remember("after", 1, sources=whole)
    ada.post("/v1/proposals", {"key": "after", "value": 2, "sources": whole})
    for _ in ("before the job", "after it"):
        assert [thing["key"] for thing in ada.all("/v1/memories") + ada.all("/v1/proposals")] == ["after", "after"]
        world.settle()


def test_a_forgotten_memory_does_not_come_back_through_a_context_pasted_into_a_turn(world, ada):
    ada.remember("hobby", "keeps bees")
    ada.say("s", ada.context(query="bees")["retrieved"] + "\nHello there.", *["More."] * 29)
    ada.remember("greeted", "said hello", sources=TURN_1)
    ada.post("/v1/sessions/s/archive")
    world.settle()
    ada.delete("/v1/memories/hobby")
    assert "bees" not in str([ada.context(session_id="s", query="hello bees"), ada.all("/v1/memories")])


def test_citing_more_turns_never_pushes_out_the_first(ada):
    ada.say("s", *["again"] * 25)
    for seqs in (range(1, 6), range(6, 26)):
        ada.remember("k", 1, sources=[{"session_id": "s", "seq": seq} for seq in seqs])
    assert [source["seq"] for source in ada.get("/v1/memories/k")["sources"]] == [*range(1, 11), *range(16, 26)]
