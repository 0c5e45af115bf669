"""Storing a memory's head, and finding the memories that a new one resembles."""

import numpy as np

from memsteward import jsontext, limits
from memsteward.errors import LimitExceededError
from memsteward.features.memories import marks, vectors
from memsteward.features.memories.cache import for_caller, stored_memories, visible_memories
from memsteward.features.memories.citations import EXCERPT_CHARACTERS
from memsteward.features.memories.entry import IN_KEY, IN_VALUE, MemoryEntry
from memsteward.features.memories.records import MemoryHead, memory_key
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel import deletions
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, ref_of
from memsteward.kernel.resources import backstop, parts
from memsteward.kernel.transaction import Transaction
from memsteward.models.memories import SimilarMemory
from memsteward.retrieval.index.matching import overlaps
from memsteward.retrieval.index.postings import COUNTED
from memsteward.text.analysis import stand_in

INLINE_BYTES = 4 * limits.KB
_PREVIEW_CHARACTERS = 1000
_TERMS_BYTES = 32 * limits.KB
_SAME_SUBJECT = 0.5
# Even a full scope of memories that are no larger than this has an index that fits.
_SMALL_BYTES = limits.KB


def save(transaction: Transaction, view: ScopeView, head: Stored[MemoryHead], record: MemoryHead) -> Stored[MemoryHead]:
    """Rewrite a head's fields and keep its value."""
    marks.keep_in_step(transaction, head, record)
    view.save(transaction)
    call = transaction.call
    ttl = native_ttl(call, record, large=record.spill is not None)
    return transaction.put_as_is(head.key, record, head.item.payload, head, record.ends_at(call), ttl)


def native_ttl(call: Call, record: MemoryHead, *, large: bool) -> int | None:
    # Taking a head that has parts would leave them where the sweep cannot find them.
    has_parts = large or record.version > 1
    # The end of a lasting memory moves on without a write to it.
    if has_parts or record.is_lasting:
        return None
    return backstop(record.expires_at(call.tenant))


def with_stand_ins(record: MemoryHead, value: object) -> MemoryHead:
    text = jsontext.readable(value)
    distinct = " ".join(stand_in(text)).encode()[:_TERMS_BYTES].decode(errors="ignore")
    return changed(record, preview=text[:_PREVIEW_CHARACTERS], terms=distinct)


def make_room(transaction: Transaction, view: ScopeView, lapsed: Stored[MemoryHead] | None) -> None:
    """For a new memory, under a key that may still hold one that is no longer visible."""
    if len(visible_memories(transaction.call, view)) >= limits.MEMORIES:
        raise LimitExceededError(f"A scope holds at most {limits.MEMORIES} memories. Forget some first.")
    if lapsed:
        marks.outlive(transaction, view, lapsed)
        transaction.purge(parts(lapsed))


def require_index_room(call: Call, view: ScopeView, record: MemoryHead, value: object) -> None:
    """A process that searches a scope keeps its whole index."""
    is_small = len(record.key) + len(record.metadata) + len(jsontext.dumps(value)) <= _SMALL_BYTES
    if view.catalog.index and not is_small and stored_memories(call, view).nbytes > limits.MEMORY_INDEX_BYTES:
        raise LimitExceededError("The index of this scope's memories is full. Forget or shorten some long ones first.")


def put_head(
    transaction: Transaction, view: ScopeView, stored: Stored[MemoryHead] | None, record: MemoryHead, value: object
) -> Stored[MemoryHead]:
    call, payload = transaction.call, jsontext.dumps(value)
    large = len(payload) > INLINE_BYTES
    head_key = memory_key(call, view.area, record.key)
    view.save(transaction)
    if stored and stored.record.groups != record.groups:
        deletions.note_groups(transaction, head_key, record.groups, record.incarnation)
    vectors.ask_for_vectors(transaction, view.area)
    return transaction.put(
        head_key,
        with_stand_ins(record, value) if large else record,
        payload,
        # The old value's chunks now belong to its history, or go with the rest of its parts.
        replaces=stored and Stored(stored.item, changed(stored.record, spill=None)),
        due=record.ends_at(call),
        ttl=native_ttl(call, record, large=large),
        inline_bytes=INLINE_BYTES,
    )


def similar(call: Call, view: ScopeView, written: Stored[MemoryHead]) -> list[SimilarMemory]:
    """Memories that seem to be about the same thing. By words alone, since a write waits for no model."""
    others = for_caller(visible_memories(call, view))
    others = others[others.column("ref") != ref_of(written.key)]
    others.analyse()
    counted, of_key, of_value = MemoryEntry(written).term_sets()
    likeness = overlaps({COUNTED: counted.keys(), IN_KEY: of_key, IN_VALUE: of_value}, others).max(axis=0)
    alike = np.flatnonzero(likeness >= _SAME_SUBJECT)
    best = others[alike[np.argsort(-likeness[alike], kind="stable")[:5]]].entries()
    return [SimilarMemory(key=entry.head.record.key, text=entry.text[:EXCERPT_CHARACTERS]) for entry in best]
