from functools import partial

import pytest

from memsteward.errors import ConflictError, InvalidRequestError, UnavailableError
from memsteward.features.documents.ledgers import Ledger
from memsteward.features.memories.records import MemoryHead
from memsteward.kernel.indexes import CanaryScore, load_index_state
from memsteward.kernel.records import decode
from memsteward.workflows.erasure import tenants
from memsteward.workflows.reindex import automatic, backfill, coordination, migration
from memsteward.workflows.reindex.canaries import Canary
from tests.support.faults import ALWAYS, faulty_index, faulty_table, writes
from tests.support.world import Caller, open_world

NEW = "hash:1024"


def state(world):
    return load_index_state(world.backend)[0]


def revisions(world, space):
    return world.backend.open_index(space.name).revisions(world.call("anyone").tenant.id)


def found(caller, query, kind="document"):
    return [hit["id"] for hit in caller.search(query, types=[kind])]


def records(world, kind):
    return [decode(kind, item).record for item in world.items("data") if item.kind == kind.KIND]


def publish(world, **texts):
    for document, text in texts.items():
        world.owner.publish(document, text)
    world.settle()


def build(world, embedder=NEW):
    migration.start(world.backend, embedder)
    migration.wait_until_built(world.backend, world.pass_time)


def is_gone(world, space):
    return not (world.stores(space.name) or (world.data_dir / f"{space.name}.db").exists())


def test_a_new_embedding_model_needs_no_wipe(world, ada):
    """Only vectors join `automobile` to `car`, and `puppy` to `dog`."""
    publish(world, cars="The car policy", dogs="The dog policy", bees="Keeping bees", gone="Zeppelin mooring")
    other = Caller(world.tenant("other"))
    other.publish("theirs", "A car of their own")
    ada.remember("vehicle", "a red car")
    ada.remember("pet", "an old dog")
    for scope in ("org", "project:a", "project:b"):
        world.owner.remember(f"rule-{scope}", "wash hands", scope)
    ada.say("trip", "We rented a car")
    ada.post("/v1/sessions/trip/archive")
    world.settle()
    old = state(world).active

    def search_works():
        assert found(ada, "automobile")[0] == "cars"
        assert found(ada, "car", "memory")[0] == "vehicle"
        assert found(ada, "rented", "episode") == ["trip"]
        assert "gone" not in found(ada, "zeppelin")
        assert "pet" not in found(ada, "dog", "memory")

    new = migration.start(world.backend, NEW).standby
    world.owner.delete("/v1/documents/gone")
    ada.delete("/v1/memories/pet")
    search_works()
    while world.runner.run_job():
        assert found(ada, "automobile")[0] == "cars"
    migration.wait_until_built(world.backend, world.pass_time)
    assert migration.compare(world.backend, world.pass_time) == CanaryScore(4, 4, 4)

    migration.promote(world.backend, keep_old=False)
    search_works()
    assert found(ada, "automobile", "memory") == found(ada, "automobile", "episode") == []
    migration.wait_until_dropped(world.backend, world.pass_time)
    search_works()
    assert (found(ada, "automobile", "memory"), found(ada, "automobile", "episode")) == (["vehicle"], ["trip"])
    assert [head.vector_model for head in records(world, MemoryHead)] == [NEW] * 4
    assert found(other, "automobile") == ["theirs"]
    assert (state(world).spaces, len(revisions(world, new)), is_gone(world, old)) == ([new], 3, True)


@pytest.mark.parametrize("moment", ["before the copy", "after the copy", "after the promotion"])
def test_writes_revocations_and_erasures_reach_both_indexes(world, moment):
    publish(world, revised="First wording", revoked="Soon withdrawn")
    world.owner.publish("personal", "Zelda keeps bees", subjects=["zelda"])
    world.settle()
    migration.start(world.backend, NEW)
    if moment != "before the copy":
        world.settle()
    if moment == "after the promotion":
        migration.promote(world.backend, force=True)

    world.owner.publish("revised", "Second wording")
    world.owner.publish("added", "Brand new")
    world.owner.post("/v1/documents/revoked/revoke")
    assert world.erase(world.user("zelda"))["status"] == "completed"

    one, other = state(world).live
    assert revisions(world, one) == revisions(world, other)
    assert len(revisions(world, one)) == 2
    assert not any(b"keeps bees" in file.read_bytes() for file in world.data_dir.glob("passages-*"))
    (migration.roll_back if moment == "after the promotion" else lambda b: migration.promote(b, force=True))(
        world.backend
    )
    assert [hit["text"] for hit in world.owner.search("second", types=["document"])][:1] == ["Second wording"]


def test_an_erasure_covers_a_retired_index_that_is_not_dropped_yet(world):
    world.owner.publish("personal", "Zelda keeps bees", subjects=["zelda"])
    world.settle()
    old = state(world).active
    build(world)
    migration.promote(world.backend, force=True, keep_old=False)
    assert world.erase(world.user("zelda"))["status"] == "completed"
    assert state(world).retired == (old,)
    assert b"keeps bees" not in (world.data_dir / f"{old.name}.db").read_bytes()


