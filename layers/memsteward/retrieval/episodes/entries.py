"""What the index keeps of one turn: hashed terms, sign bits of its vector and a few facts, but no text."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from memsteward.retrieval.packing import term_hashes
from memsteward.text.analysis import analyse
from memsteward.text.terms import terms
from memsteward.version import ANALYSIS_VERSION

# These limits make the largest entry fit in one segment.
MAX_TERMS = 7_000
_MAX_NAME_TERMS = 8
_EMBEDDED_CHARACTERS = 2_000
_QUESTION = re.compile("[?？؟]")
_FIGURE = re.compile(r"\d")
_TIME_WORDS = """yesterday today tonight tomorrow ago last next week weekend month year recently monday
    tuesday wednesday thursday friday saturday sunday january february march april june july august september
    october november december"""
_TIME_TERMS = frozenset([*terms(_TIME_WORDS), *"昨年月週周曜", "今日", "今天", "明日", "明天"])
# The name of an episode in the index, and the seq of one of its turns.
TurnPlace = tuple[str, int]


class Speaker(NamedTuple):
    role: str
    name_terms: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class TurnEntry:
    # Names one incarnation of an episode.
    episode: str
    seq: int
    time: float
    speaker: Speaker
    length: int
    asks: bool
    tells_time: bool
    has_figure: bool
    # How often each hashed term occurs.
    counts: dict[int, int]
    # Opaque to the ranking; lets a filter run before any turn is read.
    label: str = ""
    # Sign bits from the segment's model; empty until the turn is embedded.
    vector: bytes = b""
    # The `ANALYSIS_VERSION` that made its terms.
    analysis: int = ANALYSIS_VERSION

    @property
    def place(self) -> TurnPlace:
        return self.episode, self.seq


def entry_for(
    episode: str, seq: int, text: str, *, time: float, role: str, name: str | None = None, label: str = ""
) -> TurnEntry:
    found = analyse(text)
    words, counts = found.words, Counter(term_hashes(found.terms))
    # One character of a Chinese or Japanese name is too common to stand for it.
    name_terms = [term for term in terms(name or "") if len(term) > 1][:_MAX_NAME_TERMS]
    return TurnEntry(
        episode=episode,
        seq=seq,
        time=time,
        speaker=Speaker(role, tuple(term_hashes(name_terms))),
        length=len(words),
        asks=bool(_QUESTION.search(text[-200:])),
        tells_time=not _TIME_TERMS.isdisjoint(words),
        has_figure=bool(_FIGURE.search(text)),
        counts={term: min(count, 255) for term, count in list(counts.items())[:MAX_TERMS]},
        label=label,
    )


def embedded_part(text: str) -> str:
    """Only a turn's opening gets a vector; keywords cover the rest."""
    return text.strip()[:_EMBEDDED_CHARACTERS]
