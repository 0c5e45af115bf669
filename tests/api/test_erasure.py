import json

import pytest

from memsteward.errors import InvalidRequestError
from memsteward.features.memories import revisions
from memsteward.features.memories.records import Scope
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel.transaction import Transaction
from memsteward.models.ids import encode_id
from memsteward.models.memories import MemoryInput
from tests.support.fakes import ScriptedModel
from tests.support.faults import Faulty
from tests.support.kinds import COUNTED
from tests.support.privacy import COUNTS, ask_directly, filled, is_signed
from tests.support.world import Caller

DAY = 86_400


def test_the_sample_user_has_every_kind_that_a_receipt_counts():
    # AgentCore's own tests count events.
    assert COUNTS.keys() - {"keys", "passages"} == COUNTED - {"events"}


def test_an_erasure_takes_everything_of_one_user_and_nothing_of_a_neighbour(world):
    bob = filled(world, "bob", "wombat")
    twin = filled(world, "ada@example.org", "numbat", key=world.tenant("other"))
    others, exports = world.items("data"), [caller.all("/v1/export") for caller in (bob, twin)]
    ada = filled(world, "ada@example.org", "zebrafinch")
    world.backend.backup_days = 7
    receipt = world.erase(ada, request_id="ticket-1")["receipt"]

    assert receipt["counts"] == COUNTS
    assert (receipt["user_found"], receipt["request_id"], receipt["tenant"]) == (True, "ticket-1", "acme")
    assert (receipt["completed_at"][:10], receipt["backups_lapse_at"][:10]) == ("2027-01-15", "2027-01-22")
    assert is_signed(world, receipt)
    assert "ada@" not in json.dumps(receipt)
    # The tenant has noted that a document went, by keyed hashes of its id and its text, and by a sketch.
    changed = sorted(item.kind for item in world.items("data") if item not in others)
    assert changed == ["document_catalog", "erased_document", "erased_document", "erased_sketch"]
    left = [item.key for item in world.items("data") if item.kind not in ("erased_document", "erased_sketch")]
    assert left == [item.key for item in others]
    assert not world.stores("zebrafinch")
    assert not world.stores(ada.own_key.split("_")[2] + '","secret')
    assert [caller.all("/v1/export") for caller in (bob, twin)] == exports
    assert [hit["id"] for hit in bob.search("review", types=["document"])] == ["about-wombat"]


def test_from_acceptance_nothing_can_be_read_or_written(world):
    ada = filled(world, "ada", "zebrafinch")
    assert {hit["type"] for hit in ada.search("zebrafinch")} == {"memory", "episode", "document"}
    answer = ada.send("POST", "/v1/erasures")
    assert (answer.status_code, answer.json()["status"]) == (202, "pending")
    assert world.stores("zebrafinch")

    assert ada.search("zebrafinch") == []
    assert "zebrafinch" not in json.dumps(ada.context(query="zebrafinch", project="web"))
    for path in ("export", "sessions", "memories", "proposals", "episodes", "documents"):
        assert ada.all(f"/v1/{path}") == []
    assert ada.post("/v1/store/search", {})["items"] == []
    assert [key for key in ada.all("/v1/keys") if key["user"]] == []
    assert Caller(ada.own_key).error("GET", "/v1/sessions") == "unauthenticated"
    for method, path, body in (
        ("PUT", "consent", {"memories": True}),
        ("PUT", "sessions/s", {}),
        ("PUT", "notebooks/web/entries/k", {"kind": "term", "text": "t"}),
        ("PUT", "documents/d", {"text": "t", "subjects": ["ada"]}),
        ("POST", "keys", {"roles": ["user"], "user": "ada"}),
    ):
        assert ada.error(method, f"/v1/{path}", body) == "erasure_in_progress"


def test_the_user_can_start_afresh_and_inherits_nothing(world):
    ada = filled(world, "ada", "zebrafinch")
    first = world.erase(ada)
    assert ada.get("/v1/consent") == {"memories": False, "episodes": False, "by_default": [], "history": []}
    assert ada.error("PUT", "/v1/memories/locker", {"value": 1}) == "consent_required"
    assert Caller(ada.own_key).error("GET", "/v1/sessions") == "unauthenticated"
    again = filled(world, "ada", "wombat")
    assert "zebrafinch" not in json.dumps(again.all("/v1/export"))

    # A late copy of the first erasure's workflow.
    world.runner.start(world.call("ada").tenant.id, first["id"], 0)
    world.settle()
    second = world.erase(again)
    assert second["id"] != first["id"]
    assert second["receipt"]["counts"] == COUNTS


