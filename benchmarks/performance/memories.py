"""What search, context and a write cost as a user's memories grow."""

import statistics
from collections.abc import Callable, Iterator
from itertools import count

from benchmarks.performance import workload
from benchmarks.performance.metering import usage_of
from benchmarks.performance.report import Row
from benchmarks.performance.scaling import cpu_seconds
from tests.support.bulk import remember_many
from tests.support.capped import run_cold
from tests.support.world import Caller, World

SIZES = (1000, 10_000)
_ROUNDS = 40


def _user_with(world: World, size: int, value: Callable[[], str]) -> Caller:
    """A fifth of the memories are preferences."""
    caller, kinds = world.user(f"user{size}"), ("preference", "fact", "fact", "fact", "fact")
    remember_many(world, f"user{size}", ((f"key{n}", value(), {"kind": kinds[n % 5]}) for n in range(size)))
    return caller


def _search(caller: Caller, query: str) -> None:
    assert len(caller.search(query, types=["memory"])) == 10


def growth() -> Iterator[Row]:
    keys = (f"new{number}" for number in count())
    actions: dict[str, Callable[[Caller], object]] = {
        "memory search": lambda caller: _search(caller, workload.sentence(8)),
        "context": lambda caller: caller.context(query=workload.sentence(8)),
        "new memory": lambda caller: caller.remember(next(keys), workload.sentence(12)),
    }
    with workload.deployment() as world:
        # The writes below fill the larger scope to its limit.
        callers = [_user_with(world, size - _ROUNDS, lambda: workload.sentence(12)) for size in SIZES]
        world.backend.cache.clear()
        cold = [usage_of(world, lambda caller=caller: _search(caller, workload.sentence(8))) for caller in callers]
        for name, action in actions.items():
            # The sizes take turns, so that other load on the machine falls on both.
            rounds = [[cpu_seconds(lambda c=caller, a=action: a(c)) for caller in callers] for _ in range(_ROUNDS)]
            small, large = (1000 * statistics.median(times) for times in zip(*rounds, strict=True))
            yield Row(
                f"Warm {name}: time at 10,000 memories against 1,000", large / small, f"{large:.1f} ms, {small:.1f} ms"
            )
    yield Row("Cold memory search at 10,000: read units", cold[1].read_units, f"{cold[0].read_units:.0f} at 1,000")


def long_memories() -> Iterator[Row]:
    with workload.deployment("none") as world:
        caller, query = _user_with(world, 6500, lambda: workload.sentence(600)[:3800]), workload.sentence(8)
        world.backend.cache.clear()
        cold, warm = (usage_of(world, lambda: _search(caller, query)).read_units for _ in range(2))
    yield Row("Repeated search of 6,500 memories of 3.8 KB: read units", warm, f"{cold:.0f} for the first")
    with workload.deployment("none") as world:
        caller = _user_with(world, 3000, lambda: workload.chinese(1300))
        used = run_cold(world, caller, [("PUT", "/v1/memories/new", {"value": workload.chinese(1300)})])
    assert used["statuses"] == [200]
    detail = f"{used['seconds']:.1f} s in a cold process"
    yield Row("A write beside 3,000 Chinese memories of 3.9 KB: peak MB", used["peak_mb"], detail)
