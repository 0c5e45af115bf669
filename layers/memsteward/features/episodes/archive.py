"""Archiving a session: its new turns join the episode of the same id, a transaction at a time."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from memsteward.domain import messages
from memsteward.domain.episodes.turn_text import archived_text
from memsteward.features.episodes import operations
from memsteward.features.episodes.draft import BATCH_TURNS, Draft, NewTurn, new_turn, one_batch
from memsteward.features.episodes.jobs import ask_for_vectors
from memsteward.features.episodes.records import EpisodeHead, EpisodeTurn
from memsteward.features.sessions import records
from memsteward.features.sessions.turns import show_turn
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored
from memsteward.kernel.transaction import Transaction, earlier_result, transact
from memsteward.models.episodes import Archived

# Leaves room for one more batch before the gateway gives up.
MOST_SECONDS = 18


def archive_session(call: Call, session_id: str, since_consent: bool = False) -> Archived:
    """Add a session's new turns to the episode of the same id.

    With `since_consent`, turns that were written before the consent last began stay out.
    """

    def answer(result: dict[str, Any]) -> Archived:
        return Archived(id=session_id, **result)

    area = call.areas.require_consent("episodes")
    if (earlier := earlier_result(call, "user")) is not None:
        return answer(earlier)
    call.conditions.check(records.require_session(call, session_id).record.etag)
    grant = call.root.grant("episodes", call.tenant)
    since = (grant.since or 0) if since_consent and grant else 0
    deadline, added = time.monotonic() + MOST_SECONDS, 0
    while True:
        head, count, complete = transact(call, "user", partial(archive_batch, session_id=session_id, since=since))
        added += count
        if complete or time.monotonic() > deadline:
            break
    episode = operations.shown(call, head, operations.unindexed(call, area))
    result = episode.model_dump(mode="json", exclude={"id"}) | {"added": added, "complete": complete}

    def remember(transaction: Transaction) -> Archived:
        if not (added or episode.indexed):
            # It was archived while no model was configured, or another one.
            ask_for_vectors(transaction)
        transaction.result = result
        return answer(result)

    return transact(call, "user", remember, answer)


def archive_batch(
    transaction: Transaction, session_id: str, after: int = 0, since: float = 0
) -> tuple[Stored[EpisodeHead], int, bool]:
    """The episode, how many turns it gained, and whether it now has all that follow the seq `after`."""
    call = transaction.call
    draft = Draft(transaction, call.areas.require_consent("episodes"), session_id)
    session = records.require_session(call, session_id)
    draft.take_from(session.record.incarnation, draft.head.last_seq + 1)
    after = max(after, session.record.archive_after)
    batch = one_batch(_new_turns(call, session, draft.head, after, since))
    if not batch and (draft.existing or after or since):
        return draft.existing or draft.unsaved(), 0, True
    draft.add(batch)
    # A turn or a session that is deleted after it was read must not arrive here afterwards.
    transaction.check(session.key, session)
    return draft.save(), len(batch), not batch or draft.head.watermark == session.record.last_seq


def _new_turns(call: Call, session: records.Head, head: EpisodeHead, after: int, since: float) -> Iterator[NewTurn]:
    turns = records.read_turns(call, session, max(head.watermark, after), size=BATCH_TURNS)
    unread = ((stored, sent) for stored, sent in turns if stored.record.appended_at >= since)
    for seq, (stored, sent) in enumerate(unread, head.last_seq + 1):
        record = EpisodeTurn(
            seq=seq,
            source_seq=stored.record.seq,
            session=session.record.incarnation,
            # Two providers send a tool's output as the user's turn; it must not pass for the user's words.
            role="tool" if messages.result_ids(sent) and not messages.spoken_text(sent) else sent["role"],
            name=sent.get("name"),
            occurred_at=show_turn(stored, sent).occurred_at.timestamp(),
        )
        yield new_turn(call, record, archived_text(sent), sent.get("metadata") or {})
