"""Memories, their history and proposals in an export, and back from one."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field, StrictBool

from memsteward import jsontext, limits
from memsteward.domain.expiry import BEFORE_ANY_DATE
from memsteward.features.claims.marking import put_mark
from memsteward.features.claims.records import ClaimId
from memsteward.features.memories import (
    citations,
    heads,
    history,
    marks,
    operations,
    proposals,
    review_queue,
    revisions,
)
from memsteward.features.memories.doubts import Doubts
from memsteward.features.memories.excerpts import served_sources
from memsteward.features.memories.proposal_records import Effects, ProposalRecord, proposals_area
from memsteward.features.memories.proposals import USER
from memsteward.features.memories.records import Evidence, MemoryContent, MemoryHead, PastMemory, WithheldFor, past_key
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.upgrade import UNKNOWN_ID, agent_cited_by, is_from_0_1, named_and_dated, version_of
from memsteward.features.memories.upgrade_marks import mark_all_revisions
from memsteward.features.sessions.origins import Origin, living_origin, same_session
from memsteward.features.sessions.records import turn_key
from memsteward.kernel import guards
from memsteward.kernel.call import Call
from memsteward.kernel.portability import DIFFERS, EXISTS, EXPIRED, carried_life, compared, not_portable, under_consent
from memsteward.kernel.records import Stored, changed, json_field, load, owner_of, random_id, value_of
from memsteward.kernel.transaction import Transaction
from memsteward.models.common import Id, Json, Metadata, Output, Seconds, Seq, Time, as_time, optional_time, validated
from memsteward.models.memories import MemoryInput, MemoryKind, MemorySource, ProposalStatus, ScopeName
from memsteward.models.privacy import ExportRecord

NO_MEMORY = "memory_not_imported"
_Reason = Annotated[str, Field(max_length=1000)]
_Version = Annotated[int, Field(ge=1, lt=10**8)]


class _Source(Output):
    session_id: Id
    # The origin of the session. Release 0.1 called it `session_origin`.
    said_in: Origin | None = Field(None, validation_alias=AliasChoices("said_in", "session_origin"))
    # The agent whose session it is, or "" for one without a name.
    said_to: Id | Literal[""] | None = None
    seq: Seq | None = None
    excerpt: Annotated[str, Field(max_length=citations.EXCERPT_CHARACTERS)] | None = None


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
    valid_from: Time | None = None
    approved_by: Id | None = None
    claim: ClaimId | None = None
    stated_at: Time | None = None
    valid_until: Time | None = None
    retracted_at: Time | None = None
    retracted_by: list[_Source] = Field(default_factory=list, max_length=limits.SOURCES)
    always: StrictBool = False
    standalone: StrictBool = False
    sources_kept: StrictBool = False
    was_disputed: StrictBool = False
    cited_agents: list[Id] = Field(default_factory=list, max_length=limits.GROUPS)
    withheld_by: dict[ClaimId, WithheldFor] = Field(default_factory=dict, max_length=100)


class _Memory(_Content):
    affirmed_at: Time
    # None for one that lasts while its user is active.
    expires_at: Time | None
    ttl_seconds: Seconds | None = None
    passing: StrictBool = False
    pinned: StrictBool = False
    project: Id | None = None
    # In seconds since 1970.
    history_from: Annotated[float, Field(ge=BEFORE_ANY_DATE, le=253e9)] | None = None
    disputed: StrictBool = False
    dispute_reason: _Reason | None = None


class _Proposal(_Claim):
    id: Annotated[str, Field(pattern=r"^[0-9a-f]{28}$")]
    status: ProposalStatus
    scope: ScopeName = "user"
    sensitive: StrictBool | None = None
    reason: _Reason | None = None
    valid_from: Time | None = None
    stated_at: Time | None = None
    retracts: StrictBool = False
    project: Id | None = None
    merge_into: Id | None = None
    doubts: StrictBool = False
    always: StrictBool | None = None
    ttl_seconds: Seconds | None = None
    updated_at: Time
    expires_at: Time | None


def _view(call: Call, stored: Stored[Any]) -> ScopeView | None:
    return ScopeView.read(call, USER.writable(call)) if under_consent(call, "memories", stored.key) else None


def _shown_sources(call: Call, sources: Sequence[Evidence], agents: Sequence[str] = ()) -> list[dict[str, Any]]:
    shown = []
    for source in sources:
        origins = (
            living_origin(each, source.session_id, source.session) for each in (call, *map(call.as_agent, agents))
        )
        origin = next(filter(None, origins), None)
        names = {"session_id": source.session_id, "said_in": origin or source.session}
        shown.append(names | {"said_to": source.agent, "seq": source.seq, "excerpt": source.excerpt})
    return shown


def _provenance(call: Call, head: MemoryHead, content: MemoryContent) -> dict[str, Any]:
    sources = served_sources(call, content.sources, content.updated_at, content.claim)
    return {
        "sources": _shown_sources(call, sources, head.cited_agents),
        "claim": content.claim,
        "stated_at": optional_time(content.stated_at),
        "retracted_at": optional_time(content.retracted_at),
        "retracted_by": _shown_sources(call, content.retracted_by, head.cited_agents),
        "standalone": content.standalone,
        "was_disputed": content.was_disputed,
        "cited_agents": head.cited_agents,
    }


def export_memory(call: Call, stored: Stored[MemoryHead]) -> Iterator[ExportRecord]:
    if (view := _view(call, stored)) and (head := view.visible(stored)):
        memory = operations.show_memory(call, head.record, value_of(call.table, head))
        data = memory.model_dump(exclude={"etag", "similar", "pending_change"})
        data |= _provenance(call, head.record, head.record)
        data["withheld_by"] = {claim: list(why) for claim, why in head.record.withheld_by.items()}
        data |= head.record.model_dump(include={"passing", "pinned", "history_from"})
        yield ExportRecord(type="memory", data=data)


def export_version(call: Call, past: Stored[PastMemory]) -> Iterator[ExportRecord]:
    if (view := _view(call, past)) is None or (content := view.after_tombstones(past.record)) is None:
        return
    key, incarnation = owner_of(past.key)
    head = view.find_at(key)
    if head and head.record.incarnation == incarnation:
        data = operations.version_fields(call, content, value_of(call.table, past))
        data |= _provenance(call, head.record, version_of(head.record, content))
        if content.withheld_by:
            data["withheld_by"] = {claim: list(why) for claim, why in content.withheld_by.items()}
        yield ExportRecord(type="memory_version", data=data | {"created_at": as_time(head.record.created_at)})


def export_proposal(call: Call, stored: Stored[ProposalRecord]) -> Iterator[ExportRecord]:
    # An approved one holds nothing: all of it went into the memory.
    view = None if stored.record.status == "approved" else _view(call, stored)
    if view and proposals.is_visible(call, view, stored):
        data = proposals.show_proposal(call, stored, value_of(call.table, stored)).model_dump()
        data["updated_at"] = as_time(stored.record.life.renewed_at)
        data["stated_at"] = optional_time(stored.record.stated_at)
        data["sensitive"] = stored.record.sensitive
        data["doubts"] = stored.record.effects.doubts
        data["sources"] = _shown_sources(call, served_sources(call, stored.record.sources, stored.record.created_at))
        yield ExportRecord(type="proposal", data=data)


def _evidence(call: Call, source: _Source, agents: Sequence[str] = ()) -> Evidence:
    """Tied to the session's incarnation here, so that deleting the turn reaches what cites it."""
    excerpt = source.excerpt and guards.redacted(call, source.excerpt)
    sessions = (same_session(each, source.session_id, source.said_in) for each in (call, *map(call.as_agent, agents)))
    if (head := next(filter(None, sessions), None)) is None:
        said_to = agent_cited_by(call.caller.agent, agents) if source.said_to is None else source.said_to
        return Evidence(source.session_id, source.said_in or random_id(), source.seq, excerpt, agent=said_to)
    if not (source.seq and call.table.get(turn_key(head, source.seq))):
        excerpt = None
    session = head.record
    agent = session.agent or ""
    return Evidence(source.session_id, session.incarnation, source.seq, excerpt, session.deleted_turns, agent)


