"""Deleting a tenant, and replaying erasures after a restore from backup."""

import base64
import json
from contextlib import suppress
from itertools import count

import pytest

from memsteward.errors import NotFoundError, UnauthenticatedError
from memsteward.kernel.daily_calls import take_call
from memsteward.workflows.erasure import progress, tenant_wide, tenants
from tests.support.faults import ALWAYS, Crash, Faulty, faulty_index, faulty_table
from tests.support.privacy import COUNTS, filled, in_files, is_signed, restore, snapshot
from tests.support.world import Caller

WORD = "zebrafinch"
# Two users, and the tenant's own key and memory.
TENANT_COUNTS = {name: 2 * number for name, number in COUNTS.items()} | {"users": 2, "keys": 3, "memories": 3}


def populate(world, name="doomed"):
    key = world.tenant(name)
    callers = [filled(world, user, WORD + user, key=key) for user in ("ada", "bob")]
    Caller(key).remember("policy", WORD, scope="org")
    world.settle()
    return callers


def read(world, operation):
    return tenant_wide.read(world.backend, operation)


def assert_gone(world, operation, counts=TENANT_COUNTS):
    receipt = read(world, operation).receipt.model_dump()
    assert receipt["counts"] == counts
    assert (receipt["subject"], receipt["user_found"]) == (None, True)
    assert is_signed(world, receipt)
    left = {item.kind for item in world.items() if operation.tenant_id in item.key.partition}
    assert left <= {"tenant", "root", "erasure", "erasure_reference"}
    assert in_files(world.data_dir, WORD) == []


def replay(world):
    started = tenants.replay_erasures(world.backend)
    world.pass_time(10, steps=5)
    done = {name: read(world, operation) for name, operation in started}
    assert {erasure.status for erasure in done.values()} == {"completed"}
    return {name: erasure.counts for name, erasure in done.items()}


def test_deleting_a_tenant_revokes_access_at_once_and_erases_all_of_it(world):
    neighbour = filled(world, "ada", "wombat")
    others = world.items("data")
    ada, _ = populate(world)
    salt = tenants.operator_call(world.backend, "doomed").tenant.salt
    operation = tenants.delete_tenant(world.backend, "doomed")
    for caller in (ada, Caller(ada.own_key)):
        assert caller.error("GET", "/v1/sessions") == "unauthenticated"
    assert [(t.name, t.status) for t in tenants.list_tenants(world.backend)] == [
        ("acme", "active"),
        ("doomed", "deleting"),
    ]
    world.settle()
    assert_gone(world, operation)
    assert not world.stores(salt)
    assert world.items("data") == others
    assert {hit["type"] for hit in neighbour.search("wombat")} == {"memory", "episode", "document"}
    assert tenants.list_tenants(world.backend)[1].erasure.receipt == read(world, operation).receipt
    world.clock.advance(3600)
    assert [key for _, key in world.due_now() if operation.tenant_id in key.partition] == []


def test_the_name_is_free_at_once_and_a_rerun_does_not_hit_its_new_holder(world):
    world.user("ada", key=world.tenant("doomed")).remember("k", WORD)
    operation = tenants.delete_tenant(world.backend, "doomed")
    heir = world.user("ada", key=world.tenant("doomed"))
    heir.remember("mine", 1)
    assert tenants.deletion_to_resume(world.backend, "doomed") == operation
    world.settle()
    assert [memory["key"] for memory in heir.all("/v1/memories")] == ["mine"]
    assert tenants.deletion_to_resume(world.backend, "doomed") is None
    with pytest.raises(NotFoundError):
        tenants.delete_tenant(world.backend, "unknown")


def test_an_erasure_under_way_ends_with_its_own_receipt(world):
    ada, _ = populate(world)
    erasure_id = ada.post("/v1/erasures", {"request_id": "r"})["id"]
    # Its workflow is lost, so the deletion has to wait for the sweep to start it.
    world.runner.__init__()
    operation = tenants.delete_tenant(world.backend, "doomed")
    world.pass_time(60, steps=2)
    assert read(world, operation).status == "running"
    world.pass_time(120, steps=4)
    (own,) = tenant_wide.of_users(world.backend, operation.tenant_id)
    assert own.receipt.counts == COUNTS
    assert (
        "ErasureCompleted",
        {"tenant": "doomed", "erasure_id": erasure_id, "request_id": "r"},
    ) in world.recorder.events
    assert_gone(world, operation, COUNTS | {"users": 1, "keys": 2, "memories": 2})


