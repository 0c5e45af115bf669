"""Memories, store items and documents once they are too many to be read whole."""

import json
import random
from dataclasses import replace

import pytest

from memsteward import limits
from memsteward.domain.items import Put
from memsteward.features.memories.operations import dispute_memory
from memsteward.kernel.backend import WarmCache
from memsteward.kernel.witness import STALE_SECONDS
from memsteward.models.admin import DAY
from memsteward.models.common import as_time
from memsteward.models.memories import DisputeInput
from memsteward.retrieval.index.postings import hashed
from memsteward.retrieval.index.segments import unpack
from tests.support.bulk import remember_many
from tests.support.faults import ALWAYS, faulty_table

pytestmark = pytest.mark.usefixtures("tiny_indexes")
WORDS = ["tea", "kettle", "garden", "violin", "harbour", "tulip", "marble", "comet"]


def of_kind(world, kind):
    return [item for item in world.items("data") if item.kind == kind]


def indexed(world, column):
    segments = [unpack(item.payload) for item in of_kind(world, "index_segment")]
    if column == "terms":
        return {term for segment in segments for term in segment.postings.terms.tolist()}
    return sorted(value for segment in segments for value in segment.rows.columns[column].tolist())


def found(caller, query, **fields):
    return [hit["id"] for hit in caller.search(query, types=["memory"], **fields)]


def with_words(world):
    caller = world.user("ada")
    remember_many(world, "ada", ((word, f"The {word}.", {}) for word in WORDS))
    assert indexed(world, "key") == sorted(WORDS)
    return caller


def as_the_release_leaves_the_catalog(world):
    (item,) = of_kind(world, "memory_catalog")
    fields = json.dumps({"token": "another"}).encode()
    world.table.write([Put(replace(item, fields=fields, revision=item.revision[::-1]))])


def heads_read(world, action):
    table, keys = faulty_table(world), []
    table.before("get_many", lambda: None, when=lambda wanted: keys.extend(wanted))
    table.before(
        "query",
        lambda: pytest.fail("it was read whole"),
        when=lambda span: "memories#" in span.prefix and "head#" in span.prefix,
    )
    action()
    table.heal()
    return sum("head#" in key.sort and "memories#" in key.sort for key in keys)


def test_a_forgotten_memorys_terms_and_vector_leave_the_index(world):
    ada, (term,) = with_words(world), hashed(["violin"])
    assert term in indexed(world, "terms")
    ada.delete("/v1/memories/violin")
    assert "violin" not in found(ada, "violin")
    world.settle()
    assert term not in indexed(world, "terms")
    assert len(indexed(world, "model")) == len(WORDS) - 1
    assert not of_kind(world, "stale_row")


def test_a_replaced_values_terms_leave_without_further_writes(local_world, monkeypatch):
    ada = with_words(local_world)
    monkeypatch.undo()
    ada.remember("tea", "Coffee now.")
    local_world.settle()
    assert hashed(["coffe"])[0] not in indexed(local_world, "terms")
    assert found(ada, "coffee")[0] == "tea"
    local_world.pass_time(STALE_SECONDS)
    assert hashed(["coffe"])[0] in indexed(local_world, "terms")


@pytest.mark.parametrize("how", ["erasure", "withdrawal"])
def test_the_index_goes_with_the_user_or_their_consent(local_world, how):
    ada = with_words(local_world)
    ada.remember("late", "Not yet indexed.")
    if how == "erasure":
        assert local_world.erase(ada)["receipt"]
    else:
        ada.put("/v1/consent", {"memories": False})
        local_world.settle()
    assert not [item for item in local_world.items() if item.kind.startswith(("index_m", "index_seg", "stale"))]


def test_an_exact_match_comes_first_among_memories_that_are_nearly_alike(local_world):
    caller, form = local_world.user("ada"), "Parcel shipped, order n{}"
    remember_many(local_world, "ada", ((f"order-{number}", form.format(number), {}) for number in range(600)))
    assert indexed(local_world, "key")
    wanted = range(0, 600, 60)
    assert [found(caller, form.format(number))[0] for number in wanted] == [f"order-{number}" for number in wanted]


