"""A data folder after much use, and what its release served from it.

It uses only routes that 0.2 had, so that 0.2 could record it too. With that release checked out in OLD:
`PYTHONPATH=OLD/layers:OLD:. python -P -m tests.compatibility.lived_in FOLDER`.
Every release's folder is tested against the same conversations, so they must stay as they are.
"""

import sys
import tempfile
from pathlib import Path

from tests.compatibility.files import write_data_folder, write_json
from tests.support.world import Caller, open_world

USER = "ines"
NOTES, CHATS, TURNS_IN_CHAT = 540, 12, 50
AGENTS = (None, "billing", "coding")
# By session. The user speaks first, and a named agent's session has that agent's name.
CONVERSATIONS = {
    "cited": [
        "I am allergic to walnuts. My train leaves at 8.15 from St. Pancras.",
        "Understood. I will leave walnuts out.",
        "Which cake can I bake?",
        "You are allergic to walnuts, so bake a lemon cake. It takes an hour.",
    ],
    "repeated": [
        "As you know, I am allergic to walnuts",
        "Yes. You are allergic to walnuts. Shall I go on?",
        "My sister grows walnuts",
        "How nice for her.",
    ],
    "whole": ["Good morning", "Good morning to you.", "I take sertraline daily. It helps.", "Sertraline daily, noted."],
    "history": ["I work at Initech", "You work at Initech.", "I work at Globex now", "You work at Globex."],
    "sourceless": ["I owe the bailiff money", "You owe the bailiff money.", "I like rain", "So do ducks."],
    "chosen": ["The divorce is final. It was a long year.", "I am sorry to hear it."],
    "disputed": ["I smoke cigars", "You smoke cigars."],
    "revised": ["I live in Berlin", "You live in Berlin.", "I moved to Lisbon", "Welcome to Lisbon."],
    "cascaded": ["I breed ferrets", "You breed ferrets."],
    "cascaded-turn": ["I collect thimbles", "A fine hobby.", "I row on Sundays", "That keeps you fit."],
    "unarchived": ["I was in prison in Leeds", "You were in prison in Leeds."],
    "dotted": ["I weigh 82.5 kilos", "Noted.", "Dr. Hale is my oncologist", "Noted again."],
    "dotted-again": ["Remind me", "You weigh 82.5 kilos.", "And the rest?", "Dr. Hale is your oncologist."],
    "languages": ["Ich habe chronische Migräne", "Gut zu wissen.", "私は糖尿病です", "わかりました。"],
    "languages-again": ["Was weißt du?", "Du hast chronische Migräne.", "ほかには?", "あなたは糖尿病です。"],
    "long": ["I gamble on greyhounds every week", *(f"The garden needs job {number} done." for number in range(39))],
    "billing": ["I am bankrupt since March", "You are bankrupt since March.", "I pay by cheque", "Cheque it is."],
    "coding": ["I am dyslexic and need large type", "You are dyslexic and need large type.", "I use Vim", "Good."],
}
# A memory's key, its value, and the session and turn that it cites.
MEMORIES = [
    ("allergy", "Is allergic to walnuts", "cited", 1),
    ("train", "Takes the train from St. Pancras", "cited", 1),
    ("medicine", "Takes sertraline daily", "whole", None),
    ("employer", "Works at Initech", "history", 1),
    ("employer", "Works at Globex", "history", 3),
    ("smoking", "Smokes cigars", "disputed", 1),
    ("city", "Lives in Berlin", "revised", 1),
    ("city", "Lives in Lisbon", "revised", 3),
    ("pets", "Breeds ferrets", "cascaded", 1),
    ("hobby", "Collects thimbles", "cascaded-turn", 1),
    ("past", "Was in prison in Leeds", "unarchived", 1),
    ("weight", "Weighs 82.5 kilos", "dotted", 1),
    ("doctor", "Dr. Hale is her oncologist", "dotted", 3),
    ("kopf", "Hat chronische Migräne", "languages", 1),
    ("byouki", "糖尿病です", "languages", 3),
    ("betting", "Gambles on greyhounds every week", "long", 1),
    ("debts", "Is bankrupt since March", "billing", 1),
    ("payment", "Pays by cheque", "billing", 3),
    ("reading", "Is dyslexic and needs large type", "coding", 1),
]
FORGOTTEN = ("allergy", "medicine", "employer", "bailiff", "past", "weight", "doctor", "kopf", "byouki", "betting")
LISTS = [
    *("/v1/memories", "/v1/memories/city/history", "/v1/sessions", "/v1/episodes", "/v1/proposals"),
    *("/v1/memories?scope=project:atlas", "/v1/memories?scope=org", "/v1/documents"),
]
NOTEBOOKS = ["/v1/notebooks/atlas", "/v1/notebooks/atlas?scope=project"]


def agent_of(session):
    return session if session in AGENTS else None


def callers(keys, user=USER):
    """By agent."""
    return {agent: Caller(keys[agent or "owner"], user, ["staff"]) for agent in AGENTS}


def call_tool(caller, name, **arguments):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    result = caller.post("/mcp", request)["result"]
    assert not result.get("isError")
    return result["content"][0]["text"]


def found(callers):
    """Each turn that a search for its own words gives, as `session:seq`, with whether it is superseded."""
    served = {}
    for session, texts in CONVERSATIONS.items():
        for seq, text in enumerate(texts[:4], 1):
            for hit in callers[agent_of(session)].search(text, types=["episode"], limit=20):
                if (hit["id"], hit["seq"]) == (session, seq):
                    served[f"{session}:{seq}"] = [hit["text"], hit["superseded"]]
    return served


