"""The published token estimators. The default errs high, and neither needs a vocabulary."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache

from memsteward.text.close_count import close_count

_RUN_WITH_A_DIGIT = re.compile(r" ?(?<![A-Za-z0-9])([A-Za-z]*[0-9][A-Za-z0-9]*)")
# Up to four letters of a word, or two capitals.
_LETTERS = re.compile(r" ?(?:[a-z]{1,4}|[A-Z](?:[a-z]{1,3}|[A-Z](?![a-z]))?)")
_UP_TO_TWO_BYTES = re.compile("[\x00-\u07ff]+")
_counts_closely = ContextVar("counts_closely", default=False)


@contextmanager
def counting_with(estimator: str) -> Iterator[None]:
    """Everything that is fitted into one budget must be counted alike, so the choice holds for a whole block."""
    before = _counts_closely.set(estimator == "close")
    try:
        yield
    finally:
        _counts_closely.reset(before)


def estimate(text: str) -> int:
    """A text's tokens, as a context's budget counts them. The default, `cautious`, counts like this:

    - Letters cost 1 for every 4, or for every 2 capitals, and one space before a word is free.
    - A run of letters and digits that has a digit costs 1 a character.
    - Any other character costs 1 if it has 1 or 2 bytes of UTF-8, 2 if it has 3, and 4 if it has 4.

    A message costs 4 more than its fields, of which blocks and tool calls count as their JSON. An image costs 1,600,
    and a Converse document that is text costs as that text. Other binary content, or a file given by reference,
    costs 1 for every 16 characters of base64, and at least 1,600.
    """
    if _counts_closely.get():
        return close_count(text)
    between_and_runs = _RUN_WITH_A_DIGIT.split(text)
    rest, words = _LETTERS.subn("", "".join(between_and_runs[::2]))
    tokens = sum(map(len, between_and_runs[1::2])) + words + len(rest)
    if rest.isascii():
        return tokens
    wide = _UP_TO_TWO_BYTES.sub("", rest)
    four_bytes = len(wide.encode(errors="surrogatepass")) - 3 * len(wide)
    return tokens + len(wide) + 2 * four_bytes


def estimate_markup(text: str) -> int:
    """As `estimate`, for a short text such as a tag, which many pieces share."""
    return _remembered(text, _counts_closely.get())


@lru_cache(maxsize=512)
def _remembered(text: str, _counted_closely: bool) -> int:
    return estimate(text)


def shorten(text: str, most_tokens: int) -> str:
    """The text, or as much of its start as fits with an ellipsis."""
    most_characters = most_tokens * 6
    if len(text) <= most_characters and estimate(text) <= most_tokens:
        return text
    text = text[:most_characters]
    while text:
        tokens = estimate(text + "…")
        if tokens <= most_tokens:
            break
        text = text[: min(len(text) - 1, len(text) * most_tokens // tokens)]
    return text.rstrip() + "…"