def test_bulk_delete_does_not_stop_after_one_page(world, ada):
    bob = world.user("bob")
    for number in range(3):
        bob.remember(f"k{number}", number)
    # Many to a transaction, because moto takes minutes over 1,250 requests.
    call, scope = world.call("ada"), Scope("user")
    for start in range(0, 1250, 50):
        transaction, catalog = Transaction(call, "user"), ScopeView.read(call, scope.writable(call))
        for number in range(start, start + 50):
            revisions.write(transaction, catalog, None, scope, f"k{number}", MemoryInput(value=number), "agent", [])
        transaction.commit()
    assert len(ada.all("/v1/memories?limit=1000")) == 1250
    assert world.erase(ada)["receipt"]["counts"] == {"memories": 1250}
    assert (len(ada.all("/v1/memories")), len(bob.all("/v1/memories"))) == (0, 3)
    assert sum(item.kind == "memory" for item in world.items()) == 3


def test_a_background_write_during_a_delete_is_refused(world, ada):
    def erase_meanwhile(*_):
        ask_directly(world, "ada")
        while world.runner.step_erasure():
            pass
        return "A summary of zebrafinch."

    world.backend.language_model = model = ScriptedModel(erase_meanwhile)
    ada.say("s", *["zebrafinch"] * 40)
    world.settle()
    assert len(model.inputs) == 1
    assert [erasure["status"] for erasure in ada.all("/v1/erasures")] == ["completed"]
    # Only the tenant's count of its model calls remains.
    left = [(item.key.partition.partition("#")[0], item.key.sort) for item in world.items("data")]
    assert left == [("shared", "summary_calls")]


@pytest.mark.parametrize("joint", "#:/")
def test_joined_ids_do_not_collide(world, joint):
    long, short = world.user(f"a{joint}b"), world.user("a")
    long.remember("c", "first value")
    short.remember(encode_id(f"b{joint}c"), "second value")
    assert world.erase(short)["receipt"]["counts"] == {"memories": 1}
    assert [hit["id"] for hit in long.search("value")] == ["c"]
    assert short.search("value") == []


def test_an_unknown_user_gets_a_receipt_that_says_so(world):
    receipt = world.erase(world.user("nobody", consent=False))["receipt"]
    assert (receipt["user_found"], receipt["counts"]) == (False, {})
    assert world.erase(world.user("only-consented"))["receipt"]["user_found"]


def test_a_block_holds_until_it_is_lifted(world, ada):
    erasure = world.erase(ada, block=True)
    world.erase(ada)
    assert ada.error("PUT", "/v1/sessions/s", {}) == "user_erased"
    assert world.owner.error("PUT", "/v1/documents/d", {"text": "t", "subjects": ["ada"]}) == "user_erased"
    block = f"/v1/erasures/{erasure['id']}/block"
    assert world.with_roles("agent").error("DELETE", block) == "forbidden"
    world.with_roles("privacy").delete(block)
    assert not world.owner.get(f"/v1/erasures/{erasure['id']}")["block"]
    assert ada.say("s", "back")["created"]


def test_only_the_latest_block_opens_the_user(world, ada):
    blocks = [f"/v1/erasures/{world.erase(ada, block=True)['id']}" for _ in range(3)]
    world.owner.delete(f"{blocks[0]}/block")
    assert ada.error("PUT", "/v1/sessions/s", {}) == "user_erased"
    for path in (blocks[2], blocks[1]):
        world.owner.delete(f"{path}/block")
        assert not world.owner.get(path)["block"]
    ada.say("s", "back")


def test_requests_join_a_running_erasure_and_a_request_id_counts_once(world, ada):
    first = ada.post("/v1/erasures", {"request_id": "a"})["id"]
    assert ada.post("/v1/erasures", {"request_id": "b"})["id"] == ada.post("/v1/erasures")["id"] == first
    world.settle()
    assert ada.get(f"/v1/erasures/{first}")["receipt"]["request_ids"] == ["a", "b"]
    assert [(kind, detail["request_id"]) for kind, detail in world.recorder.events] == [
        ("ErasureCompleted", "a"),
        ("ErasureCompleted", "b"),
    ]
    ada.say("s", "since")
    assert world.erase(ada, request_id="b")["id"] == first
    assert len(ada.all("/v1/sessions")) == 1

    bob = world.user("bob")
    other = world.erase(bob, request_id="b")["id"]
    assert {erasure["id"] for erasure in world.owner.all("/v1/erasures?request_id=b")} == {first, other}
    assert [erasure["id"] for erasure in bob.all("/v1/erasures")] == [other]


def test_a_joining_request_can_add_a_block(world, ada):
    ada.post("/v1/erasures")
    assert world.erase(ada, block=True)["block"]
    assert ada.error("PUT", "/v1/sessions/s", {}) == "user_erased"


