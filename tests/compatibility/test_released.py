"""What every release has stored opens whole."""

import base64
import json
from contextlib import contextmanager
from pathlib import Path

import pytest

from memsteward.domain.items import Delete, Item, Key
from memsteward.domain.receipts import why_invalid
from memsteward.errors import UnavailableError
from memsteward.features.claims.records import Mark
from memsteward.kernel.records import Record, decode
from memsteward.workflows.erasure.tenants import replay_erasures
from tests.compatibility import studio
from tests.compatibility.files import read, unpack_data_folder, within
from tests.support.kinds import KINDS
from tests.support.world import Caller, open_world

released = pytest.mark.parametrize("release", sorted(Path(__file__).parent.glob("schema-*")), ids=lambda p: p.name)
since_0_3 = pytest.mark.parametrize(
    "release", [path.parent for path in sorted(Path(__file__).parent.glob("*/studio.json.gz"))], ids=lambda p: p.name
)


@contextmanager
def opened(release, adapter, folder):
    unpack_data_folder(release, folder)
    with open_world(folder, adapter, tenant="bystander") as world:
        for table, item in read(release, "tables") if adapter == "dynamodb" else ():
            payload = {"payload": {"B": base64.b64decode(item["payload"]["B"])}} if "payload" in item else {}
            world.table._client.put_item(TableName=table, Item=item | payload)
        world.clock.now = read(release, "expected").get("now", world.clock.now)
        yield world


@released
@pytest.mark.parametrize("adapter", ["sqlite", "dynamodb"])
def test_stored_data_opens_whole(release, adapter, tmp_path):
    expected = read(release, "expected")
    with opened(release, adapter, tmp_path / "data") as world:
        user = Caller(expected["key"], expected["user"])
        for method, path, body, answer in expected["answers"]:
            assert within(answer, user.ok(method, path, body)) == answer, path
        assert {hit["id"] for hit in user.search("automobile")} >= {"vehicle", "about"}
        assert {hit["type"] for hit in user.search("zqxmarker", limit=50)} == {"memory", "episode", "document"}

        assert world.stores("to be purged")
        world.pass_time(1)
        assert not world.stores("to be purged")
        erasure = user.post("/v1/erasures")
        world.settle()
        assert user.get(f"/v1/erasures/{erasure['id']}")["receipt"]["counts"]["turns"] == 12
        assert not world.stores(expected["user"])


@pytest.mark.parametrize("later", sorted(Path(__file__).parent.glob("*/later.json.gz")), ids=lambda p: p.parent.name)
@pytest.mark.parametrize("adapter", ["sqlite", "dynamodb"])
def test_what_was_learnt_indexed_withheld_and_held_stays_so(later, adapter, tmp_path):
    key = read(later.parent, "expected")["key"]
    with opened(later.parent, adapter, tmp_path / "data") as world:
        grace, officer = Caller(key, "grace"), Caller(key, "held")
        for user, path, answer in read(later.parent, "later"):
            assert within(answer, Caller(key, user).get(path)) == answer, path
        assert grace.search("topic123")[0]["id"] == "note-123"
        said = {hit["text"]: hit["superseded"] for hit in grace.search("Berlin Lisbon peanuts", types=["episode"])}
        assert said == {"I live in Berlin": True, "I moved to Lisbon": False}
        assert "Owes" not in json.dumps(grace.search("Owes 40 euros"))

        (hold,) = officer.all("/v1/holds")
        assert world.stores("zebrafinch")
        officer.delete(f"/v1/holds/{hold['id']}")
        world.pass_time(1)
        assert not world.stores("zebrafinch")


def answer_to(release, path_start):
    return next(answer for _, path, _, answer in read(release, "expected")["answers"] if path.startswith(path_start))


@released
def test_its_export_imports(release, local_world):
    ada = local_world.user("ada", consent=False)
    ada.post("/v1/import", {"records": answer_to(release, "/v1/export")["items"]})
    local_world.settle()
    memories = {memory["key"]: memory["value"] for memory in answer_to(release, "/v1/memories")["items"]}
    assert {memory["key"]: memory["value"] for memory in ada.all("/v1/memories")} == memories
    assert {hit["type"] for hit in ada.search("zqxmarker", limit=50)} == {"memory", "episode"}


