"""What every release has stored opens whole."""

import base64
import gzip
import json
import tarfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from memsteward.domain.items import Item, Key
from memsteward.errors import UnavailableError
from memsteward.kernel.records import Record, decode
from tests.support.world import Caller, open_world

released = pytest.mark.parametrize("release", sorted(Path(__file__).parent.glob("schema-*")), ids=lambda p: p.name)


def read(release, name):
    return json.loads(gzip.decompress((release / f"{name}.json.gz").read_bytes()))


def with_former_names(data):
    """Exports of 0.1 and 0.2 had what is now `said_in` under another name, while its session lived."""
    if "said_in" not in data:
        return data
    return data | {"source" if "episode_id" in data else "session_origin": data["said_in"]}


def within(old, new):
    """`new` cut down to the fields that `old` has, since a later release may add some."""
    if isinstance(old, dict) and isinstance(new, dict):
        new = with_former_names(new)
        return {name: within(old[name], new[name]) for name in old if name in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(within, old, new))
    return new


@contextmanager
def opened(release, adapter, folder):
    folder.mkdir()
    with tarfile.open(release / "folder.tar.gz") as archive:
        for member in archive:
            (folder / member.name).write_bytes(archive.extractfile(member).read())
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
