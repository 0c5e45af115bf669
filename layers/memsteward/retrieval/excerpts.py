"""The part of a long text that bears on a query."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Set

from memsteward.text import sentences
from memsteward.text.analysis import analyse, language_of, languages_of
from memsteward.text.tokens import estimate

# No excerpt is shorter, and so no shorter text is ever cut.
LEAST_TOKENS = 100
# Cutting is not worth it for less than this gain.
_WORTHWHILE = 1.25
_SAMPLE_SENTENCES = 5
# A sentence with fewer characters is joined to the next.
_SHORT_SENTENCE = 20
# A long sentence is cut at spaces, so that an excerpt can be smaller than it.
_PIECE = re.compile(r".{1,160}\Z|.{20,160}\s|.{1,80}", re.DOTALL)


def excerpt(text: str, wanted: Set[str], tokens: int) -> str:
    """The text if it is short, or else whole sentences of about `tokens` around the `wanted` terms.

    A text without those terms was found by its vector. That is made from its opening, so the opening is returned.
    """
    tokens = max(tokens, LEAST_TOKENS)
    # No character costs more than four tokens, or one in ASCII, so a short text need not be counted.
    if len(text) * (1 if text.isascii() else 4) <= tokens * _WORTHWHILE:
        return text
    whole = estimate(text)
    if whole <= tokens * _WORTHWHILE:
        return text
    starts, ends = zip(*_pieces(text), strict=True)
    final = len(ends) - 1
    width = len(text) * tokens // whole
    # For each first piece of a window, its last one, until a window reaches the text's end.
    lasts = [min(bisect_left(ends, start + width), final) for start in starts]
    del lasts[lasts.index(final) + 1 :]
    pieces = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    first = _best_window(_held(wanted, pieces), lasts)
    last = lasts[first]

    def window(first: int, last: int) -> str:
        return text[starts[first] : ends[last]].strip()

    # The width assumed that tokens are spread evenly, so the window is now fitted by counting them.
    while last > first and estimate(window(first, last - 1)) >= tokens * _WORTHWHILE:
        last -= 1
    while last < final and estimate(window(first, last)) < tokens:
        last += 1
    while first > 0 and estimate(window(first, last)) < tokens:
        first -= 1
    opening = "… " if first > 0 else ""
    closing = " …" if last < final else ""
    return opening + window(first, last) + closing


def _pieces(text: str) -> list[tuple[int, int]]:
    """The spans that an excerpt is made of: sentences, with the short ones joined and the long ones cut."""
    pieces: list[tuple[int, int]] = []
    start = end = 0
    for sentence in sentences.slices(text):
        end += len(sentence)
        if end - start > _SHORT_SENTENCE or end == len(text):
            pieces += [piece.span() for piece in _PIECE.finditer(text, start, end)]
            start = end
    return pieces


def _held(wanted: Set[str], pieces: list[str]) -> list[Set[str]]:
    """The wanted terms in each sentence."""
    language = languages_of("".join(pieces[:_SAMPLE_SENTENCES]))
    # Analysis is the main cost of a context, and most sentences do not even hold the beginning of a wanted word.
    beginnings = {term[: min(4, max(2, len(term) - 1))] for term in wanted if not language_of(term)}
    hint = re.compile("|".join([r"[^\x00-\x7f]", *map(re.escape, sorted(beginnings))]))
    return [wanted & set(analyse(text, language).terms if hint.search(text.lower()) else ()) for text in pieces]


def _best_window(held: list[Set[str]], lasts: list[int]) -> int:
    spread = Counter(term for sentence in held for term in sentence)
    if not spread:
        return 0
    weights = {term: math.log(1 + len(held) / count) for term, count in spread.items()}
    # Words that meet in one sentence count for more than the same words apart.
    together = [sum(weights[term] for term in sorted(sentence)) for sentence in held]
    scores = []
    for first, last in enumerate(lasts):
        in_window = set().union(*held[first : last + 1])
        score = sum(weights[term] for term in in_window) + max(together[first : last + 1])
        scores.append(round(score, 6))
    best = end = scores.index(max(scores))
    while end + 1 < len(scores) and scores[end + 1] == scores[best]:
        end += 1
    # Among equal windows, take one with the match near its start, because an answer tends to follow the match.
    return 0 if best == 0 else end - (end - best) // 4