def _checked_value(call: Call, claim: _Claim) -> bytes:
    revisions.check_input(call, USER, claim.key, MemoryInput(value=claim.value, metadata=claim.metadata))
    return jsontext.dumps(claim.value)


def _claim_fields(call: Call, claim: _Claim, agents: Sequence[str] = ()) -> dict[str, Any]:
    """Open the scope first: saving it then fails if a cited turn is deleted in between."""
    sources = [_evidence(call, source, agents) for source in claim.sources]
    return {"key": claim.key, "kind": claim.kind, "sources": sources, "metadata": json_field(claim.metadata)}


def _content_fields(call: Call, content: _Content, incarnation: str) -> dict[str, Any]:
    fields = {"scope": "user", "source": content.source, "version": content.version, "always": content.always}
    times = {"updated_at": _seconds(call, content.updated_at), "valid_from": _seconds(call, content.valid_from)}
    times |= {name: _seconds(call, getattr(content, name)) for name in ("stated_at", "valid_until", "retracted_at")}
    agents = _agents(call, content)
    provenance = content.model_dump(include={"approved_by", "standalone", "sources_kept", "was_disputed"}) | {
        "claim": content.claim,
        "retracted_by": [_evidence(call, source, agents) for source in content.retracted_by],
    }
    return named_and_dated(_claim_fields(call, content, agents) | fields | times | provenance, incarnation)


def _agents(call: Call, content: _Content) -> list[str]:
    """A key that names an agent cannot reach another's sessions."""
    return [agent for agent in content.cited_agents if call.caller.principal.agent in (None, agent)]


