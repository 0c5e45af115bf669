"""Removing the turns of an event that has gone, and all that a deleted resource held."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice

from memsteward.errors import NotFoundError
from memsteward.features.episodes.deletion import delete_episode
from memsteward.features.episodes.records import EpisodeHead
from memsteward.features.memories.operations import forget_memory
from memsteward.features.memories.proposals import ProposalRecord, proposals_area
from memsteward.features.memories.records import MemoryHead
from memsteward.features.sessions.records import SessionHead, TurnRecord, session_of, turn_key
from memsteward.kernel.call import Call
from memsteward.kernel.expiry import expire
from memsteward.kernel.records import Stored, changed, decode, scan
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Transaction, transact
from memsteward.workflows.agentcore.actors import own_heads, own_sessions
from memsteward.workflows.agentcore.records import (
    DeletedResource,
    DeleteEventTurns,
    EventRecord,
    PurgeDeletedResources,
    deleted_area,
)
from memsteward.workflows.forgetting.operations import delete_session, delete_turn

_DELETIONS_PER_RUN = 200


def delete_turns(call: Call, job: DeleteEventTurns) -> None:
    if job.seqs and (head := session_of(call, call.areas.personal.key(job.event))):
        for seq in job.seqs:
            if call.table.get(turn_key(head, seq)):
                with suppress(NotFoundError):
                    delete_turn(call.as_agent(head.record.agent), head.record.id, seq, cascade=True)


def finish_deleting_turns(call: Call, job: Stored[DeleteEventTurns]) -> None:
    delete_turns(call, job.record)


def expire_event(call: Call, due: Stored[EventRecord]) -> None:
    """Its turns expire with it. As with any expiry, what was learnt or summarised from them stays."""

    def remove(transaction: Transaction, event: Stored[EventRecord]) -> None:
        transaction.delete(event)
        if event.record.seqs and (head := session_of(call, event.key)):
            found = call.table.get_many([turn_key(head, seq) for seq in event.record.seqs])
            for item in found.values():
                transaction.delete(decode(TurnRecord, item))
            transaction.update(head, changed(head.record, turn_count=head.record.turn_count - len(found)))

    expire(call, due, remove)


def _deletions(user: Call) -> list[Callable[[], object]]:
    """The next things to delete of the agent that `user` works for."""
    table, areas = user.table, user.areas
    sessions = (head for head in scan(table, SessionHead, own_sessions(user)) if alive(user, head))
    steps: list[Callable[[], object]] = [
        partial(delete_session, user, head.record.id) for head in islice(sessions, _DELETIONS_PER_RUN)
    ]
    if episodes := areas.consented("episodes"):
        found = scan(table, EpisodeHead, own_heads(user, episodes))
        steps += [partial(delete_episode, user, head.record.id) for head in found if alive(user, head)]
    if memories := areas.consented("memories"):
        steps += [
            partial(forget_memory, user, m.record.key) for m in scan(table, MemoryHead, own_heads(user, memories))
        ]
        for proposal in scan(table, ProposalRecord, proposals_area(memories).heads):
            if proposal.record.agent == user.caller.agent:
                steps.append(partial(transact, user, "user", partial(Transaction.retire, head=proposal)))
    return steps


def purge_deleted_resources(call: Call, _: Stored[PurgeDeletedResources]) -> float | None:
    done = 0
    for deleted in scan(call.table, DeletedResource, deleted_area(call).everything):
        for step in _deletions(call.as_agent(deleted.record.id)):
            with suppress(NotFoundError):
                step()
                done += 1
            if done == _DELETIONS_PER_RUN:
                return 0
    return None
