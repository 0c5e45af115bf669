"""Archived turns that still say what a forgotten memory said, and withholding them."""

from typing import Any

from memsteward.domain.claims import Said, Wording, claim_text
from memsteward.domain.filters import Filter
from memsteward.domain.items import Key
from memsteward.domain.relevance import Depth
from memsteward.errors import NotFoundError
from memsteward.features.episodes.records import (
    EpisodeHead,
    EpisodeTurn,
    head_key,
    live_head,
    origin_of,
    require_episode,
    turn_key,
    turns_of,
)
from memsteward.features.episodes.search import search_episodes
from memsteward.features.memories import ownership, standing
from memsteward.features.memories.operations import forget
from memsteward.features.memories.proposals import USER
from memsteward.features.memories.records import MemoryHead
from memsteward.features.sessions.marking import put_mark
from memsteward.features.sessions.marks import Mark, Marks, Place, Spoken, read_marks, term_hash
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import EmbeddedQuery
from memsteward.kernel.records import Stored, decode, load, payloads, random_id, ref_of, value_of
from memsteward.kernel.transaction import Transaction, no_answer, transact
from memsteward.models.common import as_time
from memsteward.models.forgetting import ArchivedTurn, Forgotten, WithholdInput
from memsteward.models.retrieval import Hit

_MOST_OFFERED, _CANDIDATES = 20, 200
_QUERY_CHARACTERS, _SHOWN_CHARACTERS = 2000, 500


def _still_said(call: Call, head: Stored[MemoryHead]) -> list[tuple[str, int]]:
    """The episodes' refs and the seqs of the turns that state the claim, other than those that forgetting withholds."""
    if (area := call.areas.consented("episodes")) is None:
        return []
    record, value, hashed = head.record, value_of(call.table, head), term_hash(call)
    text = claim_text(record.key, value)
    wording, marks = Wording.of(text, hashed), Marks([*read_marks(call).all, standing.final_mark(call, record, value)])
    offered: set[tuple[str, int | None]] = set()

    def note(hit: Hit, turn: Spoken) -> bool:
        if (verdict := marks.verdict(call, turn)) and verdict.standing == "forgotten":
            return False
        if wording.stated_in(Said(turn.text, hashed)):
            offered.add((hit.id, hit.seq))
        return True

    hits = search_episodes(call, EmbeddedQuery(text[:_QUERY_CHARACTERS]), Depth(_CANDIDATES), Filter(), note)
    found = [(ref_of(head_key(call, area, hit.id)), hit.seq or 0) for hit in hits if (hit.id, hit.seq) in offered]
    return found[:_MOST_OFFERED]


def _turn_key(head: Stored[EpisodeHead], seq: int) -> Key:
    return turn_key(turns_of(head.key, head.record.incarnation), seq)


def _shown(call: Call, ref: str, seq: int) -> ArchivedTurn | None:
    area = call.areas.consented("episodes")
    head = live_head(call, area.head(ref)) if area else None
    if not (head and head.record.shows(seq) and (turn := load(call.table, EpisodeTurn, _turn_key(head, seq)))):
        return None
    return ArchivedTurn(
        episode_id=head.record.id,
        agent=head.record.agent,
        seq=seq,
        role=turn.record.role,
        text=payloads(call.table, [turn])[0].decode()[:_SHOWN_CHARACTERS],
        occurred_at=as_time(turn.record.occurred_at),
    )


def forget_and_offer(call: Call, key: str, common: bool = False) -> Forgotten:
    """Forget one of the user's memories as DELETE does, and list the archived turns that still say the same."""
    USER.require_writer(call)
    owner = ownership.to_change(call, USER, key, common=common)
    # An agent is offered only its own turns, also for a common memory.
    reader = owner if call.caller.sees_every_agent else call

    def answer(result: dict[str, Any]) -> Forgotten:
        shown = (_shown(call, ref, seq) for ref, seq in result["turns"])
        return Forgotten(key=key, still_said=list(filter(None, shown)))

    def plan(transaction: Transaction) -> Forgotten:
        transaction.result = {"turns": _still_said(reader, forget(transaction, USER, key))}
        return answer(transaction.result)

    return transact(owner, "user", plan, answer)


def withhold_turns(call: Call, episode_id: str, body: WithholdInput) -> None:
    """Keep archived turns out of search, contexts, summaries and learning for good. The transcript stays as it is."""

    def plan(transaction: Transaction) -> None:
        _, head = require_episode(call, episode_id)
        keys = {seq: _turn_key(head, seq) for seq in body.seqs}
        found, places = call.table.get_many(list(keys.values())), []
        for seq, key in keys.items():
            if key not in found or not head.record.shows(seq):
                raise NotFoundError(f"The episode has no turn {seq}.")
            session, source_seq = origin_of(head.record, decode(EpisodeTurn, found[key]).record)
            places.append(Place(session_id=episode_id, session=session, seq=source_seq))
        agents = [head.record.agent] if head.record.agent else []
        put_mark(transaction, Mark(claim=f"{random_id()}-0", standing="forgotten", places=places, agents=agents))

    transact(call, "user", plan, no_answer)
