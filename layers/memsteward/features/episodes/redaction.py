"""Blanking secrets that have no known shape out of a turn's archived copy, whether it is made before or after."""

import re
from collections.abc import Collection

from memsteward.domain.credentials import REDACTED
from memsteward.features.episodes.catalog import IndexEdit
from memsteward.features.episodes.deletion import copy_of
from memsteward.features.episodes.reanalysis import ReindexEpisode
from memsteward.features.episodes.records import EpisodeHead, head_key, index_name
from memsteward.features.episodes.turn_text import archived_text
from memsteward.features.sessions.records import Head, TurnRecord, turn_key
from memsteward.kernel.records import changed, load, payloads, value_of
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Transaction

# It keeps the turn's record small.
_MOST_PLACES = 1000


def redact_turn(transaction: Transaction, session: Head, seq: int, secrets: Collection[str]) -> None:
    """The transaction must also write the session's head, so that an archive under way starts again."""
    call = transaction.call
    turn = load(call.table, TurnRecord, turn_key(session, seq))
    if turn is None:
        return
    pattern = re.compile("|".join(map(re.escape, sorted(secrets, key=len, reverse=True))))
    places = [found.span() for found in pattern.finditer(archived_text(value_of(call.table, turn)))]
    transaction.update(turn, changed(turn.record, secrets=sorted({*turn.record.secrets, *places})[:_MOST_PLACES]))
    area = call.areas.consented("episodes")
    if area is None:
        return
    key = head_key(call, area, session.record.id)
    stored = load(call.table, EpisodeHead, key)
    transaction.check(key, stored)
    episode = alive(call, stored)
    if episode and (copy := copy_of(call, episode, session.record.incarnation, seq)):
        [text] = payloads(call.table, [copy])
        transaction.put(copy.key, copy.record, pattern.sub(REDACTED, text.decode()).encode(), replaces=copy)
        # Warm processes drop what they have read of an episode whose head is written with the catalog.
        transaction.update(episode, episode.record)
        IndexEdit(transaction, area).touch()
        name = index_name(key, episode.record.incarnation)
        transaction.enqueue(ReindexEpisode(episode=name), name)
