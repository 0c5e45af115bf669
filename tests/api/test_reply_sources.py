"""What each reply drew on."""

import json
import zlib

import pytest

from tests.support.faults import faulty_table
from tests.support.holds import place, release

DAY = 86_400
SOURCES = "/v1/sessions/s/sources"


def drawn_on(caller):
    return [(entry["after_seq"], [(s["type"], s["id"]) for s in entry["sources"]]) for entry in caller.all(SOURCES)]


def notes(world):
    return [item for item in world.items("data") if item.kind == "drawn_on"]


@pytest.fixture
def ada(world):
    ada = world.user("ada")
    ada.say("old", "The zebrafinch cage is in the attic.")
    ada.post("/v1/sessions/old/archive")
    ada.remember("bird", "Keeps a zebrafinch")
    ada.publish("care", "A zebrafinch eats millet.")
    ada.say("s", "Tell me about my zebrafinch.")
    world.settle()
    ada.context(session_id="s", query="zebrafinch", min_relevance=0)
    return ada


def test_memories_archived_turns_and_documents_are_listed_until_they_go(world, ada):
    [entry] = ada.all(SOURCES)
    assert [(s["type"], s["id"], s["version"], s["seqs"]) for s in entry["sources"]] == [
        ("document", "care", 1, []),
        ("episode", "old", None, [1]),
        ("memory", "bird", 1, []),
    ]
    for path in ("memories/bird", "episodes/old", "documents/care"):
        ada.delete(f"/v1/{path}")
    gone = [(1, [("document", None), ("episode", None), ("memory", None)])]
    assert drawn_on(ada) == gone

    world.pass_time(60)
    ada.remember("bird", "Keeps a parrot")
    ada.publish("care", "A parrot eats nuts.")
    assert drawn_on(ada) == gone
    assert not any(word in zlib.decompress(notes(world)[0].payload) for word in (b"bird", b"care", b"zebrafinch"))


def test_only_a_context_that_draws_on_something_else_writes(world, ada):
    ada.say("s", "And now?")
    session = ada.get("/v1/sessions/s")
    world.pass_time(60)
    table = faulty_table(world)
    ada.context(session_id="s", query="zebrafinch", min_relevance=0)
    assert "write" not in table.calls

    ada.context(session_id="s", query="zebrafinch", types=["episode"], min_relevance=0)
    ada.context(session_id="s", query="hello", min_relevance=0.2)
    assert table.calls.count("write") == 1
    # The reply may come from either context.
    assert drawn_on(ada)[1:] == [(2, [("episode", "old")])]
    assert ada.get("/v1/sessions/s") == session


def test_a_withdrawn_consent_hides_the_names(ada):
    ada.put("/v1/consent", {"memories": False, "episodes": False})
    assert drawn_on(ada) == [(1, [("document", "care"), ("episode", None), ("memory", None)])]


def test_it_is_exported_and_not_imported(world, ada):
    [record] = [record for record in ada.all("/v1/export") if record["type"] == "reply_sources"]
    assert (record["data"]["session_id"], record["data"]["sources"]) == ("s", ada.all(SOURCES)[0]["sources"])
    assert world.user("bob").post("/v1/import", {"records": [record]})["skipped"] == {"not_portable": 1}


@pytest.mark.parametrize("end", ["delete", "expire", "erase"])
@pytest.mark.parametrize("held", [False, True])
def test_it_goes_with_its_session_unless_it_is_held(world, ada, end, held):
    assert len(notes(world)) == 1
    hold = held and place(world, "ada")
    if end == "delete":
        ada.delete("/v1/sessions/s")
    elif end == "erase":
        ada.post("/v1/erasures")
    world.pass_time(400 * DAY if end == "expire" else 60, steps=2)
    assert ada.error("GET", SOURCES) == "not_found"
    if hold:
        assert '"drawn_on"' in json.dumps(world.owner.all(f"/v1/holds/{hold}/export"))
        release(world, hold)
        world.pass_time(DAY, steps=2)
    assert not world.stores("after_seq")


def test_what_stands_in_every_prompt_is_noted_once(world, ada):
    ada.remember("tone", "Be brief", kind="preference")
    for query in ("zebrafinch", "hello", "zebrafinch"):
        ada.say("s", query)
        ada.context(session_id="s", query=query, types=["memory"], min_relevance=0.2)
    entries = [(entry["after_seq"], entry["part"], [s["id"] for s in entry["sources"]]) for entry in ada.all(SOURCES)]
    assert entries[1:] == [
        (2, "retrieved", ["bird"]),
        (2, "system", ["tone"]),
        (3, "retrieved", []),
        (4, "retrieved", ["bird"]),
    ]


@pytest.mark.parametrize(("tool", "arguments"), [("recall", {"query": "saxophone"}), ("list_memories", {})])
def test_what_a_tool_recalled_counts_for_the_rest_of_its_exchange(ada, tool, arguments):
    ada.remember("hobby", "Plays the flute")
    ada.remember("hobby", "Plays the saxophone")
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    ada.post("/mcp?session_id=s", message)
    ada.post("/v1/sessions/s/turns", {"turns": [{"role": "assistant", "content": "One moment."}]})
    ada.context(session_id="s", query="hello")
    ada.say("s", "Thanks!")
    ada.context(session_id="s")
    first, last = [entry for entry in ada.all(SOURCES) if entry["part"] == "recalled"]
    assert ("hobby", 2) in [(source["id"], source["version"]) for source in first["sources"]]
    assert (first["after_seq"], last["after_seq"], last["sources"]) == (1, 3, [])
    assert {"key": "hobby", "scope": "user", "version": 2} in ada.get("/v1/sessions/s")["memories_used"]


def test_a_context_whose_session_moves_on_meanwhile_is_noted_all_the_same(world, ada, monkeypatch):
    ada.remember("hobby", "Plays the saxophone")
    write = world.backend.table.write

    def overtaken(operations):
        monkeypatch.undo()
        ada.say("s", "Hello?")
        write(operations)

    monkeypatch.setattr(world.backend.table, "write", overtaken)
    ada.context(session_id="s", query="saxophone", min_relevance=0.2)
    assert drawn_on(ada)[-1] == (2, [("memory", "hobby")])


def keys_read(world, action):
    table, keys = faulty_table(world), []
    table.before("get", lambda: None, when=lambda key: keys.append(key.sort))
    table.before("get_many", lambda: None, when=lambda wanted: keys.extend(key.sort for key in wanted))
    action()
    return keys


@pytest.mark.parametrize(("path", "body"), [("/v1/context", {"session_id": "s"}), ("/v1/sessions/s/prompt", {})])
def test_a_prompt_reads_its_session_and_the_marks_once(world, ada, path, body):
    keys = keys_read(world, lambda: ada.post(path, {"budget_tokens": 4000, **body}))
    assert sum(key.startswith("sessions#head#") for key in keys) == 1
    assert keys.count("marks#token") == 1


def test_a_list_of_sessions_gets_one_part_of_each(world, ada):
    ada.context(session_id="s")
    keys = keys_read(world, lambda: ada.get("/v1/sessions"))
    assert [key.rpartition("#")[2] for key in keys if key.startswith("sessions#part#")] == ["details"] * 2