def test_the_receipt_token_outlives_the_key_and_reads_one_erasure(world):
    ada, bob = world.with_roles("user", user="ada"), world.with_roles("user", user="bob")
    erasure, other = ada.post("/v1/erasures"), world.erase(world.user("eve"))
    path, token = f"/v1/erasures/{erasure['id']}", Caller(erasure["receipt_token"])
    assert ada.error("GET", path) == "unauthenticated"
    assert token.get(path)["receipt"]["counts"] == {"keys": 1}
    assert token.error("GET", f"/v1/erasures/{other['id']}") == bob.error("GET", path) == "not_found"
    assert Caller(world.tenant("other")).error("GET", path) == "not_found"
    for elsewhere in ("/v1/erasures", "/v1/export"):
        assert Caller(token.key, "ada").error("GET", elsewhere) == "forbidden"


def test_a_document_goes_when_any_kept_version_names_the_user(world, ada):
    world.owner.publish("both", "About zebrafinch.", subjects=["ada", "bob"])
    world.owner.put("/v1/documents/both", {"text": "A draft about nobody."})
    world.owner.publish("cleaned", "Once zebrafinch." + "\n" * 20_000, subjects=["ada"])
    world.settle()
    world.owner.publish("cleaned", "Now about nobody.", subjects=[])
    world.settle()
    assert world.erase(ada)["receipt"]["counts"] == {"documents": 1, "passages": 1}
    assert [document["id"] for document in world.owner.all("/v1/documents")] == ["cleaned"]
    assert not world.stores("zebrafinch")
    assert world.erase(world.user("bob", consent=False))["receipt"]["counts"] == {}


def test_a_project_notebook_survives_its_member(world):
    ada = world.user("ada@example.org")
    ada.put("/v1/notebooks/web/entries/db?scope=project", {"kind": "term", "text": "the ledger"})
    world.erase(ada)
    assert len(world.user("bob").get("/v1/notebooks/web?scope=project")["entries"]) == 1
    assert not world.stores("ada@example.org")


def deliver(world, event_id="event-1", **detail):
    return world.invoke("deletion_events", {"id": event_id, "detail": {"tenant": "acme", "user": "ada"} | detail})[
        "erasure"
    ]


def test_deletion_events_may_repeat_and_come_in_any_order(world, ada):
    ada.remember("city", "Kyoto")
    erasure = deliver(world, request_id="second", extra="ignored")
    assert deliver(world, "event-2", request_id="first") == deliver(world, "event-3", request_id="second") == erasure
    world.settle()
    assert ada.error("PUT", "/v1/sessions/s", {}) == "user_erased"
    world.owner.delete(f"/v1/erasures/{erasure}/block")
    ada.say("s", "since")

    assert deliver(world, "event-4", request_id="first") == erasure
    world.settle()
    assert len(ada.all("/v1/sessions")) == 1
    assert world.recorder.events == [
        ("ErasureCompleted", {"tenant": "acme", "erasure_id": erasure, "request_id": request_id})
        for request_id in ("second", "first", "first")
    ]


def test_an_event_that_overtakes_the_users_first_write_blocks_it(world):
    erasure = deliver(
        world,
    )
    world.settle()
    assert (
        deliver(
            world,
        )
        == erasure
    )
    assert not world.owner.get(f"/v1/erasures/{erasure}")["receipt"]["user_found"]
    assert Caller(world.key, "ada").error("PUT", "/v1/sessions/s", {}) == "user_erased"
    deliver(world, user="bob", block=False)
    world.settle()
    world.user("bob")


@pytest.mark.parametrize(
    "detail",
    [
        None,
        "ada",
        {"user": "ada"},
        {"tenant": "acme", "user": ""},
        {"tenant": "acme", "user": ["ada"]},
        {"tenant": "acme", "user": "ada", "block": "no"},
        {"tenant": "unknown", "user": "ada"},
    ],
)
def test_a_malformed_event_raises_without_naming_the_user(local_world, detail):
    before = local_world.items()
    with pytest.raises(InvalidRequestError) as raised:
        local_world.invoke("deletion_events", {"id": "event-1", "detail": detail})
    assert "ada" not in str(raised.value)
    assert local_world.items() == before


def test_the_sweep_starts_a_request_that_never_began(world, ada):
    ada.remember("city", "Kyoto")
    world.backend.workflow = workflow = Faulty(world.runner)
    workflow.fail("start", times=2)
    path = f"/v1/erasures/{deliver(world)}"
    world.pass_time(120)
    assert world.owner.get(path)["status"] == "pending"
    world.pass_time(600)
    assert world.owner.get(path)["receipt"]["counts"] == {"memories": 1}
    world.clock.advance(DAY)
    assert world.due_now() == []
