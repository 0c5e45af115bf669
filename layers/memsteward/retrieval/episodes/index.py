"""One user's archived turns as arrays, in conversation order. Immutable, so threads can share it."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memsteward.retrieval import bm25
from memsteward.retrieval.arrays import Mask, Scores
from memsteward.retrieval.episodes.segments import ROW, TurnSegment, numbered
from memsteward.retrieval.packing import term_hashes
from memsteward.retrieval.sign_vectors import SignVectors
from memsteward.text.analysis import QueryWord

# The turns that hold a term, and BM25's weight for its frequency in each.
Occurrences = tuple[NDArray[np.int32], Scores]

# BM25's parameters, fitted on conversations.
_K1, _B = 0.9, 0.85
# A longer silence starts a new sitting of the same conversation.
_SITTING_GAP = 6 * 3600
# At this mean number of terms in a turn, a conversation is halfway between chat and essays.
_CHAT_LENGTH = 40
# Pulls the averages of a short conversation towards the user's overall ones, as this many turns would.
_PRIOR_TURNS = 10
_MOST_WORDINESS = 1.5
# How much of a term's weight reaches the turn this far after it, and the one this far before it.
_REACH = {1: (0.8, 0.6), 2: (0.6, 0.4)}
_YEAR = 365.25 * 86_400


class EpisodeIndex:
    def __init__(self, segments: Sequence[TurnSegment]) -> None:
        episodes = numbered(name for segment in segments for name in segment.episodes)
        speakers = numbered(speaker for segment in segments for speaker in segment.speakers)
        labels = numbered(label for segment in segments for label in segment.labels)
        self.episodes, self.speakers, self.labels = list(episodes), list(speakers), list(labels)
        parts = [segment.rows.copy() for segment in segments]
        for part, segment in zip(parts, segments, strict=True):
            part["episode"] = np.array([episodes[name] for name in segment.episodes])[part["episode"]]
            part["speaker"] = np.array([speakers[who] for who in segment.speakers])[part["speaker"]]
            part["label"] = np.array([labels[label] for label in segment.labels])[part["label"]]
        stored = np.concatenate(parts, dtype=ROW)
        order = np.lexsort((stored["seq"], stored["episode"]))
        rows, place = stored[order], np.argsort(order)

        self.size = len(rows)
        self.episode, self.speaker, self.label, self.seq = (
            rows[column].astype(np.intp) for column in ("episode", "speaker", "label", "seq")
        )
        self.time: NDArray[np.float64] = rows["time"].copy()
        self.asks, self.tells_time, self.has_figure = (
            rows[column].copy() for column in ("asks", "tells_time", "has_figure")
        )
        self.length: Scores = rows["length"].astype(np.float32)
        latest = 1970 + int(self.time.max() // _YEAR)
        # The years that a date without one can mean.
        self.years = range(latest - 5, latest + 2)
        self._index_terms(segments, np.repeat(place, stored["terms"]))
        self.vectors = _vectors_by_model(segments, place)
        self._describe_conversations()

    def postings(self, terms: Sequence[int]) -> list[Occurrences]:
        keys = np.array(terms, np.uint32)
        starts, ends = self._terms.searchsorted(keys).tolist(), self._terms.searchsorted(keys, "right").tolist()
        return [(self._holders[span], self._impacts[span]) for span in map(slice, starts, ends)]

    def holds(self, term: str) -> bool:
        (key,) = term_hashes([term])
        terms = self._terms.data
        place = bisect_left(terms, key)
        return place < len(terms) and terms[place] == key

    def matches(self, words: Sequence[QueryWord]) -> list[Occurrences]:
        """Like `postings`, for the words of a query: each turn counts once, in the form that matches best."""
        found = iter(self.postings(term_hashes(term for word in words for term in word)))
        return [self._best_form([(weight, next(found)) for weight in word.values()]) for word in words]

    def _best_form(self, forms: Sequence[tuple[float, Occurrences]]) -> Occurrences:
        held = [(weight, (holders, impacts)) for weight, (holders, impacts) in forms if len(holders)]
        if len(held) <= 1:
            weight, (holders, impacts) = (held or forms)[0]
            return holders, weight * impacts
        best = np.zeros(self.size, np.float32)
        for weight, (holders, impacts) in held:
            best[holders] = np.maximum(best[holders], weight * impacts)
        holders = np.flatnonzero(best).astype(np.int32)
        return holders, best[holders]

    def _index_terms(self, segments: Sequence[TurnSegment], holders: NDArray[np.intp]) -> None:
        # Sorting one packed word for each posting is several times faster than sorting by a key.
        packed = np.concatenate([segment.terms for segment in segments]).astype(np.uint64) << 32
        packed |= holders.astype(np.uint64) << 8
        packed |= np.concatenate([segment.counts for segment in segments])
        packed.sort()
        self._terms = (packed >> 32).astype(np.uint32)
        self._holders = (packed.astype(np.uint32) >> 8).astype(np.int32)
        counts = packed.astype(np.uint8).astype(np.float32)
        dampings = bm25.damping(self.length / max(float(self.length.mean()), 1), _K1, _B)
        self._impacts = bm25.saturation(counts, dampings[self._holders])

    def _describe_conversations(self) -> None:
        # For each distance, whether a turn and the one that far after it belong together.
        together = {gap: self.episode[gap:] == self.episode[:-gap] for gap in _REACH}
        self.reach = [
            (gap, together[gap] * np.float32(forward), together[gap] * np.float32(backward))
            for gap, (forward, backward) in _REACH.items()
        ]
        opens = np.concatenate([[True], ~together[1] | (np.abs(np.diff(self.time)) > _SITTING_GAP)])
        self.sitting_starts = np.flatnonzero(opens)
        self.sitting = np.cumsum(opens) - 1
        self.opening: Scores = (1 / (1 + np.arange(self.size) - self.sitting_starts[self.sitting])).astype("f4")

        usual = self._usual_length(np.ones(self.size, np.bool_))
        # Near 1 in a chat, whose turns need each other to make sense, and near 0 where each turn stands alone.
        chattiness = 1 / (1 + (usual / _CHAT_LENGTH) ** 2)
        self.substance: Scores = (np.log1p(self.length) - np.log1p(usual)) * chattiness
        # For each turn but the last, how far the next one counts as its answer.
        self.answered: Scores = self.asks[:-1] * together[1] * chattiness[1:]
        # How much longer than the user this turn's role usually speaks, as a logarithm.
        self.wordiness: Scores = np.zeros(self.size, np.float32)
        roles = np.array([speaker.role for speaker in self.speakers])
        by_user = self._usual_length((roles == "user")[self.speaker]) + _CHAT_LENGTH / 4
        for role in set(roles) - {"user"}:
            spoke = (roles == role)[self.speaker]
            ratio = (self._usual_length(spoke) + _CHAT_LENGTH / 4) / by_user
            self.wordiness[spoke] = np.log(ratio).clip(0, _MOST_WORDINESS)[spoke]

    def _usual_length(self, among: Mask) -> Scores:
        """For each turn, the mean length of the turns `among` in its episode."""
        overall = (self.length[among] if among.any() else self.length).mean()
        total = np.bincount(self.episode, self.length * among) + _PRIOR_TURNS * overall
        means = total / (np.bincount(self.episode, among) + _PRIOR_TURNS)
        return np.asarray(means[self.episode], np.float32)


def _vectors_by_model(segments: Sequence[TurnSegment], place: NDArray[np.intp]) -> dict[str, SignVectors]:
    found: dict[str, list[tuple[NDArray[np.uint8], NDArray[np.intp]]]] = {}
    start = 0
    for segment in segments:
        turns = place[start : start + len(segment.rows)]
        start += len(segment.rows)
        if segment.model:
            owners = turns[segment.rows["embedded"]]
            found.setdefault(segment.model, []).append((segment.vectors, owners))
    return {
        model: SignVectors(np.concatenate([bits for bits, _ in parts]), np.concatenate([o for _, o in parts]))
        for model, parts in found.items()
    }
