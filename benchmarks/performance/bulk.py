"""Operations over many things at once: a filter, a list and an import."""

from collections.abc import Iterator

from benchmarks.performance import workload
from benchmarks.performance.metering import usage_of
from benchmarks.performance.report import Row


def filtered_documents() -> Iterator[Row]:
    cold, warm = [], []
    with workload.deployment("none") as world:

        def search() -> None:
            assert len(world.owner.search("policy", types=["document"], filter={"number": {"$lt": 10}})) == 10

        for numbers in (range(100), range(100, 1000)):
            for number in numbers:
                world.owner.publish(f"doc{number}", f"A policy. {workload.sentence()}", metadata={"number": number})
            world.settle()
            # The first filter on many documents asks for their index.
            search()
            world.settle()
            world.backend.cache.clear()
            cold.append(usage_of(world, search).read_units)
            warm.append(usage_of(world, search).read_units)
    for name, (small, large) in (("Cold", cold), ("Warm", warm)):
        yield Row(
            f"{name} filtered document search: units at 1,000 against 100", large / small, f"{large:g}, {small:g}"
        )


def listing_sessions() -> Iterator[Row]:
    with workload.deployment("none") as world:
        caller = world.user("ada")
        caller.remember("tone", "Be brief.", kind="preference")
        for number in range(100):
            caller.put(f"/v1/sessions/s{number}", {"goal": workload.sentence(8)})
            caller.context(session_id=f"s{number}")

        def listing() -> None:
            sessions = caller.get("/v1/sessions?limit=100")["items"]
            assert [len(session["memories_used"]) for session in sessions] == [1] * 100

        # So long a wait that work between two calls cannot pass for one.
        usage = usage_of(world, listing, 0.5)
    # Less the local authorizer's read, which AWS caches.
    yield Row("Listing 100 sessions: sequential table round trips", usage.round_trips - 1)


def importing() -> Iterator[Row]:
    with workload.deployment("none") as world:
        ada, bob = world.user("ada"), world.user("bob")

        def write() -> None:
            workload.converse(world, ada, "s", 500)
            assert ada.post("/v1/sessions/s/archive")["added"] == 500

        def load() -> None:
            for start in range(0, len(records), 100):
                bob.post("/v1/import", {"records": records[start : start + 100]})
            world.settle()

        written = usage_of(world, write)
        records = ada.all("/v1/export")
        loaded = usage_of(world, load)
        assert bob.get("/v1/episodes/s")["turn_count"] == bob.get("/v1/sessions/s")["turn_count"] == 500
    ours, theirs = (usage.read_units + usage.write_units for usage in (loaded, written))
    yield Row("Importing 500 archived turns against writing them: units", ours / theirs, f"{ours:.0f}, {theirs:.0f}")