def test_no_write_begins_on_an_index_that_was_retired_after_the_job_looked(world):
    publish(world, first="Anything")
    build(world)
    new = state(world).standby
    world.owner.publish("late", "Arrives at the wrong moment")

    def leases_the_new_index(operations):
        return writes(Ledger.KIND)(operations) and any(new.name in op.key.sort for op in operations)

    race = faulty_table(world).before("write", lambda: migration.roll_back(world.backend), when=leases_the_new_index)
    world.settle()
    assert (race.fired, len(revisions(world, new))) == (1, 1)
    migration.wait_until_dropped(world.backend, world.pass_time)
    assert is_gone(world, new)
    assert found(world.owner, "moment")[0] == "late"


def test_a_drop_waits_for_a_write_in_flight_and_sees_the_index_empty(local_world):
    world = local_world
    faulty_index(world, settle_seconds=3, write_seconds=120)
    publish(world, slow="Lands late")
    new = migration.start(world.backend, NEW).standby
    index = world.backend.open_index(new.name)
    index.inner.lag = 120
    world.settle()
    migration.roll_back(world.backend)
    world.pass_time(125, steps=25)
    assert "drop" not in index.calls
    assert len(revisions(world, new)) == 1

    index.inner.drop = lambda: None
    world.pass_time(60, steps=12)
    assert state(world).retired == (new,)
    assert any(ledger.index == new.name for ledger in records(world, Ledger))
    del index.inner.drop
    world.pass_time(600, steps=10)
    assert is_gone(world, new)


def test_an_incomplete_index_is_never_promoted_and_the_build_resumes(world):
    publish(world, cars="The car policy")
    world.backend.open_embedder(NEW).down = True
    with pytest.raises(UnavailableError, match="1 documents cannot be indexed"):
        build(world)
    with pytest.raises(ConflictError, match="0 of 1"):
        migration.promote(world.backend, force=True)
    with pytest.raises(ConflictError, match="is being built"):
        migration.start(world.backend, "hash:64")
    assert found(world.owner, "automobile") == ["cars"]

    begun = state(world).standby
    world.backend.open_embedder(NEW).down = False
    build(world, None)
    assert migration.promote(world.backend, force=True).active == begun


def test_more_documents_than_one_job_takes_and_only_approved_ones(local_world):
    world = local_world
    publish(world, **{f"d{number}": f"Text {number}" for number in range(60)})
    world.owner.put("/v1/documents/draft", {"title": "Draft", "text": "Not approved"})
    new = migration.start(world.backend).standby
    assert backfill.progress(world.backend, new) == (60, 0, 0)
    world.settle()
    assert (backfill.progress(world.backend, new), len(revisions(world, new))) == ((60, 60, 60), 60)
    assert (new.embedder, new.name.startswith("passages-")) == ("hash:256", True)


def test_worse_canaries_block_the_promotion_unless_it_is_forced(world):
    world.owner.publish("cars", "The car policy", groups=["fleet"])
    world.settle()
    build(world, "none")
    with pytest.raises(ConflictError, match="has not been compared"):
        migration.promote(world.backend)
    asked = [Canary("automobile", ["cars"]), Canary("policy", groups=["fleet"]), Canary("xylophone")]
    outcomes = migration.compare_on(world.call("anyone"), asked)
    assert [(each.active, each.standby) for each in outcomes] == [(True, False), (True, True)]
    assert not world.stores("automobile")
    with pytest.raises(ConflictError, match="did worse"):
        migration.promote(world.backend)
    assert migration.promote(world.backend, force=True).active.embedder == "none"


def test_derived_canaries_notice_an_index_that_lost_its_passages(local_world):
    faulty_index(local_world)
    publish(local_world, cars="# Cars\n\n## Parking\n\nBehind the depot")
    build(local_world)
    local_world.backend.open_index(state(local_world).standby.name).drop()
    verdict = migration.compare(local_world.backend, local_world.pass_time)
    assert (verdict, verdict.passed) == (CanaryScore(2, 2, 0), False)


def test_a_title_without_a_search_term_is_no_canary(tmp_path):
    with open_world(tmp_path / "data", embedder="none") as world:
        publish(world, About="Behind the depot")
        build(world, "none")
        assert migration.compare(world.backend, world.pass_time).passed


def test_rolling_back_after_a_promotion_restores_the_old_model_everywhere(world, ada):
    publish(world, cars="The car policy")
    ada.remember("vehicle", "a red car")
    old = state(world).active
    build(world)
    new = migration.promote(world.backend, force=True).active
    world.settle()
    with pytest.raises(ConflictError, match="still kept"):
        migration.start(world.backend)

    migration.roll_back(world.backend)
    migration.wait_until_dropped(world.backend, world.pass_time)
    assert (state(world).spaces, is_gone(world, new)) == ([old], True)
    assert (found(ada, "automobile"), found(ada, "automobile", "memory")) == (["cars"], ["vehicle"])
    with pytest.raises(ConflictError, match="no migration"):
        migration.roll_back(world.backend)


