"""Storing a memory's head, and finding the memories that a new one resembles."""

from memsteward import jsontext, limits
from memsteward.domain.analysis import stand_in
from memsteward.domain.memory_ranking import overlap
from memsteward.errors import LimitExceededError
from memsteward.features.memories import standing, vectors
from memsteward.features.memories.cache import Entry, visible_entries
from memsteward.features.memories.catalog import Catalog
from memsteward.features.memories.citations import EXCERPT_CHARACTERS
from memsteward.features.memories.records import MemoryHead, is_for, memory_key
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, ref_of
from memsteward.kernel.resources import backstop, parts
from memsteward.kernel.transaction import Transaction
from memsteward.models.memories import SimilarMemory

INLINE_BYTES = 4 * limits.KB
_PREVIEW_CHARACTERS = 1000
_TERMS_BYTES = 32 * limits.KB
_SAME_SUBJECT = 0.5


def save(
    transaction: Transaction, catalog: Catalog, head: Stored[MemoryHead], record: MemoryHead
) -> Stored[MemoryHead]:
    """Rewrite a head's fields and keep its value."""
    standing.keep_in_step(transaction, head, record)
    catalog.save(transaction, [ref_of(head.key)])
    expires_at = record.expires_at(transaction.call.tenant)
    ttl = native_ttl(record, expires_at, large=record.spill is not None)
    return transaction.put_as_is(head.key, record, head.item.payload, head, expires_at, ttl)


def native_ttl(record: MemoryHead, expires_at: float, *, large: bool) -> int | None:
    # Taking a head that has parts would leave them where the sweep cannot find them.
    return None if large or record.version > 1 else backstop(expires_at)


def with_stand_ins(record: MemoryHead, value: object) -> MemoryHead:
    text = jsontext.readable(value)
    distinct = " ".join(stand_in(text)).encode()[:_TERMS_BYTES].decode(errors="ignore")
    return changed(record, preview=text[:_PREVIEW_CHARACTERS], terms=distinct)


def make_room(transaction: Transaction, catalog: Catalog, lapsed: Stored[MemoryHead] | None) -> None:
    """For a new memory, under a key that may still hold one that is no longer visible."""
    if len(visible_entries(transaction.call, catalog)) >= limits.MEMORIES:
        raise LimitExceededError(f"A scope holds at most {limits.MEMORIES} memories. Forget some first.")
    if lapsed:
        if honoured := catalog.honour(lapsed.record):
            standing.outlive(transaction, Stored(lapsed.item, honoured))
        transaction.purge(parts(lapsed))


def put_head(
    transaction: Transaction, catalog: Catalog, stored: Stored[MemoryHead] | None, record: MemoryHead, value: object
) -> Stored[MemoryHead]:
    call, payload = transaction.call, jsontext.dumps(value)
    large = len(payload) > INLINE_BYTES
    head_key = memory_key(call, catalog.area, record.key)
    expires_at = record.expires_at(call.tenant)
    catalog.save(transaction, [ref_of(head_key)])
    vectors.ask_for_vectors(transaction, catalog.area)
    return transaction.put(
        head_key,
        with_stand_ins(record, value) if large else record,
        payload,
        # The old value's chunks now belong to its history, or go with the rest of its parts.
        replaces=stored and Stored(stored.item, changed(stored.record, spill=None)),
        due=expires_at,
        ttl=native_ttl(record, expires_at, large=large),
        inline_bytes=INLINE_BYTES,
    )


def similar(call: Call, catalog: Catalog, written: Stored[MemoryHead]) -> list[SimilarMemory]:
    """Memories that seem to be about the same thing. By words alone, since a write waits for no model."""
    new = Entry(written)
    ranked = []
    for entry in visible_entries(call, catalog):
        likeness = max(
            overlap(new.key_terms, entry.key_terms),
            overlap(new.value_terms, entry.value_terms),
            overlap(new.terms.keys(), entry.terms.keys()),
        )
        if likeness >= _SAME_SUBJECT and entry.head.key != written.key and is_for(call, entry.head.record):
            ranked.append((likeness, entry))
    ranked.sort(key=lambda pair: -pair[0])
    return [SimilarMemory(key=e.head.record.key, text=e.text[:EXCERPT_CHARACTERS]) for _, e in ranked[:5]]
