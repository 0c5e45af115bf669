"""Writing a memory: revising its key, keeping its history and citing its sources."""

from collections.abc import Sequence

from memsteward import jsontext, limits
from memsteward.domain import messages
from memsteward.domain.analysis import stand_in
from memsteward.domain.memory_ranking import overlap
from memsteward.domain.pieces import without_rendered
from memsteward.errors import InvalidRequestError, LimitExceededError
from memsteward.features.memories import vectors
from memsteward.features.memories.cache import Entry, visible_entries
from memsteward.features.memories.catalog import Catalog
from memsteward.features.memories.records import (
    Evidence,
    MemoryContent,
    MemoryHead,
    PastMemory,
    Scope,
    is_for,
    memory_key,
    past_key,
)
from memsteward.features.sessions.records import TurnRecord, find_session, turn_key
from memsteward.kernel import guards
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, load, payloads, random_id, ref_of, value_of
from memsteward.kernel.resources import backstop, parts
from memsteward.kernel.transaction import Transaction, json_field
from memsteward.models.memories import MemoryInput, MemorySource, SimilarMemory, SourceInput

INLINE_BYTES = 4 * limits.KB
EXCERPT_CHARACTERS = 200
_PREVIEW_CHARACTERS = 1000
_TERMS_BYTES = 32 * limits.KB
_SAME_SUBJECT = 0.5


def check_input(call: Call, scope: Scope, key: str, body: MemoryInput) -> None:
    jsontext.bounded(body.value, limits.VALUE_BYTES, "value")
    if scope.owner == "user" and (body.mandatory or body.groups):
        raise InvalidRequestError("Only a memory with scope `org` or `project:<id>` can be mandatory or have groups.")
    if scope.owner == "shared" and body.sources:
        raise InvalidRequestError("A shared memory outlives its users, so it cannot cite their sessions in `sources`.")
    if scope.owner == "shared" and body.common:
        raise InvalidRequestError("`common` shares a user's memory among their agents. Drop it, or use scope `user`.")
    if body.keep_sources and body.sources:
        raise InvalidRequestError("Send either `sources` or `keep_sources`, not both.")
    guards.refuse_credentials(call, {key: body.value}, body.metadata)


def cite(call: Call, sources: Sequence[SourceInput], cited: Sequence[Evidence] = ()) -> list[Evidence]:
    """Read the catalog first: saving it then fails if one of these turns is deleted in between.

    What a memory has `cited` already may be cited again after its session has gone.
    """
    kept = {(source.session_id, source.seq): source for source in cited}
    sessions = {session_id: find_session(call, session_id) for session_id in {s.session_id for s in sources}}
    evidence = []
    for place, source in enumerate(sources):
        head, earlier = sessions[source.session_id], kept.get((source.session_id, source.seq))
        if earlier and (head is None or head.record.incarnation == earlier.session):
            evidence.append(earlier)
            continue
        if head is None:
            raise InvalidRequestError(f"sources.{place}: there is no such session.")
        excerpt = None
        if source.seq is not None:
            if (turn := load(call.table, TurnRecord, turn_key(head, source.seq))) is None:
                # A new session may have taken the id of the one that was cited.
                if earlier:
                    evidence.append(earlier)
                    continue
                raise InvalidRequestError(f"sources.{place}: the session has no turn {source.seq}.")
            said = without_rendered(messages.spoken_text(value_of(call.table, turn))).strip()
            excerpt = guards.redacted(call, said)[:EXCERPT_CHARACTERS]
        evidence.append(
            Evidence(source.session_id, head.record.incarnation, source.seq, excerpt, head.record.deleted_turns)
        )
    return evidence


def save(
    transaction: Transaction, catalog: Catalog, head: Stored[MemoryHead], record: MemoryHead
) -> Stored[MemoryHead]:
    """Rewrite a head's fields and keep its value."""
    catalog.save(transaction, [ref_of(head.key)])
    expires_at = record.expires_at(transaction.call.tenant)
    ttl = native_ttl(record, expires_at, large=record.spill is not None)
    return transaction.put_as_is(head.key, record, head.item.payload, head, expires_at, ttl)


def native_ttl(record: MemoryHead, expires_at: float, *, large: bool) -> int | None:
    # Taking a head that has parts would leave them where the sweep cannot find them.
    return None if large or record.version > 1 else backstop(expires_at)


