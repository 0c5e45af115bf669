import pytest

from memsteward import limits
from memsteward.models.ids import encode_id

DAY = 86_400
M = "/v1/memories"


def found(caller, query, **fields):
    return [hit["id"] for hit in caller.search(query, types=["memory"], **fields)]


def test_nothing_is_remembered_without_consent(world):
    bob = world.user("bob", consent=False)
    assert bob.get("/v1/consent") == {"memories": False, "episodes": False, "by_default": [], "history": []}
    before = world.items()
    assert bob.error("PUT", f"{M}/city", {"value": "Oslo"}) == "consent_required"
    assert bob.error("POST", "/v1/proposals", {"key": "city", "value": "Oslo"}) == "consent_required"
    assert world.items() == before
    bob.put("/v1/consent", {"episodes": True})
    assert bob.put("/v1/consent", {"memories": True}).items() >= {"memories": True, "episodes": True}.items()


def test_withdrawing_consent_hides_at_once_and_purges_but_spares_a_new_grant(world, ada):
    ada.remember("hobby", "keeps bees")
    assert found(ada, "bees") == ["hobby"]
    ada.put("/v1/consent", {"memories": False})
    assert (ada.all(M), found(ada, "bees"), ada.context(query="bees")["used"]) == ([], [], [])
    ada.put("/v1/consent", {"memories": True})
    assert ada.all(M) == []
    ada.remember("hobby", "sails")
    world.settle()
    assert not world.stores("bees")
    assert ada.get(f"{M}/hobby")["value"] == "sails"


def test_a_key_is_revised_and_the_same_content_only_renews(world, ada):
    first = ada.remember("editor", {"name": "vim", "tabs": 1})
    world.clock.advance(DAY)
    same = ada.remember("editor", {"tabs": 1, "name": "vim"})
    assert (same["version"], same["etag"]) == (1, first["etag"])
    assert same["affirmed_at"] > first["affirmed_at"]
    assert ada.remember("editor", {"name": "vim", "tabs": True})["version"] == 2
    assert [past["version"] for past in ada.all(f"{M}/editor/history?limit=1")] == [2, 1]
    assert ada.error("PUT", f"{M}/editor", {"value": 1}, {"If-Match": first["etag"]}) == "version_conflict"


def test_a_replaced_value_is_only_in_history_which_is_bounded(world, ada):
    for number in range(limits.MEMORY_HISTORY + 3):
        ada.remember("city", f"town{number}x" + " " * 5000 * (number % 2))
    world.settle()
    assert len(ada.all(f"{M}/city/history")) == limits.MEMORY_HISTORY
    assert ada.all(f"{M}/city/history")[1]["value"] == "town21x" + " " * 5000
    assert not any(world.stores(f"town{number}x") for number in range(3))
    assert "town21x" not in str(ada.search("town21x city")) + str(ada.context(query="town21x city"))


def test_a_forgotten_memory_is_gone_from_every_read_at_once_and_from_storage_after(world, ada):
    ada.remember("hobby", "kept wasps")
    ada.remember("hobby", "keeps bees")
    ada.say("s", "tell me about bees")
    assert "bees" in ada.context(session_id="s")["retrieved"]
    ada.delete(f"{M}/hobby")
    assert ada.error("GET", f"{M}/hobby") == ada.error("GET", f"{M}/hobby/history") == "not_found"
    assert (ada.all(M), found(ada, "bees"), ada.context(session_id="s")["retrieved"]) == ([], [], "")
    assert ada.get("/v1/sessions/s")["memories_used"] == []
    assert "keeps bees" not in str(exported := ada.all("/v1/export"))
    assert "wasps" not in str(exported)
    ada.remember("hobby", "sails")
    assert [past["value"] for past in ada.all(f"{M}/hobby/history")] == ["sails"]
    world.settle()
    assert not world.stores("wasps")
    assert not world.stores("keeps bees")


def test_an_expired_memory_is_absent_from_that_second_without_a_sweep(world, ada):
    ada.remember("code", "first locker", ttl_seconds=60)
    ada.remember("code", "second locker", ttl_seconds=60)
    world.clock.advance(59)
    assert found(ada, "locker") == ["code"]
    world.clock.advance(1)
    assert (ada.all(M), found(ada, "locker"), ada.context(query="locker")["used"]) == ([], [], [])
    for method, path in (("GET", ""), ("GET", "/history"), ("POST", "/reaffirm")):
        assert ada.error(method, f"{M}/code{path}") == "not_found"
    assert ada.put(f"{M}/code", {"value": "new"}, {"If-None-Match": "*"})["version"] == 1
    assert len(ada.all(f"{M}/code/history")) == 1