def test_the_operator_needs_neither_the_index_nor_the_workflow(world):
    populate(world)
    index, world.backend.workflow = faulty_index(world), Faulty(world.runner)
    world.backend.workflow.fail("start")
    operation = tenants.delete_tenant(world.backend, "doomed")
    assert index.calls == []
    world.pass_time(1)
    assert_gone(world, operation)


def test_a_deletion_waits_out_leases_and_a_lagging_index(world):
    index = faulty_index(world, settle_seconds=10, write_seconds=30)
    # A write that timed out may still land, so its lease stands. Both users' do, since either may be erased first.
    index.fail("put", applied=True, times=2)
    populate(world)
    operation = tenants.delete_tenant(world.backend, "doomed")
    world.pass_time(34, steps=2)
    assert "delete" not in index.calls
    index.inner.lag = 100
    world.pass_time(66, steps=6)
    assert read(world, operation).status == "running"
    world.pass_time(80, steps=8)
    assert_gone(world, operation)


def test_a_failed_deletion_stays_closed_and_can_be_resumed(world):
    ada, _ = populate(world)
    index = faulty_index(world)
    index.fail(times=ALWAYS)
    operation = tenants.delete_tenant(world.backend, "doomed")
    world.pass_time(10, steps=5)
    assert read(world, operation).status == "failed"
    assert ("ErasureFailed", 1) in world.recorder.metrics
    assert ada.error("GET", "/v1/sessions") == "unauthenticated"
    index.heal()
    assert tenants.deletion_to_resume(world.backend, "doomed") == operation
    world.settle()
    assert_gone(world, operation)


def test_a_deletion_that_keeps_crashing_or_running_out_of_time_counts_right(world, monkeypatch):
    populate(world)
    monkeypatch.setattr(progress, "STEP_SECONDS", -1)
    operation, table = tenants.delete_tenant(world.backend, "doomed"), faulty_table(world)
    for crashes in count():
        rule = table.fail("write", Crash(), applied=True)
        table.fail("delete_many", Crash(), applied=crashes % 2 == 0)
        with suppress(Crash):
            world.settle()
        table.heal()
        if read(world, operation).status == "completed":
            break
    assert rule.fired
    assert crashes > 10
    assert_gone(world, operation)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/sessions/s", {"state": {"text": WORD * 36_000}}),
        ("/v1/documents/d", {"text": WORD * 36_000, "subjects": ["eve"]}),
    ],
    ids=["personal", "shared"],
)
@pytest.mark.parametrize("known", [True, False], ids=["known user", "first write"])
def test_a_write_under_way_cannot_land_after_the_deletion(world, path, body, known):
    table = faulty_table(world)
    for place in count():
        name, started = f"t{place}", []
        caller = world.user("ada", consent=known, key=world.tenant(name))

        def delete(name=name, started=started):
            started.append(tenants.delete_tenant(world.backend, name))
            while world.runner.step_erasure():
                pass

        table.before("write", delete, skip=place)
        answer = caller.send("PUT", path, body)
        table.heal()
        if not started:
            assert place >= 4
            return
        assert answer.json()["code"] == "unauthenticated"
        assert read(world, started[0]).status == "completed"
        assert world.items("data") == []


def test_a_replay_revokes_the_keys_that_an_erasure_could_no_longer_find(world):
    older = world.with_roles("user", user="ada")
    backup = snapshot(world)
    newer = world.with_roles("user", user="ada")
    restore(world, backup)
    replay(world)
    assert (older.all("/v1/sessions"), newer.error("GET", "/v1/sessions")) == ([], "unauthenticated")


