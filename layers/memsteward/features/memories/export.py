"""Memories, their history and proposals in an export, and back from one."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import Field, StrictBool

from memsteward import jsontext, limits
from memsteward.domain.terms import terms
from memsteward.features.memories import operations, proposals, revisions, vectors
from memsteward.features.memories.catalog import Catalog, read_memory
from memsteward.features.memories.proposals import USER, ProposalRecord
from memsteward.features.memories.records import Evidence, MemoryHead, PastMemory, memory_key, past_key
from memsteward.features.sessions.origins import living_origin, same_session
from memsteward.features.sessions.records import turn_key
from memsteward.kernel import guards
from memsteward.kernel.call import Call
from memsteward.kernel.portability import DIFFERS, EXISTS, EXPIRED, carried_life, under_consent
from memsteward.kernel.records import Stored, changed, load, owner_of, random_id, ref_of, value_of
from memsteward.kernel.transaction import Transaction, json_field, transact
from memsteward.models.common import Id, Json, Metadata, Output, Seconds, Seq, Time, as_time, validated
from memsteward.models.memories import MemoryInput, MemoryKind, MemorySource, ProposalStatus
from memsteward.models.privacy import ExportRecord

NO_MEMORY = "memory_not_imported"
_Reason = Annotated[str, Field(max_length=1000)]
_Version = Annotated[int, Field(ge=1, lt=10**8)]


class _Source(Output):
    session_id: Id
    # None if the session had ended before the export.
    session_origin: str | None = None
    seq: Seq | None = None
    excerpt: Annotated[str, Field(max_length=revisions.EXCERPT_CHARACTERS)] | None = None


class _Claim(Output):
    key: Id
    value: Json
    kind: MemoryKind = "fact"
    sources: list[_Source] = Field(default_factory=list, max_length=limits.SOURCES)
    metadata: Metadata = Field(default_factory=dict)
    # For a past version, its memory's.
    created_at: Time


class _Content(_Claim):
    source: MemorySource = "imported"
    version: _Version = 1
    updated_at: Time


class _Memory(_Content):
    affirmed_at: Time
    expires_at: Time
    ttl_seconds: Seconds | None = None
    disputed: StrictBool = False
    dispute_reason: _Reason | None = None


class _Proposal(_Claim):
    id: Annotated[str, Field(pattern=r"^[0-9a-f]{28}$")]
    status: ProposalStatus
    reason: _Reason | None = None
    updated_at: Time
    expires_at: Time


def _catalog(call: Call, stored: Stored[Any]) -> Catalog | None:
    return Catalog.read(call, USER.writable(call)) if under_consent(call, "memories", stored.key) else None


def _exported(call: Call, record_type: str, data: dict[str, Any], sources: Sequence[Evidence]) -> ExportRecord:
    shown = []
    for source in sources:
        origin = living_origin(call, source.session_id, source.session)
        shown.append(
            {"session_id": source.session_id, "session_origin": origin, "seq": source.seq, "excerpt": source.excerpt}
        )
    return ExportRecord(type=record_type, data=data | {"sources": shown})


def export_memory(call: Call, stored: Stored[MemoryHead]) -> Iterator[ExportRecord]:
    if (catalog := _catalog(call, stored)) and (head := catalog.visible(call, stored)):
        memory = operations.show_memory(call, head.record, value_of(call.table, head))
        yield _exported(call, "memory", memory.model_dump(exclude={"etag", "similar"}), head.record.sources)


def export_version(call: Call, past: Stored[PastMemory]) -> Iterator[ExportRecord]:
    if (catalog := _catalog(call, past)) is None or (content := catalog.honour(past.record)) is None:
        return
    key, incarnation = owner_of(past.key)
    head = catalog.visible(call, load(call.table, MemoryHead, key))
    if head and head.record.incarnation == incarnation:
        data = operations.version_fields(content, value_of(call.table, past))
        yield _exported(call, "memory_version", data | {"created_at": as_time(head.record.created_at)}, content.sources)


def export_proposal(call: Call, stored: Stored[ProposalRecord]) -> Iterator[ExportRecord]:
    # An approved one holds nothing: all of it went into the memory.
    if (
        stored.record.status != "approved"
        and (catalog := _catalog(call, stored))
        and proposals.is_visible(call, catalog, stored)
    ):
        data = proposals.show_proposal(call, stored, value_of(call.table, stored)).model_dump()
        data["updated_at"] = as_time(stored.record.life.renewed_at)
        yield _exported(call, "proposal", data, stored.record.sources)


def _evidence(call: Call, source: _Source) -> Evidence:
    """Tied to the session's incarnation here, so that deleting the turn reaches what cites it."""
    excerpt = source.excerpt and guards.redacted(call, source.excerpt)
    if (head := same_session(call, source.session_id, source.session_origin)) is None:
        return Evidence(source.session_id, random_id(), source.seq, excerpt)
    is_there = source.seq and call.table.get(turn_key(head, source.seq))
    return Evidence(
        source.session_id, head.record.incarnation, source.seq, excerpt if is_there else None, head.record.deleted_turns
    )


