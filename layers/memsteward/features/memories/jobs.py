"""Removing expired memories, and rewriting the memories that cite a deleted turn."""

from memsteward.features.memories import contributions, marks
from memsteward.features.memories.cache import stored_memories, under_tombstones
from memsteward.features.memories.cascade import apply_to_memory
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.scope import ApplyTombstones, ScopeView
from memsteward.features.memories.upgrade_marks import mark_revisions
from memsteward.kernel.call import Call
from memsteward.kernel.expiry import expire
from memsteward.kernel.records import Stored, area_of_head
from memsteward.kernel.transaction import Transaction, transact


def apply_tombstones(call: Call, _: Stored[ApplyTombstones] | None = None) -> float | None:
    def plan(transaction: Transaction) -> float | None:
        view = ScopeView.of_user(call)
        if not view.catalog.tombstones:
            return None
        # One memory to a transaction, since its history can fill a fifth of one.
        stored = stored_memories(call, view)
        for entry in stored[under_tombstones(stored, view)].entries():
            if apply_to_memory(transaction, view, entry.head):
                return 0
        for proposal in view.proposals():
            if view.tombstones_on(proposal.record.sources):
                transaction.retire(proposal)
                return 0
        contributions.apply_tombstones(call, view)
        view.clear_tombstones(transaction)
        return None

    return transact(call, "user", plan)


def expire_memory(call: Call, due: Stored[MemoryHead]) -> None:
    area = area_of_head(due.key)

    def remove(transaction: Transaction, head: Stored[MemoryHead]) -> None:
        transaction.retire(head)
        view = ScopeView.read(call, area)
        # Without a catalog the scope is being purged, and must not get a new one.
        if view.stored_catalog:
            view.note_expiry(head.record)
            view.save(transaction)
            marks.outlive(transaction, view, head)

    def touch_catalog(transaction: Transaction) -> None:
        view = ScopeView.read(call, area)
        if view.stored_catalog:
            view.save(transaction)

    # The sweep can come before the user's first request, and their marks are made from what it removes.
    mark_revisions(call, due)
    expire(call, due, remove, touch_catalog)