def test_age_lowers_rank_and_asks_for_confirmation_until_reaffirmed(world, ada):
    ada.remember("a", "drinks tea", ttl_seconds=90 * DAY)
    world.clock.advance(46 * DAY)
    ada.remember("b", "drinks tea", ttl_seconds=90 * DAY)
    hits = ada.search("tea")
    assert [(hit["id"], hit["needs_confirmation"]) for hit in hits] == [("b", False), ("a", True)]
    assert hits[0]["score"] > hits[1]["score"]
    assert 'status="needs_confirmation"' in ada.context(query="tea")["retrieved"]
    world.clock.advance(DAY)
    assert not ada.post(f"{M}/a/reaffirm")["needs_confirmation"]
    assert found(ada, "tea") == ["a", "b"]
    world.clock.advance(89.5 * DAY)
    assert found(ada, "tea") == ["a"]


def test_a_disputed_memory_is_withheld_and_shows_its_sources(ada):
    ada.say("s", "I think I live in Oslo")
    ada.remember("city", "lives in Oslo", sources=[{"session_id": "s", "seq": 1}])
    disputed = ada.post(f"{M}/city/dispute", {"reason": "moved"})
    assert disputed["sources"] == [{"session_id": "s", "seq": 1, "excerpt": "I think I live in Oslo"}]
    assert found(ada, "Oslo") == []
    assert ada.context(query="Oslo")["dropped"] == [{"type": "memory", "id": "city", "reason": "disputed"}]
    assert not ada.remember("city", "lives in Rome")["disputed"]
    assert found(ada, "Rome") == ["city"]


def test_a_new_key_reports_memories_on_the_same_subject(ada):
    ada.remember("package_manager", "prefers pnpm")
    ada.remember("city", "lives in Oslo")
    assert ada.remember("preferred-package-manager", "yarn")["similar"] == [
        {"key": "package_manager", "text": "prefers pnpm"}
    ]
    assert ada.remember("pet", "has a cat")["similar"] == []


def test_the_default_source_follows_the_credential(world, ada):
    assert ada.remember("a", 1)["source"] == "agent"
    assert world.with_roles("user", user="ada").remember("b", 1)["source"] == "user_explicit"


def test_a_source_must_exist(ada):
    ada.say("s", "one")
    for source in ({"session_id": "s", "seq": 2}, {"session_id": "none", "seq": 1}):
        assert ada.error("PUT", f"{M}/k", {"value": 1, "sources": [source]}) == "invalid_request"


def test_users_and_joined_ids_never_collide(world):
    pairs = [(f"a{joint}b", "c") for joint in "#:/"] + [("a", f"b{joint}c") for joint in "#:/"] + [("A", "c")]
    for user, key in pairs:
        world.user(user).remember(encode_id(key), f"shared word {user} {key}")
    for user, _ in pairs:
        own = sorted(f"shared word {user} {key}" for other, key in pairs if other == user)
        assert sorted(memory["value"] for memory in world.user(user).all(M)) == own
        assert sorted(hit["text"] for hit in world.user(user).search("shared word")) == own


def test_precedence_is_mandatory_user_project_org(world, ada):
    def winner():
        return [hit["text"] for hit in ada.search("indent", project="web")]

    world.owner.remember("indent", "org", "org")
    assert winner() == ["org"]
    world.owner.remember("indent", "project", "project:web")
    assert (winner(), [hit["text"] for hit in ada.search("indent")]) == (["project"], ["org"])
    ada.remember("indent", "user")
    assert winner() == ["user"]
    world.owner.remember("indent", "mandatory", "org", mandatory=True)
    assert winner() == ["mandatory"]
    context = ada.context(project="web", query="indent")
    assert ([used["scope"] for used in context["used"]], len(context["dropped"])) == (["org"], 2)


def test_only_maintainers_change_shared_memories_and_erasure_leaves_them(world, ada):
    world.owner.remember("policy", "no secrets in logs", "org", mandatory=True)
    for caller in (world.with_roles("user", user="ada"), world.with_roles("agent", acting_for="ada")):
        assert caller.get(f"{M}/policy?scope=org")["expires_at"] is None
        for method, path, body in (("PUT", "", {"value": 1}), ("DELETE", "", None), ("POST", "/dispute", None)):
            assert caller.error(method, f"{M}/policy{path}?scope=org", body) == "forbidden"
    assert ada.error("PUT", f"{M}/mine", {"value": 1, "mandatory": True}) == "invalid_request"
    assert world.owner.error("POST", f"{M}/policy/dispute?scope=org") == "conflict"
    assert world.erase(ada)["status"] == "completed"
    assert "no secrets" in ada.context()["system"]


def test_a_shared_memory_with_groups_is_for_their_members(world):
    world.owner.remember("bands", "salary bands", "org", groups=["hr"], mandatory=True)
    key = world.with_roles("agent").key
    member, outsider = world.user("ada", groups=["hr"], key=key), world.user("bob", groups=["dev"], key=key)
    assert (found(member, "salary"), len(member.all(f"{M}?scope=org"))) == (["bands"], 1)
    assert (found(outsider, "salary"), outsider.all(f"{M}?scope=org"), outsider.context()["system"]) == ([], [], "")
    assert outsider.error("GET", f"{M}/bands/history?scope=org") == "not_found"


