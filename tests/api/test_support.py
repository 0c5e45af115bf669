"""The role `support`, the review across users, and why a reply said what it did."""

import pytest

from memsteward.models.admin import DAY
from tests.support.world import Caller


@pytest.fixture
def support(local_world):
    return local_world.with_roles("support", label="desk")


def propose(caller, value, **fields):
    return caller.post("/v1/proposals", {"key": value.split()[-1].lower(), "value": value, **fields})


def waiting(reviewer, query=""):
    return [(item["user"], item["proposal"]["value"]) for item in reviewer.all(f"/v1/review{query}")]


def entries(world):
    return [item for item in world.items("data") if item.kind == "review_entry"]


def test_each_user_that_support_opens_is_audited_and_not_made_active(world):
    world.user("ada").remember("city", "Lives in Oslo")
    world.with_roles("agent", agent="coding", acting_for="ada").say("s", "Hello")
    support = world.with_roles("support", label="desk", acting_for="ada")
    world.pass_time(DAY)
    users = world.owner.all("/v1/users")

    assert [memory["value"] for memory in support.all("/v1/memories")] == ["Lives in Oslo"]
    assert support.get("/v1/sessions/s/turns", {"Memory-Agent": "coding"})["items"][0]["content"] == "Hello"
    overview = support.get("/v1/overview")
    assert (overview["identity"]["roles"], overview["may_export_and_erase"]) == (["support"], False)

    trail = Caller(world.key, "ada").all("/v1/audit?about_user=true&action=user.opened")
    assert [event["actor_label"] for event in trail] == ["desk"] * 3
    assert world.owner.all("/v1/users") == users


def test_another_role_on_the_key_does_not_turn_reading_into_more(local_world):
    local_world.user("ada").remember("city", "Lives in Oslo")
    both = local_world.with_roles("support", "maintainer", acting_for="ada")
    assert both.get("/v1/memories/city")["value"] == "Lives in Oslo"
    assert both.error("PUT", "/v1/memories/city", {"value": "x"}) == "forbidden"
    assert both.error("POST", "/v1/search", {"query": "Oslo"}) == "forbidden"
    for bound in ({"user": "ada"}, {"agent": "coding"}):
        assert local_world.owner.error("POST", "/v1/keys", {"roles": ["support"], **bound}) == "invalid_request"


def test_support_is_not_shown_what_was_forgotten(local_world, support):
    ada = local_world.user("ada")
    ada.put("/v1/sessions/s", {"goal": "Treat my asthma", "state": {"note": "asthma"}})
    ada.say("s", "I have asthma. My landlord is Mr Pike.")
    ada.post("/v1/sessions/s/archive")
    ada.remember("health", "Has asthma")
    ada.remember("lungs", "Uses an inhaler for asthma")
    ada.remember("lungs", "Breathes well")
    local_world.pass_time(10)
    ada.post("/v1/forget", {"phrases": ["asthma"]})
    local_world.user("moved").post("/v1/import", {"records": ada.all("/v1/export")})
    paths = ("sessions", "sessions/s/turns", "episodes/s/turns", "openings", "memories", "memories/lungs/history")
    for name in ("ada", "moved"):
        shown = str([Caller(support.key, name).get(f"/v1/{path}") for path in paths])
        assert "Mr Pike" in shown
        assert "asthma" not in shown


def test_the_review_crosses_users_and_stores_no_content_outside_them(world):
    support = world.with_roles("support")
    for name, value in (("ada", "Likes Zebras"), ("bob", "Likes Yaks"), ("bob", "Likes Newts")):
        propose(world.user(name), value)
    assert sorted(waiting(support, "?limit=1")) == [
        ("ada", "Likes Zebras"),
        ("bob", "Likes Newts"),
        ("bob", "Likes Yaks"),
    ]
    outside = [item for item in world.items() if not item.key.partition.startswith("user#")]
    assert not any(b"zebra" in (item.fields + item.payload).lower() for item in outside)
    assert len({event["target"] for event in world.owner.all("/v1/audit?action=user.opened")}) == 2

    for item in support.all("/v1/review"):
        support.post(f"/v1/review/{item['id']}/{'approve' if item['user'] == 'ada' else 'reject'}")
    assert world.user("ada").get("/v1/memories/zebras")["approved_by"] == "support"
    assert (world.user("bob").all("/v1/memories"), entries(world)) == ([], [])
    assert len(world.owner.all("/v1/audit?action=proposal")) == 3


