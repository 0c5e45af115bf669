"""Comparing texts by their terms."""

import math
from collections import Counter
from collections.abc import Sequence, Set

from memsteward.domain.analysis import LENGTH, query_words

_K1, _B = 1.2, 0.75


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


def overlap(one: Set[str], other: Set[str]) -> float:
    """Dice's coefficient."""
    return 2 * len(one & other) / (len(one) + len(other)) if one and other else 0.0
