"""How far an erasure has come. Every change to it is conditioned on what was read."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from memsteward.domain.items import Delete, Item, Operation
from memsteward.features.access.records import KeyRecord
from memsteward.kernel import registry
from memsteward.kernel.call import Call
from memsteward.kernel.owners import Pointer
from memsteward.kernel.records import Stored, changed, put_over
from memsteward.workflows.erasure.ledger import STALL_SECONDS, ErasureRecord

STEP_SECONDS = 20


def _count(call: Call, items: Iterable[Item]) -> Counter[str]:
    labels = {name: kind.record.COUNTED_AS for name, kind in registry.kinds(call.backend).items()}
    labels[KeyRecord.KIND] = "keys"
    return Counter(label for item in items if (label := labels.get(item.kind, item.kind)))


class Progress:
    """Work is done in places, taken in the order of their names; a user's erasure has only the unnamed one.

    What is about to be deleted is counted first, with its position, so a repeated step counts nothing twice.
    """

    def __init__(self, call: Call, stored: Stored[ErasureRecord]) -> None:
        self.call, self.stored = call, stored
        self._deadline = time.monotonic() + STEP_SECONDS

    @property
    def record(self) -> ErasureRecord:
        return self.stored.record

    @property
    def place(self) -> str:
        """Every place before this one is done."""
        return self.record.counted_to.partition(" ")[0]

    def out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    def save(self, due_in: float | None, along: Sequence[Operation] = (), **fields: object) -> None:
        record = changed(self.record, **fields)
        due = None if due_in is None else math.ceil(self.call.backend.now() + due_in)
        put = put_over(self.stored, self.stored.key, record, due)
        self.call.table.write([put, *along])
        self.stored = Stored(put.item, record)

    def _add(self, counts: Mapping[str, int], items: int, position: str, along: Sequence[Operation] = ()) -> None:
        self.save(
            STALL_SECONDS,
            along,
            counts=dict(Counter(self.record.counts) + Counter(counts)),
            items=self.record.items + items,
            counted_to=max(position, self.record.counted_to),
            progressed_at=self.call.backend.now(),
        )

    def reach(self, place: str, counts: Mapping[str, int] | None = None, along: Sequence[Operation] = ()) -> None:
        """The first arrival at a place."""
        if place > self.place:
            self._add(counts or {}, 0, f"{place} ", along)

    def count(self, place: str, items: Sequence[Item]) -> None:
        if new := [item for item in items if f"{place} {item.key.sort}" > self.record.counted_to]:
            self._add(_count(self.call, new), len(new), f"{place} {new[-1].key.sort}")

    def settle(self, pointer: Item) -> None:
        """A pointer leaves in the transaction that counts what was removed through it."""
        record = registry.kind_of(self.call.backend, pointer.kind).decode(pointer).record
        counts = record.counts if isinstance(record, Pointer) else {}
        self._add(counts, 1, "", [Delete(pointer.key, pointer.revision)])
