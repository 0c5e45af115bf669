"""A PDF's running headers, footers and page numbers, which would otherwise interrupt its text on every page."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from memsteward.readers.pdf_text import joined, lines
from memsteward.readers.pdf_words import Word

# Of the page's height.
_MARGIN_SHARE = 0.15
_MOST_LINES = 3
# Front matter is seldom longer, so a number further from the page's is something else, such as an invoice's.
_MOST_OFFSET = 40
_NUMBER = re.compile(r"(?<![\d.,])\d{1,4}(?![\d.,])")


def _set_apart(from_edge: Sequence[list[Word]]) -> Sequence[list[Word]]:
    """The lines before the first wide gap, if that comes soon."""
    for count, (line, following) in enumerate(pairwise(from_edge[: _MOST_LINES + 1]), 1):
        if abs(following[0].middle - line[0].middle) > 2 * line[0].size:
            return from_edge[:count]
    return []


def _forms(text: str, page: int) -> Iterator[str]:
    """The text, and the same with each number that could be the page's replaced by its distance from that."""
    yield text
    for found in _NUMBER.finditer(text):
        if abs(offset := int(found[0]) - page) <= _MOST_OFFSET:
            yield f"{text[: found.start()]}\0{offset}{text[found.end() :]}"


class Margins:
    """Give it the pages in order. A line is kept where it first stands, since it may say what the text does not."""

    def __init__(self) -> None:
        self._seen: set[tuple[int, str]] = set()

    def repeated(self, words: Sequence[Word], page: int, height: float, body_size: float) -> set[Word]:
        ordered = sorted(lines(words), key=lambda line: line[0].middle)
        outer = [*_set_apart(ordered), *_set_apart(ordered[::-1])]
        found: set[Word] = set()
        seen = set()
        for line in outer:
            middle, text = line[0].middle, joined(line)
            if min(middle, height - middle) < _MARGIN_SHARE * height and line[0].size <= 1.15 * body_size:
                forms = {(round(middle), form) for form in _forms(text, page)}
                if text == str(page) or not forms.isdisjoint(self._seen):
                    found.update(line)
                seen |= forms
        self._seen |= seen
        return found
