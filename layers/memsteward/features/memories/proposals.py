"""Suggested memories. They lie apart from memories, so retrieval cannot see them."""

import re
from itertools import islice
from typing import Any

from memsteward import jsontext
from memsteward.domain.claims import same_claim, spelling
from memsteward.errors import NotFoundError
from memsteward.features.claims.writings import Writing, statements
from memsteward.features.memories import citations, doubts, members, review_queue, revisions, upgrade
from memsteward.features.memories.excerpts import rests_on_withheld, show_sources
from memsteward.features.memories.proposal_records import NO_EFFECTS, Effects, ProposalRecord, proposals_area
from memsteward.features.memories.records import Evidence, MemoryHead, Scope
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel import guards, paging
from memsteward.kernel.call import Call
from memsteward.kernel.caller import SUPPORTING
from memsteward.kernel.records import Area, Stored, changed, json_field, load, random_id, ref_of, value_of
from memsteward.kernel.resources import alive, finite
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing, as_time, optional_time
from memsteward.models.memories import MemoryInput, MemorySource, Proposal, ProposalInput, ProposalStatus

_ID = re.compile(r"[0-9a-f]{28}")
# Learning makes one proposal for a value, so only a caller's own loop makes more than a transaction has room for.
_MOST_DROPPED = 10
USER = Scope("user")


def spelling_ref(call: Call, value: object) -> str:
    return call.tenant.ref("spelling", spelling(value))


def spellings_of(call: Call, value: object) -> set[str]:
    """Each `spelling` that a pending or rejected proposal with this value can have."""
    return {spelling_ref(call, value), upgrade.spelling_of_0_1(call, value)}


def show_proposal(call: Call, stored: Stored[ProposalRecord], value: Any) -> Proposal:
    record = stored.record
    return Proposal(
        **record.model_dump(include={"status", "key", "kind", "reason", "agent", "retracts", "ttl_seconds"}),
        valid_from=optional_time(record.valid_from),
        always=record.always,
        scope=record.scope,
        sensitive=bool(record.sensitive),
        id=ref_of(stored.key),
        project=record.effects.project,
        merge_into=record.effects.merge_into,
        value=value,
        sources=show_sources(call, record.sources, record.created_at),
        metadata=jsontext.loads(record.metadata),
        created_at=as_time(record.created_at),
        expires_at=optional_time(finite(record.expires_at(call.tenant))),
    )


def as_writing(call: Call, stored: Stored[ProposalRecord]) -> Writing:
    record = stored.record
    texts = list(statements(value_of(call.table, stored), record.key))
    return Writing("proposal", texts, record.said_at, record.agent, record.key)


def _is_withheld(call: Call, view: ScopeView, stored: Stored[ProposalRecord]) -> bool:
    """A forget removes a proposal only by its words. One in other words is left to the person."""
    record = stored.record
    if record.status != "pending" or not view.marks.withholds:
        return False
    if view.marks.withheld_from(call, as_writing(call, stored)):
        return True
    return rests_on_withheld(call, record.sources, record.created_at, jsontext.readable(value_of(call.table, stored)))


def is_visible(call: Call, view: ScopeView, stored: Stored[ProposalRecord]) -> bool:
    record, is_support = stored.record, call.caller.has_role(SUPPORTING)
    if is_support and record.may_be_sensitive:
        return False
    is_person = call.caller.has_role("user") and not is_support
    if not is_person and _is_withheld(call, view, stored):
        return False
    return bool(alive(call, stored)) and call.caller.lists(record.agent) and not view.tombstones_on(record.sources)


def is_only_for_its_user(view: ScopeView, stored: Stored[ProposalRecord]) -> bool:
    return stored.record.may_be_sensitive or _is_withheld(view.call, view, stored)


def drop_pending(transaction: Transaction, view: ScopeView, head: Stored[MemoryHead]) -> None:
    """Remove the pending proposals of a memory that is being forgotten, since approving one would bring it back."""
    call = transaction.call
    spellings = spellings_of(call, value_of(call.table, head))
    pending = (p for p in view.proposals() if p.record.status == "pending" and p.record.agent == call.caller.agent)
    same = (p for p in pending if p.record.key == head.record.key and p.record.spelling in spellings)
    for proposal in islice(same, _MOST_DROPPED):
        transaction.retire(proposal)


