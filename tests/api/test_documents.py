import pytest

from memsteward import limits
from memsteward.errors import UnavailableError
from memsteward.kernel.indexes import load_index_state
from tests.support.faults import faulty_index, faulty_table

D = "/v1/documents/guide"


def versions(caller, query, **fields):
    return [(hit["id"], hit["version"]) for hit in caller.search(query, types=["document"], **fields)]


def index_of(world):
    return world.backend.open_index(load_index_state(world.backend)[0].active.name)


def indexed_revisions(world):
    return index_of(world).revisions(world.call("ada").tenant.id)


def test_only_an_approved_document_is_found(world, ada):
    draft = world.owner.put(D, {"title": "Guide", "text": "# Releases\n\nDeploy on Tuesdays."})
    world.settle()
    assert (draft["status"], versions(ada, "deploy"), indexed_revisions(world)) == ("draft", [], {})
    approved = world.owner.post(f"{D}/approve", {"etag": draft["etag"]})
    assert (approved["status"], approved["indexed"]) == ("approved", False)
    world.settle()
    assert world.owner.get(D)["indexed"]
    (hit,) = ada.search("deploy")
    assert (hit["id"], hit["title"], hit["section"], hit["version"]) == ("guide", "Guide", "Releases", 1)


def test_approval_is_of_exactly_the_text_that_was_read(world):
    read = world.owner.put(D, {"text": "harmless"})
    world.owner.put(D, {"text": "swapped"})
    for etag in (read["etag"], "*"):
        assert world.owner.error("POST", f"{D}/approve", {"etag": etag}) == "version_conflict"
    world.owner.delete(D)
    world.owner.put(D, {"text": "swapped again"})
    assert world.owner.error("POST", f"{D}/approve", {"etag": read["etag"]}) == "version_conflict"


def test_a_new_version_takes_over_without_a_gap_or_a_mix(world, ada, monkeypatch):
    monkeypatch.setattr(index_of(world), "settle_seconds", 10)
    world.owner.publish("guide", "deploy on Tuesdays")
    world.settle()
    world.pass_time(10)
    draft = world.owner.put(D, {"text": "deploy on Fridays"})
    assert world.with_roles("agent").get(D)["text"] == "deploy on Tuesdays"
    world.owner.post(f"{D}/approve", {"etag": draft["etag"]})
    seen = []
    for _ in range(8):
        seen.append(versions(ada, "deploy"))
        world.pass_time(4)
    assert seen == sorted(seen)
    assert {tuple(each) for each in seen} == {(("guide", 1),), (("guide", 2),)}
    assert (len(indexed_revisions(world)), world.stores("Tuesdays")) == (1, False)


@pytest.mark.parametrize("ending", ["revoke", "delete", "expire"])
def test_a_withdrawn_document_is_not_served_from_a_lagging_index(world, ada, ending):
    world.owner.publish("guide", "deploy on Tuesdays", ttl_seconds=60)
    world.settle()
    assert versions(ada, "deploy") == [("guide", 1)]
    {"revoke": lambda: world.owner.post(f"{D}/revoke"), "delete": lambda: world.owner.delete(D)}.get(
        ending, lambda: world.clock.advance(60)
    )()
    assert (len(indexed_revisions(world)), versions(ada, "deploy"), ada.context(query="deploy")["used"]) == (1, [], [])
    assert world.with_roles("agent").error("GET", D) == "not_found"
    world.pass_time(1)
    assert (indexed_revisions(world), world.stores("Tuesdays")) == ({}, ending == "revoke")


def test_a_search_reads_further_heads_only_to_replace_withdrawn_documents(local_world):
    world, ada = local_world, local_world.user("ada")
    for number in range(70):
        world.owner.publish(f"guide{number}", "Deploy on Tuesdays." + " Then rest." * number)
    world.settle()
    heads = []
    faulty_table(world).after(
        "get_many", lambda: None, when=lambda keys: heads.extend(key for key in keys if "documents#" in key.sort)
    )
    first = versions(ada, "deploy", limit=30)
    assert (len(first), len(heads)) == (30, 30)
    for name, _ in first:
        world.owner.post(f"/v1/documents/{name}/revoke")
    second = versions(ada, "deploy", limit=30)
    assert (len(second), set(first) & set(second)) == (30, set())


