"""The writings among a user's memories: earlier versions, and proposals that wait."""

from collections.abc import Iterator
from functools import partial

from memsteward.features.claims.gathering import read_each
from memsteward.features.claims.writings import Gathered, Wanted, Writing
from memsteward.features.memories import history, past_claims, proposals
from memsteward.features.memories.cache import visible_memories
from memsteward.features.memories.proposal_records import ProposalRecord, proposals_area
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.search import rank
from memsteward.kernel.call import Call
from memsteward.kernel.portability import under_consent
from memsteward.kernel.records import Stored, scan
from memsteward.kernel.resources import alive


def of_memory(view: ScopeView, call: Call, stored: Stored[MemoryHead]) -> Iterator[Writing]:
    if under_consent(call, "memories", stored.key) and view.visible(stored):
        for past in history.timeline(call, view, stored)[1:]:
            yield past_claims.as_writing(call, stored.record, past)._replace(holder=stored.key)


def of_proposal(view: ScopeView, call: Call, stored: Stored[ProposalRecord]) -> Iterator[Writing]:
    is_pending = stored.record.status == "pending" and not view.tombstones_on(stored.record.sources)
    if is_pending and under_consent(call, "memories", stored.key) and alive(call, stored):
        yield proposals.as_writing(call, stored)


def _in_histories(call: Call, view: ScopeView, wanted: Wanted) -> Gathered:
    memories = visible_memories(call, view)
    revised = memories[memories.column("has_history")] if len(memories) else memories
    is_complete = len(revised) <= wanted.most
    if not is_complete:
        revised = revised[rank(call, revised, wanted.query).places[: wanted.most]]
    heads = [entry.head for entry in revised.entries()]
    return Gathered(read_each(call, partial(of_memory, view), heads), is_complete)


def _proposed(call: Call, view: ScopeView) -> list[Writing]:
    pending = scan(call.table, ProposalRecord, proposals_area(view.area).heads)
    return [writing for each in pending for writing in of_proposal(view, call, each)]


def gather(call: Call, wanted: Wanted) -> Gathered:
    if call.areas.consented("memories") is None or not wanted.stated:
        return Gathered([], True)
    view = ScopeView.of_user(call)
    return Gathered.joined([Gathered(_proposed(call, view), True), _in_histories(call, view, wanted)])


def beyond_survey(call: Call, surveyed_at: float) -> list[Writing]:
    """The proposals, and the histories that may have gained a version since. That one can be older than a mark."""
    if call.areas.consented("memories") is None:
        return []
    view = ScopeView.of_user(call)
    memories = visible_memories(call, view)
    if len(memories):
        memories = memories[memories.column("has_history") & (memories.column("updated_at") >= surveyed_at)]
    heads = [entry.head for entry in memories.entries()]
    return [*_proposed(call, view), *read_each(call, partial(of_memory, view), heads)]
