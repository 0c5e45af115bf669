import json

import pytest
from typer.testing import CliRunner

from memsteward.cli.main import build_app
from memsteward.client import Memsteward
from memsteward.domain.items import Put
from memsteward.environment.locations import DEFAULT_EMBEDDER
from memsteward.errors import ConflictError, InvalidRequestError, NotFoundError
from memsteward.kernel.indexes import INDEX_STATE_KEY, IndexSpace, IndexState
from memsteward.kernel.records import encode
from memsteward.local.index_homes import Home, Homes
from tests.support.server import running_server


def reindex(folder, *words, exit_code=0):
    command = ["reindex", *map(str, words), "--data-dir", str(folder)]
    result = CliRunner().invoke(build_app(), command, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.stdout


def status(folder):
    return json.loads(reindex(folder, "status", "--json"))


def test_the_whole_migration_beside_a_server_and_step_by_step_without_one(tmp_path):
    folder, canaries = tmp_path / "data", tmp_path / "canaries.jsonl"
    with running_server(folder) as server, Memsteward(server.url, server.key) as client:
        draft = client.put_document("leave", title="Annual leave", text="Thirty days a year.")
        client.approve_document("leave", etag=draft.etag)
        first = status(folder)["active"]["name"]
        assert "Dropped." in reindex(folder)
        assert [hit.id for hit in client.search("thirty days").items] == ["leave"]
    second = status(folder)["active"]["name"]
    assert [file.stem for file in folder.glob("passages-*")] == [second] != [first]

    reindex(folder, "start")
    assert status(folder).items() >= {"phase": "built", "documents": 1, "searchable": 1}.items()
    canaries.write_text('{"query": "zeppelin", "expected": ["leave"]}\n', encoding="utf-16")
    assert "Missed by both: zeppelin" in reindex(folder, "compare", "--canaries", canaries, exit_code=1)
    with pytest.raises(ConflictError, match="did worse"):
        reindex(folder, "promote")
    canaries.write_text("thirty days\r\n\r\n")
    reindex(folder, "compare", "--canaries", canaries)
    reindex(folder, "promote")
    assert second in reindex(folder, "status")
    reindex(folder, "rollback")
    assert [file.stem for file in folder.glob("passages-*")] == [second]


def test_serve_keeps_the_model_that_a_reindex_chose(local_world, tmp_path, monkeypatch):
    served = []
    monkeypatch.setattr("memsteward.local.server.serve", lambda _, __, settings, *___: served.append(settings.embedder))
    monkeypatch.delenv("MEMSTEWARD_EMBEDDER", raising=False)
    chosen = IndexState(active=IndexSpace("passages-new", "onnx:multilingual"))
    local_world.table.write([Put(encode(INDEX_STATE_KEY, chosen))])
    for folder, *options in ([local_world.data_dir], [local_world.data_dir, "--embedder", "none"], [tmp_path / "new"]):
        CliRunner().invoke(build_app(), ["serve", "--data-dir", str(folder), *options], catch_exceptions=False)
    assert served == ["onnx:multilingual", "none", DEFAULT_EMBEDDER]


def test_bad_input_is_named_and_starts_nothing(local_world, tmp_path):
    folder, canaries = local_world.data_dir, tmp_path / "canaries"
    with pytest.raises(NotFoundError, match="not a memsteward data folder"):
        reindex(tmp_path / "typo")
    with pytest.raises(InvalidRequestError, match="after `drop`"):
        reindex(folder, "--stack", "prod", "drop")
    with pytest.raises(InvalidRequestError, match="cannot be read"):
        reindex(folder, "--canaries", canaries)
    canaries.write_text('fine\n{"query": "x", "expect": []}')
    with pytest.raises(InvalidRequestError, match=r"Line 2 .* expect: unknown field"):
        reindex(folder, "--canaries", canaries)
    canaries.write_text("fine")
    local_world.tenant("other")
    with pytest.raises(InvalidRequestError, match="--tenant"):
        reindex(folder, "--canaries", canaries)
    assert status(folder)["phase"] == "idle"


def test_an_index_stays_where_it_was_made_when_the_server_moves_on():
    embedded, one, other = (
        Home("embedded", ""),
        Home("plain", "http://127.0.0.1:1"),
        Home("plain", "http://127.0.0.1:2"),
    )
    homes = Homes(current=embedded).moved_to(one, ["a"]).moved_to(other, ["a", "b"])
    assert homes.elsewhere == {"a": embedded, "b": one}
    assert homes.moved_to(embedded, ["a", "c"]).elsewhere == {"c": other}