def require_proposal(call: Call, proposal_id: str) -> tuple[ScopeView, Stored[ProposalRecord]]:
    if (area := USER.readable(call)) and _ID.fullmatch(proposal_id):
        view = ScopeView.read(call, area)
        stored = load(call.table, ProposalRecord, proposals_area(area).head(proposal_id))
        if stored and is_visible(call, view, stored):
            return view, stored
    raise NotFoundError("There is no such proposal; it may have expired, or its evidence was deleted.")


def get_proposal(call: Call, proposal_id: str) -> Proposal:
    _, stored = require_proposal(call, proposal_id)
    return show_proposal(call, stored, value_of(call.table, stored))


def list_proposals(
    call: Call, status: ProposalStatus = "pending", limit: Limit = DEFAULT_LIMIT, cursor: str | None = None
) -> Listing[Proposal]:
    """List proposals, oldest first."""
    if (area := USER.readable(call)) is None:
        return Listing(items=[])
    view = ScopeView.read(call, area)

    def show(stored: Stored[ProposalRecord]) -> Proposal | None:
        if stored.record.status == status and is_visible(call, view, stored):
            return show_proposal(call, stored, value_of(call.table, stored))
        return None

    return paging.listing(call.table, ProposalRecord, proposals_area(area).heads, show, limit, cursor)


def save_proposal(
    transaction: Transaction, area: Area, record: ProposalRecord, value: Any, old: Stored[ProposalRecord] | None
) -> Proposal:
    call = transaction.call
    if record.status != "pending":
        life = call.life(MemoryHead.LIFETIME if record.status == "rejected" else ProposalRecord.LIFETIME)
        record, value = changed(record, sources=[], metadata="{}", reason=None, life=life), None
    key = old.key if old else proposals_area(area).head(f"{int(call.now * 1000):012x}{record.incarnation}")
    # Nothing of an approved one stays behind to outlive the memory being forgotten.
    kept = record
    if record.status == "approved":
        kept = changed(record, key="", spelling="", effects=NO_EFFECTS)
    stored = transaction.put(key, kept, jsontext.dumps(value), replaces=old, due=record.ends_at(call))
    if old or review_queue.is_for_reviewers(record):
        review_queue.keep_in_step(transaction, stored)
    return show_proposal(call, Stored(stored.item, record), value)


def propose(
    transaction: Transaction,
    area: Area,
    body: ProposalInput,
    evidence: list[Evidence],
    status: ProposalStatus = "pending",
    *,
    stated_at: float | None = None,
    effects: Effects = NO_EFFECTS,
) -> Proposal:
    """The caller saves the catalog, which is what ties the proposal to its evidence still being there.

    `stated_at` is the time of the latest turn that it was learnt from.
    """
    call = transaction.call
    life = call.life(ProposalRecord.LIFETIME)
    if body.ttl_seconds and life.seconds and body.ttl_seconds < life.seconds:
        life = life._replace(seconds=body.ttl_seconds)
    record = ProposalRecord(
        status=status,
        scope=body.scope,
        sensitive=body.sensitive,
        agent=call.caller.agent,
        key=body.key,
        kind=body.kind,
        sources=evidence,
        metadata=json_field(body.metadata),
        reason=body.reason,
        created_at=call.now,
        spelling=spelling_ref(call, body.value),
        incarnation=random_id(),
        life=life,
        ttl_seconds=body.ttl_seconds,
        valid_from=min(body.valid_from.timestamp(), call.now) if body.valid_from else None,
        stated_at=None if stated_at is None else min(stated_at, call.now),
        retracts=body.retracts,
        effects=effects,
        always=body.always,
    )
    return save_proposal(transaction, area, record, body.value, None)


