"""`memsteward import --from`, with the files that other products let people download."""

import gzip
import json
import zipfile

import pytest

from tests.support.command_line import command_line


def node(parent, role, *parts, time=None, content_type="text", **fields):
    content = {"content_type": content_type, "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, "create_time": time, **fields}}


CHATGPT = [
    {
        "conversation_id": "c1",
        "title": "Moving",
        "create_time": 1700000000.5,
        "current_node": "answer",
        "mapping": {
            "answer": node(
                "result", "assistant", 'Try \ue200entity\ue202["city","Porto",0]\ue201.\ue200cite\ue202t\ue201'
            ),
            "root": {"parent": None, "message": None},
            "profile": node("root", "user", "Call me Boss", metadata={"is_visually_hidden_from_conversation": True}),
            "first": node("profile", "user", "I live in Oslo", time=1700000999),
            "edited": node("profile", "user", {"asset_pointer": "x"}, "I live in Lisbon", time=1700000060),
            "call": node("edited", "assistant", "search(flats)", recipient="web"),
            "result": node("call", "tool", "A page"),
        },
    }
]


def said(uuid, parent, sender, text, minute, *blocks):
    fields = {"uuid": uuid, "parent_message_uuid": parent, "created_at": f"2025-03-01T09:0{minute}:00.000000Z"}
    return fields | {"sender": sender, "text": f"Hm. {text}", "content": [*blocks, {"type": "text", "text": text}]}


CLAUDE = [
    {
        "uuid": "c1",
        "name": "Moving",
        "account": {"uuid": "a-1"},
        "chat_messages": [
            said("1", "0", "human", "I live in Lisbon", 1),
            said("2", "1", "assistant", "Try Faro.", 2),
            said("3", "1", "assistant", "Try Porto.", 3, {"type": "thinking", "thinking": "Hm."}),
        ],
    }
]
OPENMEMORY = {
    "user": {"id": "9f2c", "user_id": "ada"},
    "apps": [{"id": "p1", "name": "cursor"}],
    "categories": [{"id": "k1", "name": "home"}],
    "memories": [
        {"id": state, "user_id": "9f2c", "app_id": "p1", "content": f"Is {state}", "state": state}
        | {"category_ids": ["k1"], "created_at": "2025-03-01T09:00:00+00:00"}
        for state in ("active", "paused", "archived", "deleted")
    ],
}


@pytest.fixture
def run(local_world, monkeypatch, capsys):
    return command_line(local_world, monkeypatch, capsys)


def saved(folder, form, name, value):
    (folder := folder / "export").mkdir()
    (folder / name).write_text(json.dumps(value))
    if form != "zip":
        return folder if form == "folder" else folder / name
    with zipfile.ZipFile(folder / "export.zip", "w") as archive:
        archive.write(folder / name, f"data/{name}")
        archive.writestr(f"__MACOSX/data/._{name}", b"\0\5")
    return folder / "export.zip"


@pytest.mark.parametrize("form", ["file", "zip", "folder"])
@pytest.mark.parametrize(
    ("source", "export", "time"),
    [("chatgpt", CHATGPT, "2023-11-14T22:14:20Z"), ("claude", CLAUDE, "2025-03-01T09:01:00Z")],
)
def test_a_conversation_arrives_as_the_person_last_saw_it(local_world, run, tmp_path, form, source, export, time):
    ada, file = local_world.user("ada"), saved(tmp_path, form, "conversations.json", export)
    assert "--user" in run("import", "--from", source, file, code=6).err
    assert "regenerated" in run("import", "--from", source, file, "-u", "ada").err
    turns = ada.all("/v1/sessions/c1/turns")
    assert [(turn["role"], turn["content"]) for turn in turns] == [
        ("user", "I live in Lisbon"),
        ("assistant", "Try Porto."),
    ]
    assert ada.search("Lisbon")[0]["occurred_at"] == time
    assert turns[1]["occurred_at"][:10] == time[:10]


FORGETTING = {
    "session": lambda ada: ada.delete("/v1/sessions/c1"),
    "turn": lambda ada: ada.delete("/v1/sessions/c1/turns/1"),
    "episode": lambda ada: ada.delete("/v1/episodes/c1"),
    "words": lambda ada: ada.post("/v1/episodes/c1/withhold", {"seqs": [1]}),
}


@pytest.mark.parametrize("days", [0, 40])
@pytest.mark.parametrize("what", FORGETTING)
def test_a_second_import_leaves_out_what_was_deleted_here(local_world, run, tmp_path, what, days):
    ada, file = local_world.user("ada"), saved(tmp_path, "file", "conversations.json", CLAUDE)
    command = ("import", "--from", "claude", file, "-u", "ada")
    run(*command)
    FORGETTING[what](ada)
    local_world.clock.advance(days * 86_400)
    is_left_out = days or what in ("session", "turn")
    report = run(*command, code=5 if is_left_out else 0).out
    assert ("deleted" in report) == bool(is_left_out)
    assert "Lisbon" not in str(ada.search("Lisbon"))


def test_a_second_import_does_not_double_an_archive_whose_session_has_ended(local_world, run, tmp_path):
    ada, file = local_world.user("ada"), saved(tmp_path, "file", "conversations.json", CLAUDE)
    run("import", "--from", "claude", file, "-u", "ada")
    local_world.clock.advance(40 * 86_400)
    assert "already here: 3" in run("import", "--from", "claude", file, "-u", "ada").out
    assert [hit["text"] for hit in ada.search("Lisbon")].count("I live in Lisbon") == 1


@pytest.mark.parametrize("went_on_here", [False, True])
def test_a_source_that_has_grown_since_its_session_ended_adds_only_the_new_turns(
    local_world, run, tmp_path, went_on_here
):
    def load(*texts):
        file.write_text(json.dumps([{"session_id": "c1", "role": "user", "content": text} for text in texts]))
        run("import", "--from", "messages", file, "-u", "ada")

    def archived():
        return [each["data"]["text"] for each in ada.all("/v1/export") if each["type"] == "episode_turn"]

    ada, file = local_world.user("ada"), tmp_path / "chat.json"
    first, here = ["I live in Lisbon", "I sing"], ["I row"] if went_on_here else []
    load(*first)
    ada.remember("home", "Has a flat", sources=[{"session_id": "c1", "seq": 1}])
    if went_on_here:
        ada.say("c1", *here)
        ada.post("/v1/sessions/c1/archive")
    for further in ([], ["I swim"], ["I swim", "I ski"]):
        local_world.clock.advance(40 * 86_400)
        load(*first, *further)
        assert archived() == [*first, *here, *further]
    ada.delete("/v1/sessions/c1/turns/1")
    local_world.settle()
    assert "Lisbon" not in str(ada.all("/v1/export"))


def test_a_forgotten_memory_is_imported_again_only_on_request(local_world, run, tmp_path):
    ada, file = local_world.user("ada"), tmp_path / "memories.json"
    memory = {"id": "1", "user_id": "ada", "memory": "Has asthma", "created_at": "2025-03-01T09:00:00Z"}
    file.write_text(json.dumps([memory]))
    run("import", "--from", "mem0", file)
    ada.delete("/v1/memories/mem0-1")
    file.write_text(json.dumps([memory, memory | {"id": "2"}, memory | {"id": "3", "memory": "Sings"}]))
    for options in (["--dry-run"], []):
        assert "Left out 2: deleted or forgotten here" in run("import", "--from", "mem0", file, *options, code=5).out
    assert [each["value"] for each in ada.all("/v1/memories")] == ["Sings"]
    run("import", "--from", "mem0", file, "--include-erased")
    assert len(ada.all("/v1/memories")) == 3


def test_a_teams_export_is_not_filed_under_one_member(local_world, run, tmp_path):
    ada, team = local_world.user("ada"), [*CLAUDE, CLAUDE[0] | {"uuid": "c2", "account": {"uuid": "a-2"}}]
    file = saved(tmp_path, "file", "conversations.json", team)
    assert "--account" in run("import", "--from", "claude", file, "-u", "ada", code=6).err
    run("import", "--from", "claude", file, "-u", "ada", "--account", "a-2")
    assert [session["id"] for session in ada.all("/v1/sessions")] == ["c2"]


@pytest.mark.parametrize("form", ["file", "zip"])
def test_openmemory_files_only_what_is_active_and_under_the_person(local_world, run, tmp_path, form):
    ada = local_world.user("ada")
    report = run("import", "--from", "mem0", saved(tmp_path, form, "memories.json", OPENMEMORY), code=5).out
    assert "it was paused at the source" in report
    (memory,) = ada.all("/v1/memories")
    assert memory["value"] == "Is active"
    assert memory["metadata"] == {"app": "cursor", "categories": ["home"], "imported_from": "mem0"}


def test_openmemorys_compressed_lines_name_nobody(local_world, run, tmp_path):
    ada, file = local_world.user("ada"), tmp_path / "memories.jsonl.gz"
    data = gzip.compress(json.dumps({"id": "1", "content": "Sings", "state": "active"}).encode())
    file.write_bytes(data[:-9])
    assert "cannot be read" in run("import", "--from", "mem0", file, code=6).err
    file.write_bytes(data)
    assert "--user" in run("import", "--from", "mem0", file, code=5).out
    run("import", "--from", "mem0", file, "-u", "ada")
    assert [memory["value"] for memory in ada.all("/v1/memories")] == ["Sings"]


EXPORTS = {
    "--from chatgpt": CHATGPT,
    "--from claude": CLAUDE,
    "--from mem0": OPENMEMORY,
    "--from messages": [{"role": "user", "content": "Hello"}],
    "without --from": [{"type": "memory", "data": {}}],
}


@pytest.mark.parametrize("right", EXPORTS)
def test_a_wrong_source_is_told_the_right_one(run, tmp_path, right):
    file = saved(tmp_path, "file", "export.json", EXPORTS[right])
    for wrong in EXPORTS.keys() - {right}:
        options = wrong.split() if wrong.startswith("--") else []
        assert right in " ".join(run("import", file, "-u", "ada", *options, code=6).err.split())


def test_a_log_keeps_its_times_or_names_their_field(local_world, run, tmp_path):
    ada, file = local_world.user("ada"), tmp_path / "log.json"
    file.write_text(json.dumps([{"role": "user", "content": "My locker is 12", "ts": "1700000000.000200"}]))
    run("import", "--from", "messages", file, "-u", "ada")
    assert ada.search("locker")[0]["occurred_at"].startswith("2023-11-14T22:13:20")
    file.write_text(json.dumps([{"role": "user", "content": "Hi", "meta": {"gesendet": "14.11.2023 22:13"}}]))
    assert "`gesendet`" in run("import", "--from", "messages", file, "-u", "bob").err
