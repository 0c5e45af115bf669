"""Deleting episodes and their turns. Reads stop serving them at once, and a job clears the index."""

from memsteward.domain.items import Key
from memsteward.features.episodes.catalog import IndexEdit
from memsteward.features.episodes.jobs import compact_later
from memsteward.features.episodes.records import EpisodeHead, EpisodeTurn, require_episode, turns_between, turns_of
from memsteward.features.sessions.records import find_session
from memsteward.kernel import deletions
from memsteward.kernel.call import Call
from memsteward.kernel.expiry import expire
from memsteward.kernel.records import Stored, changed, load, scan
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Transaction, no_answer, transact


def delete_episode(call: Call, episode_id: str) -> None:
    """Delete an episode, with its terms and vectors. Archiving its session again adds only later turns."""

    def plan(transaction: Transaction) -> None:
        head = require_episode(call, episode_id)
        remove(transaction, head)
        deletions.note(transaction, head)
        session = find_session(call, episode_id)
        if session and session.record.incarnation == head.record.session:
            transaction.update(session, changed(session.record, archive_after=head.record.watermark))

    transact(call, "user", plan, no_answer)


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


def withdraw(
    transaction: Transaction,
    key: Key,
    head: Stored[EpisodeHead] | None,
    seq: int | None,
    copy: Stored[EpisodeTurn] | None,
) -> None:
    """Remove the `copy` of a session's turn `seq`, or for None the whole episode. `head` is the one under `key`."""
    # An archive that lands meanwhile makes this transaction start again.
    transaction.check(key, head or _lapsed(transaction.call, key))
    if head and seq is None:
        remove(transaction, head)
    elif head and copy:
        record, number = head.record, copy.record.seq
        transaction.delete(copy)
        counts = {
            "turn_count": record.turn_count - 1,
            "earlier_turns": record.earlier_turns - (number < record.first_seq),
        }
        withdrawn = (*record.withdrawn, (number, number))
        transaction.update(head, changed(record, **counts, withdrawn=withdrawn, version=record.version + 1))
        _clear_index(transaction)


def _lapsed(call: Call, key: Key) -> Stored[EpisodeHead] | None:
    stored = load(call.table, EpisodeHead, key)
    return None if alive(call, stored) else stored


def copy_of(call: Call, head: Stored[EpisodeHead], session: str | None, source_seq: int) -> Stored[EpisodeTurn] | None:
    """The copy of a turn of this incarnation of the session, or for None of the latest one that had such a turn."""
    record = head.record
    found = _archived_as(call, head, source_seq) if session in (None, record.session) and record.session else None
    is_repeated = session == record.session and source_seq <= record.repeated
    if found is None and (session is None or is_repeated):
        turns = scan(call.table, EpisodeTurn, turns_of(head.key, record.incarnation).everything, descending=True)
        found = next((t for t in turns if record.session_of(t.record) and t.record.source_seq == source_seq), None)
    return found if found and record.shows(found.record.seq) else None


def _archived_as(call: Call, head: Stored[EpisodeHead], source_seq: int) -> Stored[EpisodeTurn] | None:
    # The episode skips turns that were deleted before it was made, so its number can only be lower.
    first = head.record.first_seq
    span = turns_between(head, first, first + source_seq - 1)
    for turn in scan(call.table, EpisodeTurn, span, size=10, descending=True):
        if turn.record.source_seq <= source_seq:
            return turn if turn.record.source_seq == source_seq else None
    return None
