import pytest

from memsteward.features.store import records
from tests.support.world import Caller

DAY = 86_400


def put(caller, namespace, key, value, headers=None, **fields):
    return caller.put("/v1/store", {"namespace": namespace, "key": key, "value": value, **fields}, headers)


def get(caller, namespace, key, **fields):
    response = caller.send("POST", "/v1/store/get", {"namespace": namespace, "key": key, **fields})
    assert response.status_code in (200, 404), response.text
    return response.json() if response.is_success else None


def keys(caller, **body):
    return [item["key"] for item in caller.post("/v1/store/search", body)["items"]]


def namespaces(caller, **body):
    return [item["namespace"] for item in caller.post("/v1/store/namespaces", body)["items"]]


def paged(caller, path, **body):
    items = []
    while True:
        page = caller.post(path, body)
        items += page["items"]
        if not page["next"]:
            return items
        body["cursor"] = page["next"]


@pytest.fixture
def lin(local_world):
    return local_world.user("lin")


def test_items_have_versions_and_conditions(ada):
    address = {"namespace": ["a"], "key": "k"}
    first = put(ada, ["a"], "k", 1, {"If-None-Match": "*"})
    second = put(ada, ["a"], "k", {"n": 2.0}, {"If-Match": first["etag"]})
    assert (second["version"], second["created_at"], second["expires_at"]) == (2, first["created_at"], None)
    for stale in ({"If-Match": first["etag"]}, {"If-None-Match": "*"}):
        assert ada.error("PUT", "/v1/store", address | {"value": 3}, stale) == "version_conflict"
    assert ada.error("POST", "/v1/store/delete", address, {"If-Match": first["etag"]}) == "version_conflict"
    assert get(ada, ["a"], "k") == second
    ada.post("/v1/store/delete", address)
    assert ada.error("POST", "/v1/store/delete", address) == "not_found"
    assert put(ada, ["a"], "k", 1)["etag"] != first["etag"]


def test_no_two_addresses_collide_and_keys_hold_no_label(world, ada):
    addresses = [
        (["a", "b"], "c"),
        (["a"], "b/c"),
        (["a#b"], "c"),
        (["ab"], "c"),
        ([], "c"),
        (["é\0", "ada@x.io"], "c"),
    ]
    for number, (namespace, key) in enumerate(addresses):
        put(ada, namespace, key, number)
    assert [get(ada, *address)["value"] for address in addresses] == list(range(len(addresses)))
    assert sorted(keys(ada, prefix=["a"])) == ["b/c", "c"]
    assert not any("ada@x.io" in repr(item.key) for item in world.items())
    assert keys(world.user("bob")) == []


def test_the_deepest_namespace_and_the_largest_value_fit(world, ada):
    namespace, value = [f"{n:02d}" + "é" * 255 for n in range(20)], "old" + "x" * 262_000
    put(ada, namespace, "k", value, search_text="\0" * 32_000)
    assert ada.post("/v1/store/search", {"prefix": namespace})["items"][0]["value"] == value
    put(ada, namespace, "k", "small")
    world.settle()
    assert not world.stores("oldxxx")
    assert ada.error("PUT", "/v1/store", {"namespace": [], "key": "k", "value": "x" * 262_145}) == "too_large"
    assert ada.error("PUT", "/v1/store", {"namespace": ["a"] * 21, "key": "k", "value": 1}) == "limit_exceeded"


def test_without_a_user_or_consent_nothing_is_stored(local_world):
    body = {"namespace": ["a"], "key": "k", "value": "canary"}
    assert local_world.owner.error("PUT", "/v1/store", body) == "user_required"
    assert local_world.owner.error("POST", "/v1/store/search", {}) == "user_required"
    unasked = local_world.user("bob", consent=False)
    assert unasked.error("PUT", "/v1/store", body) == "consent_required"
    assert (keys(unasked), namespaces(unasked), get(unasked, ["a"], "k")) == ([], [], None)
    staff = local_world.with_roles("admin", "maintainer", "privacy", acting_for="bob")
    assert staff.error("POST", "/v1/store/search", {}) == "forbidden"
    assert not local_world.stores("canary")


