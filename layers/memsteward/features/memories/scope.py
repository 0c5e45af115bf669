"""The only code that reads and saves a scope's catalog, the item that every write to its memories passes through.

The catalog tells a warm process whether its copy is current. It also holds the tombstones of deleted turns, until a
job has rewritten the memories that cite those turns.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Self, TypeVar

from pydantic import Field

from memsteward.domain.items import Key
from memsteward.errors import ThrottledError
from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.memories import upgrade
from memsteward.features.memories.proposal_records import ProposalRecord, proposals_area
from memsteward.features.memories.records import Evidence, MemoryContent, MemoryHead, memory_key
from memsteward.features.memories.tombstones import Spared, Tombstone
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Stored, changed, load, load_many, scan
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Job, Transaction
from memsteward.kernel.witness import Witness

_MOST_TOMBSTONES = 2000
C = TypeVar("C", bound=MemoryContent)


class CatalogRecord(Witness):
    KIND = "memory_catalog"
    UPGRADES = (upgrade.catalog_to_schema_2,)
    EARLIER_HEADS = 40

    tombstones: list[Tombstone] = Field(default_factory=list)
    spared: list[Spared] = Field(default_factory=list)
    # By agent, or "" for what is common: when a memory last expired. Nothing else is kept of one.
    expired_at: dict[str, float] = Field(default_factory=dict)


class ApplyTombstones(Job):
    KIND = "apply_withdrawals"


class ScopeView:
    """A scope's memories, as the tombstones in its catalog leave them.

    The catalog must be read before any head. A tombstone is dropped once its memories are rewritten, so an old head
    with a newer catalog would show a deleted turn. Making the view reads the catalog, and heads are read through it.
    """

    def __init__(self, call: Call, area: Area, stored: Stored[CatalogRecord] | None) -> None:
        self.call, self.area, self.stored_catalog = call, area, stored
        self.catalog = stored.record if stored else CatalogRecord()

    @classmethod
    def read(cls, call: Call, area: Area) -> Self:
        return cls(call, area, load(call.table, CatalogRecord, area.key(CatalogRecord.NAME)))

    @classmethod
    def of_user(cls, call: Call) -> Self:
        """The user's own scope. Without consent it is empty, and still shows shared heads."""
        area = call.areas.consented("memories")
        return cls.read(call, area) if area else cls(call, Area(""), None)

    @cached_property
    def marks(self) -> Marks:
        return read_marks(self.call)

    def stored(self, key: str) -> Stored[MemoryHead] | None:
        """Whatever lies under a memory's key for the call's agent, visible or not."""
        return load(self.call.table, MemoryHead, memory_key(self.call, self.area, key))

    def find(self, key: str) -> Stored[MemoryHead] | None:
        return self.visible(self.stored(key))

    def find_at(self, key: Key) -> Stored[MemoryHead] | None:
        return self.visible(load(self.call.table, MemoryHead, key))

    def find_all_at(self, keys: Collection[Key]) -> dict[Key, Stored[MemoryHead]]:
        """Those that are visible, in one round trip."""
        heads = map(self.visible, load_many(self.call.table, MemoryHead, keys).values())
        return {head.key: head for head in heads if head}

    def visible(self, head: Stored[MemoryHead] | None) -> Stored[MemoryHead] | None:
        if head is None or not alive(self.call, head):
            return None
        record = self.after_tombstones(head.record)
        if record is None:
            return None
        return head if record is head.record else Stored(head.item, record)

    def latest(self, head: Stored[MemoryHead] | None) -> Stored[MemoryHead] | None:
        """What a write revises. A gift that is only hidden counts, since others' versions may lie in its history."""
        if head and head.record.is_taken_back(self.call.tenant):
            return alive(self.call, head)
        return self.visible(head)

    def proposals(self) -> Iterator[Stored[ProposalRecord]]:
        """Every stored one, visible or not, oldest first."""
        return scan(self.call.table, ProposalRecord, proposals_area(self.area).heads)

    def is_waiting(self, proposal: Stored[ProposalRecord]) -> bool:
        """Whether it is pending, and has neither expired nor lost a source."""
        is_pending = proposal.record.status == "pending" and alive(self.call, proposal) is not None
        return is_pending and not self.tombstones_on(proposal.record.sources)

    def tombstones_on(self, sources: Sequence[Evidence]) -> list[Tombstone]:
        return [tombstone for tombstone in self.catalog.tombstones if any(map(tombstone.covers, sources))]

    def _sources_left(self, content: MemoryContent, sources: Sequence[Evidence]) -> list[Evidence]:
        left = []
        for source in sources:
            covering = self.tombstones_on([source])
            if source.seq is None:
                covering = [each for each in covering if Spared.of(each, content) not in self.catalog.spared]
            if not covering:
                left.append(source)
            elif not any(tombstone.cascade for tombstone in covering):
                left.append(source._replace(excerpt=None))
        return left

    def after_tombstones(self, content: C) -> C | None:
        """A version as the tombstones leave it.

        A deleted turn takes its excerpt with it, and with a cascade its place among the sources. The version goes
        with its last source, unless the person wrote it or it stood before it had any. So does a retraction.
        A project's version goes with the last of its gifts.
        """
        if content.is_taken_back(self.call.tenant):
            return None
        if not (self.catalog.tombstones and self.tombstones_on([*content.sources, *content.retracted_by])):
            return content
        sources = self._sources_left(content, content.sources)
        retracted_by = self._sources_left(content, content.retracted_by)
        if content.sources and not (sources or content.standalone or content.source == "user_explicit"):
            return None
        if content.retracted_by and not retracted_by:
            content = changed(content, valid_until=None, retracted_at=None)
        return changed(content, sources=sources, retracted_by=retracted_by)

    def with_tombstones(self, tombstones: Sequence[Tombstone], spared: Sequence[Spared] = ()) -> "ScopeView":
        """The scope as it would be after these deletions too."""
        after = ScopeView(self.call, self.area, self.stored_catalog)
        after.catalog = changed(
            self.catalog, tombstones=[*self.catalog.tombstones, *tombstones], spared=[*self.catalog.spared, *spared]
        )
        return after

    def save(self, transaction: Transaction) -> None:
        """Every transaction that writes one of the scope's memories must do this.

        It then fails if a memory was written, or a turn deleted, since the view was made.
        """
        self._put(transaction, CatalogRecord(tombstones=self.catalog.tombstones, spared=self.catalog.spared))

    def add_tombstones(
        self, transaction: Transaction, tombstones: Sequence[Tombstone], spared: Sequence[Spared] = ()
    ) -> None:
        if max(len(self.catalog.tombstones), len(self.catalog.spared)) >= _MOST_TOMBSTONES:
            raise ThrottledError("Earlier deletions are still being applied. Retry in a moment.")
        self.with_tombstones(tombstones, spared).save(transaction)
        transaction.enqueue(ApplyTombstones(), "all")

    def clear_tombstones(self, transaction: Transaction) -> None:
        self._put(transaction, CatalogRecord())

    def note_expiry(self, head: MemoryHead) -> None:
        """It is stored with the next `save`."""
        owner, noted = head.agent or "", self.catalog.expired_at
        latest = max(head.ends_at(self.call), noted.get(owner, 0))
        self.catalog = changed(self.catalog, expired_at=noted | {owner: latest})

    def _put(self, transaction: Transaction, catalog: CatalogRecord) -> None:
        catalog = changed(catalog, expired_at=self.catalog.expired_at)
        transaction.put(self.area.key(CatalogRecord.NAME), catalog, replaces=self.stored_catalog)
