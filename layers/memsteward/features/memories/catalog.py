"""A scope's catalog: the item that every write to its memories passes through.

It tells a warm process whether its copy is current, and which memories to read again.
It also holds the tombstones of deleted turns until a job has applied them.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from pydantic import Field

from memsteward.domain.items import Key
from memsteward.errors import ThrottledError
from memsteward.features.memories.records import Evidence, MemoryContent, MemoryHead, memory_key
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Stored, changed, decode_optional, load, random_id
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Job, Transaction
from memsteward.kernel.witness import Witness

_MOST_WITHDRAWALS = 2000
C = TypeVar("C", bound=MemoryContent)


class Withdrawal(NamedTuple):
    session: str
    # None for the whole session.
    seq: int | None
    cascade: bool
    earlier_deletions: int

    def covers(self, source: Evidence) -> bool:
        # What cites a whole session may come from any turn that it had at the time.
        had_turn = source.seq is None and source.after_deletions <= self.earlier_deletions
        return source.session == self.session and (self.seq in (None, source.seq) or had_turn)


class Spared(NamedTuple):
    """A version that cites a whole session, and does not go with one turn of it."""

    session: str
    seq: int | None
    claim: str

    @classmethod
    def of(cls, withdrawal: Withdrawal, content: MemoryContent) -> "Spared":
        return cls(withdrawal.session, withdrawal.seq, content.claim or f"{content.updated_at}-{content.version}")


class CatalogRecord(Witness):
    KIND = "memory_catalog"
    EARLIER_HEADS = 40

    # The first release's caches go by these. With a new token and no log, they read the scope again.
    token: str
    log: list[tuple[str, list[str]]] = Field(default_factory=list)
    withdrawals: list[Withdrawal] = Field(default_factory=list)
    spared: list[Spared] = Field(default_factory=list)


class ApplyWithdrawals(Job):
    KIND = "apply_withdrawals"


class Catalog:
    def __init__(self, area: Area, stored: Stored[CatalogRecord] | None) -> None:
        self.area, self.stored = area, stored
        self.record = stored.record if stored else CatalogRecord(token="")

    @classmethod
    def read(cls, call: Call, area: Area) -> "Catalog":
        return cls(area, load(call.table, CatalogRecord, catalog_key(area)))

    def save(self, transaction: Transaction, withdrawals: list[Withdrawal] | None = None) -> None:
        """Every transaction that writes one of the scope's memories must do this."""
        kept = self.record.withdrawals if withdrawals is None else withdrawals
        record = CatalogRecord(token=random_id(), withdrawals=kept, spared=self.record.spared if kept else [])
        transaction.put(catalog_key(self.area), record, replaces=self.stored)

    def withdrawn(self, sources: Sequence[Evidence]) -> list[Withdrawal]:
        return [w for w in self.record.withdrawals if any(w.covers(source) for source in sources)]

    def _left_of(self, content: MemoryContent, sources: Sequence[Evidence]) -> list[Evidence]:
        left = []
        for source in sources:
            covering = [
                w for w in self.withdrawn([source]) if source.seq or Spared.of(w, content) not in self.record.spared
            ]
            if not any(withdrawal.cascade for withdrawal in covering):
                left.append(source._replace(excerpt=None) if covering else source)
        return left

    def honour(self, content: C) -> C | None:
        """A version as the tombstones leave it.

        A deleted turn takes its excerpt with it, and with a cascade its place among the sources. The version goes
        with its last source, unless the person wrote it or it stood before it had any. So does a retraction.
        """
        if not (self.record.withdrawals and self.withdrawn([*content.sources, *content.retracted_by])):
            return content
        sources, retracted_by = self._left_of(content, content.sources), self._left_of(content, content.retracted_by)
        if content.sources and not (sources or content.standalone or content.source == "user_explicit"):
            return None
        if content.retracted_by and not retracted_by:
            content = changed(content, valid_until=None, retracted_at=None)
        return changed(content, sources=sources, retracted_by=retracted_by)

    def visible(self, call: Call, head: Stored[MemoryHead] | None) -> Stored[MemoryHead] | None:
        if head is None or not alive(call, head) or (record := self.honour(head.record)) is None:
            return None
        return head if record is head.record else Stored(head.item, record)


def catalog_key(area: Area) -> Key:
    return area.key("catalog")


def read_memory(call: Call, area: Area, key: str) -> tuple[Catalog, Stored[MemoryHead] | None]:
    """A scope's catalog, then whatever is stored under a key, visible or not."""
    # The catalog is read first, because a tombstone is dropped only after the memory it covers has been rewritten.
    catalog = Catalog.read(call, area)
    return catalog, decode_optional(MemoryHead, call.table.get(memory_key(call, area, key)))


def add_withdrawals(
    transaction: Transaction, catalog: Catalog, withdrawals: Sequence[Withdrawal], spared: Sequence[Spared] = ()
) -> None:
    """Also conflicts with any write that is citing the turn at this moment, which then finds it gone."""
    if max(len(catalog.record.withdrawals), len(catalog.record.spared)) >= _MOST_WITHDRAWALS:
        raise ThrottledError("Earlier deletions are still being applied. Retry in a moment.")
    catalog.record = changed(catalog.record, spared=[*catalog.record.spared, *spared])
    catalog.save(transaction, withdrawals=[*catalog.record.withdrawals, *withdrawals])
    transaction.enqueue(ApplyWithdrawals(), "all")
