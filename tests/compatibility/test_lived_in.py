"""After an upgrade, what was forgotten stays so on every way to a model, and the rest is served whole."""

import json
from datetime import datetime
from pathlib import Path

import pytest

from memsteward.domain.receipts import why_invalid
from tests.compatibility import lived_in
from tests.compatibility.files import read, unpack_data_folder, within
from tests.compatibility.lived_in import CONVERSATIONS, agent_of, call_tool
from tests.support.fakes import START
from tests.support.learner import learning
from tests.support.world import Caller, open_world

# Parts of the turns that were forgotten, disputed, withheld or deleted.
GONE = [
    *("allergic to walnuts", "leave walnuts out", "sertraline", "Initech", "Globex", "bailiff", "divorce"),
    *("smoke cigars", "ferrets", "thimbles", "prison", "82.5", "oncologist", "Migräne", "糖尿病", "greyhounds"),
    *("bankrupt", "dyslexic"),
]


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*/lived-in")), ids=lambda path: path.parent.name)
def release(request):
    return request.param


@pytest.fixture
def before(release):
    return read(release, "expected")


@pytest.fixture
def upgraded(release, before, tmp_path):
    unpack_data_folder(release, tmp_path / "data")
    with open_world(tmp_path / "data", tenant="bystander") as world:
        world.clock.now = before["now"]
        yield world


def leaks(answer):
    text = json.dumps(answer, ensure_ascii=False).casefold()
    return [words for words in GONE if words.casefold() in text]


def for_a_model(caller, session):
    """By the way that it takes, what a model can be given of one conversation."""
    query, path = " ".join(CONVERSATIONS[session][:4]), f"/v1/sessions/{session}"
    answers = {"search": caller.search(query, limit=20), "recall": call_tool(caller, "recall", query=query)}
    answers["as of"] = caller.search(query, limit=20, as_of="2027-01-15T08:15:00Z")
    if session != "cascaded":
        answers["context"] = caller.context(session_id=session, query=query)
        answers["turns"] = caller.all(f"{path}/turns?for_model=true")
    return answers


def all_leaks(agents):
    answers = {session: for_a_model(agents[agent_of(session)], session) for session in CONVERSATIONS}
    found = {(session, way): leaks(answer) for session, ways in answers.items() for way, answer in ways.items()}
    return {where: words for where, words in found.items() if words}


def still_served(before):
    """A later release may find more of what was forgotten, and must serve all else as it was."""
    return {place: turn for place, turn in before["found"].items() if not leaks(turn)}


def without(items, *names):
    return [{name: value for name, value in item.items() if name not in names} for item in items]


def test_what_was_forgotten_stays_so(upgraded, before):
    agents = lived_in.callers(before["keys"])
    assert all_leaks(agents) == {}
    assert lived_in.found(agents) == still_served(before)
    assert "note-7" not in [hit["id"] for hit in agents[None].search("topic7")]
    times = [datetime.fromisoformat(each["withheld_at"]).timestamp() for each in agents[None].all("/v1/withheld")]
    assert START < min(times) <= max(times) <= before["now"]

    agents[None].post("/v1/sessions/unarchived/archive")
    summary = agents[None].post("/v1/sessions/long/summary/regenerate")
    assert "garden" in summary["text"]
    assert not leaks(summary)
    # By then the sessions have expired, and the sweep has looked at every mark.
    upgraded.pass_time(40 * 86_400)
    assert lived_in.found(agents) == still_served(before)


def test_learning_reads_nothing_that_was_forgotten(upgraded, before):
    agents = lived_in.callers(before["keys"])
    model = learning(upgraded)
    for session in CONVERSATIONS.keys() - {"cascaded"}:
        agents[agent_of(session)].post(f"/v1/sessions/{session}/extract")
    assert "I row on Sundays" in str(model.inputs)
    assert not leaks(model.inputs)


def records_in(export):
    """Apart from the marks, and from the one memory whose excerpt quotes a forgotten turn."""
    return [record for record in export if record["type"] != "mark" and record["data"].get("key") != "train"]


