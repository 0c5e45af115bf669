"""Choosing among the memories of a user, a project and the organisation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from memsteward import jsontext
from memsteward.domain import memory_ranking
from memsteward.domain.filters import Filter
from memsteward.features.memories.cache import Entry, whole_texts
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import EmbeddedQuery
from memsteward.models.common import as_time
from memsteward.models.retrieval import Hit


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


def _cosines(entries: Sequence[Entry], embedded: EmbeddedQuery) -> list[float | None]:
    cosines: list[float | None] = [None] * len(entries)
    places = [place for place, entry in enumerate(entries) if entry.head.record.vector_model == embedded.model]
    if embedded.vector is not None and places:
        packed = np.frombuffer(b"".join(entries[place].vector for place in places), np.int8)
        matrix = packed.reshape(len(places), -1).astype(np.float32)
        found = matrix @ np.asarray(embedded.vector, np.float32) / np.maximum(np.linalg.norm(matrix, axis=1), 1)
        for place, cosine in zip(places, found.tolist(), strict=True):
            cosines[place] = cosine
    return cosines


def rank(call: Call, entries: Sequence[Entry], embedded: EmbeddedQuery) -> list[tuple[float, Entry]]:
    """The entries that match, best first."""
    keywords = memory_ranking.bm25(embedded.text, [entry.terms for entry in entries])
    ranked = []
    for score, entry in zip(memory_ranking.fuse(keywords, _cosines(entries, embedded)), entries, strict=True):
        life = entry.head.record.life
        if score > 0:
            # What holds until it is removed does not go stale.
            ranked.append(
                (score * (memory_ranking.freshness(call.now - life.renewed_at) if life.seconds else 1), entry)
            )
    return sorted(ranked, key=lambda pair: (-pair[0], -pair[1].head.record.life.renewed_at))


def search_memories(
    call: Call, entries: Sequence[Entry], embedded: EmbeddedQuery, limit: int, conditions: Filter
) -> list[Hit]:
    if conditions:
        entries = [
            e for e in entries if conditions.admits(jsontext.loads(e.head.record.metadata), e.head.record.updated_at)
        ]
    ranked = rank(call, entries, embedded)[:limit]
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
                metadata=jsontext.loads(record.metadata),
                updated_at=as_time(record.updated_at),
                needs_confirmation=record.needs_confirmation(call.tenant, call.now),
            )
        )
    return hits
