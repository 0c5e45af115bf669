import base64
import hashlib
import json
import random
from dataclasses import replace

import pytest

from memsteward.domain.items import Put
from memsteward.kernel import jobs
from memsteward.models.checkpoints import DATA_BYTES

S = "/v1/sessions/s"
C = f"{S}/checkpoints"


def b64(data):
    return base64.b64encode(data).decode()


def put(caller, name, data=b"state", **fields):
    caller.put(C, {"framework": "f", "id": name, "data": b64(data), **fields})


def write(caller, name, data=b"work", headers=None, **fields):
    caller.post(f"{C}/writes", {"framework": "f", "id": name, "data": b64(data), **fields}, headers)


def get(caller, **fields):
    response = caller.send("POST", f"{C}/get", {"framework": "f", **fields})
    assert response.status_code in (200, 404), response.text
    return response.json() if response.is_success else None


def ids(caller, **fields):
    return [item["id"] for item in caller.post(f"{C}/list", {"framework": "f", **fields})["items"]]


def delete(caller, *names, headers=None):
    caller.post(f"{C}/delete", {"framework": "f", "checkpoints": [{"id": name} for name in names]}, headers)


def upload(caller, data):
    return caller.post(f"{S}/blobs", {"data": b64(data)})["digest"]


@pytest.fixture
def lin(local_world):
    return local_world.user("lin", consent=False)


def test_the_latest_is_the_greatest_id_whatever_the_order_of_arrival(ada):
    for name in "bdac":
        put(ada, name, name.encode())
    put(ada, "z", namespace="child")
    put(ada, "y", framework="other")
    assert (get(ada)["id"], get(ada, id="a")["data"]) == ("d", b64(b"a"))
    assert (ids(ada), ids(ada, namespace="", before="c")) == (list("zdcba"), list("ba"))
    delete(ada, "d", "c", "absent", "d")
    assert get(ada)["id"] == "b"
    delete(ada, "a", "b")
    assert (get(ada), ids(ada)) == (None, ["z"])


def test_lists_are_paged(lin):
    for name, namespace in (("a", ""), ("b", ""), ("b", "child")):
        put(lin, name, namespace=namespace)
    first = lin.post(f"{C}/list", {"framework": "f", "limit": 1, "include_data": False})
    assert first["items"][0]["data"] is None
    assert ids(lin, cursor=first["next"]) == ["b", "a"]
    assert lin.error("POST", f"{C}/list", {"framework": "f", "cursor": "AAAA"}) == "invalid_request"


def test_reading_the_latest_reads_no_more_as_the_thread_grows(local_world, lin, monkeypatch):
    def items_read():
        counts, query, read = [], local_world.table.query, local_world.table.get
        with monkeypatch.context() as patch:
            patch.setattr(local_world.table, "get", lambda key: counts.append(1) or read(key))
            patch.setattr(
                local_world.table, "query", lambda *a, **k: counts.append(len((p := query(*a, **k)).items)) or p
            )
            assert get(lin)["writes"]
        return counts

    measured = []
    for number in range(60):
        put(lin, f"{number:03d}")
        write(lin, f"{number:03d}")
        if number in (1, 59):
            measured.append(items_read())
    assert measured[0] == measured[1] != []


def test_writes_may_come_first_and_apply_once(ada):
    for _ in range(2):
        write(ada, "a", b"one", {"Idempotency-Key": "k"})
    assert get(ada, id="a") is None
    put(ada, "a")
    write(ada, "a", b"two")
    assert [each["data"] for each in get(ada)["writes"]] == [b64(b"one"), b64(b"two")]


def test_the_largest_data_and_writes_come_back_in_pages(lin):
    pieces = [random.Random(seed).randbytes(DATA_BYTES) for seed in range(6)]
    put(lin, "a", pieces[0])
    for piece in pieces[1:]:
        write(lin, "a", piece)
    checkpoint = get(lin)
    found, cursor = [checkpoint, *checkpoint["writes"]], checkpoint["writes_next"]
    assert cursor
    while cursor:
        page = lin.post(f"{C}/writes/list", {"framework": "f", "id": "a", "cursor": cursor})
        found, cursor = found + page["items"], page["next"]
    assert [base64.b64decode(each["data"]) for each in found] == pieces


def test_bad_input_is_refused_and_makes_no_session(lin):
    body = {"framework": "f", "id": "a", "data": ""}
    assert lin.error("PUT", C, body | {"data": "not base64 é"}) == "invalid_request"
    assert lin.error("PUT", C, body | {"data": b64(bytes(DATA_BYTES + 1))}) == "too_large"
    assert lin.error("PUT", C, body | {"namespace": "\ud83d"}) == "invalid_request"
    assert lin.error("PUT", C, body | {"blobs": ["0" * 64]}) == "conflict"
    assert lin.error("POST", f"{C}/writes", body | {"blobs": ["0" * 64]}) == "conflict"
    delete(lin, "a")
    assert lin.all("/v1/sessions") == []


def test_a_blob_goes_with_the_last_thing_that_names_it(world, ada):
    content = b"canary" * 100_000
    digest = upload(ada, content)
    assert digest == upload(ada, content) == hashlib.sha256(content).hexdigest()
    put(ada, "a", blobs=[digest])
    put(ada, "b", blobs=[digest])
    write(ada, "c", blobs=[digest])
    assert not any(digest in item.key.sort for item in world.items())
    for drop in (lambda: delete(ada, "a"), lambda: put(ada, "b"), lambda: delete(ada, "c")):
        assert ada.post(f"{S}/blobs/get", {"digest": digest})["data"] == b64(content)
        drop()
        world.settle()
    assert not world.stores("canary")


