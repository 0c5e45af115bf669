"""Removing expired memories, and making a deleted turn's tombstone true in storage."""

from memsteward.features.memories import standing
from memsteward.features.memories.cache import stored_memories, under_tombstones
from memsteward.features.memories.cascade import apply_to_memory
from memsteward.features.memories.catalog import ApplyWithdrawals, Catalog
from memsteward.features.memories.proposals import ProposalRecord, proposals_area
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.unmarked import missing_marks
from memsteward.features.sessions.marking import put_mark
from memsteward.kernel.call import Call
from memsteward.kernel.expiry import expire
from memsteward.kernel.records import Area, Stored, scan
from memsteward.kernel.transaction import Transaction, transact


def apply_withdrawals(call: Call, _: Stored[ApplyWithdrawals]) -> float | None:
    def plan(transaction: Transaction) -> float | None:
        area = call.areas.consented("memories")
        if area is None or not (catalog := Catalog.read(call, area)).record.withdrawals:
            return None
        # One memory to a transaction, since its history can fill a fifth of one.
        stored = stored_memories(call, catalog)
        for entry in stored[under_tombstones(stored, catalog)].entries():
            if apply_to_memory(transaction, catalog, entry.head):
                return 0
        for proposal in scan(call.table, ProposalRecord, proposals_area(area).heads):
            if catalog.withdrawn(proposal.record.sources):
                transaction.retire(proposal)
                return 0
        catalog.save(transaction, withdrawals=[])
        return None

    return transact(call, "user", plan)


def expire_memory(call: Call, due: Stored[MemoryHead]) -> None:
    area = Area(due.key.partition, due.key.sort.rpartition("head#")[0])

    def remove(transaction: Transaction, head: Stored[MemoryHead]) -> None:
        transaction.retire(head)
        # Without a catalog the scope is being purged, and must not get a new one.
        if (catalog := Catalog.read(call, area)).stored:
            catalog.save(transaction)
            if honoured := catalog.honour(head.record):
                standing.outlive(transaction, Stored(head.item, honoured))
                for mark in missing_marks(call, [head]):
                    put_mark(transaction, mark, outdates_summaries=False)

    def touch_catalog(transaction: Transaction) -> None:
        if (catalog := Catalog.read(call, area)).stored:
            catalog.save(transaction)

    expire(call, due, remove, touch_catalog)
