"""Learning from a session on request."""

import time
from dataclasses import replace
from typing import Any

from memsteward.errors import UnavailableError
from memsteward.features.memories import proposals
from memsteward.features.sessions.learning import Learn
from memsteward.features.sessions.records import require_session
from memsteward.kernel.call import Call
from memsteward.kernel.transaction import Transaction, earlier_result, transact
from memsteward.models.common import Listing
from memsteward.models.memories import Proposal
from memsteward.workflows.learning import batches
from memsteward.workflows.learning.reading import next_batch

# The model is not asked again after this, which leaves room for one slow answer before the gateway gives up.
MOST_SECONDS = 5


def extract_proposals(call: Call, session_id: str) -> Listing[Proposal]:
    """Learn from the turns that have not been learnt from yet. A very long session is finished in the background.

    The answer lists the new proposals, each `pending` or `approved`. Unlike the learning job, a request reads turns
    from before the consent began, and also suggests one summary of the run.

    The model reads up to 60,000 characters of new turns at a time, each with its speaker and local date. It also gets
    the four turns before them, up to 100 known memories (the nearest, if there are more), and the latest pending
    proposals. A person's longer turn is read in parts, and the assistant's is cut at 4,000 characters. In a named
    agent's session the model sees that agent's memories and the common ones, and never changes the common ones. If the
    user repeats a common memory that is about to lapse, the agent gets one of its own.

    The model never sees tool output, system prompts, credentials, text that a context supplied, or anything withheld. A
    turn with a `name` is the user's if the name matches their id, as "Ines Silva" does `ines`. If no name matches and
    no turn is unnamed, the first speaker is taken for the user; where that is in doubt, each memory names them.

    A claim that only adds detail supersedes nothing. The model also proposes to merge a memory that another one repeats
    or contradicts. With a project and `learning.approve=stated`, a failed attempt becomes a dead end in the user's
    notebook, which is withheld or deleted with its turn, and deleted when the consent to memories is withdrawn.

    The verifying call sees only the claim and the words around its quote. Even a verified claim waits if it holds a
    link, an address, a telephone or account number, a command, a procedure or an instruction that could do harm. So
    does one that would replace what the person wrote, edited or disputed, or override a shared memory.

    A new version holds from the date that its turn gives, but not before the version that it replaces, and becomes
    current unless the current one was stated later. A suggestion is dropped if it holds a credential, if only the
    assistant or a guest said it and it is not a summary, or if a memory or a pending or rejected proposal has the same
    text, apart from case, spacing, a final full stop and an opening "The user".

    If the input is too long or too slow for the model, or its server cuts it, half as much is read at a time, down to
    800 characters. No turn is passed over for that.

    If the model's answer is cut off or unreadable, its whole entries are kept, and its turns are read again, half as
    many at a time. A request that gained nothing gets 503, and a single turn is passed over after six tries. A turn
    that the provider filters is found by halving, and passed over.
    """

    def replay(result: dict[str, Any]) -> Listing[Proposal]:
        return Listing(items=[proposals.get_proposal(call, proposal_id) for proposal_id in result["ids"]])

    if (earlier := earlier_result(call, "user")) is not None:
        return replay(earlier)
    call.areas.require_consent("memories")
    head = require_session(call, session_id)
    if (model := call.backend.language_model) is None:
        raise UnavailableError("Extraction needs a language model, and this deployment has none configured.")

    # Only the last transaction answers for the request's Idempotency-Key.
    step = replace(call, conditions=replace(call.conditions, idempotency=None))
    made, deadline = list[Proposal](), time.monotonic() + MOST_SECONDS
    # Turns that arrive meanwhile are left for the next time.
    up_to = head.record.last_seq
    while (batch := next_batch(step, head, asked=True, up_to=up_to)) and time.monotonic() < deadline:
        try:
            learnt = batches.learn_batch(step, model, batch)
            made += learnt.proposals
            if learnt.stalled:
                raise batches.stalled()
        except UnavailableError:
            if made:
                break
            raise
        head = require_session(call, session_id)

    def plan(transaction: Transaction) -> Listing[Proposal]:
        if batch:
            rest = Learn(session=head.key.sort, incarnation=head.record.incarnation, queued_at=call.now, up_to=up_to)
            transaction.enqueue(rest, f"{rest.incarnation}-asked")
        transaction.result = {"ids": [proposal.id for proposal in made]}
        return Listing(items=made)

    return transact(call, "user", plan, replay)
