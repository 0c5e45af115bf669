from concurrent.futures import ThreadPoolExecutor

import pytest

from memsteward.kernel.owners import ROOT_SHARDS
from memsteward.workflows.retention import sweep

DAY = 86_400
BOOKKEEPING = {"memory_catalog", "consent_change", "user_name"}


def kinds(world):
    return {item.kind for item in world.items("data")}


def lifetimes(world, **seconds):
    world.owner.patch("/v1/settings", {"lifetimes": seconds})


@pytest.fixture
def stocked(world, ada):
    ada.say("s", *["chatter"] * 30, "x" * 50_000)
    ada.put("/v1/sessions/s/scratch/k", {"value": 1})
    ada.remember("k", "old")
    ada.remember("k", "new " * 2000)
    ada.post("/v1/proposals", {"key": "p", "value": 1})
    world.owner.publish("d", "some text", ttl_seconds=DAY, subjects=["ada"])
    world.settle()


def test_the_sweep_removes_what_is_due_with_all_that_hangs_on_it(world, stocked):
    assert kinds(world) >= {"turn", "summary", "chunk", "memory_version", "document_text", "index_ledger"}
    world.pass_time(366 * DAY, steps=3)
    assert (kinds(world), world.due_now()) == (BOOKKEEPING, [])


def test_a_dry_run_counts_and_touches_nothing(world, ada, stocked):
    world.clock.advance(20 * DAY)
    ada.say("s", "renewed")
    world.settle()
    world.clock.advance(11 * DAY)
    before = world.items()
    report = world.invoke("retention_sweep", {"dry_run": True})
    assert report["due"] == dict.fromkeys(
        ("note", "proposal", "review_entry", "mark", "document", "document_pointer"), 1
    )
    assert world.items() == before


def test_the_sweep_resumes_and_tolerates_overlap(world, ada):
    for number in range(12):
        ada.put(f"/v1/sessions/s{number}", {"ttl_seconds": 1})
    ada.say("kept", "still wanted")
    world.clock.advance(2)
    assert not sweep(world.backend, most_seconds=0).finished
    assert len([item for item in world.items("data") if item.kind == "session"]) == 12
    with ThreadPoolExecutor(3) as pool:
        assert [report.failed for report in pool.map(sweep, [world.backend] * 3)] == [0, 0, 0]
    world.settle()
    assert sorted(item.kind for item in world.items("data")) == ["consent_change", "session", "turn", "user_name"]


def test_the_index_sleeps_on_when_no_passage_is_due(world, ada):
    world.owner.publish("kept", "some text")
    world.owner.put("/v1/documents/draft", {"text": "never approved", "ttl_seconds": 5})
    ada.say("s", "hello")
    world.settle()
    opened = []
    world.backend.open_index = opened.append
    world.pass_time(40 * DAY)
    assert (opened, "turn" in kinds(world), len(world.owner.all("/v1/documents"))) == ([], False, 1)


def test_a_job_whose_message_was_lost_is_driven_again(world, ada, monkeypatch):
    ada.say("s", "private words")
    with monkeypatch.context() as lossy:
        lossy.setattr(world.runner, "notify", lambda *_: None)
        ada.delete("/v1/sessions/s")
    world.settle()
    assert world.stores("private words")
    world.pass_time(1)
    assert not world.stores("private words")


def test_shortening_applies_to_existing_data_and_lengthening_revives_nothing(world, ada):
    ada.remember("old", "first words")
    ada.say("s", "second words")
    world.owner.remember("policy", "stays", "org")
    world.clock.advance(10 * DAY)
    ada.remember("young", "third words")
    lifetimes(world, memory_seconds=5 * DAY, session_idle_seconds=5 * DAY)
    lifetimes(world, memory_seconds=None, session_idle_seconds=100 * DAY)
    assert ([memory["key"] for memory in ada.all("/v1/memories")], ada.all("/v1/sessions")) == (["young"], [])
    ada.remember("new", "fourth words")
    world.settle()
    assert not world.stores("first words")
    assert not world.stores("second words")
    world.pass_time(5 * DAY)
    assert not world.stores("third words")
    assert sorted(hit["id"] for hit in ada.search("words stays")) == ["new", "policy"]


def test_shortening_reaches_users_and_items_beyond_the_first_page(local_world, monkeypatch):
    monkeypatch.setattr("memsteward.kernel.fan_out._USERS_PER_RUN", 1)
    monkeypatch.setattr("memsteward.features.access.jobs._ITEMS_PER_RUN", 2)
    # There are more users than shards, so some shard has a second page.
    for number in range(len(ROOT_SHARDS) + 1):
        for session in ("a", "b", "c"):
            local_world.user(f"user{number}").say(session, "first words")
    local_world.pass_time(3600)
    assert local_world.stores("first words")
    lifetimes(local_world, session_idle_seconds=600)
    local_world.settle()
    assert not local_world.stores("first words")


def test_shortening_the_hard_cap_ends_a_busy_session(world, ada):
    ada.say("s", "one")
    world.clock.advance(2 * DAY)
    ada.say("s", "two")
    lifetimes(world, session_max_seconds=DAY)
    assert ada.error("GET", "/v1/sessions/s") == "not_found"


def test_settings_are_the_tenants_own_and_are_checked(world):
    assert world.owner.error("PATCH", "/v1/settings", {"lifetimes": {"memory_days": 1}}) == "invalid_request"
    lifetimes(world, memory_seconds=60)
    other = world.user("ada", key=world.tenant("other"))
    assert other.get("/v1/settings")["lifetimes"]["memory_seconds"] is None
