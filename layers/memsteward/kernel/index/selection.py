"""Some rows of one or more areas, in an order. Only `entries` reads their heads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Generic, Self

import numpy as np
from numpy.typing import NDArray

from memsteward import jsontext
from memsteward.kernel.call import Call
from memsteward.kernel.index.blocks import Heads, Segments
from memsteward.kernel.index.entry import E
from memsteward.kernel.index.snapshot import Snapshot
from memsteward.retrieval.arrays import Mask, Places
from memsteward.retrieval.filters import Filter
from memsteward.retrieval.index.postings import Matches


@dataclass(frozen=True, eq=False)
class Selection(Generic[E]):
    call: Call
    blocks: tuple[Heads[E] | Segments[E], ...]
    # Among the rows of all the blocks, end to end.
    places: Places

    @classmethod
    def of(cls, call: Call, snapshot: Snapshot[E]) -> Self:
        blocks = (snapshot.segments, snapshot.heads) if snapshot.segments.spans else (snapshot.heads,)
        return cls(call, blocks, snapshot.places)

    @classmethod
    def holding(cls, call: Call, kind: type[E], entries: Sequence[E]) -> Self:
        return cls(call, (Heads(kind, entries),), np.arange(len(entries)))

    @classmethod
    def in_order(cls, call: Call, snapshot: Snapshot[E], time: str, name: str) -> Self:
        """The latest `time` first, and then by `name`. The order is kept with the snapshot."""
        rows = cls.of(call, snapshot)
        if (time, name) not in snapshot.orders:
            names = rows.column(name).tolist()
            by_name = rows[np.array(sorted(range(len(names)), key=names.__getitem__), np.intp)]
            snapshot.orders[time, name] = by_name.latest_first(time).places
        return replace(rows, places=snapshot.orders[time, name])

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, chosen: Mask | Places | slice) -> Self:
        return replace(self, places=self.places[chosen])

    def __add__(self, other: Self) -> Self:
        if not (len(self) and len(other)):
            return self if len(self) else other
        if self.blocks is other.blocks:
            return replace(self, places=np.concatenate([self.places, other.places]))
        places = np.concatenate([self.places, other.places + self._starts[-1]])
        return replace(self, blocks=self.blocks + other.blocks, places=places)

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(block.rows) for block in self.blocks), initial=0))

    @cached_property
    def _positions(self) -> Places:
        """For each row of the blocks, its position in this selection or -1."""
        positions = np.full(self._starts[-1], -1)
        positions[self.places] = np.arange(len(self))
        return positions

    def gather(self, values: Callable[[Heads[E] | Segments[E]], NDArray[Any]]) -> NDArray[Any]:
        parts = [values(block) for block in self.blocks]
        gathered: NDArray[Any] = (parts[0] if len(parts) == 1 else np.concatenate(parts))[self.places]
        return gathered

    def column(self, name: str) -> NDArray[Any]:
        return self.gather(lambda block: block.rows.columns[name])

    def where(self, name: str, test: Callable[[str], object]) -> Mask:
        return self.gather(lambda block: block.rows.where(name, test))

    def admitted(self, conditions: Filter) -> Mask:
        """The rows must have the columns `metadata` and `updated_at`."""
        times = self.column("updated_at")
        passed: Mask = (conditions.since <= times) & (times <= conditions.until)
        if conditions.conditions:
            passed &= self.where("metadata", lambda metadata: conditions.admits_metadata(jsontext.loads(metadata)))
        return passed

    def latest_first(self, time: str) -> Self:
        return self[np.argsort(-self.column(time), kind="stable")]

    def ends(self, lifetime: str | None) -> NDArray[np.float64]:
        """When each row expires, as `Tenant.end_of` says it of one. The rows must have the columns of `LIFE`."""
        seconds = np.where(self.column("seconds") > 0, self.column("seconds"), np.inf)
        for cut in self.call.tenant.cuts.get(lifetime, ()) if lifetime else ():
            seconds = np.where(self.column("epoch") < cut.epoch, np.minimum(seconds, cut.seconds), seconds)
        ends: NDArray[np.float64] = self.column("renewed_at") + seconds
        return ends

    def lapsed(self) -> Mask:
        """Which of a user's rows have no end of their own, and have ended by `Presence.end_of`."""
        presence, renewed_at = self.call.root.presence(self.call.tenant), self.column("renewed_at")
        is_away = np.maximum(renewed_at, presence.seen_at) + presence.seconds <= self.call.now
        lapsed: Mask = (self.column("seconds") == 0) & (is_away | (renewed_at <= presence.lapsed_until))
        return lapsed

    def by_block(self) -> Iterator[tuple[Heads[E] | Segments[E], Places, Places]]:
        """Each block, with the positions of its rows in this selection and their places in the block."""
        for block, start, stop in zip(self.blocks, self._starts, self._starts[1:], strict=False):
            positions = np.flatnonzero((start <= self.places) & (self.places < stop))
            if len(positions):
                yield block, positions, self.places[positions] - start

    def entries(self) -> list[E]:
        """Raises `OvertakenError` if a head has been written since its row was read."""
        found: dict[int, E] = {}
        for block, positions, places in self.by_block():
            found.update(zip(positions.tolist(), block.entries(self.call, places.tolist()), strict=True))
        return [found[position] for position in range(len(self))]

    @property
    def nbytes(self) -> int:
        """Of the segments behind it, in memory."""
        return sum(block.whole.nbytes for block in self.blocks if isinstance(block, Segments))

    @property
    def is_at_hand(self) -> bool:
        """Whether `entries` would need no read."""
        return all(isinstance(block, Heads) for block, _, _ in self.by_block())

    def analyse(self) -> bool:
        """Call it before asking about terms. False if some rows have none yet, and are left for the next request."""
        for block in self.blocks:
            block.analyse(self.call)
        return all(block.is_analysed for block in self.blocks)

    @property
    def lengths(self) -> NDArray[np.uint32]:
        return self.gather(lambda block: block.postings.lengths)

    def set_sizes(self, bit: int) -> NDArray[np.uint16]:
        return self.gather(lambda block: block.postings.set_sizes(bit))

    def holds(self, term: str) -> bool:
        return any(
            len(rows := block.postings.holders(term)) and self._positions[rows + start].max() >= 0
            for block, start in zip(self.blocks, self._starts, strict=False)
        )

    def find(self, wanted: NDArray[np.uint32]) -> Iterator[Matches]:
        for block, start in zip(self.blocks, self._starts, strict=False):
            for found in block.postings.find(wanted):
                positions = self._positions[found.rows + start]
                chosen = positions >= 0
                yield Matches(positions[chosen], found.terms[chosen], found.counts[chosen], found.fields[chosen])

    def sign_products(self, vector: NDArray[np.floating[Any]]) -> NDArray[np.floating[Any]]:
        return self.gather(lambda block: block.rows.sign_products(vector))

    def signs(self, positions: Places, dimensions: int) -> NDArray[np.uint8]:
        """The sign bits of some rows that have a vector, a byte for each bit."""
        bits = np.zeros((len(positions), dimensions), np.uint8)
        for block, own, places in self[positions].by_block():
            bits[own] = np.unpackbits(block.rows.signs[places], axis=1, count=dimensions)
        return bits

    def vectors(self, positions: Places) -> list[bytes]:
        return [entry.vector for entry in self[positions].entries()]
