"""Ranking memories and store items. It needs their term counts, vectors and times, and never their text."""

from typing import NamedTuple

import numpy as np

from memsteward.retrieval import bm25, relevance
from memsteward.retrieval.arrays import Mask, Places, Scores, unit
from memsteward.retrieval.index.matching import Indexed, Vectors, Words, rarest_words
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.retrieval.sign_vectors import SIGN_COSINE

# Below this, a memory that shares no word with the query is noise.
LEAST_COSINE = 0.2
# The cosine has a weight of 1.
_WORDS_WEIGHT = 0.5
_TOPIC_WEIGHT = 0.3
_SITTING_WEIGHT = 0.3
_DATE_WEIGHT = 0.25
# With this many memories, half of the direction that they all share is taken out of their vectors.
_FEW_MEMORIES = 20
# Memories that date from within this long of each other were told in one sitting.
_SITTING_GAP = 3600
_HALF_LIFE_SECONDS = 45 * 86_400
# Age can cost this share of a score and no more, so that it never buries the only good match.
_MOST_DECAY = 0.3
_ROUNDING = 1e-5


class Times(NamedTuple):
    """Each array has a value for each memory."""

    holds_from: Scores
    # Seconds since it was affirmed, or 0 if it does not go stale.
    ages: Scores
    # From 0 to 1, how close it lies to a date that the query names.
    in_period: Scores


class Ranking(NamedTuple):
    """The memories that match at all, best first."""

    places: Places
    relevances: Scores
    # Every memory, whether it matches or not, by its closeness in meaning.
    nearest: Places


def rank(rows: Indexed, query: EmbeddedQuery, times: Times, least_cosine: float = LEAST_COSINE) -> Ranking:
    """There is at least one row, and the rows are analysed."""
    words = rarest_words(query.text, rows)
    weights, covered, by_words = _keywords(words, rows.lengths.astype(np.float32))
    by_date = _DATE_WEIGHT * times.in_period

    cosines = relevance.cosine_from_words(covered)
    meaning = cosines.copy()
    has_vector = rows.where("model", lambda model: model == query.model)
    if query.vector is not None and has_vector.any():
        vectors = Vectors(rows[has_vector], len(query.vector), query.sign_scale / query.scale)
        direction = np.asarray(query.vector, np.float32) * query.scale
        estimates = vectors.cosines(direction)
        vectors.rescore(estimates + (by_words + by_date)[has_vector])
        own_cosines = vectors.corrected(estimates, direction)
        cosines[has_vector] = own_cosines
        topic_weights = _topic_weights(words, weights, has_vector)
        meaning[has_vector] = _meaning(vectors, direction, own_cosines, topic_weights, query.scale)

    scores: Scores = meaning + by_words
    scores += _SITTING_WEIGHT * _best_of_sitting(scores, times.holds_from)
    decay = _MOST_DECAY * (1 - 0.5 ** (times.ages.clip(0) / _HALF_LIFE_SECONDS))
    scores -= decay * scores.clip(0)
    scores += by_date

    matches = relevance.match(cosines, covered) + by_date
    relevances = relevance.relevance(matches, len(rows))
    # Age alone takes nothing below the floor.
    relevances -= decay * (relevances - relevance.FLOOR).clip(0)
    is_related = (covered > 0) | (matches >= least_cosine)
    found = np.flatnonzero(is_related & (relevances > 0))
    # The scores order better, but only the relevances have a fixed scale. So the nth score gets the nth relevance.
    order = found[np.lexsort((-times.holds_from[found], -scores[found]))]
    return Ranking(order, np.sort(relevances[found])[::-1], np.argsort(-cosines, kind="stable"))


def _keywords(words: Words, lengths: Scores) -> tuple[Scores, Scores, Scores]:
    """The weights of the query's rarest words, and for each memory its coverage and its keyword score."""
    size = len(lengths)
    all_weights = np.array([relevance.information(count, size) for count in words.holders.tolist()], np.float32)
    weights = all_weights[words.rarest]
    total = float(all_weights.sum())
    covered = relevance.coverage(weights @ np.minimum(words.counts, 1), total, lengths, size)
    dampings = bm25.damping(lengths / max(float(lengths.mean()), 1))
    # This is 1 for a memory of the mean length that has each word once.
    scaled_bm25 = (bm25.K1 + 1) * weights @ bm25.saturation(words.counts, dampings) / max(total, 1e-9)
    return weights, covered, _WORDS_WEIGHT * (scaled_bm25 + covered) / 2


def _topic_weights(words: Words, weights: Scores, has_vector: Mask) -> Scores:
    """Each word's weight, shared out among the memories that hold the word and have a vector."""
    holds = words.counts[:, has_vector] > 0
    shares: Scores = (weights / (holds.sum(axis=1) + 1)).astype(np.float32) @ holds
    return shares


def _meaning(vectors: Vectors, query: Scores, cosines: Scores, topic_weights: Scores, scale: float) -> Scores:
    """The cosines without the direction that all the memories share, plus closeness to the query's topic."""
    trust = len(vectors) / (len(vectors) + _FEW_MEMORIES)
    mean = vectors.mean()
    common = unit(mean)
    # Signs overstate how near a vector is to their own mean, and near 1 the division below multiplies that error.
    largest_share = 1 if vectors.is_exact else SIGN_COSINE
    shares = vectors.products(common).clip(-1, largest_share).astype(np.float64)
    # Taking `trust` of the common direction out of two vectors takes this much of it out of their product.
    removed = 2 * trust - trust**2
    meaning: Scores = (cosines - removed * float(query @ common) * shares) / np.sqrt(1 - removed * shares**2)
    if topic_weights.any():
        # The topic is the mean of the memories that hold the query's words. It finds those that use other words.
        offset = vectors.mean(topic_weights) - mean
        if np.linalg.norm(offset) > _ROUNDING:
            topic = unit(offset)
            meaning += _TOPIC_WEIGHT * trust * scale * (vectors.products(topic) - float(mean @ topic))
    return meaning


def _best_of_sitting(scores: Scores, times: Scores) -> Scores:
    order = np.argsort(times, kind="stable")
    opens_sitting = np.concatenate([[True], np.diff(times[order]) > _SITTING_GAP])
    sittings = np.cumsum(opens_sitting) - 1
    best = np.empty_like(scores)
    best[order] = np.maximum.reduceat(scores[order], np.flatnonzero(opens_sitting))[sittings]
    return best