def test_withdrawing_consent_hides_at_once_and_purges(world, ada):
    put(ada, ["a"], "k", "canary" * 10_000)
    put(ada, ["a"], "brief", "canary", ttl_seconds=5)
    ada.put("/v1/consent", {"memories": False})
    ada.put("/v1/consent", {"memories": True})
    assert keys(ada) == []
    assert "store_item" not in {record["type"] for record in ada.all("/v1/export")}
    assert world.stores("canary")
    world.pass_time(10)
    assert not world.stores("canary")
    assert not [item for item in world.items() if item.kind.startswith("store")]


def test_erasure_counts_and_removes_items(world, ada):
    put(ada, ["a"], "k", "canary")
    put(world.user("bob"), ["a"], "k", "kept")
    assert world.erase(ada)["receipt"]["counts"]["store_items"] == 1
    assert not world.stores("canary")
    assert world.stores("kept")


def test_items_expire_only_on_request(world, ada):
    put(ada, ["kept"], "k", 1)
    put(ada, ["brief"], "k", "canary", ttl_seconds=100)
    world.clock.advance(99)
    assert get(ada, ["brief"], "k", refresh_ttl=True)["version"] == 1
    world.pass_time(99)
    assert keys(ada, prefix=["brief"], refresh_ttl=True) == ["k"]
    world.clock.advance(99)
    assert get(ada, ["brief"], "k")
    world.clock.advance(1)
    assert (get(ada, ["brief"], "k"), namespaces(ada)) == (None, [["kept"]])
    world.pass_time(1000 * DAY)
    assert not world.stores("canary")
    assert get(ada, ["kept"], "k")


def test_a_search_renews_what_it_returns_and_no_more(local_world, lin):
    for number in range(20):
        put(lin, [], str(number), "x" * 32_000, ttl_seconds=100, search_text="\0" * 32_000)
    local_world.clock.advance(50)
    renewed = keys(lin, limit=18, refresh_ttl=True)
    local_world.clock.advance(50)
    assert keys(lin) == renewed
    assert len(renewed) == 18


def test_half_a_surrogate_pair_is_kept_in_a_value_and_refused_elsewhere(lin):
    put(lin, ["a"], "k", {"\ud83d": "tea \ud83d"})
    assert lin.post("/v1/store/search", {"query": "tea"})["items"][0]["value"] == {"\ud83d": "tea \ud83d"}
    for field in ({"key": "\ud83d"}, {"namespace": ["\ud83d"]}, {"search_text": "\ud83d"}):
        assert lin.error("PUT", "/v1/store", {"namespace": [], "key": "k", "value": 1} | field) == "invalid_request"


def test_items_never_enter_a_context_or_the_memories(lin):
    put(lin, ["a"], "tea", "prefers oolong")
    assert "oolong" not in str(lin.context(query="oolong"))
    assert lin.search("oolong") == lin.all("/v1/memories") == []


@pytest.mark.parametrize("field", ["namespace", "key", "value", "search_text"])
def test_credentials_are_refused(lin, field):
    secret = "AKIA" + "Q" * 16
    body = {"namespace": ["a"], "key": "k", "value": 1} | {field: [secret] if field == "namespace" else secret}
    assert lin.error("PUT", "/v1/store", body) == "secret_detected"


def test_filters_reach_into_the_value(lin):
    put(lin, ["a"], "one", {"n": 9, "who": {"name": "Ada", "age": 36}})
    put(lin, ["a"], "two", {"n": 10, "tags": ["x"]})
    put(lin, ["a"], "text", "no fields")
    assert keys(lin, filter={"n": {"$gt": 9}}) == keys(lin, filter={"tags": ["x"]}) == ["two"]
    assert keys(lin, filter={"who": {"age": {"$in": [36]}}}) == keys(lin, filter={"tags": None}) == ["one"]
    assert lin.error("POST", "/v1/store/search", {"filter": {"who": {"age": {"$like": 1}}}}) == "invalid_request"


def test_a_query_ranks_by_keywords(local_world, lin):
    values = {"both": "green teas", "one": "green door", "none": "coffee"}
    for key, text in values.items():
        put(lin, ["a"], key, {"green": text})
        local_world.clock.advance(1)
    put(lin, ["a"], "hidden", "green tea", search_text="")
    assert keys(lin, query="Green tea") == ["both", "one"]
    assert keys(lin, query="Green tea", include_unmatched=True) == ["both", "one", "hidden", "none"]
    assert keys(lin, offset=1, limit=2) == ["none", "one"]


