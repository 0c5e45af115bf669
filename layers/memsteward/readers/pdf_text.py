"""A PDF's words to lines, paragraphs and headings."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

from memsteward.readers.document import as_plain_text
from memsteward.readers.pdf_words import BREAK_HYPHEN, Word, bounds, gap

LIST_MARK = re.compile(r"[-–•◦▪■●○·*o✓☐☒]|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{1,4})[.)]|\d+(?:\.\d+)+\.?|\[\d+\]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")
_BROKEN_WORD = re.compile(rf"(?<!\w)(\w*+){BREAK_HYPHEN}(?=(\w*))")
_MOST_HEADING_WORDS = 20
# English writes a word and a long one as two, unless the first is one of these or the second only an ending.
_PARTICLES = re.compile(r"under|over|with|there|where|here|counter|after|through|inter|super|multi|back|down|some")
_ENDING = re.compile(r"ati|i[sz][aei]|[ai]b[il]|ical|tion|ment|ful|less|ness|ing|ship")
T = TypeVar("T")


def grouped(things: Iterable[T], continues: Callable[[list[T], T], bool]) -> list[list[T]]:
    """Each thing joins the group before it if it `continues` that, and otherwise begins a new one."""
    groups: list[list[T]] = []
    for thing in things:
        if groups and continues(groups[-1], thing):
            groups[-1].append(thing)
        else:
            groups.append([thing])
    return groups


def _is_beside(last: Word, word: Word) -> bool:
    return abs(word.middle - last.middle) < 0.6 * max(word.size, last.size)


def lines(words: Iterable[Word]) -> list[list[Word]]:
    # PDFium also starts a line at a raised or lowered character.
    return grouped(words, lambda line, word: not word.starts_line or _is_beside(line[-1], word))


def joined(words: Sequence[Word]) -> str:
    """Words as running text."""
    return "".join([*(word.text for word in words[:1]), *(_between(*pair) + pair[1].text for pair in pairwise(words))])


def _between(last: Word, word: Word) -> str:
    larger, is_beside = max(word.size, last.size), _is_beside(last, word)
    touches = word.is_joined or (word.starts_line and is_beside and gap(last.box, word.box) < 0.12 * larger)
    if touches and word.size < 0.9 * last.size and word.middle < last.middle and re.match(r"[-+\u2212]?\d", word.text):
        return "^"
    if touches or last.text.endswith(BREAK_HYPHEN):
        return ""
    is_wrapped = not is_beside and (re.search(r"\w[-/]$", last.text) or _UNSPACED.match(last.text[-1] + word.text[0]))
    return "" if is_wrapped else " "


def _size(line: list[Word]) -> float:
    return max(line, key=lambda word: len(word.text)).size


def _continues_paragraph(paragraph: list[list[Word]], line: list[Word]) -> bool:
    above = paragraph[-1]
    is_close = 0 < line[0].middle - above[0].middle < 1.7 * _size(line) and abs(_size(line) - _size(above)) < 1
    return is_close or above[-1].text.endswith(BREAK_HYPHEN)


def paragraphs(words: Sequence[Word], body_size: float) -> Iterator[str]:
    for group in grouped(lines(words), _continues_paragraph):
        flat = [word for line in group for word in line]
        scale = min(word.size for word in flat) / body_size
        if scale > 1.15 and len(flat) <= _MOST_HEADING_WORDS and re.search(r"[^\W\d]{2}", text := joined(flat)):
            yield f"{'#' if scale > 1.5 else '##'} {text}"
        else:
            yield as_plain_text("\n".join(map(joined, _unwrapped(group))))


def _unwrapped(group: list[list[Word]]) -> list[list[Word]]:
    """A line goes on into the next unless that one's first word would have fitted on it, or starts a list item."""
    boxes = [bounds([word.box for word in line]) for line in group]
    whole, kept = bounds(boxes), [list(group[0])]
    for (above, line), box in zip(pairwise(group), boxes, strict=False):
        first, last = line[0], above[-1].text
        spare = whole.right - box.right
        is_running = box.right - box.left > (13 if first.text[0].islower() else 18) * first.size
        is_full = is_running and spare < first.box.right - first.box.left + first.size
        is_item = LIST_MARK.fullmatch(first.text) or first.text.endswith(":")
        if last.endswith((BREAK_HYPHEN, "-")) or (is_full and not is_item):
            kept[-1] += line
        else:
            kept.append(list(line))
    return kept


def mend_hyphens(text: str) -> str:
    """Joins each word that was broken at a line's end. The rest of the text shows whether its hyphen stays."""
    known = set(
        re.findall(r"\w+(?:-\w+)?", _BROKEN_WORD.sub(" ", re.sub(rf"(?<={BREAK_HYPHEN})\w+", "", text)).lower())
    )

    breaks = [(start.lower(), end.lower()) for start, end in _BROKEN_WORD.findall(text)]
    # A word processor breaks a line only at a word's own hyphen, unless it is asked to hyphenate.
    only_own = sum("-".join(parts) in known for parts in breaks) > 1 and known.isdisjoint(map("".join, breaks))

    def is_compound(start: str, end: str) -> bool:
        if only_own or f"{start}-{end}" in known:
            return True
        stands_alone = "the" in known and len(end) > 6 and not (_PARTICLES.fullmatch(start) or _ENDING.match(end))
        return len(start) > 3 and start in known and len(end) > 3 and (end in known or stands_alone)

    def mend(found: re.Match[str]) -> str:
        start, end = found[1], found[2]
        if (start + end).lower() in known:
            return start
        is_code = not (start[-1:].isalpha() and end[:1].isalpha()) or start[-1].isupper() != end[0].isupper()
        return f"{start}-" if is_code or is_compound(start.lower(), end.lower()) else start

    return _BROKEN_WORD.sub(mend, text)