def test_a_blob_collected_during_a_write_fails_that_write(local_world, lin, monkeypatch):
    digest = upload(lin, b"bytes")
    put(lin, "a", blobs=[digest])
    delete(lin, "a")
    commit = local_world.table.write

    def collect_first(operations):
        monkeypatch.setattr(local_world.table, "write", commit)
        for job in [item for item in local_world.items() if item.kind == "collect_blobs"]:
            jobs.run(local_world.backend, job.key)
        commit(operations)

    monkeypatch.setattr(local_world.table, "write", collect_first)
    assert lin.error("PUT", C, {"framework": "f", "id": "b", "data": "", "blobs": [digest]}) == "conflict"


def test_a_checkpoint_with_more_writes_than_a_transaction_holds_is_deleted_once(local_world, lin):
    put(lin, "a")
    for _ in range(130):
        write(lin, "a", b"canary")
    delete(lin, "a", headers={"Idempotency-Key": "k"})
    assert not local_world.stores("canary")
    put(lin, "a")
    delete(lin, "a", headers={"Idempotency-Key": "k"})
    assert get(lin)["writes"] == []


def fill(caller):
    put(caller, "a", b"canary" * 10_000, blobs=[upload(caller, b"canary")], parent_id="p", metadata={"n": 1.0})
    write(caller, "a", b"canary")


def test_checkpoints_renew_the_session_and_expire_with_it(world, ada):
    ada.put(S, {"ttl_seconds": 100})
    fill(ada)
    for renew in (lambda: put(ada, "b"), lambda: write(ada, "b")):
        world.pass_time(99)
        renew()
    world.clock.advance(99)
    assert ids(ada) == ["b", "a"]
    world.clock.advance(1)
    assert get(ada) is None
    put(ada, "0")
    assert (ids(ada), get(ada)["id"]) == (["0"], "0")
    world.settle()
    assert not world.stores("canary")


def test_deletion_and_erasure_take_everything(world, ada):
    bob = world.user("bob")
    fill(ada)
    assert get(bob) is None
    ada.delete(S)
    assert get(ada) is None
    fill(bob)
    counts = world.erase(bob)["receipt"]["counts"]
    assert [counts[name] for name in ("checkpoints", "checkpoint_writes", "checkpoint_blobs")] == [1, 1, 1]
    assert not world.stores("canary")


def test_turns_still_sort_last_and_a_context_holds_only_them(local_world, lin):
    lin.say("s", "hello")
    fill(lin)
    parts = [item for item in local_world.items("data") if item.key.sort.startswith("sessions#part#")]
    assert max(parts, key=lambda item: item.key.sort).kind == "turn"
    assert all(item.ttl for item in parts)
    assert lin.context(session_id="s")["messages"] == [{"role": "user", "content": "hello"}]


def test_an_export_loads_once_into_its_own_session_without_renewing_it(world, ada):
    fill(ada)
    exported = [record for record in ada.all("/v1/export") if record["type"] != "consent"]
    world.clock.advance(1000)
    bob, cy = world.user("bob"), world.user("cy")
    assert bob.post("/v1/import", {"records": exported}) == {"imported": 4, "skipped": {}}
    assert bob.post("/v1/import", {"records": exported}) == {"imported": 0, "skipped": {"exists": 4}}
    assert get(bob) == get(ada)
    assert bob.get(S)["expires_at"] == ada.get(S)["expires_at"]
    put(cy, "0")
    assert cy.post("/v1/import", {"records": exported})["imported"] == 0
    assert ids(cy) == ["0"]


def test_the_first_page_is_right_after_late_arrivals_deletions_and_rewrites(lin):
    chance, held = random.Random(3), set()
    for step in range(1, 160):
        roll = chance.random()
        if roll < 0.2 and held:
            gone = sorted(name for name, space in held if not space)[-chance.randint(1, 10) :][:3]
            delete(lin, *gone or ["absent"])
            held -= {(name, "") for name in gone}
        else:
            name = f"{2 * step - (chance.randrange(12) if roll < 0.3 else 0) + 20:04d}"
            namespace = "inner" if chance.random() < 0.15 else ""
            put(lin, name, namespace=namespace)
            held.add((name, namespace))
        for namespace, limit in (("", chance.choice([1, 3, 12])), (None, 2)):
            wanted = sorted((name for name, space in held if namespace in (None, space)), reverse=True)
            page = lin.post(f"{C}/list", {"framework": "f", "namespace": namespace, "limit": limit})
            assert [item["id"] for item in page["items"]] == wanted[:limit]
            assert bool(page["next"]) == (len(wanted) > limit)


def test_checkpoints_that_release_0_1_stored_without_links_are_listed(local_world, lin):
    for name, namespace in (("02", ""), ("04", ""), ("03", "inner")):
        put(lin, name, namespace=namespace)
    put(lin, "99", framework="other")
    for item in local_world.items():
        fields = json.loads(item.fields)
        if item.kind == "checkpoint_latest":
            fields = {"id": fields["id"]}
        elif item.kind == "checkpoint_entry":
            fields.pop("earlier", None)
        else:
            continue
        local_world.table.write([Put(replace(item, fields=json.dumps(fields).encode()))])
    assert (ids(lin), ids(lin, namespace="inner"), get(lin)["id"]) == (["04", "03", "02"], ["03"], "04")

    later = [str(number) for number in range(10, 30)]
    for name in ("01", *later):
        put(lin, name, namespace="inner")
    assert ids(lin, limit=3) == ["29", "28", "27"]
    deletion = {"framework": "f", "checkpoints": [{"id": name, "namespace": "inner"} for name in later[1:]]}
    lin.post(f"{C}/delete", deletion)
    assert ids(lin, namespace="inner", limit=3) == ["10", "03", "01"]
    assert ids(lin, limit=3) == ["10", "04", "03"]
