"""Ending a run: write back what should last, and clear the scratchpad."""

from dataclasses import replace

from memsteward.errors import UnavailableError
from memsteward.features.episodes.archive import archive_session
from memsteward.features.sessions import records, scratch
from memsteward.kernel.call import Call
from memsteward.kernel.transaction import Transaction, earlier_result, transact
from memsteward.models.sessions import Closed, CloseInput
from memsteward.workflows.learning import extraction


def close_session(call: Call, session_id: str, body: CloseInput) -> Closed:
    """End a run: archive and extract if asked to, then clear the scratchpad. The turns stay."""
    if (earlier := earlier_result(call, "user")) is not None:
        return Closed.model_validate(earlier)
    call.conditions.check(records.require_session(call, session_id).record.etag)
    if body.archive:
        call.areas.require_consent("episodes")

    # Both steps only add what is missing, so the request's own conditions are kept for the last one.
    step = replace(call, conditions=replace(call.conditions, if_match=None, idempotency=None))
    proposals = extraction.extract_proposals(step, session_id).items if body.extract else []
    archived = archive_session(step, session_id) if body.archive else None
    if archived and not archived.complete:
        raise UnavailableError("The session is long and only partly archived. Ask again to continue.")

    def plan(transaction: Transaction) -> Closed:
        scratch.clear_scratch(transaction, records.require_session(call, session_id))
        proposal_ids = [proposal.id for proposal in proposals]
        transaction.result = {"archived_turns": archived.added if archived else 0, "proposal_ids": proposal_ids}
        return Closed.model_validate(transaction.result)

    return transact(call, "user", plan, Closed.model_validate)