def test_only_the_person_decides_a_sensitive_proposal(local_world, support):
    ada = local_world.with_roles("user", user="ada")
    local_world.user("ada")
    made = propose(ada, "Has diabetes", sensitive=True)
    as_ada, subject = Caller(support.key, "ada"), local_world.call("ada").caller.user_ref
    assert (waiting(support), as_ada.all("/v1/proposals")) == ([], [])
    for verb in ("approve", "reject"):
        assert as_ada.error("POST", f"/v1/proposals/{made['id']}/{verb}") == "not_found"
        assert support.error("POST", f"/v1/review/{subject}-{made['id']}/{verb}") == "not_found"
    assert local_world.user("ada").error("POST", f"/v1/proposals/{made['id']}/approve") == "forbidden"
    assert ada.post(f"/v1/proposals/{made['id']}/approve")["status"] == "approved"


def test_a_maintainer_cannot_reach_a_users_own_proposal(local_world, support):
    propose(local_world.user("ada"), "Likes Zebras")
    maintainer = local_world.with_roles("maintainer")
    assert waiting(maintainer) == []
    assert maintainer.error("POST", f"/v1/review/{support.all('/v1/review')[0]['id']}/approve") == "not_found"


def test_entries_end_with_their_proposals(local_world, support):
    world = local_world
    for name in ("erased", "withdrawn", "expired"):
        propose(world.user(name), "Likes Zebras")
    world.erase(world.user("erased"))
    assert len(entries(world)) == 2
    world.user("withdrawn").put("/v1/consent", {"memories": False})
    assert waiting(support) == [("expired", "Likes Zebras")]
    world.pass_time(31 * DAY)
    assert entries(world) == []


def test_a_page_costs_the_same_however_many_wait(local_world, support, monkeypatch):
    def reads():
        table, counted = local_world.backend.table, []
        with monkeypatch.context() as patch:
            for name in ("get", "get_many", "query"):
                method = getattr(table, name)
                patch.setattr(table, name, lambda *a, method=method, **k: counted.append(1) or method(*a, **k))
            assert len(support.get("/v1/review?limit=2")["items"]) == 2
        return len(counted)

    costs = []
    for names in (range(3), range(3, 60)):
        for name in names:
            propose(local_world.user(f"user{name}"), "Likes Zebras")
        costs.append(reads())
    assert 0 < costs[1] <= costs[0]


def test_a_proposal_from_before_any_was_marked_sensitive_is_kept_from_support(local_world, support):
    ada = local_world.user("ada")
    made = propose(ada, "Has diabetes")
    exported = ada.all("/v1/export")
    for record in exported:
        record["data"].pop("sensitive", None)
    # An export keeps that it is unknown.
    for name in ("bob", "cy"):
        user = local_world.user(name)
        user.post("/v1/import", {"records": exported})
        exported = user.all("/v1/export")
        as_user = Caller(support.key, name)
        assert as_user.all("/v1/proposals") == []
        assert as_user.error("POST", f"/v1/proposals/{made['id']}/approve") == "not_found"
        assert user.post(f"/v1/proposals/{made['id']}/approve")["status"] == "approved"
    assert waiting(support) == [("ada", "Has diabetes")]


def test_support_is_not_shown_a_sessions_state(local_world, support):
    local_world.user("ada").put("/v1/sessions/s", {"goal": "Book a table", "state": {"note": "Has diabetes"}})
    as_ada = Caller(support.key, "ada")
    for session in (as_ada.get("/v1/sessions/s"), *as_ada.all("/v1/sessions")):
        assert (session["goal"], session["state"]) == ("Book a table", {})


