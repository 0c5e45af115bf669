"""Ranking keyed memories: BM25 fused with vectors, decayed by the time since each was affirmed."""

import math
from collections import Counter
from collections.abc import Sequence, Set

from memsteward.domain.analysis import LENGTH, query_words

_K1, _B = 1.2, 0.75
_KEYWORD_SHARE = 0.5
# Below this cosine, a memory that shares no word with the query is noise.
_SIMILARITY_FLOOR = 0.15
_HALF_LIFE_SECONDS = 45 * 86_400
# Age can cost this share of a score and no more, so that it never buries the only good match.
_MOST_DECAY = 0.3


def bm25(query: str, documents: Sequence[Counter[str]]) -> list[float]:
    """The documents hold `counted_terms`. A word of the query counts once, in the form that matches best."""
    scores = [0.0] * len(documents)
    lengths = [document[LENGTH] for document in documents]
    mean_length = max(1.0, sum(lengths) / max(1, len(documents)))
    words = query_words(query, lambda term: any(term in document for document in documents))
    wanted = {term for word in words for term in word}
    postings: dict[str, list[int]] = {}
    for place, document in enumerate(documents):
        for term in document.keys() & wanted:
            postings.setdefault(term, []).append(place)
    for word in {frozenset(word.items()): word for word in words}.values():
        places = {place for term in word for place in postings.get(term, ())}
        rarity = math.log(1 + (len(documents) - len(places) + 0.5) / (len(places) + 0.5))
        for place in places:
            count = max(weight * documents[place][term] for term, weight in word.items())
            scores[place] += rarity * count * (_K1 + 1) / (count + _K1 * (1 - _B + _B * lengths[place] / mean_length))
    return scores


def freshness(age_seconds: float) -> float:
    return 1 - _MOST_DECAY * (1 - math.pow(0.5, max(0.0, age_seconds) / _HALF_LIFE_SECONDS))


def fuse(keyword_scores: Sequence[float], cosines: Sequence[float | None]) -> list[float]:
    """Scores from 0 to 1; 0 means no match. A memory that has no vector yet is judged on keywords alone."""
    best_keywords = max(keyword_scores, default=0.0) or 1.0
    # A query that nothing is close to must not have its nearest memory scaled up to a perfect match.
    best_cosine = max([0.5, *(cosine for cosine in cosines if cosine is not None)])
    scores = []
    for keywords, cosine in zip(keyword_scores, cosines, strict=True):
        if cosine is None:
            scores.append(keywords / best_keywords)
        elif keywords or cosine >= _SIMILARITY_FLOOR:
            meaning = max(cosine, 0.0) / best_cosine
            scores.append(_KEYWORD_SHARE * keywords / best_keywords + (1 - _KEYWORD_SHARE) * meaning)
        else:
            scores.append(0.0)
    return scores


def overlap(one: Set[str], other: Set[str]) -> float:
    """Dice's coefficient."""
    return 2 * len(one & other) / (len(one) + len(other)) if one and other else 0.0
