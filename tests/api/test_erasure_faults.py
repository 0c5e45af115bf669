"""Whatever fails or races, an erasure ends with a true receipt, or as `failed`: fenced, reported and retried."""

from contextlib import suppress
from itertools import count

import pytest

from memsteward.domain.items import Put
from memsteward.errors import ThrottledError
from memsteward.kernel import owners
from memsteward.kernel.indexes import load_index_state
from memsteward.kernel.records import Record, encode
from memsteward.workflows.erasure import progress, tenants
from memsteward.workflows.erasure.steps import run_step
from tests.support.faults import ALWAYS, Crash, Faulty, faulty_index, faulty_signer, faulty_table, writes
from tests.support.privacy import COUNTS, ask_directly, filled, in_files, is_signed, restore, snapshot

WORD = "zebrafinch"


def status(world, erasure_id):
    return world.owner.get(f"/v1/erasures/{erasure_id}")["status"]


def passages(world):
    index = world.backend.open_index(load_index_state(world.backend)[0].active.name)
    return index.revisions(world.call("ada").tenant.id)


def assert_true_receipt(world, erasure_id, counts=COUNTS):
    receipt = world.owner.get(f"/v1/erasures/{erasure_id}")["receipt"]
    assert receipt["counts"] == counts
    assert is_signed(world, receipt)
    # Keyed hashes of the document's id and text stay, so that a sync does not bring it back.
    left = [item.kind for item in world.items("data") if item.kind != "reconcile_document"]
    assert left == ["erased_document", "erased_document", "erased_sketch"]
    assert passages(world) == {}
    assert in_files(world.data_dir, WORD) == []


def erase_now(world, user="ada"):
    """Its steps alone, so that no job tidies up for it."""
    erasure_id = ask_directly(world, user)
    while world.runner.step_erasure():
        pass
    return erasure_id


