import sqlite3
from contextlib import closing

import pytest

from memsteward import Memsteward
from memsteward.local.index_homes import FolderIndexes
from memsteward.runtime.settings import Settings
from tests.support.privacy import in_files
from tests.support.server import eventually

DOCUMENTS = {"first", "second", "third"}


def overwrite_the_middle(file):
    content = file.read_bytes()
    file.write_bytes(content[:8192] + b"\xff" * (len(content) - 8192))


def drop_a_table(file):
    with closing(sqlite3.connect(file)) as db:
        db.execute("DROP TABLE passages")


HARMS = {
    "deleted": lambda file: file.unlink(),
    "emptied": lambda file: file.write_bytes(b""),
    "not a database": lambda file: file.write_bytes(b"not a database" * 99),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:20_000]),
    "overwritten": overwrite_the_middle,
    "a table dropped": drop_a_table,
}


@pytest.fixture
def world(local_world):
    for name in DOCUMENTS:
        local_world.owner.publish(name, f"Wombats of the {name} kind")
    local_world.pass_time(1, steps=2)
    assert search(local_world) == (DOCUMENTS, [])
    return local_world


def index_file(world):
    return next(world.data_dir.glob("passages-*.db"))


def restart(world):
    world.runner.__init__()
    world.backend.open_index = FolderIndexes(world.backend, world.data_dir, Settings(search_kind="embedded"))


def search(world):
    found = world.owner.post("/v1/search", {"query": "wombats", "types": ["document"]})
    return {hit["id"] for hit in found["items"]}, found["degraded"]


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("harm", HARMS)
def test_a_lost_index_is_reported_and_rebuilt(world, harm, restarted):
    HARMS[harm](index_file(world))
    if restarted:
        restart(world)
    assert search(world) == (set(), ["documents"])
    assert world.user("ada").context(query="wombats")["degraded"] == ["documents"]
    world.pass_time(1)
    assert search(world) == (DOCUMENTS, [])


@pytest.mark.parametrize("harm", HARMS)
def test_a_start_rebuilds_it_before_anyone_searches(world, harm):
    HARMS[harm](index_file(world))
    restart(world)
    world.pass_time(1)
    assert search(world) == (DOCUMENTS, [])


def test_it_is_degraded_until_the_last_document_is_back_also_across_a_restart(world):
    index_file(world).unlink()
    world.owner.publish("new", "More wombats")
    world.settle()
    assert search(world)[1] == ["documents"]
    world.runner.sweep()
    assert world.runner.run_job()
    restart(world)
    assert search(world)[1] == ["documents"]
    world.pass_time(1)
    assert search(world) == ({*DOCUMENTS, "new"}, [])


def test_a_rebuild_brings_back_nothing_that_was_erased_or_revoked_meanwhile(world):
    world.owner.publish("personal", "Wombats and zebrafinches", subjects=["zelda"])
    world.settle()
    index_file(world).unlink()
    world.runner.sweep()
    world.owner.post("/v1/documents/first/revoke")
    assert world.erase(world.user("zelda"))["status"] == "completed"
    assert search(world) == (DOCUMENTS - {"first"}, [])
    assert in_files(world.data_dir, "zebrafinch") == []


def test_a_folder_that_was_used_without_search_indexes_and_erases_once_it_is_on(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMSTEWARD_SEARCH_KIND", "none")
    with Memsteward.embedded(tmp_path, embedder="none") as client:
        client.approve_document("care", client.put_document("care", "Wombats dig.").etag)
    monkeypatch.setenv("MEMSTEWARD_SEARCH_KIND", "embedded")
    with Memsteward.embedded(tmp_path, embedder="none") as client:
        client.approve_document("hers", client.put_document("hers", "Wombats doze.", subjects=["zelda"]).etag)
        assert eventually(lambda: {hit.id for hit in client.search("wombats").items} == {"care", "hers"})
        zelda = client.for_user("zelda")
        zelda.wait_for_receipt(zelda.request_erasure())
        assert [hit.id for hit in client.search("wombats").items] == ["care"]