@since_0_3
def test_its_receipt_verifies(release):
    receipt, key = answer_to(release, "/v1/erasures/")["receipt"], read(release, "studio")["receipt_key"]
    assert why_invalid(receipt, key) is None
    assert why_invalid(receipt | {"counts": {"turns": 1}}, key)


@since_0_3
def test_every_new_kind_is_kept_and_can_be_read(release, tmp_path):
    with opened(release, "sqlite", tmp_path / "data") as world:
        items = [item for item in world.items() if item.kind in studio.NEW_KINDS]
        assert {decode(KINDS[item.kind].record, item).record.KIND for item in items} == studio.NEW_KINDS


def without_cursor_text(answer):
    """A cursor is opaque and is not stored, so only its presence must last."""
    return answer | {"next": bool(answer.get("next"))}


@since_0_3
@pytest.mark.parametrize("adapter", ["sqlite", "dynamodb"])
def test_guesses_gifts_parts_and_usage_keep_their_meaning(release, adapter, tmp_path):
    kept = read(release, "studio")
    with opened(release, adapter, tmp_path / "data") as world:
        owner, mia, noor = (Caller(kept["key"], user) for user in (None, "mia", "noor"))
        assert owner.get("/v1/usage")["days"][0]["requests"] >= kept["usage"]["days"][0]["requests"] > 0
        for user, path, answer in kept["answers"]:
            found = within(answer, Caller(kept["key"], user).get(path))
            assert without_cursor_text(found) == without_cursor_text(answer), path
        cursor = owner.get("/v1/documents/handbook")["next"]
        assert owner.get(f"/v1/documents/handbook?cursor={cursor}")["text"] == studio.PARTS[1]
        studio.accept_tokens(world)
        assert Caller(studio.TOKEN).error("GET", "/v1/memories") == "unauthenticated"

        world.backend.search_endpoint, world.backend.index_sleeps = studio.INDEX_URL, True
        world.pass_time(600)
        assert not {item.kind for item in world.items()} & studio.NEW_JOBS
        found = json.dumps(mia.search("diabetes heron42 oboe bees", limit=50))
        assert [word for word in ("diabetes", "heron42", "oboe", "bees") if word in found] == ["bees"]
        (guess,) = [entry for entry in mia.all("/v1/withheld") if "worse" in entry["text"]]
        mia.delete(f"/v1/withheld/{guess['id']}")
        assert "worse" in json.dumps(mia.search("diabetes"))

        assert [hit["id"] for hit in noor.search("lifejacket", types=["document"])] == ["handbook"]
        *_, finished = (studio.send_part(owner, "unfinished", number) for number in (1, 2))
        assert finished["sha256"] == owner.get("/v1/documents/handbook")["sha256"]
        reworded = {"title": "Again", "text": studio.ERASED_TEXT + " Noted.", "folder": "staff"}
        assert "an erasure removed" in owner.put("/v1/documents/again", reworded)["warnings"][0]
        assert owner.error("PUT", "/v1/documents/appraisal", reworded) == "user_erased"

        assert [memory["key"] for memory in noor.all(f"/v1/memories?scope={studio.PROJECT}")] == ["database"]
        mia.post("/v1/erasures")
        world.settle()
        assert not any(map(world.stores, ("Postgres", "RabbitMQ", "Tuesdays")))
        assert owner.all("/v1/review") == []


@since_0_3
def test_its_ledger_of_deletes_is_repeated_in_an_older_table(release, tmp_path):
    with opened(release, "sqlite", tmp_path / "data") as world:
        mia = Caller(read(release, "studio")["key"], "mia")
        world.table.write([Delete(item.key) for item in world.items("data") if item.kind == Mark.KIND])
        assert "diabetes" in json.dumps(mia.search("diabetes"))
        replay_erasures(world.backend)
        world.settle()
        assert "diabetes" not in json.dumps(mia.search("diabetes"))


def test_an_older_item_is_upgraded_on_read_and_a_newer_one_refused():
    class Renamed(Record):
        KIND = "renamed"
        UPGRADES = (lambda fields, _: {"new": fields["old"]},)
        new: int

    def item(schema):
        return Item(Key("data", "p", "s"), "r", "renamed", schema, b'{"old":7}')

    assert decode(Renamed, item(1)).record.new == 7
    with pytest.raises(UnavailableError, match="newer release"):
        decode(Renamed, item(3))