FAULTS = {
    "throttled": (faulty_table, lambda table: table.fail("delete_many", ThrottledError("Busy."), times=ALWAYS)),
    "partial batch": (faulty_table, lambda table: table.delete_partly(ALWAYS)),
    "index down": (faulty_index, lambda index: index.fail(times=ALWAYS)),
    "index unreadable": (faulty_index, lambda index: index.fail("revisions", times=ALWAYS)),
    "scrub fails": (faulty_table, lambda table: table.fail("scrub", times=ALWAYS)),
    "signer down": (faulty_signer, lambda signer: signer.fail("sign", times=ALWAYS)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_is_failed_fenced_reported_and_retried(world, fault):
    ada = filled(world, "ada", WORD)
    wrap, damage = FAULTS[fault]
    damage(broken := wrap(world))
    erasure_id = world.erase(ada, request_id="r")["id"]
    world.pass_time(10, steps=5)
    assert world.owner.get(f"/v1/erasures/{erasure_id}")["receipt"] is None
    assert status(world, erasure_id) == "failed"
    assert ("ErasureFailed", 1) in world.recorder.metrics
    assert world.recorder.events == [("ErasureFailed", {"tenant": "acme", "erasure_id": erasure_id, "request_id": "r"})]
    assert ada.all("/v1/export") == []
    assert ada.error("PUT", "/v1/sessions/s", {}) == "erasure_in_progress"

    broken.heal()
    world.pass_time(60, steps=3)
    assert_true_receipt(world, erasure_id)
    assert world.recorder.events[-1][0] == "ErasureCompleted"


def test_a_store_that_only_pretends_to_delete_gets_no_receipt(world):
    ada = filled(world, "ada", WORD)
    table = faulty_table(world)
    table.delete_partly(ALWAYS, silently=True)
    erasure_id = world.erase(ada)["id"]
    world.pass_time(15, steps=3)
    assert status(world, erasure_id) == "failed"
    world.pass_time(3600)
    world.pass_time(10, steps=5)
    assert status(world, erasure_id) == "failed"
    table.heal()
    world.pass_time(600)
    assert_true_receipt(world, erasure_id)


def test_the_receipt_waits_for_the_index_to_show_the_deletion(world):
    index = faulty_index(world, settle_seconds=10, write_seconds=30)
    # A write that timed out may still land, so its lease stands.
    index.fail("put", applied=True)
    ada = filled(world, "ada", WORD)
    erasure_id = world.erase(ada)["id"]
    world.pass_time(34, steps=2)
    assert "delete" not in index.calls, "a write may still land"
    index.inner.lag = 100
    world.pass_time(66, steps=6)
    assert passages(world)
    assert status(world, erasure_id) == "running"
    world.pass_time(80, steps=8)
    assert_true_receipt(world, erasure_id)


def test_an_index_that_never_lets_go_is_a_failure(world):
    index = faulty_index(world, settle_seconds=10)
    ada = filled(world, "ada", WORD)
    world.pass_time(10)
    assert passages(world)
    index.inner.lag = ALWAYS
    erasure_id = world.erase(ada)["id"]
    world.pass_time(3700, steps=2)
    world.pass_time(10, steps=5)
    assert status(world, erasure_id) == "failed"


def test_a_verify_step_out_of_turn_signs_nothing_untrue(world):
    filled(world, "ada", WORD)
    faulty_index(world).fail(times=ALWAYS)
    erasure_id = ask_directly(world, "ada")
    with pytest.raises(Exception, match="down"):
        run_step(world.backend, world.call("ada").tenant.id, erasure_id, "verify")
    assert status(world, erasure_id) == "running"


def test_a_pointer_from_a_newer_release_is_not_dropped_unfollowed(world, ada):
    class Novel(Record):
        KIND = "novel_pointer"

    world.table.write([Put(encode(owners.pointers(world.call("ada").areas.personal).key("novel"), Novel()))])
    erasure_id = world.erase(ada)["id"]
    world.pass_time(10, steps=5)
    assert status(world, erasure_id) == "failed"


def test_an_event_that_cannot_be_sent_is_sent_later(world, ada):
    world.backend.events = events = Faulty(world.recorder)
    events.fail("publish", times=ALWAYS)
    assert world.erase(ada)["status"] == "completed"
    world.pass_time(20, steps=8)
    events.heal()
    world.pass_time(600)
    assert [kind for kind, _ in world.recorder.events] == ["ErasureCompleted"]


def test_steps_that_run_out_of_time_carry_on(world, monkeypatch):
    ada = filled(world, "ada", WORD)
    monkeypatch.setattr(progress, "STEP_SECONDS", -1)
    assert_true_receipt(world, world.erase(ada)["id"])


def interruptions(world, stride, interrupt):
    """Erase a fresh copy of the user again and again, calling `interrupt(table, n)` to disturb the nth table call."""
    filled(world, "ada", WORD)
    control, backup = world.items("control"), snapshot(world)
    index_file = next(world.data_dir.glob("passages-*.db"))
    index_bytes, table = index_file.read_bytes(), faulty_table(world)
    for place in count(0, stride):
        world.table.delete_many([item.key for item in world.items("control")])
        world.table.write([Put(item) for item in control])
        restore(world, backup)
        index_file.write_bytes(index_bytes)
        erasure_id = ask_directly(world, "ada")
        rule = interrupt(table, place, erasure_id)
        with suppress(Crash):
            world.settle()
        table.heal()
        if not rule.fired:
            assert place > 5, "the erasure was hardly disturbed"
            return
        yield erasure_id


def stride(world):
    """Every call on SQLite; moto is too slow for that."""
    return 1 if world.on_sqlite else 17


def test_a_crash_at_any_table_call_ends_in_a_true_receipt(world):
    def crash(table, place, _):
        return table.fail(None, Crash(), skip=place)

    for erasure_id in interruptions(world, stride(world), crash):
        # The restarted process knows only what is in the table.
        world.runner.__init__()
        world.pass_time(700)
        assert_true_receipt(world, erasure_id)
        assert ("ErasureCompleted", erasure_id) in [(kind, d["erasure_id"]) for kind, d in world.recorder.events]


def test_a_write_whose_answer_is_lost_is_not_counted_twice(world):
    def lose(table, place, _):
        return table.fail("write", applied=True, skip=place)

    for erasure_id in interruptions(world, min(stride(world), 4), lose):
        world.pass_time(5)
        assert_true_receipt(world, erasure_id)


def test_a_second_attempt_may_overtake_the_first_midway(world):
    tenant_id = tenants.operator_call(world.backend, "acme").tenant.id

    def overtake(table, place, erasure_id):
        def whole_attempt():
            step = "purge"
            while step != "done":
                step = run_step(world.backend, tenant_id, erasure_id, step).next

        return table.before(None, whole_attempt, skip=place)

    for erasure_id in interruptions(world, 2 * stride(world), overtake):
        world.pass_time(5)
        assert_true_receipt(world, erasure_id)


LARGE = f"{WORD} " * 33_000
WRITES = {
    "turn": ("POST", "/v1/sessions/s/turns", {"turns": [{"role": "user", "content": WORD}]}),
    "large turn": ("POST", "/v1/sessions/s/turns", {"turns": [{"role": "user", "content": LARGE}]}),
    "consent": ("PUT", "/v1/consent", {"episodes": True}),
    "key": ("POST", "/v1/keys", {"roles": ["user"], "user": "ada"}),
    "document": ("PUT", "/v1/documents/d", {"text": WORD, "subjects": ["ada"]}),
    "large document": ("PUT", "/v1/documents/d", {"text": LARGE, "subjects": ["ada"]}),
}


@pytest.mark.parametrize(
    ("write", "known"), [*((write, True) for write in WRITES), ("large turn", False), ("large document", False)]
)
def test_a_write_paused_at_any_point_cannot_land_after_the_receipt(world, write, known):
    method, path, body = WRITES[write]
    table = faulty_table(world)
    for place in count():
        user = f"user{place}"
        caller = world.user(user, consent=False)
        if known:
            caller.put("/v1/consent", {"memories": True})
        for_user = body | {name: value for name, value in (("user", user), ("subjects", [user])) if name in body}
        pause = table.before("write", lambda user=user: erase_now(world, user), skip=place)
        answer = caller.send(method, path, for_user)
        table.heal()
        if not pause.fired:
            assert answer.is_success
            assert place >= (4 if "large" in write else 1)
            return
        assert answer.json()["code"] == "user_erased"
        assert [erasure["status"] for erasure in caller.all("/v1/erasures")] == ["completed"]
        # No job has run since the receipt.
        assert not world.stores(WORD)
        assert caller.all("/v1/export") == []


def test_passages_written_while_the_erasure_runs_are_removed_before_the_receipt(world):
    index, asked = faulty_index(world, settle_seconds=10, write_seconds=30), []
    index.before("put", lambda: asked.append(erase_now(world)))
    # The indexing job dies just after its write, and so cannot tidy up itself.
    index.fail("put", Crash(), applied=True)
    world.owner.publish("d", f"About {WORD}.", subjects=["ada"])
    with pytest.raises(Crash):
        world.settle()
    assert status(world, asked[0]) == "running"
    world.pass_time(60, steps=12)
    assert_true_receipt(world, asked[0], {"documents": 1, "passages": 1})


def test_someone_elses_upload_survives_an_erasure_that_clears_its_chunks(world, ada):
    faulty_table(world).before("write", lambda: erase_now(world), when=writes("chunk"), skip=1)
    text = "wombat " * 100_000
    world.owner.put("/v1/documents/d", {"text": text})
    world.settle()
    assert [erasure["status"] for erasure in ada.all("/v1/erasures")] == ["completed"]
    assert world.owner.get("/v1/documents/d")["text"] == text
