from pathlib import Path

import pytest

from memsteward.cli.documents.ids import as_id
from tests.support.command_line import command_line


@pytest.fixture
def run(local_world, monkeypatch, capsys, tmp_path):
    (tmp_path / "repo" / "docs" / "ops").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repo")
    Path("docs/style.md").write_text("# Style\n\nIndent with tabs.\n")
    Path("docs/ops/release.md").write_text("# Releases\n\nThey leave on Thursdays.\n")
    return command_line(local_world, monkeypatch, capsys)


def outcomes(ran):
    return {item["id"]: item["outcome"] for item in ran.json["items"]}


def test_drafts_are_found_only_once_approved(run):
    added = run("docs", "add", "docs")
    assert "[2/2] added     docs/style.md" in added.err
    assert "2 drafts will not be found" in added.out
    assert run("search", "tabs", "--json").json["items"] == []

    assert run("docs", "add", "docs", "--approve").out == "2 unchanged. 2 approved.\n"
    assert run("search", "tabs", "--json").json["items"][0]["id"] == "docs/style.md"


def test_only_what_changed_is_sent(run):
    run("docs", "add", "docs")
    Path("docs/style.md").write_text("# Style\r\n\r\nIndent with tabs.\r\n", encoding="utf-16")
    Path("docs/ops/release.md").write_text("# Releases\n\nThey leave on Mondays.\n")
    assert outcomes(run("docs", "add", "docs", "--json")) == {
        "docs/ops/release.md": "updated",
        "docs/style.md": "unchanged",
    }
    assert [document["version"] for document in run("docs", "list", "--json").json["items"]] == [2, 1]


def test_an_id_does_not_depend_on_how_the_file_is_named(run, monkeypatch):
    run("docs", "add", "docs")
    repo = Path.cwd()
    for spelling in ("./docs/style.md", "docs/ops/../style.md", repo / "docs/style.md"):
        assert outcomes(run("docs", "add", spelling, "--json")) == {"docs/style.md": "unchanged"}
    monkeypatch.chdir("docs/ops")
    assert outcomes(run("docs", "add", "release.md", "--root", repo, "--json")) == {"docs/ops/release.md": "unchanged"}
    assert set(outcomes(run("docs", "add", repo / "docs", "--json")).values()) == {"unchanged"}


def test_accented_names_give_one_id_on_every_system(run):
    Path("cafe\u0301.md").write_text("As macOS spells it")
    assert outcomes(run("docs", "add", "cafe\u0301.md", "--json")) == {"caf\u00e9.md": "added"}
    # What a locale without UTF-8 makes of the same name, and a name saved in Latin-1.
    names = [Path("caf\udcc3\udca9.md"), Path("na\udcefve.md")]
    assert [as_id(name) for name in names] == ["caf\u00e9.md", "na\\xefve.md"]


def test_two_files_do_not_share_an_id(run, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "notes.md").write_text(f"From {folder}")
    assert "has the same id" in run("docs", "add", tmp_path / "a/notes.md", tmp_path / "b/notes.md", code=6).err
    assert "From a" in run("docs", "get", "notes.md").out


def test_bad_files_are_named_and_the_rest_load(run):
    Path("docs/broken.pdf").write_bytes(b"not a PDF")
    Path("docs/huge.txt").write_text("word " * 4_200_000)
    Path("docs/\x1b[2J.md").write_text("")
    ran = run("docs", "add", "docs", "missing.md", "--approve", code=6)
    for message in (
        "broken.pdf: it is corrupt",
        "huge.txt: its text is over the limit of 20 MB",
        "missing.md: it cannot be",
        "\\u001b[2J.md: it is",
    ):
        assert message in ran.err
    assert ran.out == "2 added, 4 failed. 2 approved.\n"


def test_the_servers_warnings_are_shown(run):
    Path("docs/style.md").write_text("Use the token ghp_" + "aB3dE5gH7jK9" * 3)
    assert "warning: secret_detected" in run("docs", "add", "docs").err


def test_a_document_with_a_credential_is_approved_only_by_name(run):
    Path("docs/style.md").write_text("Use the token ghp_" + "aB3dE5gH7jK9" * 3)
    for outcome in ("added", "unchanged"):
        ran = run("docs", "add", "docs", "--approve")
        assert "it stays a draft" in ran.err
        assert (
            ran.out == f"2 {outcome}. 1 approved. 1 draft will not be found until approved: see the warnings above.\n"
        )
    assert run("search", "token", "--json").json["items"] == []
    assert run("docs", "approve", "docs/style.md", "--no-wait", "--json").json["status"] == "approved"
    assert run("docs", "add", "docs", "--approve").out == "2 unchanged. 2 approved.\n"


def test_a_new_version_keeps_its_readers_subjects_and_lifetime(local_world, run):
    kept = {"groups": ["ops"], "subjects": ["ada"], "metadata": {"team": "web"}}
    style = "/v1/documents/style.md"
    before = local_world.owner.put(style, {"text": "old", "ttl_seconds": 9000, **kept})
    add = ("docs", "add", "docs/style.md", "--root", "docs")
    run(*add)
    after = local_world.owner.get(style)
    assert (after["version"], after["expires_at"], {name: after[name] for name in kept}) == (
        2,
        before["expires_at"],
        kept,
    )
    run(*add, "--group", "web")
    assert local_world.owner.get(style)["groups"] == ["web"]
    run(*add, "--everyone")
    assert local_world.owner.get(style)["groups"] == []


def test_adding_again_does_not_undo_a_revocation(run):
    run("docs", "add", "docs", "--approve")
    run("docs", "revoke", "docs/style.md", "--yes")
    assert "stays revoked" in run("docs", "add", "docs", "--approve").err
    assert "docs/style.md" in run("docs", "list", "--status", "revoked").out
    run("docs", "approve", "docs/style.md", "--etag", "stale", code=5)
    assert run("docs", "approve", "docs/style.md", "--json").json["indexed"]
    run("docs", "delete", "docs/style.md", "--yes")
    run("docs", "get", "docs/style.md", code=4)


def test_nothing_waits_for_an_index_that_the_deployment_lacks(run, local_world):
    local_world.backend.open_index = None
    assert "no document search" in run("docs", "add", "docs", "--approve").err