def test_a_replay_repeats_deletes_and_forgets_and_spares_what_came_since(world):
    ada = filled(world, "ada", WORD)
    ada.say("ended", "My bike is a numbat.")
    ada.remember("bike", "Rides a numbat", sources=[{"session_id": "ended", "seq": 1}])
    ada.delete("/v1/sessions/ended/turns/1?keep_archive=true")
    ada.say("talk", "I have asthma. My landlord is Mr Pike.", "Noted.", "I owe Tom money.")
    ada.post("/v1/sessions/talk/archive")
    ada.remember("debt", "Owes Tom money", sources=[{"session_id": "talk", "seq": 3}])
    ada.remember("health", "Has asthma")
    ada.remember("job", "Works at Globex")
    ada.publish("rules", "Feed the axolotl.")
    proposal = ada.post("/v1/proposals", {"key": "pet", "value": "Has an axolotl"})["id"]
    backup = snapshot(world)
    ada.say("talk", "Still asthma.")
    ada.post("/v1/forget", {"phrases": ["asthma"]})
    ada.post("/v1/memories/job/dispute", {})
    ada.post("/v1/documents/rules/revoke")
    ada.post(f"/v1/proposals/{proposal}/reject")
    ada.post("/v1/store/delete", {"namespace": ["prefs", "ada"], "key": "word"})
    for path in ("sessions/talk/turns/3?cascade=true", "sessions/ended?cascade=true", "sessions/s", "memories/locker"):
        ada.delete(f"/v1/{path}")
    for path in ("notebooks/web/entries/term", f"documents/about-{WORD}"):
        ada.delete(f"/v1/{path}")
    notes = str([item for item in world.items("control") if item.kind == "deletion"])
    assert not any(word in notes for word in (WORD, "asthma", "Tom", "Globex", "locker"))

    restore(world, backup)
    world.clock.advance(1)
    ada.say("talk", "I like tea.")
    for _ in range(2):
        replay(world)
        ada.post("/v1/sessions/talk/archive")
        ada.say("s", "A new one.")
        served = str(ada.search(f"{WORD} asthma landlord Tom money Globex numbat axolotl tea", limit=100))
        assert not any(word in served for word in (WORD, "asthma", "Tom", "Globex", "numbat", "axolotl"))
        assert "Mr Pike" in served
        assert "I like tea" in served
        assert WORD not in str(ada.all("/v1/export"))
    assert len(ada.all("/v1/sessions/s/turns")) == 2
    assert [each["id"] for each in ada.all("/v1/proposals?status=rejected")] == [proposal]
    world.erase(ada)
    assert {item.key.sort[:6] for item in world.items("control") if item.kind == "deletion"} == {"shared"}


def test_a_replay_repeats_deleted_checkpoints_and_cleared_notes_and_spares_what_came_since(world):
    def save(name, word):
        data = base64.b64encode(word.encode()).decode()
        ada.put("/v1/sessions/run/checkpoints", {"framework": "graph", "id": name, "data": data})

    ada = world.user("ada")
    for name in ("gone", "kept", "used-again"):
        save(name, WORD)
    ada.put("/v1/sessions/run/scratch/old", {"value": WORD})
    backup = snapshot(world)
    names = [{"id": "gone"}, {"id": "used-again"}]
    ada.post("/v1/sessions/run/checkpoints/delete", {"framework": "graph", "checkpoints": names})
    for _ in range(2):
        ada.post("/v1/sessions/run/close", {"archive": False, "extract": False})

    restore(world, backup)
    world.clock.advance(1)
    save("used-again", "numbat")
    replay(world)
    ada.put("/v1/sessions/run/scratch/new", {"value": "numbat"})
    replay(world)
    exported = ada.all("/v1/export")
    assert {each["data"]["id"] for each in exported if each["type"] == "checkpoint"} == {"kept", "used-again"}
    assert [each["data"]["key"] for each in exported if each["type"] == "scratch_note"] == ["new"]


def test_a_replay_ends_the_values_that_were_corrected_or_retracted_since(world):
    def served():
        hits = ada.search("Lisbon Porto Globex peanuts Oslo cello refunds receipts", types=["memory"], limit=100)
        return sorted(hit["text"] for hit in hits)

    def retract(key, value, **fields):
        proposal = ada.post("/v1/proposals", {"key": key, "value": value, "retracts": True, **fields})
        ada.post(f"/v1/proposals/{proposal['id']}/approve")

    ada = world.user("ada")
    ada.say("talk", "I live in Lisbon.", "Noted.", "I sold it.")
    ada.post("/v1/sessions/talk/archive")
    ada.remember("home", "Lives in Lisbon", sources=[{"session_id": "talk", "seq": 1}])
    values = {"job": "Works at Globex", "allergy": "Allergic to peanuts", "trip": "Flies to Oslo", "hobby": "cello"}
    for key, value in values.items():
        ada.remember(key, value)
    world.owner.put("/v1/memories/refunds?scope=org", {"value": "Refunds take 30 days"})
    world.owner.put("/v1/memories/rule?scope=org", {"value": "Ask for receipts", "mandatory": True})
    backup = snapshot(world)
    world.clock.advance(1)
    ada.remember("home", "Lives in Porto")
    ada.remember("allergy", "Allergic to peanuts and shellfish")
    ada.remember("trip", "Flies to Rome")
    retract("job", "Works at Globex")
    retract("hobby", "cello", sources=[{"session_id": "talk", "seq": 3}])
    ada.delete("/v1/sessions/talk/turns/3?cascade=true")
    world.owner.put("/v1/memories/refunds?scope=org", {"value": "Refunds take 14 days"})
    world.owner.put("/v1/memories/rule?scope=org", {"value": "Never ask for receipts"})
    world.settle()
    before = served()
    replay(world)
    assert served() == before

    restore(world, backup)
    world.clock.advance(1)
    ada.remember("trip", "Flies to Oslo")
    replay(world)
    assert served() == ["Allergic to peanuts", "Ask for receipts", "Flies to Oslo", "cello"]
    assert [hit["superseded"] for hit in ada.search("Lisbon", types=["episode"]) if "Lisbon" in hit["text"]] == [True]
    ada.post("/v1/memories/home/reaffirm")
    replay(world)
    assert "Lives in Lisbon" in served()


