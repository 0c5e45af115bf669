"""Calls every route at least once, and sets off every kind of background work."""

import json
import re
from unittest import mock

from memsteward.features.documents import library
from tests.stack.synthesis import ROOT
from tests.support.agentcore import AgentCore
from tests.support.world import Caller

DAY = 86_400
# Large enough to be stored in chunks, which takes further calls.
LARGE = "a long note " * 4000
ONCE = {"Idempotency-Key": "once"}


def sessions(deployment, user):
    user.put("/v1/sessions/chat", {"goal": "Review", "project": "web", "anchors": {"sha": "a"}}, ONCE)
    user.patch("/v1/sessions/chat", {"anchors": {"sha": "b"}})
    user.say("chat", "Remember that I prefer pnpm.", "My car is red.", LARGE, "Thanks.")
    user.put("/v1/sessions/chat/summary", {"text": "About tools."})
    user.post("/v1/sessions/chat/summary/regenerate")
    deployment.run_jobs()
    user.put("/v1/sessions/chat/scratch/plan", {"value": LARGE})
    for path in ("", "/chat", "/chat/turns", "/chat/summary", "/chat/scratch", "/chat/scratch/plan"):
        user.get(f"/v1/sessions{path}")
    user.delete("/v1/sessions/chat/scratch/plan")


def first_writes(deployment, _):
    """A user's first write also makes their root."""
    newcomers = (Caller(deployment.key, f"newcomer{number}") for number in range(3))
    next(newcomers).say("chat", "Hello.")
    next(newcomers).post("/v1/notebooks/web/runs")
    next(newcomers).put("/v1/sessions/chat/checkpoints", {"framework": "graph", "id": "1", "data": ""})


def memories(deployment, user):
    user.get("/v1/consent")
    user.remember("tool", "npm")
    user.remember("tool", "pnpm", sources=[{"session_id": "chat", "seq": 1}])
    user.remember("doubt", "tabs")
    deployment.owner.remember("policy", "No force pushes.", scope="org", mandatory=True)
    for path in ("", "/tool", "/tool/history"):
        user.get(f"/v1/memories{path}")
    user.post("/v1/memories/tool/reaffirm")
    user.post("/v1/memories/tool/pin", {})
    user.post("/v1/memories/doubt/dispute")
    user.delete("/v1/memories/doubt")
    for verdict in ("approve", "reject"):
        proposal = user.post("/v1/proposals", {"key": verdict, "value": "dark mode"})
        user.get("/v1/proposals")
        user.post(f"/v1/proposals/{proposal['id']}/{verdict}")
    user.post("/v1/sessions/chat/extract")


def episodes(deployment, user):
    user.post("/v1/sessions/chat/archive")
    user.say("other", "My dog is old.")
    user.post("/v1/sessions/other/close", {"archive": True, "extract": True})
    deployment.run_jobs()
    user.get("/v1/episodes")
    user.get("/v1/episodes/other")
    user.put("/v1/memories/brief", {"value": "Soon forgotten"})
    user.post("/v1/memories/brief/forget")
    user.post("/v1/episodes/other/withhold", {"seqs": [1]})
    user.say("aside", "I keep bees", "We keep bees")
    first, second = user.post("/v1/forget", {"about": "Keeps bees"})["withheld"]
    user.get("/v1/withheld")
    user.delete(f"/v1/withheld/{first['id']}")
    user.post(f"/v1/withheld/{second['id']}/delete")
    user.delete("/v1/episodes/other")


def learning(deployment, _):
    learner = deployment.user("learner")
    deployment.owner.patch("/v1/settings", {"learning": {"idle_seconds": 60, "approve": "stated"}})
    learner.say("chat", "I like tea.")
    deployment.pass_time(60)
    deployment.run_jobs()
    assert learner.get("/v1/memories/drink")["approved_by"] == "policy"
    # After this change the next context notes the user's activity in their root.
    deployment.owner.patch("/v1/settings", {"lifetimes": {"inactive_seconds": 366 * DAY}})
    learner.context()
    assert learner.get("/v1/episodes/chat")["turn_count"] == 1
    deployment.owner.patch("/v1/settings", {"learning": None})