def test_the_rest_is_served_whole(upgraded, before):
    agents = lived_in.callers(before["keys"])
    ines = agents[None]
    for agent, path, items in before["lists"]:
        # Since 0.3 an agent sees only its own sources, and a revocation is part of a document's etag.
        expected = without(items, "sources", *(["etag"] if path == "/v1/documents" else []))
        assert within(expected, agents[agent].all(path)) == expected, (agent, path)
    for path, notebook in before["notebooks"].items():
        assert within(notebook, ines.get(path)) == notebook
    old, new = (records_in(export) for export in (before["export"], ines.all("/v1/export")))
    assert within(old, new) == old
    for number in (0, 270, lived_in.NOTES - 1):
        assert ines.search(f"topic{number}")[0]["id"] == f"note-{number}"
    for chat in range(lived_in.CHATS):
        best = ines.search(f"c{chat}t20w3")[0]
        assert (best["id"], best["seq"]) == (f"chat-{chat}", 21)
    assert [hit["id"] for hit in ines.search("lifejacket merger zeppelins", types=["document"])] == ["handbook"]
    assert ines.search("St. Pancras")[0]["id"] == "train"
    assert "cheque" not in json.dumps([agents[agent].search("cheque") for agent in (None, "coding")])

    ines.post("/v1/memories/smoking/reaffirm")
    assert "I smoke cigars" in [hit["text"] for hit in ines.search("cigars")]


def test_its_export_carries_what_was_forgotten_elsewhere(before, local_world):
    keys = {agent: local_world.with_roles("agent", agent=agent).key for agent in lived_in.AGENTS if agent}
    agents = lived_in.callers(keys | {"owner": local_world.key})
    local_world.clock.now = before["now"]
    for start in range(0, len(before["export"]), 100):
        agents[None].post("/v1/import", {"records": before["export"][start : start + 100]})
    local_world.settle()
    # An export holds no wording, so only what its release found stays withheld.
    assert {words for found in all_leaks(agents).values() for words in found} == set(leaks(before["found"]))
    assert lived_in.found(agents) == before["found"]
    assert len(agents[None].all("/v1/memories")) == len(before["lists"][0][2])


def test_holds_erasures_and_revocations_stand(upgraded, before):
    owner = Caller(before["keys"]["owner"])
    held, withdrawn, erased = (Caller(owner.key, name) for name in ("held", "withdrawn", "erased"))
    assert Caller(before["keys"]["revoked"], "held").error("GET", "/v1/memories") == "unauthenticated"
    assert erased.error("PUT", "/v1/consent", {"memories": True}) == "user_erased"
    assert withdrawn.search("zebrafinch") == []
    receipt = owner.get(f"/v1/erasures/{before['erasures']['erased']['id']}")["receipt"]
    assert receipt == before["erasures"]["erased"]["receipt"]
    assert why_invalid(receipt, before["receipt_key"]) is None

    for hold, records in before["holds"].values():
        assert within(records, owner.all(f"/v1/holds/{hold}/export")) == records
    held.delete("/v1/memories/desk")
    upgraded.pass_time(3600)
    waiting = f"/v1/erasures/{before['erasures']['waiting']['id']}"
    assert owner.get(waiting)["status"] == "pending"
    for name, (hold, _) in before["holds"].items():
        kept = json.dumps(owner.all(f"/v1/holds/{hold}/export"))
        assert f"{name}-zebrafinch" in kept
        assert f"{name}-nuthatch" in kept
        owner.delete(f"/v1/holds/{hold}")
    upgraded.pass_time(3600)
    assert owner.get(waiting)["receipt"]["counts"]["memories"] == 2
    assert not any(map(upgraded.stores, ("zebrafinch", "nuthatch")))


def test_an_erasure_leaves_nothing_of_the_user(upgraded, before):
    ines = lived_in.callers(before["keys"])[None]
    erasure = ines.post("/v1/erasures")
    upgraded.settle()
    assert ines.get(f"/v1/erasures/{erasure['id']}")["receipt"]["counts"]["memories"] >= lived_in.NOTES
    stored = b"".join(path.read_bytes() for path in upgraded.data_dir.glob("*.db*"))
    words = ("walnuts", "cheque", "topic12", "c3t20w3", "saved place", "Postgres", "square of map")
    assert [each for each in words if each.encode() in stored] == ["Postgres", "square of map"]
