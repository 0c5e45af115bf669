"""Choosing among the memories of a user, a project and the organisation."""

from dataclasses import dataclass

import numpy as np

from memsteward import jsontext
from memsteward.features.memories.cache import Memories, sharing_keys
from memsteward.features.memories.doubts import is_in_doubt
from memsteward.features.memories.entry import whole_texts
from memsteward.kernel.call import Call
from memsteward.models.common import as_time
from memsteward.models.retrieval import Hit
from memsteward.retrieval import memory_ranking
from memsteward.retrieval.arrays import Places
from memsteward.retrieval.memory_ranking import LEAST_COSINE, Ranking, Times
from memsteward.retrieval.periods import closeness_to
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.retrieval.relevance import Depth
from memsteward.text.dates import named_periods

# How many years a date without one can mean.
_YEARS = 7


@dataclass(frozen=True)
class InForce:
    holding: Memories
    overridden: Memories
    disputed: Memories


def _by_precedence(memories: Memories, positions: Places) -> Places:
    def precedence(row: tuple[int, str, bool, float]) -> tuple[int, int, float]:
        _, scope, mandatory, updated_at = row
        nearness = ("user", "project", "org").index(scope.partition(":")[0])
        # Between two mandatory ones the organisation's comes first: a project cannot opt out of it.
        # An agent's own memory and a common one can share a key, and then the later word holds.
        return (0, -nearness, 0) if mandatory else (1, nearness, -updated_at)

    if not len(positions):
        return positions
    columns = (memories[positions].column(name).tolist() for name in ("scope", "mandatory", "updated_at"))
    return np.array([row[0] for row in sorted(zip(positions.tolist(), *columns, strict=True), key=precedence)])


def in_force(memories: Memories) -> InForce:
    """For one key: mandatory, then the user's, the project's, the organisation's."""
    disputed, rivals = memories.column("disputed"), sharing_keys(memories)
    rivals = _by_precedence(memories, rivals[~disputed[rivals]])
    holding, taken = ~disputed, set()
    for position, key, mandatory in zip(rivals, *map(memories[rivals].column, ("key", "mandatory")), strict=True):
        holding[position] = mandatory or key not in taken
        taken.add(key)
    withheld = _by_precedence(memories, np.flatnonzero(disputed))
    return InForce(memories[holding], memories[rivals[~holding[rivals]]], memories[withheld])


def rank(call: Call, memories: Memories, query: EmbeddedQuery, least_cosine: float = LEAST_COSINE) -> Ranking:
    """The positions of the memories that match, best first, each with its relevance."""
    if not len(memories):
        return Ranking(np.arange(0), np.zeros(0), np.arange(0))
    memories.analyse()
    holds_from = memories.column("holds_from")
    years = range(as_time(holds_from.min()).year, as_time(holds_from.max()).year + 1)
    periods = named_periods(query.text, call.now, years[-_YEARS:], query.timezone)
    # What is shared until it is removed does not go stale.
    can_age = (memories.column("seconds") > 0) | memories.where("scope", lambda scope: scope == "user")
    ages = np.where(can_age, call.now - memories.column("renewed_at"), 0)
    times = Times(holds_from, ages, closeness_to(periods, holds_from))
    return memory_ranking.rank(memories, query, times, least_cosine)


def memory_hits(memories: Memories, ranking: Ranking, depth: Depth) -> list[Hit]:
    """Only the memories within `depth` have their heads read."""
    call = memories.call
    scores = [relevance for relevance in ranking.relevances[: depth.limit].tolist() if relevance >= depth.floor]
    entries = memories[ranking.places[: len(scores)]].entries()
    hits = []
    for score, entry, text in zip(scores, entries, whole_texts(call, entries), strict=True):
        record = entry.head.record
        hits.append(
            Hit(
                **record.model_dump(include={"scope", "kind", "source", "version"}),
                type="memory",
                id=record.key,
                text=text,
                score=score,
                relevance=score,
                metadata=jsontext.loads(record.metadata),
                updated_at=as_time(record.updated_at),
                valid_from=as_time(record.valid_from),
                needs_confirmation=record.needs_confirmation(call.tenant, call.now),
                pending_change=is_in_doubt(call, record),
            )
        )
    return hits
