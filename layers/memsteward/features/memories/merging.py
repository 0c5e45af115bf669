"""Carrying out a proposal to merge two memories."""

from memsteward.errors import ConflictError
from memsteward.features.memories import citations, heads, revisions
from memsteward.features.memories.proposal_records import ProposalRecord
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel.records import changed
from memsteward.kernel.transaction import Transaction


def merge(transaction: Transaction, view: ScopeView, proposal: ProposalRecord, into: str) -> None:
    """A contradicted memory is retracted. A duplicate goes, and the one that stays takes over its sources."""
    needless, kept = view.find(proposal.key), view.find(into)
    if not (needless and kept) or kept.record.valid_until is not None or kept.record.is_withheld:
        raise ConflictError("One of the two memories no longer holds. Reject this proposal.")
    old, record = needless.record, kept.record
    if max(old.updated_at, record.updated_at) > proposal.created_at:
        raise ConflictError("One of the two memories has changed since. Reject this proposal.")
    if proposal.retracts:
        revisions.retract(transaction, view, needless, max(record.valid_from, old.valid_from))
        return
    transaction.retire(needless)
    merged = changed(
        record,
        sources=citations.joined(old.sources, record.sources),
        cited_agents=sorted({*old.cited_agents, *record.cited_agents}),
        standalone=old.standalone or record.standalone,
        always=old.always or record.always,
        # A preference is in every context, and must stay so.
        kind=old.kind if record.kind == "fact" else record.kind,
    )
    heads.save(transaction, view, kept, merged)
