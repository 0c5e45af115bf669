"""How the work grows with the data."""

import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterator

from benchmarks.performance import workload
from benchmarks.performance.metering import MeteredTable
from benchmarks.performance.report import Row
from tests.support.world import World

SESSIONS = 5
# None, DynamoDB's usual, and one so long that work between two calls cannot pass for a wait.
LATENCIES = (0, 0.005, 0.25)


def cpu_seconds(action: Callable[[], object]) -> float:
    """Processor time of all threads, which other load on the machine disturbs less than it does the clock."""
    started = time.process_time()
    action()
    return time.process_time() - started


def _grown_sessions(world: World) -> dict[int, list[str]]:
    caller = world.user("ada")
    sessions = {turns: [f"s{turns}-{number}" for number in range(SESSIONS)] for turns in (50, 2000)}
    for turns, names in sessions.items():
        for name in names:
            workload.converse(world, caller, name, turns)
    return sessions


def growth() -> Iterator[Row]:
    with workload.deployment("none") as world:
        sessions, caller = _grown_sessions(world), world.user("ada")
        actions = {
            "Append": lambda name: workload.append(caller, name),
            "Context": lambda name: caller.context(session_id=name),
        }
        times: dict[tuple[str, int], list[float]] = {}
        units: dict[tuple[str, int], float] = {}
        metered = MeteredTable(world.table)
        # Short and long sessions take turns, through two whole cycles of the summary each for time and for units.
        for step in range(40):
            world.backend.table = metered if step >= 20 else world.table
            for place in range(SESSIONS):
                for label, action in actions.items():
                    for turns, names in sessions.items():
                        with metered.measuring() as usage:
                            seconds = cpu_seconds(lambda action=action, name=names[place]: action(name))
                        units[label, turns] = units.get((label, turns), 0) + usage.read_units + usage.write_units
                        if step < 20:
                            times.setdefault((label, turns), []).append(seconds)
            world.settle()
    for label in actions:
        early, late = (1000 * statistics.median(times[label, turns]) for turns in sessions)
        yield Row(f"{label}: time at turn 2,000 against 50", late / early, f"{late:.2f} ms, {early:.2f} ms")
        early, late = (units[label, turns] / (20 * SESSIONS) for turns in sessions)
        yield Row(f"{label}: capacity units at turn 2,000 against 50", late / early, f"{late:.1f}, {early:.1f}")


def round_trips() -> Iterator[Row]:
    with workload.deployment() as world:
        workload.shared_content(world)
        caller = workload.typical_user(world, "ada")
        metered = world.backend.table = MeteredTable(world.table)
        caller.context(session_id="s")
        trips: list[int] = []
        seconds: dict[float, list[float]] = {latency: [] for latency in LATENCIES}
        for step in range(45):
            metered.latency_seconds = 0
            workload.append(caller, "s")
            world.settle()
            metered.latency_seconds = LATENCIES[step % 3]
            started = time.perf_counter()
            with metered.measuring() as usage:
                context = caller.context(session_id="s")
            seconds[metered.latency_seconds].append(time.perf_counter() - started)
            assert {"memory", "document", "summary", "turn"} <= {used["type"] for used in context["used"]}
            if metered.latency_seconds == LATENCIES[-1]:
                # Less the local authorizer's read, which AWS caches.
                trips.append(usage.round_trips - 1)
    plain, slowed, _ = (1000 * statistics.median(sample) for sample in seconds.values())
    detail = f"{min(trips)} to {max(trips)}; {slowed:.0f} ms with 5 ms in each call, {plain:.0f} ms without"
    yield Row("Warm context: sequential table round trips, median", statistics.median(trips), detail)


def _erase(items: int, *, traced: bool) -> float:
    """Seconds of processor time, or with `traced` the peak of allocated megabytes."""
    with workload.deployment("none") as world:
        caller = world.user("ada")
        for number in range(items // 25):
            caller.say(f"s{number}", *(workload.sentence() for _ in range(24)))
        erasure = caller.post("/v1/erasures")
        if traced:
            tracemalloc.start()
        seconds = cpu_seconds(world.settle)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        assert sum(caller.get(f"/v1/erasures/{erasure['id']}")["receipt"]["counts"].values()) == items
        return peak if traced else seconds


def erasure() -> Iterator[Row]:
    _erase(100, traced=False)
    # One small erasure is too short to time steadily, so each size gets the same amount of work, in turns.
    times: dict[int, list[float]] = {5000: [], 50_000: []}
    for items in [*[5000] * 5, 50_000, *[5000] * 5] * 2:
        times[items].append(_erase(items, traced=False))
    small, large = map(statistics.mean, times.values())
    yield Row("Erasure: time at 50,000 items against 5,000", large / small, f"{large:.2f} s, {small:.2f} s")
    small, large = (_erase(items, traced=True) for items in (5000, 50_000))
    yield Row("Erasure: peak memory at 50,000 items against 5,000", large / small, f"{large:.1f} MB, {small:.1f} MB")