def test_a_restored_table_has_no_gift_of_an_erased_member_before_it_is_switched_to(world):
    world.owner.put("/v1/projects/acme", {"members_write": "direct"})
    ada, bob = world.user("ada"), world.user("bob")
    for member, key in ((ada, "office"), (bob, "desk")):
        member.post("/v1/proposals", {"key": key, "value": f"The {key} is in Leeds", "scope": "project:acme"})
    backup = snapshot(world)
    world.erase(ada)
    restore(world, backup)
    tenants.repeat_deletions(world.backend)
    assert [memory["key"] for memory in bob.all("/v1/memories?scope=project:acme")] == ["desk"]
    assert replay(world)["acme"]["project_memories"] == 1


def test_erased_users_stay_unreadable_in_a_restored_backup_and_a_replay_purges_them(world):
    ada, bob = filled(world, "ada", WORD), filled(world, "bob", "wombat")
    backup, bobs = snapshot(world), bob.all("/v1/export")
    first = world.erase(ada)
    restore(world, backup)
    assert world.stores(WORD)
    assert ada.all("/v1/export") == ada.search(WORD, types=["memory", "episode"]) == []
    assert [document["id"] for document in ada.all("/v1/documents")] == ["about-wombat"]
    assert Caller(ada.own_key).error("GET", "/v1/sessions") == "unauthenticated"

    since = filled(world, "ada", "numbat")
    kept = since.all("/v1/export")
    # The key is in the control table, which was not restored.
    assert replay(world) == {"acme": {name: n for name, n in COUNTS.items() if name != "keys"} | {"users": 1}}
    assert in_files(world.data_dir, WORD) == []
    assert (since.all("/v1/export"), bob.all("/v1/export")) == (kept, bobs)
    assert {hit["id"] for hit in bob.search("review", types=["document"])} == {"about-wombat", "about-numbat"}
    assert world.owner.all("/v1/erasures") == [first]
    assert replay(world) == {"acme": {}}


@pytest.mark.parametrize("step_seconds", [20, -1])
def test_a_replay_purges_withdrawn_consents_deleted_tenants_and_stray_passages(world, monkeypatch, step_seconds):
    ada = world.user("ada")
    ada.remember("k", WORD)
    ada.say("archived", WORD)
    ada.post("/v1/sessions/archived/archive")
    ada.delete("/v1/sessions/archived?keep_archive=true")
    ada.say("s", "kept")
    populate(world)
    backup = snapshot(world)
    ada.put("/v1/consent", {"memories": False, "episodes": False})
    world.owner.publish("newer-than-the-backup", WORD)
    operation = tenants.delete_tenant(world.backend, "doomed")
    world.settle()
    receipt = read(world, operation).receipt
    restore(world, backup)
    ada.put("/v1/consent", {"memories": True})
    ada.remember("since", "kept")
    kept = ada.all("/v1/export")
    assert WORD not in json.dumps(kept)

    monkeypatch.setattr(progress, "STEP_SECONDS", step_seconds)
    counts = replay(world)
    assert counts["acme"] == {"memories": 1, "episodes": 1, "episode_turns": 1}
    assert counts["doomed"]["turns"] == 4
    assert ada.all("/v1/export") == kept
    assert not world.stores(WORD)
    assert_gone(world, operation)
    assert read(world, operation).receipt == receipt


def test_a_model_call_that_is_counted_late_leaves_nothing_in_a_deleted_tenant(world):
    populate(world)
    call = tenants.operator_call(world.backend, "doomed")
    user_ref = call.tenant.ref("user", "ada")
    late = call.for_user(user_ref, call.root_of(user_ref))
    operation = tenants.delete_tenant(world.backend, "doomed")
    world.settle()
    with pytest.raises(UnauthenticatedError):
        take_call(late, "summary", 10)
    assert_gone(world, operation)