def accept(
    transaction: Transaction,
    view: ScopeView,
    body: ProposalInput,
    evidence: list[Evidence],
    *,
    approved_by: str | None,
    stated_at: float | None = None,
    refines: bool = False,
    project: str | None = None,
) -> Stored[MemoryHead] | None:
    """Carry out what a proposal says, and return the memory as it then is. Use it once for a key in a transaction.

    The same claim only confirms the memory. A model knows nothing of a memory's lifetime and metadata, and sends
    `fact` when it names no kind, so a revision keeps all three. A lifetime that a proposal gave ends with its claim.
    """
    call = transaction.call
    stored = view.stored(body.key)
    current, dated = view.visible(stored), body.valid_from.timestamp() if body.valid_from else stated_at
    if body.retracts:
        return current and revisions.retract(transaction, view, current, dated, evidence, stated_at)
    memory = MemoryInput(value=body.value, kind=body.kind, metadata=body.metadata, valid_from=body.valid_from)
    memory.always = body.always
    memory.ttl_seconds, passing = body.ttl_seconds, body.ttl_seconds is not None
    if current:
        old = current.record
        is_same = same_claim(value_of(call.table, current), body.value)
        if body.ttl_seconds is None and (is_same or not old.passing):
            memory.ttl_seconds, passing = old.ttl_seconds, old.passing
        memory.kind = old.kind if body.kind == "fact" else body.kind
        memory.metadata = body.metadata or jsontext.loads(old.metadata)
        is_placed_alike = memory.kind == old.kind and body.always in (None, old.always)
        adds_nothing = is_placed_alike and jsontext.same(json_field(memory.metadata), old.metadata)
        if is_same and adds_nothing and old.valid_until is None and body.ttl_seconds is None:
            return revisions.confirm(transaction, view, current, evidence, dated if stated_at is None else stated_at)
    reviewed: MemorySource = "approved_summary" if memory.kind == "summary" else "approved_proposal"
    source = reviewed if approved_by else "agent"
    return revisions.write(
        transaction,
        view,
        stored,
        USER,
        body.key,
        memory,
        source,
        evidence,
        stated_at=stated_at,
        approved_by=approved_by,
        refines=refines,
        project=project,
        passing=passing,
    )


def _contradicts(view: ScopeView, body: ProposalInput) -> bool:
    """A value that is dated before the current one would only join the history."""
    head = doubts.doubted_by(view, body.key)
    if head is None or (body.valid_from and body.valid_from.timestamp() < head.record.valid_from):
        return False
    return body.retracts or not same_claim(value_of(view.call.table, head), body.value)


def _propose_for_project(transaction: Transaction, body: ProposalInput) -> Proposal:
    call = transaction.call
    membership = members.Membership(call, Scope(body.scope), body.key)
    membership.require_reader()
    view = ScopeView.read(call, USER.writable(call))
    view.save(transaction)
    evidence = citations.cite(call, body.sources)
    reason = membership.reason_to_wait(body.value, body.always)
    if reason or (body.from_tool_call and call.tenant.settings.review_tool_writes):
        return propose(transaction, view.area, body.model_copy(update={"reason": body.reason or reason}), evidence)
    membership.give(transaction, members.as_memory(body), evidence)
    return propose(transaction, view.area, body, evidence, "approved")


def create_proposal(call: Call, body: ProposalInput) -> Proposal:
    """Suggest a memory. It stays out of retrieval until it is approved.

    Until then, a memory that it would change or retract is served with `pending_change`.
    """
    memory = MemoryInput(value=body.value, kind=body.kind, metadata=body.metadata)
    revisions.check_input(call, USER, body.key, memory)
    guards.refuse_credentials(call, body.reason)
    if body.scope != "user":
        members.check_input(body)

    def for_user(transaction: Transaction) -> Proposal:
        view = ScopeView.read(call, USER.writable(call))
        evidence = citations.cite(call, body.sources)
        if body.retracts and not view.find(body.key):
            raise NotFoundError("There is no memory under this key to retract.")
        at_once = body.from_tool_call and not (call.tenant.settings.review_tool_writes or body.sensitive)
        view.save(transaction)
        if at_once:
            accept(transaction, view, body, evidence, approved_by=None)
        effects = Effects(doubts=not at_once and _contradicts(view, body))
        proposal = propose(
            transaction, view.area, body, evidence, "approved" if at_once else "pending", effects=effects
        )
        if effects.doubts:
            doubts.Doubts(transaction, view).add(body.key, proposal.id, call.now)
        return proposal

    def plan(transaction: Transaction) -> Proposal:
        proposal = for_user(transaction) if body.scope == "user" else _propose_for_project(transaction, body)
        transaction.result = {"id": proposal.id}
        return proposal

    return transact(
        call, "user", plan, lambda first: get_proposal(call, first["id"]).model_copy(update={"key": body.key})
    )
