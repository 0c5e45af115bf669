"""Why something was not recalled. It searches again, with no floor and no filter, and so costs more reads."""

from collections.abc import Iterator
from itertools import islice

from memsteward import jsontext
from memsteward.domain.packing import Packed
from memsteward.features.episodes.records import EpisodeHead, head_key
from memsteward.features.memories.cache import no_memories
from memsteward.features.memories.proposals import list_proposals
from memsteward.features.memories.search import memory_hits, rank
from memsteward.features.sessions.records import stored_sessions
from memsteward.kernel.call import Call
from memsteward.kernel.keys import ConsentKind
from memsteward.kernel.records import load_many
from memsteward.kernel.resources import alive
from memsteward.models.retrieval import ALL_TYPES, ContextInput, Explanation, Hit, NotRecalled
from memsteward.retrieval.filters import Filter
from memsteward.retrieval.relevance import PREFERENCE_SHARE, Depth
from memsteward.text.small_talk import is_filler
from memsteward.workflows.context.expired import expired_episodes, expired_memories
from memsteward.workflows.context.memory_offer import STANDING_KINDS
from memsteward.workflows.context.request import Request
from memsteward.workflows.search import pipeline
from memsteward.workflows.search.sources import Sources

# For each type, and for each reason that has no relevance to order it by.
_MOST_LISTED = 20
_MOST_SESSIONS_READ = 1_000
_PREVIEW_CHARACTERS = 120
_INDEX_WAIT_SECONDS = 2


def explain(call: Call, body: ContextInput, sources: Sources, request: Request, packed: Packed) -> Explanation:
    reasons = [*_whole_types(call, body, request)]
    if request.searches:
        reasons += _near_misses(call, body, sources, request, packed)
    if "memory" in body.types:
        if request.searches:
            reasons += _retracted(call, sources, request)
        memories = sources.memories
        for reason, entries in (("overridden", memories.overridden), ("disputed", memories.disputed)):
            reasons += [
                NotRecalled(type="memory", id=key, reason=reason) for key in entries[:_MOST_LISTED].column("key")
            ]
        if call.caller.user_ref:
            reasons += expired_memories(call, _MOST_LISTED)
            reasons += [
                NotRecalled(type="memory", id=proposal.key, reason="awaiting_review", text=_preview(proposal.value))
                for proposal in list_proposals(call, limit=100).items
            ]
    if "episode" in body.types and call.caller.user_ref:
        reasons += islice(_unarchived(call, body.session_id), _MOST_LISTED)
        reasons += islice(expired_episodes(call), _MOST_LISTED)
    return Explanation(query=request.embedded.text[:4000], min_relevance=request.floor, not_recalled=reasons)


def _preview(value: object) -> str:
    text = jsontext.readable(value)
    return text if len(text) <= _PREVIEW_CHARACTERS else f"{text[:_PREVIEW_CHARACTERS]}…"


def _whole_types(call: Call, body: ContextInput, request: Request) -> Iterator[NotRecalled]:
    consents: dict[str, ConsentKind] = {"memory": "memories", "episode": "episodes"}
    for kind in ALL_TYPES:
        if kind not in body.types:
            yield NotRecalled(type=kind, reason="not_requested")
        elif kind in consents and not (call.caller.user_ref and call.areas.consented(consents[kind])):
            yield NotRecalled(type=kind, reason="no_consent" if call.caller.user_ref else "no_user")
        elif request.embedded.text and not request.searches:
            yield NotRecalled(type=kind, reason="small_talk")


def _near_misses(
    call: Call, body: ContextInput, sources: Sources, request: Request, packed: Packed
) -> Iterator[NotRecalled]:
    shown = [*packed.system, *packed.retrieved]
    # A document has many passages and a conversation many turns.
    there = {(p.type, p.id, p.text if p.type == "document" else p.seq) for p in shown}
    repeats = {(piece.id, piece.seq) for piece in packed.repeats}
    limits = {kind: sum(piece.type == kind for piece in shown) + _MOST_LISTED for kind in ALL_TYPES}
    entries = sources.memories.holding if "memory" in body.types else no_memories(call)
    query = request.embedded
    passages = pipeline.find_passages(sources, query, Depth(limits["document"]), Filter(), _INDEX_WAIT_SECONDS)
    turns = pipeline.search_turns(sources, query, Depth(limits["episode"]), Filter())
    ranking = pipeline.rank_memories(entries, query, turns.successors, least_cosine=0)
    memories = memory_hits(entries, ranking, Depth(limits["memory"]))
    for hit in pipeline.best_first([*memories, *turns.hits, *passages.result().hits]):
        if (hit.type, hit.id, hit.text if hit.type == "document" else hit.seq) not in there:
            reason = "repeat" if (hit.id, hit.seq) in repeats else _reason(hit, request)
            yield NotRecalled(
                type=hit.type, id=hit.id, seq=hit.seq, reason=reason, relevance=hit.relevance, text=_preview(hit.text)
            )
        if hit.type == "memory" and (hit.version or 1) > 1 and hit.relevance >= request.floor:
            # Its earlier versions.
            yield NotRecalled(type="memory", id=hit.id, reason="superseded")


def _retracted(call: Call, sources: Sources, request: Request) -> Iterator[NotRecalled]:
    entries = sources.retracted()
    ranking = rank(call, entries, request.embedded, least_cosine=0)
    for hit in memory_hits(entries, ranking, Depth(_MOST_LISTED)):
        yield NotRecalled(
            type="memory", id=hit.id, reason="retracted", relevance=hit.relevance, text=_preview(hit.text)
        )


def _reason(hit: Hit, request: Request) -> str:
    if not request.conditions.admits_metadata(hit.metadata):
        return "filtered"
    if hit.type == "episode" and is_filler(hit.text):
        return "filler"
    floor = request.floor * (PREFERENCE_SHARE if hit.kind in STANDING_KINDS else 1)
    if request.has_background and hit.type == "memory" and hit.scope == "user":
        return "budget"
    return "below_floor" if hit.relevance < floor else "budget"


def _unarchived(call: Call, current: str | None) -> Iterator[NotRecalled]:
    """The other sessions that have turns which no episode holds, latest first. `seq` is the first such turn."""
    if (area := call.areas.consented("episodes")) is None:
        return
    heads = islice(stored_sessions(call), _MOST_SESSIONS_READ)
    own = [head.record for head in heads if alive(call, head) and head.record.agent == call.caller.agent]
    sessions = {head_key(call, area, s.id): s for s in own if s.turn_count and s.id != current}
    episodes = load_many(call.table, EpisodeHead, sessions)
    for key, session in sorted(sessions.items(), key=lambda pair: -pair[1].life.renewed_at):
        episode = alive(call, episodes.get(key))
        archived = episode.record.watermark if episode and episode.record.session == session.incarnation else 0
        if archived < session.last_seq:
            yield NotRecalled(type="episode", id=session.id, seq=archived + 1, reason="not_archived")
