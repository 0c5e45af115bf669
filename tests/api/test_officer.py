"""What the privacy role may do for one user, the list of users, and the audit trail's labels and filters."""

from datetime import UTC, datetime

import pytest

from memsteward.domain.items import Put
from memsteward.features.access import audit
from memsteward.kernel.owners import Root
from memsteward.kernel.records import encode
from tests.support.faults import faulty_table
from tests.support.world import Caller

M, HOUR = "/v1/memories", 3600


@pytest.fixture
def world(local_world):
    return local_world


def at(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def actions(world, query="", user=None):
    return [event["action"] for event in Caller(world.key, user).all(f"/v1/audit?{query}")]


def test_an_officer_corrects_and_forgets_one_memory_and_each_act_is_audited(world):
    ada, officer = world.user("ada"), world.with_roles("privacy", acting_for="ada", label="dpo")
    ada.remember("city", "Olso")
    world.with_roles("agent", agent="support", acting_for="ada").remember("plan", "free")
    world.owner.remember("policy", "No pets.", scope="org")
    assert officer.get(f"{M}/city")["value"] == "Olso"
    assert officer.remember("city", "Oslo")["source"] == "user_explicit"
    assert ada.get(f"{M}/city")["value"] == "Oslo"
    officer.delete(f"{M}/plan")
    assert officer.error("PUT", f"{M}/plan", {"value": "new"}) == "not_found"
    for method, path in (("GET", M), ("GET", f"{M}/policy?scope=org"), ("DELETE", f"{M}/policy?scope=org")):
        assert officer.error(method, path) == "forbidden"
    events = officer.all("/v1/audit?action=memory&about_user=true")
    assert sorted((event["action"], event["actor_label"]) for event in events) == [
        ("memory.corrected", "dpo"),
        ("memory.forgotten", "dpo"),
        ("memory.read", "dpo"),
    ]


def test_users_are_listed_by_name_and_last_write_until_they_are_erased(world):
    began, officer = world.clock(), world.with_roles("privacy", acting_for="u1")
    users = [world.user(f"u{number}") for number in range(5)]
    users[1].remember("k", 1)
    users[1].say("s", "Hello")
    world.pass_time(5 * HOUR)
    users[0].say("s", "Hello")
    users[1].context(session_id="s", query="k")
    officer.remember("k", 2)
    officer.put("/v1/consent", {"episodes": False})
    users[3].post("/v1/holds", {"reference": "r"})
    world.erase(users[4])
    listed = {user["id"]: (user["last_active_at"], user["held"]) for user in world.owner.all("/v1/users?limit=2")}
    then, now = at(began), at(world.clock())
    assert listed == {"u0": (now, False), "u1": (then, False), "u2": (then, False), "u3": (then, True)}
    assert world.owner.get("/v1/users")["unnamed"] == 0
    assert "users.listed" in actions(world)
    assert world.with_roles("user", "privacy", user="u0").error("GET", "/v1/users") == "forbidden"


def test_a_user_of_an_earlier_release_is_counted_until_their_next_write(world):
    world.table.write([Put(encode(world.call("ada").areas.root_key, Root(generation="g", memories="m")))])
    assert world.owner.get("/v1/users") == {"items": [], "next": None, "unnamed": 1}
    Caller(world.key, "ada").say("s", "Hello")
    page = world.owner.get("/v1/users")
    assert ([user["id"] for user in page["items"]], page["unnamed"]) == (["ada"], 0)


def test_noting_activity_adds_no_item_to_an_append(world):
    ada, sizes = world.user("ada"), []
    ada.say("s", "Hello")
    faulty_table(world).before("write", lambda: None, when=lambda operations: sizes.append(len(operations)))
    for pause in (0, 2 * HOUR):
        world.clock.advance(pause)
        ada.say("s", "Again")
    assert sizes == [sizes[0]] * 2


def test_the_audit_trail_filters_by_time_action_and_user(world, monkeypatch):
    ada, times = world.user("ada"), []
    for act in (
        lambda: ada.get("/v1/export"),
        lambda: world.user("bo").get("/v1/export"),
        lambda: world.with_roles("user", user="ada"),
        lambda: ada.post("/v1/erasures"),
    ):
        world.clock.advance(1)
        times.append(at(world.clock()))
        act()
    assert actions(world, f"since={times[1]}&until={times[3]}&limit=1") == ["key.created", "export"]
    assert actions(world, f"since={times[3]}&until={times[1]}") == actions(world, "action=ke") == []
    monkeypatch.setattr(audit, "PAGE_SECONDS", -1)
    assert actions(world, "action=export") == ["export", "export"]
    assert actions(world, "about_user=true", "ada") == ["erasure.requested", "key.created", "export"]
    assert world.owner.error("GET", "/v1/audit?about_user=true") == "user_required"


def test_a_key_without_the_right_to_export_and_erase_cannot_get_it_back(world):
    made = world.owner.post("/v1/keys", {"roles": ["agent"], "label": "chat", "export_and_erase": False})
    rotated = world.owner.post(f"/v1/keys/{made['id']}/rotate")
    agent = Caller(rotated["key"], "ada")
    link = Caller(agent.post("/v1/keys", {"roles": ["user"], "user": "ada", "export_and_erase": True})["key"])
    for caller in (Caller(made["key"], "ada"), agent, link):
        caller.say("s", "Hello")
        assert (caller.error("GET", "/v1/export"), caller.error("POST", "/v1/erasures")) == ("forbidden", "forbidden")
    assert world.owner.error("POST", "/v1/keys", {"roles": ["privacy"], "export_and_erase": False}) == "invalid_request"
    world.owner.delete(f"/v1/keys/{rotated['id']}")
    assert [event["target_label"] for event in world.owner.all("/v1/audit?action=key.revoked")] == ["chat"]
