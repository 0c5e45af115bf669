"""Ranking memories. It needs their term counts, vectors and times, and never their text."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memsteward.domain import relevance
from memsteward.domain.analysis import query_words
from memsteward.domain.relevance import Scores

_K1, _B = 1.2, 0.75
_MOST_QUERY_WORDS = 64
# Beside the cosine, which counts once.
_WORDS_WEIGHT, _COMPANY_WEIGHT, _SITTING_WEIGHT, _DATE_WEIGHT = 0.5, 0.3, 0.3, 0.25
# What all of a user's memories have in common is trusted half once there are this many.
_FEW_MEMORIES = 20
# Memories that date from within this long of each other were told in one sitting.
_SITTING_GAP = 3600
_HALF_LIFE_SECONDS = 45 * 86_400
# Age can cost this share of a score and no more, so that it never buries the only good match.
_MOST_DECAY = 0.3


class Memories(NamedTuple):
    """Each array has one place for each memory."""

    # A row for each word of the query: how often each memory holds it.
    counts: Scores
    # In words.
    lengths: Scores
    # Unit vectors of the query's model, and zeros for a memory that has none.
    vectors: Scores
    # From when each holds.
    times: Scores
    # Seconds since each was affirmed; 0 for one that does not go stale.
    ages: Scores


def word_counts(query: str, documents: Sequence[Counter[str]]) -> Scores:
    """`Memories.counts`. A word counts in the form that matches best."""
    words = query_words(query, lambda term: any(term in document for document in documents))
    words = list({frozenset(word.items()): word for word in words}.values())
    forms: dict[str, list[tuple[int, float]]] = {}
    for row, word in enumerate(words):
        for term, weight in word.items():
            forms.setdefault(term, []).append((row, weight))
    counts = np.zeros((len(words), len(documents)), np.float32)
    for place, document in enumerate(documents):
        for term in document.keys() & forms.keys():
            for row, weight in forms[term]:
                counts[row, place] = max(counts[row, place], weight * document[term])
    return counts


def rank(
    memories: Memories, vector: Sequence[float] | None, scale: float, in_period: Scores | None, least_cosine: float
) -> list[tuple[int, float]]:
    """The place and relevance of each memory that matches at all, best first.

    `in_period` says, from 0 to 1, how close each lies to a date that the query names.
    """
    size = len(memories.lengths)
    holders = np.count_nonzero(memories.counts, axis=1)
    told = np.array([relevance.information(count, size) for count in holders.tolist()], np.float32)
    rows = [row for row in np.argsort(holders, kind="stable").tolist() if holders[row]][:_MOST_QUERY_WORDS]
    counts = memories.counts[rows]
    covered = relevance.coverage(told[rows] @ np.minimum(counts, 1), float(told.sum()), memories.lengths, size)
    cosines = relevance.cosine_from_words(covered)
    meaning = cosines.copy()
    if vector is not None and (embedded := memories.vectors.any(axis=1)).any():
        query, vectors = np.asarray(vector, np.float32) * scale, memories.vectors[embedded]
        cosines[embedded] = vectors @ query
        meaning[embedded] = _meaning(vectors, query, counts[:, embedded] > 0, told[rows], scale)

    damping = _K1 * (1 - _B + _B * memories.lengths / max(float(memories.lengths.mean()), 1))
    bm25 = told[rows] @ (counts * (_K1 + 1) / (counts + damping)) / max(float(told.sum()), 1e-9)
    scores = meaning + _WORDS_WEIGHT * (bm25 + covered) / 2
    scores += _SITTING_WEIGHT * _best_of_sitting(scores, memories.times)
    decay = _MOST_DECAY * (1 - 0.5 ** (memories.ages.clip(0) / _HALF_LIFE_SECONDS))
    scores -= decay * scores.clip(0)
    matches = relevance.match(cosines, covered)
    if in_period is not None:
        scores += _DATE_WEIGHT * in_period
        matches += _DATE_WEIGHT * in_period

    # The plain match says how relevant the best, the second best and so on are. The finer score says which they are.
    relevances = relevance.relevance(matches, size)
    # Age alone takes nothing below the floor.
    relevances -= decay * (relevances - relevance.FLOOR).clip(0)
    found = np.flatnonzero((relevances > 0) & ((covered > 0) | (matches >= least_cosine)))
    order = found[np.lexsort((-memories.times[found], -scores[found]))]
    return list(zip(order.tolist(), np.sort(relevances[found])[::-1].tolist(), strict=True))


def _meaning(vectors: Scores, query: Scores, holds: NDArray[np.bool_], told: Scores, scale: float) -> Scores:
    """Cosines without what all the memories share, and closeness to the company that the query's words keep."""
    trust = len(vectors) / (len(vectors) + _FEW_MEMORIES)
    mean = vectors.mean(axis=0)
    common = _unit(mean)
    distinct = vectors - trust * np.outer(vectors @ common, common)
    cosines = distinct @ (query - trust * (query @ common) * common) / np.linalg.norm(distinct, axis=1)
    # A word means what the memories that hold it are about, which also finds those that put it another way.
    company = _unit((told / (holds.sum(axis=1) + 1)) @ holds @ (vectors - mean))
    meaning: Scores = cosines + _COMPANY_WEIGHT * trust * scale * ((vectors - mean) @ company)
    return meaning


def _best_of_sitting(scores: Scores, times: Scores) -> Scores:
    order = np.argsort(times, kind="stable")
    opens = np.concatenate([[True], np.diff(times[order]) > _SITTING_GAP])
    best = np.empty_like(scores)
    best[order] = np.maximum.reduceat(scores[order], np.flatnonzero(opens))[np.cumsum(opens) - 1]
    return best


def _unit(vector: Scores) -> Scores:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)
