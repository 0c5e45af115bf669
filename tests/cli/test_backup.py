import httpx
import pytest

from memsteward.adapters.sqlite_table import SqliteTable
from tests.support.command_line import command_line
from tests.support.privacy import in_files
from tests.support.server import eventually, running_server


@pytest.fixture
def backup(local_world, monkeypatch, capsys):
    run = command_line(local_world, monkeypatch, capsys)
    return lambda target, **how: run("backup", target, "--data-dir", local_world.data_dir, **how)


@pytest.fixture
def target(tmp_path_factory):
    return tmp_path_factory.mktemp("backups") / "Monday's #1?"


def test_serve_opens_a_backup_of_one_moment(local_world, backup, target, monkeypatch):
    world, copy_table = local_world, SqliteTable.copy_to
    world.user("ada").remember("pet", "A quokka")
    world.user("zelda").remember("pet", "An axolotl")
    world.owner.publish("kept", "Feed the wombats")
    world.owner.publish("removed", "Brush the wombats")
    world.owner.publish("revised", "Weigh the wombats")
    receipt = world.erase(world.user("zelda"))["receipt"]

    def copy_and_carry_on(table, path):
        copy_table(table, path)
        world.owner.publish("later", "Wombats and zebrafinches")
        world.owner.publish("revised", "Weigh the zebrafinches")
        world.owner.delete("/v1/documents/removed")
        world.settle()

    monkeypatch.setattr(SqliteTable, "copy_to", copy_and_carry_on)
    backup(target)
    assert in_files(target, "zebrafinch") == in_files(target, "axolotl") == []
    assert {file.stat().st_mode & 0o077 for file in (target, *target.iterdir())} == {0}
    assert (target / "receipt-key.pem").read_bytes() == (world.data_dir / "receipt-key.pem").read_bytes()

    with running_server(target) as server, httpx.Client(base_url=server.url, headers=world.owner.headers) as http:
        assert http.get("/v1/memories/pet", headers={"Memory-User": "ada"}).json()["value"] == "A quokka"
        assert http.get(f"/v1/erasures/{receipt['erasure_id']}").json()["receipt"] == receipt

        def found():
            return {hit["id"] for hit in http.post("/v1/search", json={"query": "wombats"}).json()["items"]}

        # The version that had left the index is indexed again, and the later delete is repeated.
        assert eventually(found) == {"kept", "revised"}
        assert http.get("/v1/documents/removed").status_code == 404


def test_a_damaged_index_is_left_out(local_world, backup, target):
    local_world.owner.publish("kept", "Feed the wombats")
    local_world.settle()
    next(local_world.data_dir.glob("passages-*.db")).write_bytes(b"not a database" * 99)
    assert "was left out" in backup(target).err
    assert [file.name for file in target.iterdir()] == ["tables.db"]


def test_it_overwrites_nothing_and_stays_out_of_the_data_folder(local_world, backup, target):
    backup(target)
    assert "not an empty folder" in backup(target, code=5).err
    assert "not an empty folder" in backup(target / "tables.db", code=5).err
    assert "cannot be written" in backup(target / "tables.db" / "below", code=7).err
    assert "inside the data folder" in backup(local_world.data_dir / "copy", code=6).err