def _seconds(call: Call, time: datetime | None) -> float | None:
    return min(time.timestamp(), call.now) if time else None


def import_memory(transaction: Transaction, data: dict[str, Any]) -> str | None:
    call = transaction.call
    exported = validated(_Memory, data)
    payload = _checked_value(call, exported)
    guards.refuse_credentials(call, exported.dispute_reason)
    view = ScopeView.read(call, USER.writable(call))
    stored = view.stored(exported.key)
    if current := view.visible(stored):
        return compared(call, current, payload)
    incarnation = random_id()
    record = MemoryHead(
        **_content_fields(call, exported, incarnation),
        **exported.model_dump(include={"ttl_seconds", "passing", "history_from", "disputed", "dispute_reason"}),
        pinned=exported.pinned,
        project=exported.project,
        withheld_by=exported.withheld_by,
        agent=call.caller.agent,
        cited_agents=_agents(call, exported),
        incarnation=incarnation,
        life=carried_life(call, "memory_seconds", exported.affirmed_at, exported.expires_at, exported.ttl_seconds),
        created_at=exported.created_at.timestamp(),
    )
    if record.ends_at(call) <= call.now:
        return EXPIRED
    heads.require_index_room(call, view, record, exported.value)
    heads.make_room(transaction, view, stored)
    heads.put_head(transaction, view, stored, record, exported.value)
    if marks.standing_of(record) != "cited":
        put_mark(transaction, marks.present_mark(call, record, exported.value), outdates_summaries=False)
    return None


def import_version(transaction: Transaction, data: dict[str, Any]) -> str | None:
    call = transaction.call
    exported = validated(_Content, data)
    payload = _checked_value(call, exported)
    view = ScopeView.read(call, USER.writable(call))
    stored = view.stored(exported.key)
    head = view.visible(stored)
    if head is None or head.record.created_at != exported.created_at.timestamp():
        return NO_MEMORY
    if exported.version >= head.record.version:
        return DIFFERS
    if here := load(call.table, PastMemory, past_key(head, exported.version)):
        return compared(call, here, payload)
    if len(history.past_versions(call, head)) >= limits.MEMORY_HISTORY - 1:
        return DIFFERS
    fields = _content_fields(call, exported, head.record.incarnation)
    past = PastMemory(**fields, withheld_by=exported.withheld_by)
    transaction.put(past_key(head, past.version), past, payload, inline_bytes=heads.INLINE_BYTES)
    record = head.record
    if is_from_0_1(past.claim, past.version) and past.sources:
        # As in a head that release 0.1 stored, this has `upgrade_imported` write the marks that are missing.
        record = changed(record, past_ids=[UNKNOWN_ID, *record.past_ids])
    heads.save(transaction, view, head, history.with_past(record, past))
    return None


def upgrade_imported(call: Call, records: Sequence[ExportRecord]) -> None:
    """Release 0.1 left no marks, and 0.2 exported its versions without any. They are written as for what it stored."""
    versions = (record.data for record in records if record.type == "memory_version")
    if any(not data.get("claim") or is_from_0_1(str(data["claim"]), data.get("version", 1)) for data in versions):
        mark_all_revisions(call)


def import_proposal(transaction: Transaction, data: dict[str, Any]) -> str | None:
    call = transaction.call
    exported = validated(_Proposal, data)
    payload = _checked_value(call, exported)
    guards.refuse_credentials(call, exported.reason)
    if exported.scope != "user":
        return not_portable(transaction, data)
    lifetime = "memory_seconds" if exported.status == "rejected" else "proposal_seconds"
    view = ScopeView.read(call, USER.writable(call))
    key = proposals_area(view.area).head(exported.id)
    if here := load(call.table, ProposalRecord, key):
        return EXISTS if here.record.status == exported.status else DIFFERS
    record = ProposalRecord(
        **_claim_fields(call, exported),
        status=exported.status,
        sensitive=exported.sensitive,
        reason=exported.reason,
        valid_from=_seconds(call, exported.valid_from),
        stated_at=_seconds(call, exported.stated_at),
        retracts=exported.retracts,
        effects=Effects(**exported.model_dump(include={"project", "merge_into", "doubts"})),
        always=exported.always,
        ttl_seconds=exported.ttl_seconds,
        created_at=exported.created_at.timestamp(),
        spelling=proposals.spelling_ref(call, exported.value) if exported.status == "pending" else "",
        agent=call.caller.agent,
        incarnation=random_id(),
        life=carried_life(call, lifetime, exported.updated_at, exported.expires_at),
    )
    if record.ends_at(call) <= call.now:
        return EXPIRED
    saved = transaction.put(key, record, payload, due=record.ends_at(call))
    review_queue.keep_in_step(transaction, saved)
    if exported.doubts and exported.status == "pending":
        Doubts(transaction, view).add(record.key, exported.id, record.said_at)
    view.save(transaction)
    return None