def test_a_large_value_comes_back_and_is_found_by_a_word_at_its_end(ada):
    value = "filler " * 37_000 + "zebra"
    ada.remember("big", value)
    assert ada.get(f"{M}/big")["value"] == ada.search("zebra")[0]["text"] == value
    assert ada.context(query="zebra")["dropped"] == [{"type": "memory", "id": "big", "reason": "budget"}]
    assert ada.error("PUT", f"{M}/big", {"value": "x" * (limits.VALUE_BYTES + 1)}) == "too_large"


def test_the_number_of_memories_is_limited(world, ada, monkeypatch):
    monkeypatch.setattr(limits, "MEMORIES", 2)
    ada.remember("a", 1, ttl_seconds=5)
    ada.remember("b", 1)
    assert ada.error("PUT", f"{M}/c", {"value": 1}) == "limit_exceeded"
    ada.remember("b", 2)
    world.clock.advance(5)
    ada.remember("c", 1)


@pytest.mark.parametrize("writes", [3, 45])
def test_a_warm_process_sees_what_another_process_wrote(world, ada, writes):
    ada.remember("old", "common word")
    assert found(ada, "common") == ["old"]
    mine, world.backend.cache = world.backend.cache, type(world.backend.cache)()
    ada.delete(f"{M}/old")
    for number in range(writes):
        ada.remember(f"k{number}", "common word")
    world.backend.cache = mine
    assert sorted(found(ada, "common", limit=100)) == sorted(f"k{number}" for number in range(writes))


def test_only_someone_who_knows_of_a_dispute_can_end_it(ada):
    unaware = {"If-Match": ada.remember("city", "Oslo")["etag"]}
    ada.post(f"{M}/city/dispute")
    assert ada.error("POST", f"{M}/city/reaffirm", None, unaware) == "version_conflict"
    assert ada.remember("city", "Oslo")["disputed"]
    confirmed = ada.remember("city", "Oslo", source="user_explicit")
    assert (confirmed["disputed"], confirmed["source"], confirmed["version"]) == (False, "user_explicit", 1)


def test_many_large_memories_all_get_their_vectors(local_world):
    ada = local_world.user("ada")
    for number in range(32):
        ada.remember(f"k{number}", " ".join(f"{word:060x}" for word in range(1000)), metadata={"m": "\x01" * 2700})
    ada.remember("small", "car")
    local_world.settle()
    assert found(ada, "automobile")[0] == "small"


def test_a_revision_keeps_the_groups_and_mandatory_that_it_leaves_out(local_world):
    owner, path = local_world.owner, f"{M}/discount?scope=org"
    outsider = local_world.with_roles("agent", acting_for="bob")
    owner.remember("discount", "Acme gets 10%", "org", groups=["acme"], mandatory=True)
    revisions = [{}, {}, {"groups": None, "mandatory": None}, {"valid_from": "2020-01-01T00:00:00Z"}]
    for number, fields in enumerate(revisions):
        # The second request is a retry.
        for _ in range(2):
            revised = owner.put(path, {"value": f"Acme gets {number}%", **fields}, {"Idempotency-Key": f"k{number}"})
            assert (revised["groups"], revised["mandatory"]) == (["acme"], True)
    assert {tuple(version["groups"]) for version in owner.all(f"{M}/discount/history?scope=org")} == {("acme",)}
    assert "Acme" not in outsider.context(query="discount")["system"]
    assert owner.remember("discount", "Acme gets 5%", "org", mandatory=False)["groups"] == ["acme"]
    assert outsider.error("GET", path) == "not_found"
    owner.remember("discount", "All get 5%", "org", groups=[])
    assert outsider.get(path)["mandatory"] is False


def test_a_plain_revision_keeps_the_kind_and_the_same_value_also_its_metadata_and_lifetime(local_world):
    ada, fields = local_world.user("ada"), ("kind", "metadata", "ttl_seconds")
    ada.remember("door", "Use the blue door", kind="correction", ttl_seconds=3600, metadata={"ticket": 7})
    for _ in range(2):
        same = ada.put("/v1/memories/door", {"value": "Use the blue door"}, {"Idempotency-Key": "again"})
        assert [same[name] for name in ("version", *fields)] == [1, "correction", {"ticket": 7}, 3600]
    assert ada.remember("door", "Use the blue door", ttl_seconds=None)["expires_at"] is None
    assert [ada.remember("door", "Use the red door")[name] for name in fields] == ["correction", {}, None]
    assert ada.remember("door", "Use the red door", kind="fact")["kind"] == "fact"
