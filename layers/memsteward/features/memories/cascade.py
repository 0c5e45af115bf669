"""Rewriting a memory and its history without what they took from deleted turns."""

from typing import NamedTuple

from memsteward.features.claims.marking import put_mark
from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.memories import heads, history, marks, past_claims
from memsteward.features.memories.records import MemoryContent, MemoryHead, PastMemory
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel import deletions
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, value_of
from memsteward.kernel.transaction import Transaction


class Remainder(NamedTuple):
    """A memory's stored versions, the latest first, each with what the tombstones leave of it."""

    head: MemoryHead | None
    past: list[tuple[Stored[PastMemory], PastMemory | None]]

    @property
    def versions(self) -> list[MemoryContent | None]:
        return [self.head, *(kept for _, kept in self.past)]


def remainder(call: Call, view: ScopeView, head: Stored[MemoryHead]) -> Remainder:
    record = view.after_tombstones(head.record)
    cited = any(tombstone.session in head.record.past_sessions for tombstone in view.catalog.tombstones)
    earlier = history.past_versions(call, head) if cited or record is None else []
    return Remainder(record, [(past, view.after_tombstones(past.record)) for past in earlier])


def _withhold_echoes(transaction: Transaction, view: ScopeView, head: Stored[MemoryHead], left: Remainder) -> None:
    """The replies that repeat a claim which goes, in any session, came from it. What the user said did not."""
    call, record = transaction.call, head.record
    staying = {version.claim for version in left.versions if version}
    versions: list[Stored[MemoryContent]] = [head, *(past for past, _ in left.past)]
    for version in versions:
        if view.after_tombstones(version.record) is None and version.record.claim not in staying:
            value = value_of(call.table, version)
            mark = changed(marks.mark_of(call, record, version.record, value, "forgotten"), reach="replies")
            if version is head:
                marks.inquire(transaction, mark, record, value)
            else:
                put_mark(transaction, mark, outdates_summaries=False)


def _bring_back(
    transaction: Transaction, view: ScopeView, head: Stored[MemoryHead], past: Stored[PastMemory], kept: PastMemory
) -> None:
    """It gets a new number, so that no etag of what was removed can match again."""
    call, value = transaction.call, value_of(transaction.call.table, past)
    own_marks = read_marks(call) if kept.scope == "user" else Marks()
    record = changed(
        history.as_head(head.record, kept),
        version=head.record.version + 1,
        claim=kept.claim,
        disputed=kept.was_disputed,
        dispute_reason=None,
        withheld_by=head.record.withheld_by | past_claims.withheld_by(call, own_marks, head.record, past),
        # Unless it was retracted, only its successors ended it.
        valid_until=kept.valid_until if kept.retracted_at else None,
        history_from=history.begins_at(call, head),
    )
    # Deleting them drops their chunks, and the write below takes the head's place.
    transaction.delete(head)
    transaction.delete(past)
    heads.put_head(transaction, view, head, record, value)
    if record.scope == "user":
        put_mark(transaction, marks.present_mark(call, record, value), outdates_summaries=False)


def apply_to_memory(transaction: Transaction, view: ScopeView, head: Stored[MemoryHead]) -> bool:
    """Whether anything about this memory had to change."""
    left = remainder(transaction.call, view, head)
    if left.head == head.record and all(kept == past.record for past, kept in left.past):
        return False
    _withhold_echoes(transaction, view, head, left)
    rewrite(transaction, view, head, left)
    return True


def rewrite(transaction: Transaction, view: ScopeView, head: Stored[MemoryHead], left: Remainder) -> None:
    """Store what is left of a memory. If its current version has gone, the one before returns."""
    view.save(transaction)
    if not any(left.versions):
        transaction.retire(head)
        return
    for past, kept in left.past:
        if kept is None:
            transaction.delete(past)
        elif kept != past.record:
            transaction.update(past, kept)
    if left.head is None:
        _bring_back(transaction, view, head, *next((past, kept) for past, kept in left.past if kept))
    elif left.head != head.record:
        if left.head.valid_until != head.record.valid_until:
            marks.keep_in_step(transaction, head, left.head)
            deletions.note(transaction, head, "corrected", state=head.record.version - 1)
        transaction.update(head, left.head)
