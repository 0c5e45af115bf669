"""What a table's calls would cost on DynamoDB, and how many of them wait for one another."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from memsteward.domain.items import Check, Item, Key, Operation, Page, Put, Range
from memsteward.ports import Table
from tests.support.world import World


@dataclass
class Usage:
    read_units: float = 0
    write_units: float = 0
    round_trips: int = 0
    calls: int = 0


def _read_units(size: int) -> int:
    return max(1, math.ceil(size / 4096))


def _write_units(*items: Item | None) -> int:
    return max(1, *(math.ceil(item.size / 1024) if item else 0 for item in items))


def _index_writes(old: Item | None, new: Item | None) -> int:
    before, after = old and old.due, new and new.due
    return 0 if before == after else (before is not None) + (after is not None)


class MeteredTable:
    """Strongly consistent reads; a transaction, its checks included, at twice a write."""

    def __init__(self, table: Table, latency_seconds: float = 0) -> None:
        self._table, self.latency_seconds = table, latency_seconds
        self._lock = threading.Lock()
        self.usage = Usage()

    def __getattr__(self, name: str) -> object:
        return getattr(self._table, name)

    @contextmanager
    def measuring(self) -> Iterator[Usage]:
        self.usage = usage = Usage()
        yield usage
        self.usage = Usage()

    def _bill(self, read_units: float = 0, write_units: float = 0) -> None:
        # A call that begins after another has ended is one round trip further on.
        ended_before = self.usage.round_trips
        time.sleep(self.latency_seconds)
        with self._lock:
            self.usage.round_trips = max(self.usage.round_trips, ended_before + 1)
            self.usage.read_units += read_units
            self.usage.write_units += write_units
            self.usage.calls += 1

    def get(self, key: Key) -> Item | None:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Sequence[Key]) -> dict[Key, Item]:
        found = self._table.get_many(keys)
        if keys:
            self._bill(sum(_read_units(found[key].size if key in found else 0) for key in set(keys)))
        return found

    def query(self, span: Range, *, limit: int | None = None, descending: bool = False) -> Page:
        page = self._table.query(span, limit=limit, descending=descending)
        self._bill(_read_units(sum(item.size for item in page.items)))
        return page

    def write(self, operations: Sequence[Operation]) -> None:
        stored, units = self._table.get_many([operation.key for operation in operations]), 0
        for operation in operations:
            old = stored.get(operation.key)
            new = operation.item if isinstance(operation, Put) else old if isinstance(operation, Check) else None
            units += 2 * _write_units(old, new) + _index_writes(old, new)
        self._bill(write_units=units)
        self._table.write(operations)

    def delete_many(self, keys: Sequence[Key]) -> None:
        stored = self._table.get_many(keys).values()
        self._bill(write_units=sum(_write_units(item) + _index_writes(item, None) for item in stored))
        self._table.delete_many(keys)


def usage_of(world: World, action: Callable[[], object], latency_seconds: float = 0) -> Usage:
    metered = world.backend.table = MeteredTable(world.table, latency_seconds)
    with metered.measuring() as usage:
        action()
    world.backend.table = world.table
    return usage
