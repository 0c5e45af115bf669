import json
import subprocess
import tomllib

import pytest

from memsteward.errors import ConflictError, InvalidRequestError, UnavailableError, UserRequiredError
from tests.support.coding import Developer
from tests.support.server import running_server

AGENTS = ("claude-code", "cursor", "codex")
OWN_GROUP = {"matcher": "startup", "hooks": [{"type": "command", "command": "make hello"}]}
THEIRS = {
    ".mcp.json": json.dumps({"mcpServers": {"café": {"command": "x"}}}, indent=4, ensure_ascii=False) + "\n",
    ".claude/settings.local.json": json.dumps({"hooks": {"SessionStart": [OWN_GROUP]}, "model": "m"}, indent=2) + "\n",
    ".cursor/mcp.json": '\ufeff{\r\n\t"mcpServers": {\r\n\t\t"a": {}\r\n\t}\r\n}\r\n',
    ".cursor/hooks.json": json.dumps({"version": 1, "hooks": {"stop": [{"command": "x"}]}}, indent=2) + "\n",
    ".codex/config.toml": '# Ours\r\nmodel = "m"\r\n[mcp_servers.a]\r\ncommand = "x"',
    ".codex/hooks.json": json.dumps({"hooks": {"Stop": [OWN_GROUP]}}, indent=2) + "\n",
    "AGENTS.md": "# Règles\n\nBe kind.\n",
}


@pytest.fixture
def ada(tmp_path):
    return Developer(tmp_path)


