"""Whether a turn says nothing that a memory does not."""

from collections.abc import Sequence

from memsteward.text.small_talk import COURTESIES
from memsteward.text.terms import terms

# What people put around a statement, and what a memory calls its subject.
_FRAMING = frozenset(terms(" ".join([*COURTESIES, "remember note keep mind way btw fyi actually really know user"])))
# A memory that was learnt from a turn may put this share of the turn in other words.
_REWORDED = 0.25


def content_terms(text: str) -> list[str]:
    return [term for term in terms(text) if term not in _FRAMING]


def restates(turn: Sequence[str], memory: Sequence[str], key: Sequence[str], *, cited: bool) -> bool:
    """All are `content_terms`. Their order can change the meaning, so it counts unless the memory cites the turn."""
    if not memory:
        return False
    if cited:
        return sum(term not in memory and term not in key for term in turn) <= _REWORDED * len(turn)
    return [term for term in turn if term in memory or term not in key] == list(memory)