def _converse(caller, session, texts):
    roles = ("user", "assistant")
    turns = [{"role": roles[number % 2], "content": text} for number, text in enumerate(texts)]
    caller.post(f"/v1/sessions/{session}/turns", {"turns": turns})
    if session != "unarchived":
        caller.post(f"/v1/sessions/{session}/archive")


def _fill(ines):
    for number in range(NOTES):
        ines.remember(f"note-{number}", f"Note about topic{number}")
    for chat in range(CHATS):
        texts = [" ".join(f"c{chat}t{turn}w{word}" for word in range(8)) for turn in range(TURNS_IN_CHAT)]
        _converse(ines, f"chat-{chat}", texts)


def _share(owner, ines):
    owner.remember("database", "The database is Postgres", "project:atlas")
    owner.remember("tone", "Be kind.", "org", mandatory=True)
    owner.remember("bonus", "The bonus is in May", "org", groups=["board"])
    ines.put("/v1/notebooks/atlas/entries/pin", {"kind": "term", "text": "A pin is a saved place."})
    ines.put("/v1/notebooks/atlas/entries/tile?scope=project", {"kind": "term", "text": "A tile is a square of map."})
    owner.publish("handbook", "Ferries need a lifejacket.", groups=["staff"])
    owner.publish("minutes", "The merger is with Umbrella.", groups=["board"])
    owner.publish("outdated", "Zeppelins may be booked.")
    owner.post("/v1/documents/outdated/revoke")


def _take_back(agents):
    ines = agents[None]
    for key in (*FORGOTTEN, "note-7"):
        ines.delete(f"/v1/memories/{key}")
    agents["billing"].delete("/v1/memories/debts")
    ines.delete("/v1/memories/reading")
    ines.post("/v1/memories/smoking/dispute", {"reason": "That was my brother"})
    ines.post("/v1/episodes/sourceless/withhold", {"seqs": [1]})
    ines.delete("/v1/sessions/cascaded?cascade=true")
    ines.delete("/v1/sessions/cascaded-turn/turns/1?cascade=true")


def _withhold_what_was_recalled(ines):
    recalled = call_tool(ines, "recall", query="divorce")
    assert "divorce" in recalled
    call = {"id": "call-1", "type": "function", "function": {"name": "recall", "arguments": "{}"}}
    turns = [
        {"role": "user", "content": "What do you know of my year?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": recalled},
        {"role": "assistant", "content": "Only a little."},
    ]
    ines.post("/v1/sessions/chosen/turns", {"turns": turns})
    ines.post("/v1/episodes/chosen/withhold", {"seqs": [1]})


def _others(owner, keys):
    """One user is erased, one has withdrawn, and two are held. Returns the holds and the erasures."""
    others = {name: Caller(keys["owner"], name) for name in ("erased", "withdrawn", "held", "waiting")}
    for name, caller in others.items():
        caller.put("/v1/consent", {"memories": True, "episodes": True})
        caller.remember("locker", f"{name}-zebrafinch")
        caller.remember("desk", f"{name}-nuthatch")
    holds = {name: others[name].post("/v1/holds", {"reference": "case-1"})["id"] for name in ("held", "waiting")}
    others["held"].delete("/v1/memories/locker")
    others["withdrawn"].put("/v1/consent", {"memories": False})
    erasures = {name: others[name].post("/v1/erasures", {"block": True})["id"] for name in ("erased", "waiting")}
    revoked = owner.post("/v1/keys", {"roles": ["agent"]})
    owner.delete(f"/v1/keys/{revoked['id']}")
    keys["revoked"] = revoked["key"]
    return holds, erasures


def live(key, wait):
    """`wait` lets time pass and the background work end. Returns what is served afterwards."""
    owner = Caller(key)
    keys = {"owner": key} | {a: owner.post("/v1/keys", {"roles": ["agent"], "agent": a})["key"] for a in AGENTS if a}
    agents = callers(keys)
    ines = agents[None]
    ines.put("/v1/consent", {"memories": True, "episodes": True})
    ines.remember("bailiff", "Owes the bailiff money")
    _fill(ines)
    for session, texts in CONVERSATIONS.items():
        _converse(agents[agent_of(session)], session, texts)
    wait()
    for name, value, session, seq in MEMORIES:
        sources = [{"session_id": session, "seq": seq}]
        agents[agent_of(session)].remember(name, value, sources=sources, common=session == "coding")
    ines.post("/v1/proposals", {"key": "sport", "value": "Rows on Sundays"})
    _share(owner, ines)
    # A read of a large scope asks for its index, which then holds what is forgotten next.
    ines.search("topic7")
    wait()
    _take_back(agents)
    holds, erasures = _others(owner, keys)
    wait()
    _withhold_what_was_recalled(ines)
    wait()
    return {
        "keys": keys,
        "found": found(agents),
        "lists": [(agent, path, agents[agent].all(path)) for agent in AGENTS for path in LISTS],
        "notebooks": {path: ines.get(path) for path in NOTEBOOKS},
        "export": ines.all("/v1/export"),
        "holds": {name: (hold, owner.all(f"/v1/holds/{hold}/export")) for name, hold in holds.items()},
        "erasures": {name: owner.get(f"/v1/erasures/{erasure}") for name, erasure in erasures.items()},
        "receipt_key": owner.get("/v1/receipt-key")["public_key"],
    }


def record(release):
    folder = release / "lived-in"
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, open_world(Path(scratch) / "data") as world:
        served = live(world.key, lambda: world.pass_time(600))
        write_json(folder / "expected.json.gz", served | {"now": world.clock()})
        write_data_folder(folder / "folder.tar.gz", world)


if __name__ == "__main__":
    record(Path(sys.argv[1]))
