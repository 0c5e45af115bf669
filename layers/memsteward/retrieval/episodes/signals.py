"""The evidence that each turn answers a query, one array for each kind of evidence.

- keywords: BM25 over stemmed words.
- meaning: similarity to the turn's vector. Keywords stand in for a turn without one.
- nearby: the query's words within two turns, each counted once.
- answers: following a question that matches. It fades as the conversation's turns get longer.
- sitting: sharing a stretch of conversation with a good match.
- opening, substance: coming early in a sitting; in a chat, being longer than the usual turn.
- speaker: being spoken by someone whose name is in the query.
- wordiness: counts against a role that speaks far longer than the user, unless the query asks what "you" said.
- tells_time: holding a word such as "yesterday", when the query asks when.
- date: falling in or just after a period that the query names.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memsteward.retrieval import bm25, relevance
from memsteward.retrieval.arrays import Mask, Scores
from memsteward.retrieval.episodes.index import EpisodeIndex
from memsteward.retrieval.packing import term_hashes
from memsteward.retrieval.periods import closeness_to
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.text.analysis import QueryWord, query_words
from memsteward.text.dates import named_periods

_MOST_QUERY_TERMS = 32
_NOISE_COSINE = 0.15
# A query that names one of the speakers is about these conversations, and counts as this much better a match.
_NAMED_SPEAKER = 0.1
# And so does one that names a period in which something was said.
_NAMED_PERIOD = 0.25
# A handful of turns has no meaningful average cosine, so this many unrelated ones are counted in.
_UNRELATED_TURNS = 5
# Keeps the best of many unrelated turns from being scaled up to a match.
_LEAST_SPREAD = 0.25
_ASKS_WHEN = re.compile(
    r"^\W*when\b|\bwhen (?:did|was|is|will)\b|\bhow long\b|\b(?:what|which) (?:date|year|month|day)\b"
    r"|\bhow many (?:days|weeks|months|years)\b|いつ|什么时候|什麼時候|何时|언제",
    re.IGNORECASE,
)
_ASKS_WHAT_YOU_SAID = re.compile(
    r"\b(?:did|have|had) you\b|\byou (?:\w+[^e\W]ed|said|told|gave|wrote)\b|你说|你說|あなたが", re.IGNORECASE
)


class TurnSignals(NamedTuple):
    signals: dict[str, Scores | Mask]
    # Keywords and meaning of the turn itself, from 0 to 1.
    match: Scores
    # The turns that anything links to the query.
    related: Mask
    # The turns that hold every term of the query.
    complete: Mask
    # How well each turn matches in absolute terms, as `relevance.match` measures it.
    strength: Scores


class _Keywords(NamedTuple):
    own: Scores
    nearby: Scores
    # The share of the query's information that each turn holds.
    coverage: Scores
    complete: Mask


class _Meaning(NamedTuple):
    # The average turn is at 0 and the best at 1.
    similarity: Scores
    # A similarity up to this is no reason to return a turn.
    noise: float
    # On the calibrated scale, and from its words for a turn without a vector.
    cosines: Scores


def gather(index: EpisodeIndex, query: EmbeddedQuery, now: float, present: Mask) -> TurnSignals:
    """Turns that are not `present` lend nothing to their neighbours."""
    words = {term_hashes(word)[0]: word for word in query_words(query.text, index.holds)}
    wanted = set(words)
    named = [len(wanted.intersection(name)) / len(name) if name else 0 for _, name in index.speakers]
    names = [name for (_, name), share in zip(index.speakers, named, strict=True) if share == 1]
    # A speaker's name is mostly in the other side's turns, so it selects a speaker and is no keyword.
    keywords = _keywords(index, [words[term] for term in sorted(wanted.difference(*names) or wanted)], present)
    meaning, noise, cosines = _meaning(index, query, keywords, present)
    strength = relevance.match(cosines, keywords.coverage)
    match = (keywords.own + np.maximum(meaning, 0)) / 2
    answers = np.zeros(index.size, np.float32)
    answers[1:] = match[:-1] * index.answered
    signals: dict[str, Scores | Mask] = {
        "keywords": keywords.own,
        "meaning": meaning,
        "nearby": keywords.nearby,
        "answers": answers,
        "sitting": np.maximum.reduceat(match, index.sitting_starts)[index.sitting],
        "opening": index.opening,
        "substance": index.substance,
    }
    related = (keywords.nearby > 0) | (meaning > noise)
    if any(named):
        signals["speaker"] = np.array(named, np.float32)[index.speaker]
        is_named = signals["speaker"] == 1
        related |= is_named
        strength += np.float32(_NAMED_SPEAKER) * is_named
    if not _ASKS_WHAT_YOU_SAID.search(query.text):
        signals["wordiness"] = index.wordiness
    if _ASKS_WHEN.search(query.text):
        signals["tells_time"] = index.tells_time
    periods = named_periods(query.text, now, index.years, query.timezone)
    if periods:
        closeness = closeness_to(periods, index.time)
        signals["date"] = closeness
        related |= closeness == 1
        strength += _NAMED_PERIOD * closeness
    return TurnSignals(signals, match, related, keywords.complete, strength)


def _keywords(index: EpisodeIndex, words: Sequence[QueryWord], present: Mask) -> _Keywords:
    postings = index.matches(words)
    known = [(holders, impacts) for holders, impacts in postings if len(holders)]
    found = sorted(known, key=lambda occurrences: len(occurrences[0]))[:_MOST_QUERY_TERMS]
    weights = np.zeros((len(found), index.size), np.float32)
    for row, (holders, impacts) in zip(weights, found, strict=True):
        row[holders] = impacts
    weights *= present
    rarity = np.array([bm25.rarity(len(holders), index.size) for holders, _ in found], np.float32)
    # Each term counts once, where it is closest: a question and its answer together can hold them all.
    spread = weights.copy()
    for gap, forward, backward in index.reach:
        np.maximum(spread[:, gap:], weights[:, :-gap] * forward, out=spread[:, gap:])
        np.maximum(spread[:, :-gap], weights[:, gap:] * backward, out=spread[:, :-gap])
    information = [relevance.information(len(holders), index.size) for holders, _ in found]
    unknown = len(postings) - len(known)
    total = sum(information) + unknown * relevance.information(0, index.size)
    held = np.array(information, np.float32) @ np.sign(weights)
    coverage = relevance.coverage(held, total, index.length, index.size)
    return _Keywords(_scaled(rarity @ weights), _scaled(rarity @ spread), coverage, held > 0.999 * total)


def _meaning(index: EpisodeIndex, query: EmbeddedQuery, keywords: _Keywords, present: Mask) -> _Meaning:
    """Keywords stand in for a turn without a vector, so a new turn is not buried under embedded ones."""
    vectors = index.vectors.get(query.model or "")
    of_every_turn = relevance.cosine_from_words(keywords.coverage)
    if vectors is None or query.vector is None:
        return _Meaning(keywords.own, 0, of_every_turn)
    cosines = vectors.cosines(query.vector) * query.sign_scale
    of_every_turn[vectors.embedded] = cosines
    best = max(0.0, float((cosines * present[vectors.embedded]).max()))
    average = float(cosines.sum()) / (len(cosines) + _UNRELATED_TURNS)
    spread = max(best - average, _LEAST_SPREAD)
    similarity = keywords.own.copy()
    similarity[vectors.embedded] = (cosines - average) / spread
    return _Meaning(similarity * present, max(0.0, (_NOISE_COSINE - average) / spread), of_every_turn)


def _scaled(scores: Scores) -> Scores:
    return scores / max(float(scores.max()), 1e-9)