def write(developer, files):
    for name, text in files.items():
        (developer.clone / name).parent.mkdir(exist_ok=True)
        (developer.clone / name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize("theirs", [{}, THEIRS], ids=["new", "in use"])
def test_it_is_safe_to_repeat_and_removing_it_leaves_every_byte_as_it_was(ada, theirs):
    write(ada, theirs)
    before = ada.files()
    for agent in AGENTS:
        ada.run("setup", agent, "--yes")
    after = ada.files()
    assert list(tomllib.loads(after[".codex/config.toml"].decode())["mcp_servers"])[-1] == "memsteward"
    assert after[".cursor/rules/memsteward.mdc"].startswith(b"---\n")
    assert (b"make hello" in after[".claude/settings.local.json"]) == bool(theirs)
    for agent in AGENTS:
        ada.run("setup", agent, "--yes")
    assert ada.files() == after
    for agent in AGENTS:
        ada.run("setup", agent, "--remove", "--yes")
    assert ada.files() == before


def test_it_shows_what_it_would_write_and_a_no_changes_nothing(ada):
    before = ada.files()
    shown = ada.run("setup", "codex", stdin="n\n", code=1).stdout
    assert all(words in shown for words in ("Create AGENTS.md", "+[mcp_servers.memsteward]", "Record your consent"))
    assert (ada.files(), list(ada.home.iterdir())) == (before, [])
    with pytest.raises(UnavailableError, match="MEMSTEWARD_URL"):
        ada.run("erase", "--user", "bob", "--yes")


@pytest.mark.parametrize(
    ("agent", "name", "content", "error"),
    [
        ("claude-code", ".claude/settings.local.json", "{ // mine\n}", InvalidRequestError),
        ("claude-code", ".claude/settings.local.json", '{"hooks": {"Stop": "x"}}', InvalidRequestError),
        ("claude-code", ".mcp.json", '{"mcpServers": {"memsteward": {"url": "x"}}}', ConflictError),
        ("cursor", ".cursor/hooks.json", "[]", InvalidRequestError),
        ("codex", ".codex/config.toml", '[mcp_servers.memsteward]\ncommand = "x"\n', InvalidRequestError),
        ("codex", "AGENTS.md", "<!-- memsteward: begin -->\nMine", InvalidRequestError),
        ("codex", "AGENTS.md", "Règles".encode("utf-16"), InvalidRequestError),
    ],
)
def test_a_file_that_it_cannot_keep_whole_stops_it_before_any_change(ada, agent, name, content, error):
    write(ada, {name: content})
    before = ada.files()
    with pytest.raises(error, match=name):
        ada.run("setup", agent, "--yes")
    assert ada.files() == before


def test_it_writes_through_no_link_that_leaves_the_repository(ada):
    (ada.clone / "AGENTS.md").symlink_to(ada.home / "notes.md")
    with pytest.raises(InvalidRequestError, match="out of the repository"):
        ada.run("setup", "codex", "--yes")


def test_what_is_committed_has_no_key_or_path_and_is_harmless_without_the_set_up(ada, tmp_path):
    with running_server(tmp_path / "team") as team:
        environment = {"MEMSTEWARD_URL": team.url, "MEMSTEWARD_KEY": team.key}
        with pytest.raises(UserRequiredError, match="--user"):
            ada.run("setup", "codex", "--yes", **environment)
        for agent in AGENTS:
            assert team.key not in ada.run("setup", agent, "--yes", "--user", "ada", **environment).output
        ada.git("add", "--all")
        committed = ada.git("diff", "--cached")
        assert [text for text in (team.key, team.url, "/python", str(tmp_path), '"ada"') if text in committed] == []
        assert not any(team.key.encode() in (content or b"") for content in ada.files().values())
        (saved,) = ada.home.rglob("server-*.json")
        assert saved.stat().st_mode & 0o077 == 0

        ada.commit()
        ada.run("notebook", "add", "term", "ledger", "The table of charges")
        ada.git("worktree", "add", "-q", str(tmp_path / "worktree"))
        first, ada.clone = ada.clone, tmp_path / "worktree"
        command = ada.read(".codex/hooks.json")["hooks"]["SessionStart"][0]["hooks"][0]["command"]
        assert 'source=\\"project\\"' in ada.shell(command, ada.event("start", "one"))

    ada.git("clone", "-q", str(first), str(tmp_path / "theirs"))
    ada.clone = tmp_path / "theirs"
    assert ada.shell(command, ada.event("start", "one")) == ""


def test_doctor_names_what_is_broken(ada):
    ada.run("setup", "cursor", "--yes")
    (ada.clone / ".cursor/hooks.json").unlink()
    ada.git("config", "alias.memsteward", "!/gone/python")
    checks = json.loads(ada.run("doctor", "--json", "--no-documents", code=1).stdout)["checks"]
    failed = {check["check"]: check["detail"] for check in checks if check["status"] == "failed"}
    assert (list(failed), ".cursor/hooks.json" in failed["cursor"]) == (["program", "cursor"], True)


def test_a_broken_folder_or_option_never_blocks_the_agent(ada):
    ada.run("setup", "codex", "--yes")
    for file in (ada.home / ".local/share/memsteward").glob("tables.db*"):
        file.write_bytes(b"damaged" * 1000)
    answer = ada.run("notebook", "hook", "prompt", stdin=ada.event("prompt", "one", prompt="Hello")).stdout
    assert list(json.loads(answer)) == ["systemMessage"]
    with pytest.raises(subprocess.CalledProcessError) as failure:
        ada.shell("git memsteward notebook hook prompt --unknown")
    assert failure.value.returncode == 1


def test_an_account_without_a_login_name_is_asked_for_a_user(ada, monkeypatch):
    # As in a container that is run with a bare user id.
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    with pytest.raises(UserRequiredError, match="--user"):
        ada.run("setup", "codex", "--yes", LOGNAME="")
    assert "Work as ada" in ada.run("setup", "codex", "--yes", "--user", "ada", LOGNAME="").stdout


@pytest.mark.parametrize("content", ['{"MEMSTEWARD_LANGUAGE_MODEL": "ope', "[1]"])
def test_a_damaged_file_of_the_language_model_is_named(ada, content):
    ada.run("setup", "codex", "--yes")
    (ada.home / ".local/share/memsteward/language-model.json").write_text(content)
    with pytest.raises(UnavailableError, match=r"language-model\.json cannot be read"):
        ada.run("notebook", "open")
