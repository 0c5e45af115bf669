"""The writings among a user's memories: earlier versions, and proposals that wait."""

from collections.abc import Iterator
from functools import partial

from memsteward.features.claims.gathering import read_each
from memsteward.features.claims.writings import Gathered, Wanted, Writing
from memsteward.features.memories import history, past_claims, proposals
from memsteward.features.memories.cache import Memories, visible_memories
from memsteward.features.memories.proposal_records import ProposalRecord
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.search import rank
from memsteward.kernel.call import Call
from memsteward.kernel.portability import under_consent
from memsteward.kernel.records import Stored


def of_memory(view: ScopeView, call: Call, stored: Stored[MemoryHead]) -> Iterator[Writing]:
    if under_consent(call, "memories", stored.key) and view.visible(stored):
        for past in history.timeline(call, view, stored)[1:]:
            yield past_claims.as_writing(call, stored.record, past)._replace(holder=stored.key)


def of_proposal(view: ScopeView, call: Call, stored: Stored[ProposalRecord]) -> Iterator[Writing]:
    if view.is_waiting(stored) and under_consent(call, "memories", stored.key):
        yield proposals.as_writing(call, stored)


def _revised(view: ScopeView) -> Memories:
    memories = visible_memories(view.call, view)
    return memories[memories.column("has_history")]


def _proposals_and_histories(call: Call, view: ScopeView, revised: Memories) -> list[Writing]:
    writings = [writing for each in view.proposals() for writing in of_proposal(view, call, each)]
    return writings + read_each(call, partial(of_memory, view), [entry.head for entry in revised.entries()])


def gather(call: Call, wanted: Wanted) -> Gathered:
    if call.areas.consented("memories") is None or not wanted.stated:
        return Gathered([], True)
    view = ScopeView.of_user(call)
    revised = _revised(view)
    is_complete = len(revised) <= wanted.most
    if not is_complete:
        revised = revised[rank(call, revised, wanted.query).places[: wanted.most]]
    return Gathered(_proposals_and_histories(call, view, revised), is_complete)


def beyond_survey(call: Call, surveyed_at: float) -> list[Writing]:
    """The proposals, and the histories that may have gained a version since. That one can be older than a mark."""
    if call.areas.consented("memories") is None:
        return []
    view = ScopeView.of_user(call)
    revised = _revised(view)
    return _proposals_and_histories(call, view, revised[revised.column("updated_at") >= surveyed_at])
