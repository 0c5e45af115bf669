"""What learning adds to the table units of an append."""

from collections.abc import Iterator

from benchmarks.performance import workload
from benchmarks.performance.metering import MeteredTable
from benchmarks.performance.report import Row

_IDLE_SECONDS, _APPENDS = 600, 60


def _units(idle_seconds: int | None, run: int) -> float:
    """The mean for one session of single appends, which falls quiet after every `run` of them."""
    with workload.deployment() as world:
        world.owner.patch("/v1/settings", {"learning": {"idle_seconds": idle_seconds}})
        world.backend.language_model.reply = "[]"
        caller, units = world.user("writer"), 0.0
        metered = world.backend.table = MeteredTable(world.table)
        for number in range(1, _APPENDS + 1):
            with metered.measuring() as usage:
                workload.append(caller, "s")
            # The local gateway reads the key every time, which AWS's authorizer cache does not.
            units += usage.read_units - 1 + usage.write_units
            world.pass_time(5 if number % run else _IDLE_SECONDS)
        world.backend.table = world.table
    return units / _APPENDS


def append_units() -> Iterator[Row]:
    for run in (_APPENDS, 2, 1):
        off, on = _units(None, run), _units(_IDLE_SECONDS, run)
        yield Row(
            f"Append with learning on against off, in runs of {run}", on / off, detail=f"{on:.2f} and {off:.2f} units"
        )
