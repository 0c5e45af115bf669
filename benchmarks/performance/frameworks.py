"""What the reads that frameworks make cost as a user's store and a thread grow."""

import base64
import uuid
from collections.abc import Callable, Iterator

from benchmarks.performance import workload
from benchmarks.performance.metering import usage_of
from benchmarks.performance.report import Row
from tests.support.world import Caller, World

SMALL, LARGE = 200, 2000


def _put_item(caller: Caller, key: str) -> None:
    caller.put("/v1/store", {"namespace": ["notes"], "key": key, "value": {"text": workload.sentence(12)}})


def _put_checkpoint(caller: Caller, number: int) -> None:
    fields = {"id": str(uuid.UUID(int=number)), "data": base64.b64encode(workload.sentence().encode()).decode()}
    caller.put("/v1/sessions/s/checkpoints", {"framework": "langgraph", **fields})


def _units(world: World, action: Callable[[], object]) -> float:
    usage = usage_of(world, action)
    return usage.read_units + usage.write_units


def _measure(world: World, caller: Caller) -> dict[str, float]:
    def search(query: str) -> float:
        body = {"prefix": ["notes"], "query": query, "limit": 10}
        return _units(world, lambda: caller.post("/v1/store/search", body)["items"][0])

    def page() -> float:
        return _units(world, lambda: caller.post("/v1/store/search", {"prefix": ["notes"]})["items"][0])

    def history() -> None:
        page = caller.post("/v1/sessions/s/checkpoints/list", {"framework": "langgraph", "namespace": "", "limit": 10})
        assert len(page["items"]) == 10

    world.backend.cache.clear()
    units = {"Cold store search": search(workload.sentence(8))}
    # An indexed store's items are read when an answer first needs them, and then kept.
    units["Second store search"] = search(query := workload.sentence(8))
    units["Repeated store search"] = search(query)
    units["Store write"] = _units(world, lambda: _put_item(caller, "latest"))
    units["Its vector's job"] = _units(world, world.settle)
    units["Repeated store search after a write"] = search(query)
    units["First store page after a search"] = page()
    units["Repeated store page"] = page()
    world.backend.cache.clear()
    units["Cold store page"] = page()
    units["Latest checkpoint page"] = _units(world, history)
    return units


def growth() -> Iterator[Row]:
    measured = []
    with workload.deployment() as world:
        caller = world.user("ada")
        for numbers in (range(SMALL), range(SMALL, LARGE)):
            for number in numbers:
                _put_item(caller, f"key{number}")
                _put_checkpoint(caller, number)
            world.settle()
            measured.append(_measure(world, caller))
    small, large = measured
    for name in small:
        detail = f"{large[name]:g}, {small[name]:g}"
        yield Row(f"{name}: units at {LARGE:,} against {SMALL}", large[name] / small[name], detail=detail)