def test_a_cold_process_reads_only_the_heads_that_it_needs(local_world):
    ada, chance = local_world.user("ada"), random.Random(1)
    values = (f"{chance.choice(WORDS)} number {n}" for n in range(400))
    remember_many(local_world, "ada", ((f"k{n}", value, {}) for n, value in enumerate(values)))
    for action, most in [
        (lambda: found(ada, "tulip"), 40),
        (lambda: ada.context(600, query="tulip"), 60),
        (lambda: ada.remember("new", "A new tulip."), 5),
    ]:
        local_world.backend.cache.clear()
        assert heads_read(local_world, action) <= most
    assert heads_read(local_world, lambda: found(ada, "tulip")) > 0
    assert heads_read(local_world, lambda: found(ada, "tulip")) == 0


def test_a_scope_of_the_release_is_served_at_every_step_of_its_migration(local_world, monkeypatch):
    monkeypatch.setattr("memsteward.kernel.index.jobs._HEADS_PER_STEP", 3)
    ada, held = with_words(local_world), set(WORDS)
    old = {item.key for item in of_kind(local_world, "index_segment")}
    as_the_release_leaves_the_catalog(local_world)
    warm = local_world.backend.cache
    for step in range(100):
        for local_world.backend.cache in (WarmCache(), warm):
            assert set(found(ada, " ".join([*WORDS, "added"]), limit=50)) == held
        if step < 4:
            ada.delete(f"/v1/memories/{WORDS[step]}")
            ada.remember(f"new{step}", "Added.")
            held ^= {WORDS[step], f"new{step}"}
        if not local_world.runner.work():
            break
    assert indexed(local_world, "key") == sorted(held)
    assert old.isdisjoint(item.key for item in local_world.items())


def test_processes_that_lag_agree_with_what_was_written(local_world):
    ada, chance, held = local_world.user("ada"), random.Random(2), {}
    caches = {lag: WarmCache() for lag in (1, 4, 30)}
    for step in range(1, 61):
        key = f"k{chance.randrange(12)}"
        if key in held and chance.random() < 0.3:
            ada.delete(f"/v1/memories/{key}")
            del held[key]
        else:
            held[key] = ada.remember(key, f"Tea number {step}.")["value"]
        for _ in range(chance.randrange(5)):
            local_world.runner.work()
        for local_world.backend.cache in [WarmCache(), *(cache for lag, cache in caches.items() if step % lag == 0)]:
            assert {hit["id"]: hit["text"] for hit in ada.search("tea", types=["memory"], limit=50)} == held
    assert indexed(local_world, "key")


def test_a_search_starts_again_when_a_write_overtakes_it(local_world):
    ada = with_words(local_world)
    local_world.backend.cache.clear()
    table = faulty_table(local_world)
    write = table.before(
        "get_many",
        lambda: dispute_memory(local_world.call("ada"), "tulip", DisputeInput(reason="No.")),
        when=lambda keys: any("head#" in key.sort for key in keys),
    )
    assert "tulip" not in found(ada, "tulip")
    assert write.fired


def test_expiry_is_exact_and_a_head_that_native_ttl_took_leaves_the_index(local_world):
    ada = with_words(local_world)
    ada.remember("brief", "A passing comet.", ttl_seconds=60)
    local_world.settle()
    local_world.clock.advance(59.9)
    assert "brief" in found(ada, "passing")
    local_world.clock.advance(0.1)
    assert "brief" not in found(ada, "passing")
    local_world.clock.advance(8 * DAY)
    local_world.table.delete_many([item.key for item in of_kind(local_world, "memory") if b"brief" in item.fields])
    ada.remember("next", "Another.")
    local_world.settle()
    assert indexed(local_world, "key") == sorted([*WORDS, "next"])


