"""Removing the turns of an event that has gone, and all that a deleted resource held."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from memsteward.agentcore.actors import own_heads, own_sessions
from memsteward.agentcore.records import DeletedResource, DeleteEventTurns, EventRecord, PurgeResource, deleted_area
from memsteward.domain.items import Key
from memsteward.errors import NotFoundError
from memsteward.features.episodes.deletion import copy_of, delete_episode, withdraw
from memsteward.features.episodes.records import EpisodeHead, head_key, live_head
from memsteward.features.memories.operations import forget_memory
from memsteward.features.memories.proposal_records import ProposalRecord, proposals_area
from memsteward.features.memories.records import MemoryHead
from memsteward.features.sessions.records import Head, SessionHead, TurnRecord, session_of, turn_key, turn_range
from memsteward.kernel.call import Call
from memsteward.kernel.expiry import expire
from memsteward.kernel.records import Stored, changed, load, scan
from memsteward.kernel.resources import alive, parts
from memsteward.kernel.transaction import Transaction, transact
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


def _strays_before(call: Call, head: Head, seq: int) -> Iterator[int]:
    """The turns whose event went when another of its turns was deleted. They expire with the event after them."""
    for turn in scan(call.table, TurnRecord, turn_range(head, up_to=seq - 1), size=5, descending=True):
        if turn.record.copy_in is None or call.table.get(parts(head).key(turn.record.copy_in)):
            return
        yield turn.record.seq


def _expire_turn(event: Key, seq: int, transaction: Transaction) -> None:
    """Its archived copy goes too, because the episode of a session that goes on never expires."""
    call = transaction.call
    if not ((head := session_of(call, event)) and (turn := load(call.table, TurnRecord, turn_key(head, seq)))):
        return
    transaction.delete(turn)
    transaction.update(head, changed(head.record, turn_count=head.record.turn_count - 1))
    if area := call.areas.consented("episodes"):
        key = head_key(call.as_agent(head.record.agent), area, head.record.id)
        episode = live_head(call, key)
        copy = copy_of(call, episode, head.record.incarnation, seq) if episode else None
        withdraw(transaction, key, episode, seq, copy)


def expire_event(call: Call, due: Stored[EventRecord]) -> None:
    """Its turns expire with it. As with any expiry, what was learnt or summarised from them stays."""
    seqs = due.record.seqs
    if seqs and not alive(call, due) and (head := session_of(call, due.key)):
        for seq in [*_strays_before(call, head, seqs[0]), *seqs[:-1]]:
            transact(call, "user", partial(_expire_turn, due.key, seq))

    def remove(transaction: Transaction, event: Stored[EventRecord]) -> None:
        transaction.delete(event)
        if seqs:
            _expire_turn(event.key, seqs[-1], transaction)

    expire(call, due, remove)


def _deletions(user: Call) -> Iterator[Callable[[], object]]:
    """What is left to delete of the agent that `user` works for."""
    table, areas = user.table, user.areas
    for session in scan(table, SessionHead, own_sessions(user), size=_DELETIONS_PER_RUN):
        yield partial(delete_session, user, session.record.id)
    if episodes := areas.consented("episodes"):
        for episode in scan(table, EpisodeHead, own_heads(user, episodes), size=_DELETIONS_PER_RUN):
            yield partial(delete_episode, user, episode.record.id)
    if memories := areas.consented("memories"):
        for memory in scan(table, MemoryHead, own_heads(user, memories), size=_DELETIONS_PER_RUN):
            if alive(user, memory):
                yield partial(forget_memory, user, memory.record.key)
        for proposal in scan(table, ProposalRecord, proposals_area(memories).heads):
            if proposal.record.agent == user.caller.agent:
                yield partial(transact, user, "user", partial(Transaction.retire, head=proposal))


def purge_resource(call: Call, job: Stored[PurgeResource]) -> float | None:
    deleted, done = load(call.table, DeletedResource, deleted_area(call).key(job.record.subject)), 0
    for step in _deletions(call.as_agent(deleted.record.id)) if deleted else ():
        with suppress(NotFoundError):
            step()
            done += 1
        if done == _DELETIONS_PER_RUN:
            return 0
    return None