@pytest.mark.parametrize("jobs_done", [0, 1, 2])
def test_a_migration_ends_though_the_tenant_that_holds_its_jobs_is_deleted(world, jobs_done):
    people = {name: world.user("ada", key=world.tenant(name)) for name in ("north", "south")}
    tenants.delete_tenant(world.backend, "acme")
    for person in people.values():
        person.remember("vehicle", "a red car")
    old = state(world).active
    build(world)
    world.settle()
    migration.promote(world.backend, force=True, keep_old=False)
    for _ in range(jobs_done):
        world.runner.run_job()

    host, survivor = (call.tenant.name for call in coordination.every_tenant(world.backend))
    tenants.delete_tenant(world.backend, host)
    for _ in range(5):
        world.pass_time(200)
    assert found(people[survivor], "automobile", "memory") == ["vehicle"]
    assert (state(world).retired, is_gone(world, old)) == ((), True)


@pytest.mark.parametrize("meanwhile", ["the jobs are enqueued", "the next tenant is deleted"])
def test_a_migration_ends_though_the_handing_over_of_its_jobs_is_overtaken(world, meanwhile):
    for name in ("north", "south"):
        world.tenant(name)
    host, heir, _ = (call.tenant.name for call in coordination.every_tenant(world.backend))
    build(world)
    world.settle()
    promote = partial(migration.promote, world.backend, force=True, keep_old=False)
    if meanwhile == "the jobs are enqueued":
        rival = promote
    else:
        promote()
        rival = partial(tenants.delete_tenant, world.backend, heir)
    race = faulty_table(world).before("write", rival, when=writes("deleted_tenant"))
    tenants.delete_tenant(world.backend, host)
    assert (race.fired, len(state(world).retired)) == (1, 1)
    world.pass_time(1000, steps=5)
    assert state(world).retired == ()


def test_an_index_that_has_gone_can_be_replaced_and_then_abandoned(local_world):
    world = local_world
    broken, old = faulty_index(world), state(world).active
    publish(world, cars="The car policy")
    broken.fail(times=ALWAYS)
    migration.start(world.backend)
    world.settle()
    publish(world, dogs="Approved while the old index is down")
    migration.wait_until_built(world.backend, world.pass_time)
    assert migration.compare(world.backend, world.pass_time) == CanaryScore(1, 0, 1)
    migration.promote(world.backend, keep_old=False)
    with pytest.raises(UnavailableError, match="--abandon"):
        migration.wait_until_dropped(world.backend, world.pass_time)

    migration.drop(world.backend, abandon=True)
    migration.wait_until_dropped(world.backend, world.pass_time)
    world.pass_time(60)
    assert not world.stores(old.name)
    assert set(found(world.owner, "car approved")) == {"cars", "dogs"}


def restart(world, embedder):
    world.backend.default_embedder = embedder
    return automatic.follow_configuration(world.backend)


@pytest.mark.parametrize("texts", [{}, {"cars": "The car policy"}])
def test_a_server_that_gains_an_embedder_catches_up(tmp_path, texts):
    with open_world(tmp_path / "data", embedder="none") as world:
        ada = world.user("ada")
        ada.remember("vehicle", "a red car")
        publish(world, **texts)
        with pytest.raises(InvalidRequestError, match="can make no vectors"):
            migration.start(world.backend, NEW)
        restart(world, NEW)
        assert found(ada, "car") == list(texts)
        automatic.finish(world.backend, world.pass_time)
        world.pass_time(10, steps=5)
        assert (found(ada, "automobile"), found(ada, "automobile", "memory")) == (list(texts), ["vehicle"])
        assert [space.embedder for space in state(world).spaces] == [NEW]


def test_restarts_resume_or_give_up_their_own_migration_and_leave_an_operators(local_world):
    world = local_world
    publish(world, cars="The car policy")
    begun = restart(world, NEW).standby
    assert restart(world, NEW).standby == begun
    assert (restart(world, "hash:256").standby, state(world).retired) == (None, (begun,))

    restart(world, "none")
    assert restart(world, "hash:256").standby.embedder == "hash:256"
    automatic.finish(world.backend, world.pass_time)

    operators = migration.start(world.backend, NEW)
    assert restart(world, "hash:256") == operators


def test_an_index_in_the_wrong_place_is_rebuilt_with_the_same_embedder(local_world):
    world = local_world
    publish(world, cars="The car policy")
    old = state(world).active
    automatic.follow_configuration(world.backend, [old.name])
    automatic.finish(world.backend, world.pass_time)
    migration.wait_until_dropped(world.backend, world.pass_time)
    assert (is_gone(world, old), found(world.owner, "automobile")) == (True, ["cars"])
