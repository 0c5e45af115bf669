"""Approving and rejecting proposals."""

from collections.abc import Callable

from memsteward.errors import ConflictError, ForbiddenError
from memsteward.features.memories import doubts, members, merging
from memsteward.features.memories.proposal_records import ProposalRecord
from memsteward.features.memories.proposals import (
    accept,
    get_proposal,
    require_proposal,
    save_proposal,
    show_proposal,
    spelling_ref,
)
from memsteward.features.memories.records import Scope
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel import audit, deletions
from memsteward.kernel.call import Call
from memsteward.kernel.caller import SUPPORTING
from memsteward.kernel.records import Stored, changed, value_of
from memsteward.kernel.resources import etag_of
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.memories import Proposal, ProposalInput, ProposalStatus

_CARRIED = ("scope", "key", "value", "kind", "metadata", "valid_from", "retracts", "ttl_seconds", "always")


def _decide(
    call: Call,
    proposal_id: str,
    status: ProposalStatus,
    act: Callable[[Transaction, ScopeView, Stored[ProposalRecord]], None],
) -> Proposal:
    def plan(transaction: Transaction) -> Proposal:
        view, stored = require_proposal(call, proposal_id)
        if stored.record.status == status:
            return show_proposal(call, stored, None)
        if stored.record.status != "pending":
            raise ConflictError(f"The proposal has already been {stored.record.status}.")
        act(transaction, view, stored)
        if call.caller.has_role(SUPPORTING):
            audit.note(transaction, f"proposal.{status}", proposal_id, call.caller.require_user())
        return save_proposal(transaction, view.area, changed(stored.record, status=status), None, stored)

    if call.caller.sees_every_agent:
        # What the person approves becomes a memory of the agent that suggested it.
        call = call.as_agent(require_proposal(call, proposal_id)[1].record.agent)
    return transact(call, "user", plan, lambda _: get_proposal(call, proposal_id))


def _give(
    transaction: Transaction, view: ScopeView, record: ProposalRecord, body: ProposalInput, reviewer: str
) -> None:
    """A member's own approval counts only where they could have written it."""
    call = transaction.call
    membership = members.Membership(call, Scope(record.scope), record.key)
    call.conditions.check(etag_of(membership.current))
    reason = membership.reason_to_wait(body.value, body.always)
    if reason and reviewer not in ("maintainer", "support"):
        raise ForbiddenError(f"{reason} A maintainer or the role `support` must approve it.")
    if reviewer != "maintainer":
        membership.require_reader()
    view.save(transaction)
    memory = members.as_memory(body)
    membership.give(transaction, memory, record.sources, approved_by=reviewer, stated_at=record.stated_at)


def _reviewer(call: Call, proposal_id: str) -> str:
    caller = call.caller
    if caller.has_role("maintainer") and require_proposal(call, proposal_id)[1].record.for_project:
        return "maintainer"
    if caller.supports or caller.has_role(SUPPORTING):
        return "support"
    return "user" if caller.has_role("user") else "agent"


def approve(call: Call, proposal_id: str, reviewer: str, check: Callable[[Proposal], None] | None = None) -> Proposal:
    """`check` runs within the transaction, and may refuse by raising."""

    def remember(transaction: Transaction, view: ScopeView, proposal: Stored[ProposalRecord]) -> None:
        record, shown = proposal.record, show_proposal(call, proposal, value_of(call.table, proposal))
        if record.sensitive and reviewer not in ("user", "policy"):
            raise ForbiddenError("Only the person approves a sensitive proposal, in their panel or with their own key.")
        body = ProposalInput(**{name: getattr(shown, name) for name in _CARRIED})
        if record.ttl_seconds:
            # The wait for the review is part of its lifetime.
            body.ttl_seconds = max(1, record.ttl_seconds - int(call.now - record.created_at))
        if record.for_project:
            _give(transaction, view, record, body, reviewer)
            return
        effects, current = record.effects, view.find(record.key)
        if call.conditions.if_match or call.conditions.if_none_match:
            call.conditions.check(etag_of(current))
        if check:
            check(shown)
        if effects.merge_into:
            merging.merge(transaction, view, record, effects.merge_into)
            return
        accept(
            transaction,
            view,
            body,
            record.sources,
            approved_by=reviewer,
            stated_at=record.stated_at,
            # More detail for a value that has been replaced since is a change like any other.
            refines=bool(current and effects.refines == spelling_ref(call, value_of(call.table, current))),
            project=effects.project,
        )

    return _decide(call, proposal_id, "approved", remember)


def approve_proposal(call: Call, proposal_id: str) -> Proposal:
    """Turn a proposal into a memory under its key, or carry out its retraction.

    Like a `remember` tool call, it only renews a memory that already makes the same claim. When it revises one, the
    memory keeps its lifetime, its metadata unless the proposal has some, and its kind unless the proposal names one
    other than `fact`.

    If-Match and If-None-Match are held against the memory that it would replace. A sensitive proposal needs the
    person's own credential.
    """
    return approve(call, proposal_id, _reviewer(call, proposal_id))


def reject_proposal(call: Call, proposal_id: str) -> Proposal:
    """Reject a proposal. Its value is dropped, and extraction will not suggest it again.

    Only its key and a keyed hash of its words are kept, for as long as a memory would be.
    """

    def end_doubt(transaction: Transaction, view: ScopeView, proposal: Stored[ProposalRecord]) -> None:
        doubts.Doubts(transaction, view).remove(proposal.record.key, proposal_id)
        deletions.note(transaction, proposal)

    return _decide(call, proposal_id, "rejected", end_doubt)
