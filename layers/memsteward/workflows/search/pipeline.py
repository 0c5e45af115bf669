"""The stages of a search: find candidates, judge which still hold, and rank them.

Each stage takes values and returns one, so what must come first shows in its arguments.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from memsteward.errors import UnavailableError
from memsteward.features.claims.marks import Verdict
from memsteward.features.claims.records import lineage_of
from memsteward.features.claims.words import distinct_stems
from memsteward.features.documents.search import search_documents
from memsteward.features.episodes.search import FoundTurn, search_episodes
from memsteward.features.memories import search as memory_search
from memsteward.features.memories.cache import Memories
from memsteward.features.memories.entry import MemoryEntry, checksum, lineage
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel.background import PendingRead, in_background
from memsteward.kernel.query_embedding import embed_query
from memsteward.models.retrieval import Hit
from memsteward.retrieval.filters import Filter
from memsteward.retrieval.memory_ranking import LEAST_COSINE, Ranking
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.retrieval.relevance import Depth
from memsteward.workflows.search.sources import Sources

_QUERY_CHARACTERS = 4000
# What is left of a superseded turn's relevance, so that it falls behind whatever answers about as well.
_SUPERSEDED_SHARE = 0.8
_LOOK_FURTHER = 10


class Passages(NamedTuple):
    hits: Sequence[Hit] = ()
    index_failed: bool = False


class JudgedTurn(NamedTuple):
    hit: Hit
    spoken: Spoken
    # The lineage of the memory whose newer value supersedes this turn.
    superseded_by: str | None
    # Whether it drew on a passage that has since changed.
    is_outdated: bool = False


class RankedTurns(NamedTuple):
    hits: list[Hit]
    # By lineage, the least relevance of each memory that supersedes a turn that was found.
    successors: Mapping[str, float]
    # The episode and seq of each turn that drew on a passage that has since changed.
    outdated: Collection[tuple[str, int | None]] = ()

    def behind(self, passages: Sequence[Hit]) -> list[Hit]:
        """The hits, with the outdated ones behind the best passage."""
        most = _SUPERSEDED_SHARE * max((passage.relevance for passage in passages), default=1)
        lowered = {"score": most, "relevance": most}
        return [
            hit.model_copy(update=lowered) if hit.relevance > most and (hit.id, hit.seq) in self.outdated else hit
            for hit in self.hits
        ]


def embed(sources: Sources, query: str, timezone: str | None = None) -> EmbeddedQuery:
    backend = sources.call.backend
    embedder = backend.open_embedder(sources.space.result().embedder) if sources.space else None
    return embed_query(backend, embedder, query[:_QUERY_CHARACTERS])._replace(timezone=timezone)


def find_passages(
    sources: Sources, query: EmbeddedQuery, depth: Depth, conditions: Filter, timeout: float
) -> PendingRead[Passages]:
    """The index is searched in the background. Its hits come back checked against the table, and ranked."""
    if not (sources.space and sources.has_passages and sources.has_passages.result()):
        return PendingRead(Passages)
    space = sources.space.result()

    def search() -> Passages:
        try:
            listing = sources.listing.result() if sources.listing else None
            hits = search_documents(sources.call, space, query, depth.limit, conditions, timeout, listing)
        except UnavailableError:
            return Passages(index_failed=True)
        return Passages([hit for hit in hits if hit.relevance >= depth.floor])

    return in_background(search)


def search_turns(sources: Sources, query: EmbeddedQuery, depth: Depth, conditions: Filter) -> RankedTurns:
    judged = judge_turns(sources, find_turns(sources, query, depth, conditions))
    if len(judged) == depth.limit and any(turn.superseded_by for turn in judged):
        # The turns that replaced them may lie just past the limit.
        deeper = depth._replace(limit=2 * depth.limit + _LOOK_FURTHER)
        judged = judge_turns(sources, find_turns(sources, query, deeper, conditions))
    return rank_turns(sources, judged, depth.limit)


def find_turns(sources: Sources, query: EmbeddedQuery, depth: Depth, conditions: Filter) -> list[FoundTurn]:
    """Withheld turns are left out here, so that they take no place and lend no score to their neighbours."""
    if sources.marks is None:
        return []
    if sources.as_of is not None:
        conditions = replace(conditions, until=min(sources.as_of, conditions.until))
    return search_episodes(
        sources.call, query, depth, conditions, partial(_is_withheld, sources, distinct_stems(query.text))
    )


def judge_turns(sources: Sources, found: Sequence[FoundTurn]) -> list[JudgedTurn]:
    """A turn loses its withheld sentences."""
    judged = []
    for hit, spoken in found:
        verdict = _verdict(sources, spoken)
        served = hit.model_copy(update={"text": verdict.text}) if verdict else hit
        judged.append(JudgedTurn(served, spoken, _superseded_by(sources, verdict), _is_outdated(sources, verdict)))
    return judged


def rank_turns(sources: Sources, turns: Sequence[JudgedTurn], limit: int) -> RankedTurns:
    """A superseded turn is marked, and goes behind the turn that states the current value."""
    successors: dict[str, float] = {}
    for turn in turns:
        if turn.superseded_by:
            successors[turn.superseded_by] = max(turn.hit.relevance, successors.get(turn.superseded_by, 0))
    if not (successors or any(turn.is_outdated for turn in turns)):
        return RankedTurns([turn.hit for turn in turns[:limit]], {})
    current = _relevance_of_current_values(sources.own_memories(), successors, turns)
    hits = []
    for hit, _, superseded_by, is_outdated in turns:
        if superseded_by or is_outdated:
            relevance = _SUPERSEDED_SHARE * min(hit.relevance, current.get(superseded_by or "", 1))
            hit = hit.model_copy(update={"superseded": True, "score": relevance, "relevance": relevance})
        hits.append(hit)
    outdated = {(turn.hit.id, turn.hit.seq) for turn in turns if turn.is_outdated}
    return RankedTurns(best_first(hits)[:limit], successors, outdated)


def rank_memories(
    memories: Memories, query: EmbeddedQuery, successors: Mapping[str, float], least_cosine: float = LEAST_COSINE
) -> Ranking:
    """A memory is at least as relevant as a turn that it supersedes, so the old value never comes alone."""
    ranking = memory_search.rank(memories.call, memories, query, least_cosine)
    if not successors:
        return ranking
    best = dict(zip(ranking.places.tolist(), ranking.relevances.tolist(), strict=True))
    for place, entry in _of_lineages(memories, successors):
        least = successors[lineage(entry.head.record)]
        if least > best.get(place, 0):
            best[place] = least
    places = np.fromiter(best, np.intp)
    relevances = np.fromiter(best.values(), np.float64)
    order = np.argsort(-relevances, kind="stable")
    return Ranking(places[order], relevances[order], ranking.nearest)


def best_first(hits: Sequence[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: -hit.relevance)


def degraded(query: EmbeddedQuery, is_analysed: bool, passages: Passages) -> list[str]:
    """The names of what a search had to do without."""
    lacking = {"embeddings": query.embedder_failed, "keywords": not is_analysed, "documents": passages.index_failed}
    return [name for name, is_lacking in lacking.items() if is_lacking]


def _verdict(sources: Sources, turn: Spoken) -> Verdict | None:
    return sources.marks.result().verdict(sources.call, turn) if sources.marks else None


def _is_withheld(sources: Sources, asked: set[str], turn: Spoken) -> bool:
    """What is disputed or forgotten today is withheld at any `as_of`."""
    verdict = _verdict(sources, turn)
    if verdict is None or verdict.text == turn.text:
        return False
    # The rest of a turn must not be found by the words that were taken out of it. A long rest is not searched again.
    is_asked_for = not asked.isdisjoint(verdict.withheld_stems)
    is_short = len(verdict.text) <= _QUERY_CHARACTERS
    return not verdict.text or (is_asked_for and is_short and asked.isdisjoint(verdict.served_stems))


def _is_outdated(sources: Sources, verdict: Verdict | None) -> bool:
    fate = verdict.fate if verdict else None
    return fate is not None and (sources.as_of is None or sources.as_of >= fate.since)


def _superseded_by(sources: Sources, verdict: Verdict | None) -> str | None:
    mark = verdict.superseded_by if verdict else None
    if mark is None:
        return None
    still_held = sources.as_of is not None and sources.as_of < (mark.until or 0)
    return None if still_held else lineage_of(mark.claim)


def _relevance_of_current_values(
    memories: Memories, lineages: Collection[str], turns: Sequence[JudgedTurn]
) -> dict[str, float]:
    """By lineage, the relevance of the turn that the memory cites, if that turn was found too."""
    relevances = {(spoken.session, spoken.seq): hit.relevance for hit, spoken, later, _ in turns if not later}
    current = {}
    for _, entry in _of_lineages(memories, lineages):
        for source in entry.head.record.sources:
            if source.seq and (source.session, source.seq) in relevances:
                current[lineage(entry.head.record)] = relevances[source.session, source.seq]
    return current


def _of_lineages(memories: Memories, lineages: Collection[str]) -> list[tuple[int, MemoryEntry]]:
    """Each with its place among `memories`."""
    likely = np.flatnonzero(np.isin(memories.column("lineage"), [checksum(name) for name in lineages]))
    found = zip(likely.tolist(), memories[likely].entries(), strict=True)
    return [(place, entry) for place, entry in found if lineage(entry.head.record) in lineages]