def projects(deployment, _):
    member, owner = deployment.user("member"), deployment.owner
    owner.put("/v1/projects/acme", {"members_write": "review"})
    member.say("chat", "We run Postgres.")
    member.context(session_id="chat")
    member.say("chat", "Noted.", role="assistant")
    support = Caller(owner.post("/v1/keys", {"roles": ["support"]})["key"], "member")
    for verdict in ("approve", "reject"):
        member.post("/v1/proposals", {"key": verdict, "value": f"Runs {verdict}", "scope": "project:acme"})
        (item,) = support.all("/v1/review?project=acme")
        support.post(f"/v1/review/{item['id']}/{verdict}")
    for path in ("memories", "sessions/chat/turns", "sessions/chat/turns/2/sources"):
        support.get(f"/v1/{path}")
    support.get("/v1/projects")
    support.delete("/v1/keys/current")
    owner.put("/v1/projects/acme", {"members_write": "direct"})
    remember = {"name": "remember", "arguments": {"key": "database", "value": "Runs Postgres", "shared": True}}
    member.post(
        "/mcp?project=acme&session_id=chat", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": remember}
    )
    member.delete("/v1/sessions/chat?cascade=true")
    member.post("/v1/forget", {"phrases": ["approve"]})
    deployment.run_jobs()
    assert owner.all("/v1/memories?scope=project:acme") == []


def notebooks(deployment, user):
    deployment.owner.put("/v1/notebooks/web?scope=project", {"groups": []})
    for scope in ("user", "project"):
        run = user.post(f"/v1/notebooks/web/runs?scope={scope}")
        user.put(f"/v1/notebooks/web/entries/tests?scope={scope}", {"kind": "term", "text": "The quick checks."})
        status = {"task": "Review", "next": "Merge"}
        user.post(f"/v1/notebooks/web/runs/{run['id']}/close?scope={scope}", {"status": status})
    user.get("/v1/notebooks/web")
    user.delete("/v1/notebooks/web/entries/tests")
    user.delete("/v1/notebooks/web")


def store(deployment, user):
    address = {"namespace": ["notes"], "key": "first"}
    user.put("/v1/store", address | {"value": LARGE, "ttl_seconds": DAY})
    user.post("/v1/store/get", address | {"refresh_ttl": True})
    user.post("/v1/store/search", {"query": "note"})
    user.post("/v1/store/namespaces")
    user.post("/v1/store/delete", address)


def checkpoints(deployment, user):
    blob = user.post("/v1/sessions/chat/blobs", {"data": "YmxvYg=="})
    user.post("/v1/sessions/chat/blobs/get", blob)
    path, graph, first = "/v1/sessions/chat/checkpoints", {"framework": "graph"}, {"id": "1"}
    user.put(path, graph | first | {"data": "c3RhdGU=", "blobs": [blob["digest"]]})
    user.post(f"{path}/writes", graph | first | {"data": "c3RlcA=="})
    user.post(f"{path}/writes/list", graph | first)
    user.post(f"{path}/get", graph)
    user.post(f"{path}/list", graph)
    user.post(f"{path}/delete", graph | {"checkpoints": [first]})


def panel(deployment, user):
    script = re.search(r"panel-\w+\.js", user.send("GET", "/panel").text)[0]
    assert user.send("GET", f"/panel/{script}").is_success