def drew_on(caller, seq=2):
    sources = caller.get(f"/v1/sessions/s/turns/{seq}/sources")["sources"]
    return {(s["id"], s["version"], s["state"], s["text"] or s["title"]) for s in sources if s["state"]}


def ask(world, ada):
    ada.say("s", "Which city do I live in, and what is the refund policy?")
    ada.context(session_id="s")
    ada.say("s", "Here you are.", role="assistant")
    world.pass_time(60)


def test_a_reply_is_explained_by_the_versions_that_it_saw(local_world, support):
    world, ada = local_world, local_world.user("ada")
    ada.remember("city", "Lives in the city of Berlin")
    world.owner.publish("refunds", "The refund policy is 30 days.")
    world.settle()
    ask(world, ada)
    document = ("refunds", 1, "current", "The refund policy is 30 days.")
    assert drew_on(ada) == {("city", 1, "current", "Lives in the city of Berlin"), document}

    ada.remember("city", "Lives in Oslo")
    assert drew_on(Caller(support.key, "ada")) == {("city", 1, "replaced", "Lives in the city of Berlin"), document}
    world.owner.publish("refunds", "The refund policy is 14 days.")
    world.settle()
    ada.post("/v1/forget", {"phrases": ["Berlin"]})
    assert drew_on(ada) == {(None, 1, "gone", None), ("refunds", 1, "replaced", "refunds")}

    ada.delete("/v1/memories/city")
    ada.remember("city", "Lives in Rome")
    world.owner.delete("/v1/documents/refunds")
    assert drew_on(ada) == {(None, 1, "gone", None)}
    assert drew_on(ada, seq=1) == set()
    assert ada.error("GET", "/v1/sessions/s/turns/9/sources") == "not_found"


def test_a_replaced_document_gives_the_lines_that_still_stand_and_never_the_new_ones(local_world, support):
    world, as_ada = local_world, Caller(support.key, "ada")
    world.owner.publish("refunds", "The refund policy is 30 days.\n\nA refund needs a receipt.")
    world.settle()
    ask(world, world.user("ada"))
    world.owner.publish("refunds", "The refund policy is 14 days.\n\nA refund needs a receipt.")
    (source,) = as_ada.get("/v1/sessions/s/turns/2/sources")["sources"]
    assert (source["version"], source["state"], source["current_version"]) == (1, "replaced", 2)
    assert (source["text"], source["changed_lines"]) == ("A refund needs a receipt.", 1)
    world.owner.post("/v1/documents/refunds/revoke")
    assert drew_on(as_ada) == {("refunds", 1, "revoked", "refunds")}


def test_a_backdated_write_is_not_taken_for_what_a_reply_saw(local_world):
    ada = local_world.user("ada")
    ada.remember("city", "Lives in the city of Oslo")
    ask(local_world, ada)
    ada.remember("city", "Lives in Berlin", valid_from="2001-01-01T00:00:00Z")
    assert drew_on(ada) == {("city", 2, "current", "Lives in the city of Oslo")}


def test_an_explanation_opens_nothing_to_a_reader_outside_the_groups(local_world, support):
    ada = local_world.user("ada", groups=["board"])
    local_world.owner.publish("refunds", "The refund policy is 30 days.", groups=["board"])
    local_world.owner.remember("city", "The city office closes", "org", groups=["board"])
    local_world.settle()
    ask(local_world, ada)
    assert {name for name, *_ in drew_on(ada)} == {"refunds", "city"}
    assert drew_on(Caller(support.key, "ada")) == {(None, 1, "unavailable", None)}


def test_an_archived_turn_is_shown_without_what_was_forgotten_since(local_world):
    ada = local_world.user("ada")
    ada.say("old", "The city I live in is Oslo. I have asthma.")
    ada.post("/v1/sessions/old/archive")
    local_world.settle()
    ask(local_world, ada)
    ada.post("/v1/forget", {"phrases": ["asthma"]})
    assert drew_on(ada) == {("old", None, "current", "The city I live in is Oslo.")}