def test_an_old_preference_that_bears_on_the_query_is_retrieved_and_system_stays_the_same(local_world):
    ada, preference = local_world.user("ada"), {"kind": "preference"}
    others = ((f"p{n}", f"Likes pattern number {n}.", preference) for n in range(600))
    remember_many(local_world, "ada", [("nuts", "Never any walnuts.", preference), *others])
    asked, other = ada.context(1000, query="walnuts"), ada.context(1000, query="harbour")
    assert "walnuts" in asked["retrieved"]
    assert "walnuts" not in other["retrieved"]
    assert asked["system"] == other["system"]
    assert len(asked["used"]) + len(asked["dropped"]) - 1 + int(asked["dropped"][-1]["id"]) == 601


def test_a_full_index_refuses_only_what_would_make_it_much_larger(local_world, monkeypatch):
    ada = with_words(local_world)
    ada.remember("long", "word " * 400)
    monkeypatch.setattr(limits, "MEMORY_INDEX_BYTES", 10)
    for key in ("new", "tea", "long"):
        assert ada.error("PUT", f"/v1/memories/{key}", {"value": "word " * 500}) == "limit_exceeded"
    ada.remember("long", "word " * 300)
    ada.remember("new", "Short.")


def test_an_erasure_waits_until_a_documents_metadata_has_left_the_index(local_world):
    owner, ada = local_world.owner, local_world.user("ada")
    for name in WORDS:
        owner.publish(name, "A policy.", metadata={"about": name}, subjects=["ada"] * (name == "tea"))
    local_world.settle()
    for _ in ("whole", "indexed"):
        local_world.backend.cache.clear()
        assert [hit["id"] for hit in owner.search("policy", types=["document"], filter={"about": "tea"})] == ["tea"]
        local_world.settle()
    assert '{"about":"tea"}' in indexed(local_world, "metadata")

    table = faulty_table(local_world)
    table.fail("write", when=lambda written: any("index#" in each.key.sort for each in written), times=ALWAYS)
    erasure = local_world.erase(ada)
    local_world.pass_time(600, steps=3)
    assert not owner.get(f"/v1/erasures/{erasure['id']}")["receipt"]
    table.heal()
    local_world.pass_time(3600, steps=4)
    assert owner.get(f"/v1/erasures/{erasure['id']}")["receipt"]
    assert len(indexed(local_world, "metadata")) == len(WORDS) - 1


def test_what_would_outlast_a_request_is_refused_before_it_is_read(local_world, monkeypatch):
    ada, then = with_words(local_world), as_time(local_world.clock()).isoformat()
    local_world.clock.advance(1)
    ada.remember("tea", "Coffee now.")
    assert ada.search("tea", as_of=then)[0]["text"] == "The tea."
    monkeypatch.setattr(limits, "REVISED_SINCE", 0)
    assert ada.error("POST", "/v1/search", {"query": "tea", "as_of": then}) == "limit_exceeded"

    for number in range(20):
        local_world.owner.remember(f"rule{number}", "x" * 260_000, "org", mandatory=True)
    faulty_table(local_world).fail("get_many", when=lambda keys: any("chunk#" in key.sort for key in keys))
    assert ada.error("POST", "/v1/context", {"budget_tokens": 2_000_000}) == "too_large"


def test_the_last_document_leaves_the_index_too(local_world):
    owner = local_world.owner
    owner.publish("only", "A policy.", metadata={"about": "tea"})
    for _ in range(2):
        local_world.settle()
        assert owner.search("policy", types=["document"], filter={"about": "tea"})
    assert indexed(local_world, "metadata")
    owner.delete("/v1/documents/only")
    local_world.settle()
    assert not of_kind(local_world, "index_segment")
    owner.publish("next", "A policy.", metadata={"about": "coffee"})
    local_world.settle()
    assert indexed(local_world, "metadata") == ['{"about":"coffee"}']