def documents(deployment, user):
    owner = deployment.owner
    owner.publish("guide", "Install with pnpm.", ttl_seconds=30 * DAY)
    owner.publish("review", "A review of her work.", subjects=["leaver"])
    owner.publish("old", "Install with npm.")
    deployment.run_jobs()
    owner.get("/v1/documents")
    owner.get("/v1/documents/guide")
    owner.put("/v1/documents/old", {"text": "A draft."})
    owner.post("/v1/documents/old/reject")
    owner.post("/v1/documents/old/revoke")
    owner.delete("/v1/documents/old")
    part = {"sha256": "0" * 64, "offset": 0}
    owner.post("/v1/documents/long/parts", {"text": "One.", "part": part})
    owner.error("PUT", "/v1/documents/long", {"text": "Two.", "part": part | {"offset": 4}})
    owner.put("/v1/document-folders/help", {"groups": ["staff"]})
    owner.get("/v1/document-folders/help")


def retrieval(deployment, user):
    assert {hit["type"] for hit in user.search("pnpm")} == {"memory", "episode", "document"}
    # Only a large library asks the index.
    with mock.patch.multiple(library, SMALL_UNITS=0, ALWAYS_SMALL_PASSAGES=0):
        assert user.search("pnpm", types=["document"])
    assert user.context(50_000, session_id="chat", query="pnpm")["degraded"] == []
    user.post("/v1/sessions/asked/prompt", {"turns": [{"role": "user", "content": "Do I use pnpm?"}]})
    assert user.post("/v1/sessions/asked/reply", {"turns": [{"role": "assistant", "content": "Yes."}]})["archived"]
    user.delete("/v1/sessions/asked?cascade=true")
    for path in ("overview", "openings", "sessions/chat/sources", "episodes/chat/turns"):
        user.get(f"/v1/{path}")


def model_tools(deployment, user):
    calls = {"remember": {"key": "shell", "value": "fish"}, "recall": {"query": "pnpm"}, "forget": {"key": "shell"}}
    calls["set_notebook_status"] = {"project": "tools", "task": "Begun", "next": "Go on"}
    for name, arguments in calls.items():
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        assert not user.post("/mcp", message)["result"]["isError"]
    handshake = user.post("/mcp?project=tools", {"jsonrpc": "2.0", "id": 1, "method": "initialize"})
    assert "Go on" in handshake["result"]["instructions"]
    deployment.backend_of("mcp").oidc_issuer = "https://issuer.example.com"
    for path in ("", "/mcp"):
        assert user.get(f"/.well-known/oauth-protected-resource{path}")["authorization_servers"]


def portability(deployment, user):
    records = user.all("/v1/export")
    user.get("/v1/export/readable")
    assert deployment.user("twin").post("/v1/import", {"records": records})["imported"]


def administration(deployment, user):
    owner = deployment.owner
    owner.post("/v1/keys", {"roles": ["user"], "user": "leaver", "ttl_seconds": DAY})
    key = owner.post("/v1/keys", {"roles": ["agent"]})
    rotated = owner.post(f"/v1/keys/{key['id']}/rotate")
    owner.delete(f"/v1/keys/{rotated['id']}")
    owner.patch("/v1/settings", {"lifetimes": {"episode_seconds": 60 * DAY, "memory_seconds": 60 * DAY}})
    admin = ("/v1/whoami", "/v1/keys", "/v1/settings", "/v1/audit", "/v1/users", "/v1/usage")
    for path in ("/health", "/ready", "/openapi.json", *admin):
        owner.get(path)


def deletions(deployment, user):
    user.get("/v1/sessions/chat/cascade")
    user.delete("/v1/sessions/chat/turns/2?cascade=true")
    user.post("/v1/sessions/chat/screen", {"texts": ["Hello"]})
    user.delete("/v1/sessions/other?cascade=true")
    fickle = deployment.user("fickle")
    fickle.remember("tool", "yarn")
    fickle.put("/v1/consent", {"memories": False})