def test_pages_skip_nothing_when_items_are_deleted_between_them(lin):
    for number in range(7):
        put(lin, ["a", str(number)], str(number), "tea " * number)
    assert len({item["key"] for item in paged(lin, "/v1/store/search", query="tea", limit=2)}) == 6
    assert [item["namespace"][1] for item in paged(lin, "/v1/store/namespaces", limit=2)] == list("0123456")
    first = lin.post("/v1/store/search", {"limit": 3})
    for item in first["items"]:
        lin.post("/v1/store/delete", {"namespace": item["namespace"], "key": item["key"]})
    assert len(keys(lin, cursor=first["next"])) == 4
    for path in ("search", "namespaces"):
        assert lin.error("POST", f"/v1/store/{path}", {"cursor": "é!"}) == "invalid_request"


def test_namespaces_match_patterns(lin):
    for namespace in (["a", "x", "1"], ["a", "y", "1"], ["a", "*"], ["b", "x"]):
        put(lin, namespace, "k", 1)
    assert namespaces(lin, prefix=[None, "x"]) == [["a", "x", "1"], ["b", "x"]]
    assert namespaces(lin, prefix=["a", "*"]) == [["a", "*"]]
    assert namespaces(lin, suffix=["y", None]) == [["a", "y", "1"]]
    assert namespaces(lin, max_depth=1) == [["a"], ["b"]]


def test_a_retried_write_applies_once(lin):
    headers = {"Idempotency-Key": "one", "If-None-Match": "*"}
    assert put(lin, ["a"], "k", 1, headers) == put(lin, ["a"], "k", 1, headers)
    assert lin.error("PUT", "/v1/store", {"namespace": ["a"], "key": "k", "value": 2}, headers) == "conflict"
    for _ in range(2):
        lin.post("/v1/store/delete", {"namespace": ["a"], "key": "k"}, {"Idempotency-Key": "two"})


def test_a_repeated_put_does_not_get_a_later_writers_etag(world, ada):
    address, once = {"namespace": ["a"], "key": "k"}, {"Idempotency-Key": "k"}
    body = address | {"value": {"canary": 1.0}, "ttl_seconds": 600, "search_text": "canary"}
    first = ada.put("/v1/store", body, once)
    world.clock.advance(5)
    put(ada, ["a"], "k", "later")
    assert ada.put("/v1/store", body, once) == first
    ada.post("/v1/store/delete", address)
    assert ada.put("/v1/store", body, once) == first
    assert not world.stores("canary")


def test_the_largest_items_can_be_refreshed_together(lin):
    escaped = "\x01"
    for key in range(15):
        fields = {"ttl_seconds": 600, "search_text": escaped * 32_000}
        put(lin, [escaped * 512] * 20, str(key), "x" * 32_000, **fields)
    page = lin.post("/v1/store/search", {"refresh_ttl": True, "include_values": False})
    assert len(page["items"]) == 15


def test_the_limits_count_what_is_held(local_world, lin, monkeypatch):
    monkeypatch.setattr(records, "MOST_ITEMS", 2)
    monkeypatch.setattr(records, "MOST_BYTES", 2000)
    put(lin, [], "a", 1)
    put(lin, [], "b", 1, ttl_seconds=5)
    assert lin.error("PUT", "/v1/store", {"namespace": [], "key": "c", "value": 1}) == "limit_exceeded"
    assert lin.error("PUT", "/v1/store", {"namespace": [], "key": "a", "value": "x" * 2000}) == "limit_exceeded"
    local_world.pass_time(5)
    for _ in range(3):
        put(lin, [], "c", "x" * 1200)


def test_an_export_loads_once_and_keeps_its_expiry(world, ada):
    put(ada, ["a"], "kept", {"n": 1.0}, search_text="words")
    put(ada, ["a"], "long", 2, ttl_seconds=100)
    put(ada, ["a"], "brief", 3, ttl_seconds=10)
    exported = [record for record in ada.all("/v1/export") if record["type"] == "store_item"]
    world.clock.advance(50)
    assert Caller(world.key, "cy").post("/v1/import", {"records": exported})["skipped"] == {"consent_required": 3}
    bob = world.user("bob")
    assert bob.post("/v1/import", {"records": exported}) == {"imported": 2, "skipped": {"expired": 1}}
    assert bob.post("/v1/import", {"records": exported})["skipped"] == {"expired": 1, "exists": 2}
    for key in ("kept", "long"):
        assert get(bob, ["a"], key) | {"etag": None} == get(ada, ["a"], key) | {"etag": None}