def test_a_revoked_version_can_be_approved_again_before_its_passages_are_gone(world, ada):
    world.owner.publish("guide", "deploy on Tuesdays")
    world.settle()
    revoked = world.owner.post(f"{D}/revoke")
    assert revoked["status"] == "revoked"
    world.owner.post(f"{D}/approve", {"etag": revoked["etag"]})
    world.settle()
    assert (versions(ada, "deploy"), len(indexed_revisions(world))) == ([("guide", 1)], 1)


def test_a_drafts_lifetime_is_its_own(world, ada):
    world.owner.publish("guide", "deploy on Tuesdays")
    world.owner.put(D, {"text": "a passing idea", "ttl_seconds": 60})
    world.pass_time(60)
    assert (versions(ada, "deploy"), world.owner.get(D)["version"]) == ([("guide", 1)], 1)
    assert not world.stores("passing idea")
    assert world.owner.put(D, {"text": "next"})["version"] == 3


def test_groups_and_tenants_are_kept_apart(world):
    world.owner.publish("guide", "salary bands", groups=["hr", "board"])
    world.settle()
    agent = world.with_roles("agent").key
    member, outsider = world.user("ada", groups=["hr"], key=agent), world.user("bob", groups=["dev"], key=agent)
    assert (versions(member, "salary"), len(member.all("/v1/documents"))) == ([("guide", 1)], 1)
    assert (versions(outsider, "salary"), outsider.all("/v1/documents"), versions(world.owner, "salary")) == (
        [],
        [],
        [],
    )
    assert versions(world.user("ada", groups=["hr"], key=world.tenant("other")), "salary") == []
    world.owner.publish("guide", "salary bands", groups=["board"])
    assert versions(member, "salary") == []


def test_without_its_embedder_a_document_is_found_by_keywords_and_gets_vectors_later(world, ada):
    embedder = world.backend.open_embedder("hash:256")
    embedder.down = True
    world.owner.publish("car", "car")
    world.settle()
    answer = ada.post("/v1/search", {"query": "car"})
    assert ([hit["id"] for hit in answer["items"]], answer["degraded"]) == (["car"], ["embeddings"])
    embedder.down = False
    assert versions(ada, "automobile") == []
    world.pass_time(5)
    assert versions(ada, "automobile") == [("car", 1)]


def test_an_index_outage_degrades_reads_and_fails_no_write(world, ada, monkeypatch):
    def down(*_):
        raise UnavailableError("down")

    ada.remember("habit", "deploys daily")
    with monkeypatch.context() as outage:
        outage.setattr(index_of(world), "search", down)
        outage.setattr(index_of(world), "put", down)
        world.owner.publish("guide", "deploy on Tuesdays")
        world.settle()
        context = ada.context(query="deploy")
        assert ([used["id"] for used in context["used"]], context["degraded"]) == (["habit"], ["documents"])
    world.pass_time(5)
    assert versions(ada, "deploy") == [("guide", 1)]


def test_the_largest_text_of_one_request_comes_back_whole(world):
    text = "a line of text.\n" * (limits.DOCUMENT_PART_BYTES // 16)
    world.owner.put(D, {"text": text})
    assert world.owner.get(D)["text"] == text
    assert world.owner.error("PUT", D, {"text": text + "x"}) == "too_large"


@pytest.mark.parametrize("timed_out", [False, True])
def test_removal_waits_out_a_write_only_if_it_may_still_land(world, timed_out):
    index = faulty_index(world, write_seconds=120)
    index.fail("put", applied=True, times=int(timed_out))
    world.owner.publish("guide", "deploy on Tuesdays")
    world.pass_time(10, steps=2)
    assert world.owner.get(D)["indexed"]
    world.owner.delete(D)
    world.settle()
    assert bool(indexed_revisions(world)) == timed_out
    world.pass_time(125)
    assert indexed_revisions(world) == {}