def privacy(deployment, user):
    leaver = deployment.user("leaver")
    leaver.say("chat", "Goodbye.")
    erasure = leaver.post("/v1/erasures", {"block": True})["id"]
    deployment.finished_executions()
    assert deployment.owner.get(f"/v1/erasures/{erasure}")["status"] == "completed"
    deployment.owner.get("/v1/erasures")
    deployment.owner.get("/v1/receipt-key")
    deployment.owner.delete(f"/v1/erasures/{erasure}/block")
    event = json.loads((ROOT / "events/deletion_events.json").read_text())
    deployment.owner.put("/v1/projects/leavers", {"members_write": "direct"})
    giver = deployment.user(event["detail"]["user"])
    giver.post("/v1/proposals", {"key": "database", "value": "Runs Postgres", "scope": "project:leavers"})
    # The second delivery finds the erasure done, and announces that again.
    for _ in range(2):
        deployment.invoke("deletion_events", event)
        deployment.finished_executions()


def holds(deployment, user):
    """Under a hold, every function that writes also reads the root again and writes to the vault."""
    held, owner = deployment.user("held"), deployment.owner
    held.say("chat", "Before.")
    hold = held.post("/v1/holds", {"reference": "case-1"})["id"]
    held.say("chat", "During.")
    held.context(session_id="chat")
    held.remember("tool", "npm")
    held.post("/v1/notebooks/web/runs")
    held.put("/v1/sessions/chat/checkpoints", {"framework": "graph", "id": "1", "data": ""})
    model_tools(deployment, held)
    owner.publish("memo", "A memo.", subjects=["held"])
    erasure = held.post("/v1/erasures")["id"]
    deployment.run_jobs()
    deployment.finished_executions()
    assert owner.get(f"/v1/erasures/{erasure}")["held"]
    assert "During." in json.dumps(owner.all(f"/v1/holds/{hold}/export"))
    owner.get("/v1/holds")
    owner.delete(f"/v1/holds/{hold}")
    deployment.run_jobs()
    deployment.finished_executions()
    assert owner.get(f"/v1/erasures/{erasure}")["status"] == "completed"
    assert not deployment.stores("During.")


def a_failed_erasure(deployment, user):
    deployment.owner.publish("report", "A report.", subjects=["unlucky"])
    deployment.run_jobs()
    deployment.index_is_down = True
    deployment.user("unlucky").post("/v1/erasures")
    assert "FAILED" in deployment.finished_executions().values()
    deployment.index_is_down = False


def expiry(deployment, user):
    for days in (2, 40, 400):
        deployment.pass_time(days * DAY)
        deployment.finished_executions()
    assert not deployment.stores("pnpm")


def agentcore(deployment, _):
    """It comes before the clock is moved, because its requests are signed with the real time."""
    aws, where = AgentCore(deployment), {"actorId": "cleo", "sessionId": "s"}
    memory = aws.memory()
    event = aws.say(memory, "I like tea", LARGE, actor="cleo")
    deployment.user("cleo")
    record = aws.add(memory, "Likes tea", "/facts/cleo/")["memoryRecordId"]
    deployment.run_jobs()
    aws.events(memory, "cleo")
    aws.data.list_actors(memoryId=memory)
    aws.data.retrieve_memory_records(memoryId=memory, namespacePath="/", searchCriteria={"searchQuery": "tea"})
    aws.data.delete_memory_record(memoryId=memory, memoryRecordId=record)
    aws.data.delete_event(memoryId=memory, eventId=event["eventId"], **where)
    aws.control.update_memory(memoryId=memory, eventExpiryDuration=60)
    aws.control.delete_memory(memoryId=memory)


CHAPTERS = [
    agentcore,
    sessions,
    memories,
    episodes,
    projects,
    notebooks,
    store,
    checkpoints,
    panel,
    documents,
    retrieval,
    first_writes,
    model_tools,
    learning,
    portability,
    administration,
    deletions,
    privacy,
    holds,
    a_failed_erasure,
    expiry,
]


def play(deployment):
    user = deployment.user("ada")
    for chapter in CHAPTERS:
        chapter(deployment, user)
        deployment.run_jobs()
