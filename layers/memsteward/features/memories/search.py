"""Choosing among the memories of a user, a project and the organisation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from memsteward import jsontext
from memsteward.domain import memory_relevance
from memsteward.domain.analysis import LENGTH
from memsteward.domain.episodes.dates import named_periods
from memsteward.domain.episodes.signals import closeness_to
from memsteward.domain.filters import Filter
from memsteward.domain.relevance import Depth, Scores
from memsteward.features.memories.cache import Entry, whole_texts
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import EmbeddedQuery
from memsteward.models.common import as_time
from memsteward.models.retrieval import Hit

# How many years a date without one can mean.
_YEARS = 7
# Below this, a memory that shares no word with the query is noise.
_LEAST_COSINE = 0.2


@dataclass(frozen=True)
class InForce:
    entries: list[Entry]
    overridden: list[Entry]
    disputed: list[Entry]


def _precedence(entry: Entry) -> tuple[int, int, float]:
    record = entry.head.record
    nearness = ("user", "project", "org").index(record.scope.partition(":")[0])
    # Between two mandatory ones the organisation's comes first: a project cannot opt out of it.
    # An agent's own memory and a common one can share a key, and then the later word holds.
    return (0, -nearness, 0) if record.mandatory else (1, nearness, -record.updated_at)


def in_force(entries: Iterable[Entry]) -> InForce:
    """For one key: mandatory, then the user's, the project's, the organisation's."""
    result = InForce([], [], [])
    taken: set[str] = set()
    for entry in sorted(entries, key=_precedence):
        record = entry.head.record
        if record.disputed:
            result.disputed.append(entry)
        elif record.key in taken and not record.mandatory:
            result.overridden.append(entry)
        else:
            taken.add(record.key)
            result.entries.append(entry)
    return result


def _vectors(entries: Sequence[Entry], embedded: EmbeddedQuery) -> Scores:
    size = len(embedded.vector or ())
    blank = bytes(size)
    packed = b"".join(e.vector if size and e.head.record.vector_model == embedded.model else blank for e in entries)
    matrix = np.frombuffer(packed, np.int8).reshape(len(entries), size).astype(np.float32)
    vectors: Scores = matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1)
    return vectors


def rank(
    call: Call, entries: Sequence[Entry], embedded: EmbeddedQuery, least_cosine: float = _LEAST_COSINE
) -> list[tuple[float, Entry]]:
    """The entries that match, best first, each with its relevance."""
    if not entries:
        return []
    records = [entry.head.record for entry in entries]
    memories = memory_relevance.Memories(
        counts=memory_relevance.word_counts(embedded.text, [entry.terms for entry in entries]),
        lengths=np.array([entry.terms[LENGTH] for entry in entries], np.float32),
        vectors=_vectors(entries, embedded),
        times=np.array([record.holds_from for record in records]),
        # What holds until it is removed does not go stale.
        ages=np.array([call.now - record.life.renewed_at if record.life.seconds else 0 for record in records]),
    )
    years = range(as_time(memories.times.min()).year, as_time(memories.times.max()).year + 1)
    in_period = closeness_to(named_periods(embedded.text, call.now, years[-_YEARS:], embedded.timezone), memories.times)
    ranked = memory_relevance.rank(memories, embedded.vector, embedded.scale, in_period, least_cosine)
    return [(relevance, entries[place]) for place, relevance in ranked]


def admitted(entry: Entry, conditions: Filter) -> bool:
    record = entry.head.record
    return not conditions or conditions.admits(jsontext.loads(record.metadata), record.updated_at)


Ranking = list[tuple[float, Entry]]


def search_memories(
    call: Call,
    entries: Sequence[Entry],
    embedded: EmbeddedQuery,
    depth: Depth,
    conditions: Filter,
    adjust: Callable[[Ranking, list[Entry]], Ranking],
    least_cosine: float = _LEAST_COSINE,
) -> list[Hit]:
    wanted = [entry for entry in entries if admitted(entry, conditions)]
    ranked = adjust(rank(call, wanted, embedded, least_cosine), wanted)
    ranked = [(relevance, entry) for relevance, entry in ranked[: depth.limit] if relevance >= depth.floor]
    hits = []
    for (score, entry), text in zip(ranked, whole_texts(call, [entry for _, entry in ranked]), strict=True):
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
                valid_from=as_time(record.holds_from),
                needs_confirmation=record.needs_confirmation(call.tenant, call.now),
            )
        )
    return hits