def renewed(call: Call, record: MemoryHead, ttl_seconds: int | None) -> MemoryHead:
    life = call.life(MemoryHead.LIFETIME if record.scope == "user" else None, ttl_seconds)
    return changed(record, life=life, ttl_seconds=ttl_seconds, disputed=False, dispute_reason=None)


def _says_the_same(call: Call, head: Stored[MemoryHead], record: MemoryHead, payload: bytes) -> bool:
    old = head.record
    if (old.kind, old.mandatory, old.groups) != (record.kind, record.mandatory, record.groups):
        return False
    return (
        head.payload_size == len(payload)
        and jsontext.same(old.metadata, record.metadata)
        and jsontext.same(payloads(call.table, [head])[0], payload)
    )


def _repeated(old: MemoryHead, again: MemoryHead) -> MemoryHead:
    """Renewed, with the new sources too. Only the user's own word ends a dispute over the same content."""
    sources = list({source[:3]: source for source in [*old.sources, *again.sources]}.values())
    # The earliest are what it was derived from, so they are never pushed out.
    del sources[limits.SOURCES // 2 : -limits.SOURCES // 2]
    record = changed(old, sources=sources, life=again.life, ttl_seconds=again.ttl_seconds)
    if again.source == "user_explicit":
        return changed(record, source=again.source, disputed=False, dispute_reason=None)
    return record


def _move_to_history(transaction: Transaction, head: Stored[MemoryHead]) -> None:
    past = PastMemory(**{name: getattr(head.record, name) for name in MemoryContent.model_fields})
    transaction.put_as_is(past_key(head, past.version), past, head.item.payload, None)
    if (oldest := past.version - limits.MEMORY_HISTORY + 1) > 0 and (
        surplus := load(transaction.call.table, PastMemory, past_key(head, oldest))
    ):
        transaction.delete(surplus)


def _successor(record: MemoryHead, old: MemoryHead) -> MemoryHead:
    cited = dict.fromkeys([*(source.session for source in old.sources), *old.past_sessions])
    return changed(
        record,
        incarnation=old.incarnation,
        version=old.version + 1,
        created_at=old.created_at,
        past_sessions=list(cited)[: limits.SOURCES * limits.MEMORY_HISTORY],
    )


def with_stand_ins(record: MemoryHead, value: object) -> MemoryHead:
    text = jsontext.readable(value)
    distinct = " ".join(stand_in(text)).encode()[:_TERMS_BYTES].decode(errors="ignore")
    return changed(record, preview=text[:_PREVIEW_CHARACTERS], terms=distinct)


def make_room(transaction: Transaction, catalog: Catalog, lapsed: Stored[MemoryHead] | None) -> None:
    """For a new memory, under a key that may still hold one that is no longer visible."""
    if len(visible_entries(transaction.call, catalog)) >= limits.MEMORIES:
        raise LimitExceededError(f"A scope holds at most {limits.MEMORIES} memories. Forget some first.")
    if lapsed:
        transaction.purge(parts(lapsed))


def write(
    transaction: Transaction,
    catalog: Catalog,
    stored: Stored[MemoryHead] | None,
    scope: Scope,
    key: str,
    body: MemoryInput,
    source: MemorySource,
    evidence: list[Evidence],
) -> Stored[MemoryHead]:
    """Put `body` under a key that now holds `stored`. It is private to the agent that the transaction works for."""
    call, payload = transaction.call, jsontext.dumps(body.value)
    record = MemoryHead(
        key=key,
        scope=scope.name,
        agent=call.caller.agent,
        kind=body.kind,
        source=source,
        sources=evidence,
        metadata=json_field(body.metadata),
        mandatory=body.mandatory,
        groups=body.groups,
        incarnation=random_id(),
        life=call.life(None),
        created_at=call.now,
        updated_at=call.now,
    )
    record = renewed(call, record, body.ttl_seconds)
    current = catalog.visible(call, stored)
    if current and _says_the_same(call, current, record, payload):
        return save(transaction, catalog, current, _repeated(current.record, record))
    if current:
        _move_to_history(transaction, current)
        record = _successor(record, current.record)
    else:
        make_room(transaction, catalog, stored)

    large = len(payload) > INLINE_BYTES
    head_key = memory_key(call, catalog.area, key)
    expires_at = record.expires_at(call.tenant)
    catalog.save(transaction, [ref_of(head_key)])
    vectors.ask_for_vectors(transaction, catalog.area)
    return transaction.put(
        head_key,
        with_stand_ins(record, body.value) if large else record,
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
