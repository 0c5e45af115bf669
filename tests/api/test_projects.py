"""A user's own credential reaches a project only by a grant."""

import json

import pytest

from tests.support.world import Caller

BOOK = "/v1/notebooks/acme"
ENTRY = {"kind": "term", "text": "Send invoices to Globex"}
WAYS_IN = [
    ("GET", "/v1/memories?scope=project:acme", None),
    ("GET", "/v1/memories/database?scope=project:acme", None),
    ("GET", "/v1/memories/database/history?scope=project:acme", None),
    ("GET", f"{BOOK}?scope=project", None),
    ("PUT", f"{BOOK}/entries/pay?scope=project", ENTRY),
    ("DELETE", f"{BOOK}/entries/pay?scope=project", None),
    ("POST", f"{BOOK}/runs?scope=project", None),
    ("POST", "/v1/search", {"query": "database", "project": "acme"}),
    ("POST", "/v1/context", {"budget_tokens": 2000, "project": "acme"}),
    ("PUT", "/v1/sessions/s", {"project": "acme"}),
    ("PATCH", "/v1/sessions/chat", {"project": "acme"}),
    ("DELETE", f"{BOOK}?scope=project", None),
]


@pytest.fixture
def acme(local_world):
    owner = local_world.owner
    owner.remember("database", "The database is Zebrafinch", scope="project:acme", mandatory=True)
    owner.put(f"{BOOK}/entries/host?scope=project", {"kind": "term", "text": "Zebrafinch runs in Oslo"})
    owner.put("/v1/projects/acme", {"groups": ["acme-staff", "auditors"]})
    local_world.user("gus").say("chat", "Hello")
    return local_world


@pytest.mark.parametrize("grant", [{}, {"projects": ["globex"], "groups": ["acme", "globex-staff"]}])
def test_without_a_grant_every_way_in_is_refused(acme, grant):
    gus = acme.with_roles("user", user="gus", **grant)
    before = acme.items()
    assert {gus.error(*request) for request in WAYS_IN} == {"forbidden"}
    assert acme.items() == before


@pytest.mark.parametrize("grant", [{"projects": ["acme"]}, {"groups": ["acme-staff"]}])
def test_a_key_or_a_group_grants_every_way_in(acme, grant):
    gus = acme.with_roles("user", user="gus", **grant)
    assert gus.context(project="acme")["system"].count("Zebrafinch") == 2
    for request in WAYS_IN:
        gus.ok(*request)


def test_a_grant_by_group_ends_at_once_and_outlasts_a_write_that_omits_it(acme):
    gus = acme.with_roles("user", user="gus", groups=["acme-staff"])
    kept = acme.owner.put("/v1/projects/acme", {})
    assert gus.all("/v1/memories?scope=project:acme")
    acme.owner.put("/v1/projects/acme", {"groups": []}, {"If-Match": kept["etag"]})
    assert gus.error("GET", "/v1/memories?scope=project:acme") == "forbidden"
    stale = {"If-Match": kept["etag"]}
    assert acme.owner.error("PUT", "/v1/projects/acme", {"groups": ["x"]}, stale) == "version_conflict"


def test_a_session_that_an_agent_put_in_a_project_opens_nothing_of_it(acme):
    agent, gus = acme.user("gus"), acme.with_roles("user", user="gus")
    agent.put("/v1/sessions/chat", {"project": "acme"})
    assert "Zebrafinch" in agent.context(session_id="chat")["system"]
    assert agent.get("/v1/sessions/chat")["memories_used"]

    gus.patch("/v1/sessions/chat", {"goal": "Mine to change"})
    assert gus.context(session_id="chat")["degraded"] == ["project"]
    paths = ("sessions", "sessions/chat", "sessions/chat/sources", "overview", "export")
    seen = json.dumps([gus.context(session_id="chat"), *(gus.get(f"/v1/{path}") for path in paths)])
    assert ("Zebrafinch" in seen, "database" in seen) == (False, False)


def test_a_users_own_notebook_and_memories_need_no_grant(acme):
    gus = acme.with_roles("user", user="gus")
    gus.put(f"{BOOK}/entries/mine", ENTRY)
    gus.remember("habit", "Backs up the database daily")
    recall = {"name": "recall", "arguments": {"query": "database"}}
    answer = gus.post("/mcp?project=acme", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": recall})
    found = json.loads(answer["result"]["content"][0]["text"])
    assert (len(found["results"]), found["unavailable"], "Zebrafinch" in str(found)) == (1, ["project"], False)


def test_a_user_lists_only_what_they_reach(acme):
    acme.owner.put("/v1/projects/initech", {"groups": ["initech-staff"]})
    acme.owner.put("/v1/projects/globex", {"groups": ["globex-staff"]})
    gus = acme.with_roles("user", user="gus", groups=["acme-staff"], projects=["globex", "not-set-up"])
    listed = sorted((project["id"], project["groups"]) for project in gus.all("/v1/projects?limit=1"))
    assert listed == [("acme", ["acme-staff"]), ("globex", []), ("not-set-up", [])]
    acme.owner.remember("lint", "Lint first", "project:with-memory")
    acme.owner.remember("lint", "Lint first", "org")
    acme.owner.put("/v1/notebooks/with-notebook/entries/host?scope=project", {"kind": "term", "text": "Oslo"})
    acme.user("gus").put("/v1/notebooks/private/entries/host", {"kind": "term", "text": "Oslo"})
    listed = sorted(project["id"] for project in acme.owner.all("/v1/projects?limit=2"))
    assert listed == ["acme", "globex", "initech", "not-set-up", "with-memory", "with-notebook"]


def test_an_agent_grants_a_project_to_a_link(acme):
    link = acme.deployment.client("gus", key=acme.with_roles("agent").key).panel_link(projects=["acme"])
    gus = Caller(link.partition("#token=")[2])
    assert (gus.get("/v1/whoami")["projects"], len(gus.all("/v1/memories?scope=project:acme"))) == (["acme"], 1)


def test_projects_on_a_key_that_they_would_not_confine_are_refused(acme):
    assert acme.owner.error("POST", "/v1/keys", {"roles": ["agent"], "projects": ["acme"]}) == "invalid_request"
