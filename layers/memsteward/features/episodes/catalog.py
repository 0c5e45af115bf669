"""A user's index in the table: immutable segments, and one catalog that lists them.

Every change to the index and every deletion rewrites the catalog, so its revision is the random token
of the warm cache.

These segments are not those of `kernel.index`. That index has a row for each head, and can be built again from the
heads. Turns are not heads, and these segments hold the only copy of their vectors. A turn is also ranked with its
neighbours, so they are loaded whole in conversation order.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from memsteward import limits
from memsteward.domain.items import Delete, Item
from memsteward.domain.sequences import batched
from memsteward.errors import LimitExceededError
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Record, Stored, decode, load, random_id
from memsteward.kernel.transaction import Transaction, transact
from memsteward.kernel.witness import OvertakenError, Witness, get_all
from memsteward.limits import KB
from memsteward.retrieval.episodes.entries import TurnEntry
from memsteward.retrieval.episodes.segments import TurnSegment, pack, unpack
from memsteward.retrieval.packing import SEGMENT_BYTES

# The last segments are merged until they are this large, which bounds an archive's write.
TAIL_BYTES = 16_000
_MOST_MERGED = 8
_SEGMENTS_PER_READ, _SEGMENTS_PER_WRITE = 50, 20
# Keeps the catalog within one item.
MOST_SEGMENTS = 4_000


class Listed(NamedTuple):
    id: str
    turns: int
    size: int
    # Whether every entry has a vector of the catalog's model.
    embedded: bool


# A segment, the entries that take its place, and the model of their vectors.
Replacement = tuple[Listed, Sequence[TurnEntry], str | None]


class Catalog(Witness):
    KIND = "episode_catalog"

    model: str | None = None
    segments: tuple[Listed, ...] = ()

    def waiting_for(self, model: str) -> list[Listed]:
        return [listed for listed in self.segments if not (listed.embedded and model == self.model)]


class StoredSegment(Record):
    KIND = "episode_segment"


def read_catalog(call: Call, area: Area) -> tuple[Stored[Catalog] | None, Catalog]:
    stored = load(call.table, Catalog, area.key("catalog"))
    return stored, stored.record if stored else Catalog()


def read_segments(call: Call, area: Area, wanted: Sequence[Listed]) -> list[TurnSegment]:
    """Raises `OvertakenError` if one has been replaced since its catalog was read."""
    keys = [area.within("segment").key(listed.id) for listed in wanted]
    found = get_all(call.table, keys)
    return [unpacked(found[key]) for key in keys]


def each_segment(call: Call, area: Area) -> Iterator[tuple[Listed, TurnSegment]]:
    """The catalog is read when the first one is asked for."""
    _, catalog = read_catalog(call, area)
    for batch in batched(catalog.segments, _SEGMENTS_PER_READ):
        yield from zip(batch, read_segments(call, area, batch), strict=True)


def replace_segments(call: Call, area: Area, replacements: Iterable[Replacement]) -> None:
    """Raises `OvertakenError` if one has been replaced meanwhile, since what was compacted out of it must stay gone."""
    waiting = iter(replacements)
    while batch := list(islice(waiting, _SEGMENTS_PER_WRITE)):
        if not transact(call, "user", partial(_replace_if_listed, area, batch)):
            raise OvertakenError("The episodes changed while they were indexed. Try again.")


def _replace_if_listed(area: Area, replacements: Sequence[Replacement], transaction: Transaction) -> bool:
    edit = IndexEdit(transaction, area)
    is_listed = all(old in edit.catalog.segments for old, _, _ in replacements)
    if not is_listed or transaction.call.areas.consented("episodes") != area:
        return False
    for replacement in replacements:
        edit.replace(*replacement)
    return True


def unpacked(item: Item) -> TurnSegment:
    return unpack(decode(StoredSegment, item).item.payload)


def _outweighed(segments: Sequence[Listed], turns: int) -> list[Listed]:
    """The last segments that this many new turns are merged with.

    A write is paid by its size. So a segment is rewritten only once as many turns have followed it.
    """
    tail: list[Listed] = []
    for listed in reversed(segments[-_MOST_MERGED:]):
        if listed.size >= TAIL_BYTES or (listed.size > KB and listed.turns > turns):
            break
        tail.insert(0, listed)
        turns += listed.turns
    return tail


class IndexEdit:
    """Changes to the index within one transaction."""

    def __init__(self, transaction: Transaction, area: Area) -> None:
        self._transaction, self._area = transaction, area
        self._stored, self.catalog = read_catalog(transaction.call, area)

    def append(self, entries: Sequence[TurnEntry]) -> None:
        segments = self.catalog.segments
        if sum(listed.turns for listed in segments) + len(entries) > limits.ARCHIVED_TURNS:
            raise LimitExceededError(
                f"A user can have {limits.ARCHIVED_TURNS:,} archived turns. Delete old episodes first."
            )
        if len(segments) >= MOST_SEGMENTS:
            raise LimitExceededError("The user's episode index is full. Delete old episodes first.")
        tail = _outweighed(segments, len(entries))
        merged = read_segments(self._transaction.call, self._area, tail)
        model = next((segment.model for segment in reversed(merged) if segment.model), None)
        for listed in tail:
            self._transaction.add(Delete(self._area.within("segment").key(listed.id)))
        earlier = [entry for segment in merged for entry in segment.entries_for(model)]
        self._list([*segments[: len(segments) - len(tail)], *self._put([*earlier, *entries], model)])

    def replace(self, old: Listed, entries: Sequence[TurnEntry], model: str | None) -> None:
        self._transaction.add(Delete(self._area.within("segment").key(old.id)))
        segments = list(self.catalog.segments)
        place = segments.index(old)
        segments[place : place + 1] = self._put(entries, model)
        self._list(segments)

    def touch(self) -> None:
        self._list(self.catalog.segments)

    def use_model(self, model: str) -> None:
        if model != self.catalog.model:
            waiting = tuple(listed._replace(embedded=False) for listed in self.catalog.segments)
            self.catalog = Catalog(model=model, segments=waiting)

    def _put(self, entries: Sequence[TurnEntry], model: str | None) -> list[Listed]:
        written = []
        for data in pack(entries, model):
            rows = unpack(data).rows
            embedded = model == self.catalog.model and bool(rows["embedded"].all())
            written.append(Listed(random_id(), len(rows), len(data), embedded))
            key = self._area.within("segment").key(written[-1].id)
            self._transaction.put(key, StoredSegment(), data, inline_bytes=SEGMENT_BYTES)
        return written

    def _list(self, segments: Sequence[Listed]) -> None:
        self.catalog = Catalog(model=self.catalog.model, segments=tuple(segments))
        if segments:
            self._transaction.put(self._area.key("catalog"), self.catalog, replaces=self._stored)
        elif self._stored:
            self._transaction.delete(self._stored)