def _checked_value(call: Call, claim: _Claim) -> bytes:
    revisions.check_input(call, USER, claim.key, MemoryInput(value=claim.value, metadata=claim.metadata))
    return jsontext.dumps(claim.value)


def _claim_fields(call: Call, claim: _Claim) -> dict[str, Any]:
    """Read the catalog first: saving it then fails if a cited turn is deleted in between."""
    sources = [_evidence(call, source) for source in claim.sources]
    return {"key": claim.key, "kind": claim.kind, "sources": sources, "metadata": json_field(claim.metadata)}


def _content_fields(call: Call, content: _Content) -> dict[str, Any]:
    fields = {"scope": "user", "source": content.source, "version": content.version}
    return _claim_fields(call, content) | fields | {"updated_at": content.updated_at.timestamp()}


def _compared(call: Call, here: Stored[Any], payload: bytes) -> str:
    return EXISTS if jsontext.same(jsontext.dumps(value_of(call.table, here)), payload) else DIFFERS


def import_memory(call: Call, data: dict[str, Any]) -> str | None:
    exported = validated(_Memory, data)
    payload = _checked_value(call, exported)
    guards.refuse_credentials(call, exported.dispute_reason)

    def plan(transaction: Transaction) -> str | None:
        catalog, stored = read_memory(call, USER.writable(call), exported.key)
        if current := catalog.visible(call, stored):
            return _compared(call, current, payload)
        record = MemoryHead(
            **_content_fields(call, exported),
            **exported.model_dump(include={"ttl_seconds", "disputed", "dispute_reason"}),
            agent=call.caller.agent,
            incarnation=random_id(),
            life=carried_life(call, "memory_seconds", exported.affirmed_at, exported.expires_at, exported.ttl_seconds),
            created_at=exported.created_at.timestamp(),
        )
        if (expires_at := record.expires_at(call.tenant)) <= call.now:
            return EXPIRED
        revisions.make_room(transaction, catalog, stored)
        large, key = len(payload) > revisions.INLINE_BYTES, memory_key(call, catalog.area, record.key)
        record = revisions.with_stand_ins(record, exported.value) if large else record
        ttl = revisions.native_ttl(record, expires_at, large=large)
        transaction.put(
            key, record, payload, replaces=stored, due=expires_at, ttl=ttl, inline_bytes=revisions.INLINE_BYTES
        )
        catalog.save(transaction, [ref_of(key)])
        vectors.ask_for_vectors(transaction, catalog.area)
        return None

    return transact(call, "user", plan)


def import_version(call: Call, data: dict[str, Any]) -> str | None:
    exported = validated(_Content, data)
    payload = _checked_value(call, exported)

    def plan(transaction: Transaction) -> str | None:
        catalog, stored = read_memory(call, USER.writable(call), exported.key)
        head = catalog.visible(call, stored)
        if head is None or head.record.created_at != exported.created_at.timestamp():
            return NO_MEMORY
        if not 0 < head.record.version - exported.version < limits.MEMORY_HISTORY:
            return DIFFERS
        if here := load(call.table, PastMemory, past_key(head, exported.version)):
            return _compared(call, here, payload)
        past = PastMemory(**_content_fields(call, exported))
        transaction.put(past_key(head, past.version), past, payload, inline_bytes=revisions.INLINE_BYTES)
        cited = dict.fromkeys([*head.record.past_sessions, *(source.session for source in past.sources)])
        revisions.save(transaction, catalog, head, changed(head.record, past_sessions=list(cited)))
        return None

    return transact(call, "user", plan)


def import_proposal(call: Call, data: dict[str, Any]) -> str | None:
    exported = validated(_Proposal, data)
    payload = _checked_value(call, exported)
    guards.refuse_credentials(call, exported.reason)
    lifetime = "memory_seconds" if exported.status == "rejected" else "proposal_seconds"

    def plan(transaction: Transaction) -> str | None:
        catalog = Catalog.read(call, USER.writable(call))
        key = proposals.proposals_area(catalog.area).head(exported.id)
        if here := load(call.table, ProposalRecord, key):
            return EXISTS if here.record.status == exported.status else DIFFERS
        value_terms = terms(jsontext.readable(exported.value)) if exported.status == "pending" else []
        record = ProposalRecord(
            **_claim_fields(call, exported),
            status=exported.status,
            reason=exported.reason,
            created_at=exported.created_at.timestamp(),
            fingerprint=proposals.fingerprint(call, value_terms),
            agent=call.caller.agent,
            incarnation=random_id(),
            life=carried_life(call, lifetime, exported.updated_at, exported.expires_at),
        )
        if (expires_at := record.expires_at(call.tenant)) <= call.now:
            return EXPIRED
        transaction.put(key, record, payload, due=expires_at)
        catalog.save(transaction)
        return None

    return transact(call, "user", plan)
