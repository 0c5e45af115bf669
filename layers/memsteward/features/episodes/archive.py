"""Archiving a session: its new turns join the episode of the same id, a transaction at a time."""

import time
from functools import partial
from itertools import chain, takewhile
from typing import Any, NamedTuple

from memsteward.domain.credentials import blanked
from memsteward.features.episodes import operations
from memsteward.features.episodes.draft import BATCH_TURNS, Draft, NewTurn, new_turn, one_batch
from memsteward.features.episodes.jobs import ask_for_vectors
from memsteward.features.episodes.records import EpisodeHead, EpisodeTurn, Skipped, archived_turns
from memsteward.features.episodes.turn_text import archived_text
from memsteward.features.sessions import records
from memsteward.features.sessions.origins import load_origin
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed
from memsteward.kernel.transaction import Transaction, earlier_result, transact
from memsteward.models.episodes import Archived
from memsteward.providers import messages

# Leaves room for one more batch before the gateway gives up.
MOST_SECONDS = 18


def archive_session(call: Call, session_id: str, since_consent: bool = False) -> Archived:
    """Add a session's new turns to the episode of the same id.

    With `since_consent`, turns that were written before the consent last began stay out.

    An episode keeps what was said and what tools returned. It leaves out binary content and tool calls' arguments, and
    redacts credentials, also in `name` and `metadata`. A tool's JSON is cut where escaping would take it past 4 MB.
    Its lifetime runs from the last time that it gained a turn.

    Turns without text do not count towards a user's limit. The index also holds at most 4,000 segments, which long
    turns fill sooner. Either limit answers `limit_exceeded`, and the turns archived before it stay.
    """

    def answer(result: dict[str, Any]) -> Archived:
        return Archived(id=session_id, **result)

    area = call.areas.require_consent("episodes")
    if (earlier := earlier_result(call, "user")) is not None:
        return answer(earlier)
    call.conditions.check(records.require_session(call, session_id).record.etag)
    head, added, complete = archive_new_turns(call, session_id, since_consent=since_consent)
    episode = operations.shown(call, head, operations.unindexed(call, area))
    result = episode.model_dump(mode="json", exclude={"id"}) | {"added": added, "complete": complete}

    def remember(transaction: Transaction) -> Archived:
        if not (added or episode.indexed):
            # It was archived while no model was configured, or another one.
            ask_for_vectors(transaction)
        transaction.result = result
        return answer(result)

    return transact(call, "user", remember, answer)


class Progress(NamedTuple):
    episode: Stored[EpisodeHead]
    added: int
    is_complete: bool


def archive_new_turns(call: Call, session_id: str, *, since_consent: bool) -> Progress:
    """As many as there is time for in one request."""
    since = (call.areas.consented_since("episodes") or 0) if since_consent else 0
    deadline, added = time.monotonic() + MOST_SECONDS, 0
    while True:
        head, count, complete = transact(call, "user", partial(archive_batch, session_id=session_id, since=since))
        added += count
        if complete or time.monotonic() > deadline:
            return Progress(head, added, complete)


def archive_batch(transaction: Transaction, session_id: str, after: int = 0, since: float = 0) -> Progress:
    """It is complete once the episode has all the turns that follow the seq `after`."""
    call = transaction.call
    draft = Draft(transaction, call.areas.require_consent("episodes"), session_id)
    session = records.require_session(call, session_id)
    repeated = _repeated_turns(call, session, draft.existing)
    draft.take_from(session.record.incarnation, draft.head.last_seq + 1)
    if repeated:
        draft.head = changed(draft.head, repeated=repeated, watermark=repeated)
    catching_up = bool(draft.head.skipped) and not (after or since)
    batch = _skipped_turns(call, session, draft) if catching_up else _new_turns(call, session, draft, after, since)
    if not (batch or catching_up or repeated) and (draft.existing or after or since or session.record.archive_after):
        return Progress(draft.existing or draft.unsaved(), 0, is_complete=True)
    draft.add(batch)
    # A turn or a session that is deleted after it was read must not arrive here afterwards.
    transaction.check(session.key, session)
    is_complete = not catching_up and (not batch or draft.head.watermark == session.record.last_seq)
    return Progress(draft.save(), len(batch), is_complete)


def _repeated_turns(call: Call, session: records.Head, episode: Stored[EpisodeHead] | None) -> int:
    """Up to which turn an imported session, archived for the first time, says what the episode already has."""
    if episode is None or episode.record.session == session.record.incarnation or not load_origin(call, session):
        return 0
    archived = {(copy.record.source_seq, said.text) for copy, said in archived_turns(call, episode)}
    copies = (_copy(call, session, turn, 0) for turn in records.read_turns(call, session))
    known = takewhile(lambda copy: (copy.record.source_seq, copy.text) in archived, copies)
    return max((copy.record.source_seq for copy in known), default=0)


def _new_turns(call: Call, session: records.Head, draft: Draft, after: int, since: float) -> list[NewTurn]:
    head = draft.head
    taken = max(head.watermark, session.record.archive_after)
    after = max(after, taken)
    turns = records.read_turns(call, session, after, size=BATCH_TURNS)
    while (first := next(turns, None)) and first[0].record.appended_at < since:
        after = first[0].record.seq
    if first is None:
        return []
    if after > taken:
        draft.head = changed(head, skipped=(*head.skipped, Skipped(taken, after, head.last_seq + 1)))
    numbered = enumerate(chain([first], turns), head.last_seq + 1 + after - taken)
    return one_batch(_copy(call, session, turn, seq) for seq, turn in numbered)


def _skipped_turns(call: Call, session: records.Head, draft: Draft) -> list[NewTurn]:
    skipped, *later = draft.head.skipped
    turns = records.read_turns(call, session, skipped.after, skipped.up_to, size=BATCH_TURNS)
    shift = skipped.first_seq - skipped.after - 1
    batch = one_batch(_copy(call, session, turn, turn[0].record.seq + shift) for turn in turns)
    left = [Skipped(batch[-1].record.source_seq, skipped.up_to, batch[-1].record.seq + 1)] if batch else []
    draft.head = changed(draft.head, skipped=(*left, *later))
    return batch


def _copy(call: Call, session: records.Head, turn: records.SentTurn, seq: int) -> NewTurn:
    stored, sent = turn
    record = EpisodeTurn(
        seq=seq,
        source_seq=stored.record.seq,
        session=session.record.incarnation,
        # Two providers send a tool's output as the user's turn; it must not pass for the user's words.
        role="tool" if messages.results(sent) and not messages.spoken_text(sent) else sent["role"],
        name=sent.get("name"),
        occurred_at=records.said_at(turn),
        documents=stored.record.documents,
        life=stored.record.life,
    )
    text = blanked(archived_text(sent), stored.record.secrets)
    return new_turn(call, record, text, sent.get("metadata") or {})
