"""Store search by meaning, and the warm cache behind it."""

import json
import random
from dataclasses import replace

import pytest

from memsteward.domain.items import Put
from memsteward.kernel.backend import WarmCache
from tests.api.test_store import DAY, get, keys, put
from tests.support.faults import FaultyTable


@pytest.fixture
def lin(local_world):
    return local_world.user("lin")


def delete(caller, namespace, key):
    caller.post("/v1/store/delete", {"namespace": namespace, "key": key})


def with_vectors(world):
    return [item for item in world.items() if item.kind == "store_item" and b'"vector"' in item.fields]


def test_a_vector_follows_its_item_from_the_write_to_the_expiry(world, ada):
    written = put(ada, ["a"], "one", {"text": "automobile"}, ttl_seconds=100)
    put(ada, ["a"], "hidden", "automobile", search_text="")
    put(ada, ["a"], "large", "puppy " * 10_000)
    assert keys(ada, query="car") == []
    world.settle()
    assert (keys(ada, query="car"), keys(ada, query="dog")) == (["one"], ["large"])
    assert get(ada, ["a"], "one") == written

    put(ada, ["a"], "large", "teapot")
    assert keys(ada, query="dog") == []
    delete(ada, ["a"], "large")
    world.pass_time(100)
    assert keys(ada, query="car") == with_vectors(world) == []
    [usage] = [json.loads(item.fields) for item in world.items() if item.kind == "store_usage"]
    assert usage["items"] == 1
    assert usage["size"] < 300


def test_a_vector_made_for_an_earlier_value_is_not_kept(local_world, lin, monkeypatch):
    embedder = local_world.backend.open_embedder("hash:256")
    embed = embedder.embed

    def overtaken(texts, purpose):
        monkeypatch.undo()
        put(lin, [], "k", "puppy")
        return embed(texts, purpose)

    put(lin, [], "k", "automobile")
    monkeypatch.setattr(embedder, "embed", overtaken)
    local_world.settle()
    assert (keys(lin, query="car"), keys(lin, query="dog")) == ([], ["k"])


def test_without_the_embedder_a_search_goes_by_words_and_says_so(local_world, lin):
    put(lin, [], "k", "automobile")
    local_world.settle()
    local_world.backend.open_embedder("hash:256").down = True
    page = lin.post("/v1/store/search", {"query": "automobile"})
    assert (len(page["items"]), page["degraded"]) == (1, ["embeddings"])


def as_the_release_writes_it(world):
    """It knows neither vectors nor the usage's changes, and drops both."""
    for item in world.items():
        if item.kind in ("store_item", "store_usage"):
            fields = {
                k: v
                for k, v in json.loads(item.fields).items()
                if k not in ("changes", "index", "vector", "vector_model")
            }
            world.table.write([Put(replace(item, fields=json.dumps(fields).encode(), revision=item.revision[::-1]))])


def test_items_of_the_release_get_their_vectors_after_the_first_search(local_world, lin):
    for number in range(30):
        put(lin, ["a"], f"k{number}", "automobile")
    local_world.pass_time(DAY)
    assert len(keys(lin, query="car")) == 30
    as_the_release_writes_it(local_world)
    assert (keys(lin, query="car"), len(keys(lin, query="automobile"))) == ([], 30)
    local_world.settle()
    assert len(keys(lin, query="car")) == 30


def test_an_agent_searches_its_own_store(local_world, lin):
    support = local_world.with_roles("agent", agent="support", acting_for="lin")
    put(support, [], "debt", "automobile")
    put(lin, [], "common", "automobile")
    local_world.settle()
    assert (keys(support, query="car"), keys(lin, query="car")) == (["debt"], ["common"])


@pytest.mark.parametrize("backwards", [False, True])
def test_no_process_keeps_what_it_read_in_the_middle_of_a_transaction(local_world, lin, backwards):
    backend, table, caches = local_world.backend, FaultyTable(local_world.table), []
    for key in ("deleted", "revised", "renewed"):
        put(lin, [], key, "old", ttl_seconds=100)

    def values_in(cache):
        backend.cache = cache
        return {item["key"]: item["value"] for item in lin.post("/v1/store/search", {})["items"]}

    def read_in_every_process():
        caches.append(WarmCache())
        for cache in caches:
            values_in(cache)

    read_in_every_process()
    backend.table = table
    table.tear(read_in_every_process, backwards=backwards)
    delete(lin, [], "deleted")
    assert all("deleted" not in values_in(cache) for cache in caches)
    put(lin, [], "revised", "new")
    put(lin, [], "added", "new")
    local_world.clock.advance(60)
    get(lin, [], "renewed", refresh_ttl=True)
    table.heal()
    local_world.clock.advance(60)
    assert len(caches) > 4
    assert all(values_in(cache) == {"revised": "new", "added": "new", "renewed": "old"} for cache in caches)


def test_processes_that_lag_by_any_number_of_writes_agree(local_world, lin, monkeypatch):
    monkeypatch.setattr("memsteward.features.store.cache._MANY_ITEMS", 3)
    chance, held, caches = random.Random(1), {}, {lag: WarmCache() for lag in (1, 7, 45)}
    for step in range(1, 91):
        address = chance.choice("ab"), str(chance.randrange(8))
        if address in held and chance.random() < 0.4:
            delete(lin, [address[0]], address[1])
            del held[address]
        else:
            held[address] = put(lin, [address[0]], address[1], step)["value"]
        for cache in [WarmCache(), *(cache for lag, cache in caches.items() if step % lag == 0)]:
            local_world.backend.cache = cache
            for prefix in (["a"], []):
                found = lin.post("/v1/store/search", {"prefix": prefix})["items"]
                wanted = {address: value for address, value in held.items() if prefix in ([], [address[0]])}
                assert {(*item["namespace"], item["key"]): item["value"] for item in found} == wanted


def test_a_cold_search_of_a_large_store_says_that_it_left_words_for_the_next(local_world, lin, monkeypatch):
    monkeypatch.setattr("memsteward.kernel.index.blocks._ANALYSED_CHARACTERS", 15)
    for key in ("old", "new"):
        put(lin, [], key, "green tea")
        local_world.clock.advance(1)
    pages = [lin.post("/v1/store/search", {"query": "tea"}) for _ in range(2)]
    found = [([item["key"] for item in page["items"]], page["degraded"]) for page in pages]
    assert found == [(["new"], ["keywords"]), (["new", "old"], [])]
