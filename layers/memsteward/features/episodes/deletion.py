"""Deleting episodes and their turns. Reads stop serving them at once, and a job clears the index."""

from dataclasses import replace

from memsteward.features.episodes.catalog import IndexEdit
from memsteward.features.episodes.jobs import compact_later
from memsteward.features.episodes.records import EpisodeHead, EpisodeTurn, head_key, require_episode, turn_key, turns_of
from memsteward.features.sessions.records import Head
from memsteward.kernel.call import Call
from memsteward.kernel.expiry import expire
from memsteward.kernel.records import Stored, changed, load, scan
from memsteward.kernel.transaction import Transaction, no_answer, transact


def delete_episode(call: Call, episode_id: str) -> None:
    """Delete an episode, with its terms and vectors."""
    transact(call, "user", lambda transaction: remove(transaction, require_episode(call, episode_id)[1]), no_answer)


def remove(transaction: Transaction, head: Stored[EpisodeHead]) -> None:
    transaction.retire(head)
    _clear_index(transaction)


def _clear_index(transaction: Transaction) -> None:
    if area := transaction.call.areas.consented("episodes"):
        # Warm processes drop what they have read when the catalog's revision changes.
        IndexEdit(transaction, area).touch()
        compact_later(transaction)


def expire_episode(call: Call, head: Stored[EpisodeHead]) -> None:
    expire(call, head, remove)


def withdraw_turns(transaction: Transaction, session: Head, seq: int | None) -> None:
    """Withdraw what was archived from one turn of a session, or for None from all of them."""
    call = transaction.call
    if (area := call.areas.consented("episodes")) is None:
        return
    key = head_key(call, area, session.record.id)
    stored = load(call.table, EpisodeHead, key)
    # An archive that lands meanwhile makes this transaction start again.
    transaction.check(key, stored)
    if stored is None or stored.record.session != session.record.incarnation:
        return
    head = stored.record
    if seq is None:
        span, left = (head.first_seq, head.last_seq), head.earlier_turns
    elif turn := _archived_as(call, stored, seq):
        span, left = (turn.record.seq, turn.record.seq), head.turn_count - 1
        transaction.delete(turn)
    else:
        return
    if seq is None and not left:
        remove(transaction, stored)
        return
    withdrawn = (*head.withdrawn, span)
    transaction.update(stored, changed(head, withdrawn=withdrawn, turn_count=left, version=head.version + 1))
    _clear_index(transaction)


def _archived_as(call: Call, head: Stored[EpisodeHead], source_seq: int) -> Stored[EpisodeTurn] | None:
    # The episode skips turns that were deleted before it was made, so its number can only be lower.
    turns, first = turns_of(head.key, head.record.incarnation), head.record.first_seq
    after, before = turn_key(turns, first - 1).sort, turn_key(turns, first + source_seq).sort
    span = replace(turns.everything, after=after, before=before)
    for turn in scan(call.table, EpisodeTurn, span, size=10, descending=True):
        if turn.record.source_seq <= source_seq:
            return turn if turn.record.source_seq == source_seq else None
    return None
