"""The words of a PDF page with their places, from PDFium's characters."""

import ctypes
import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from pypdfium2 import raw

# Stands for a hyphen at a line's end, which may or may not belong to the word.
BREAK_HYPHEN = "\u00ad"
UNREADABLE = "\ufffd"
# A gap of this many font sizes is more than a space.
COLUMN_GAP = 0.9
_LIGATURES = {
    code: unicodedata.normalize("NFKC", chr(code)) for code in (*range(0xFB00, 0xFDFC), *range(0xFE70, 0xFEFD))
}
# Word draws its bullets and ticks with private characters of the Symbol and Wingdings fonts.
_SYMBOLS = {0xF0B7: "•", 0xF0A7: "•", 0xF0D8: "•", 0xF076: "•", 0xF0FC: "✓", 0xF0A8: "☐", 0xF0FE: "☒"}


class Box(NamedTuple):
    """In points from the top left corner of the page as it is shown."""

    left: float
    top: float
    right: float
    bottom: float


@dataclass(eq=False)
class Word:
    text: str
    box: Box
    size: float
    # Its place in the order in which the page is written.
    place: int
    starts_line: bool
    # Set when no space stands between it and the word before.
    is_joined: bool

    @property
    def middle(self) -> float:
        return (self.box.top + self.box.bottom) / 2


class _Character(NamedTuple):
    text: str
    box: Box
    number: int


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and any(unicodedata.bidirectional(character) in ("R", "AL") for character in text)


def bounds(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def gap(first: Box, second: Box) -> float:
    return max(first.left, second.left) - min(first.right, second.right)


def page_words(page: Any) -> list[Word]:
    text_page = page.get_textpage()
    words: list[Word] = []
    held: list[_Character] = []
    before = "\n"

    def finish() -> None:
        nonlocal before
        if held:
            text = "".join(character.text for character in _in_reading_order(held)).translate(_LIGATURES)
            box, size = bounds([character.box for character in held]), _font_size(text_page, held[0].number)
            words.append(Word(text, box, size, len(words), "\n" in before, not before))
            held.clear()
            before = ""

    for character, following in pairwise([*_characters(page, text_page), _Character(" ", Box(0, 0, 0, 0), 0)]):
        if character.text.isspace():
            # PDFium takes the step to an Arabic vowel mark for a space.
            if held and unicodedata.combining(following.text) and is_right_to_left(held[-1].text):
                continue
            finish()
            before += character.text
        else:
            if held and (split := _split(held[-1], character)) is not None:
                finish()
                before = split
            held.append(character)
    finish()
    text_page.close()
    return words


def _split(last: _Character, character: _Character) -> str | None:
    """What stands between two characters that PDFium ran together, if they are not of one word."""
    if last.text == BREAK_HYPHEN and abs(last.box.top - character.box.top) > 1:
        return "\n"
    height, last_height = character.box.bottom - character.box.top, last.box.bottom - last.box.top
    if gap(last.box, character.box) > max(height, last_height):
        return " "
    # A raised digit, such as a footnote's mark, must not join the number before it.
    is_raised = height < 0.85 * last_height and character.box.bottom < last.box.bottom - 0.2 * last_height
    return "" if is_raised and character.text.isdigit() else None


def _characters(page: Any, text_page: Any) -> Iterator[_Character]:
    x0, y0, x1, y1 = page.get_mediabox()
    rotation, rect = page.get_rotation(), raw.FS_RECTF()
    for number in range(text_page.count_chars()):
        code = raw.FPDFText_GetUnicode(text_page.raw, number)
        raw.FPDFText_GetLooseCharBox(text_page.raw, number, rect)
        left, top, right, bottom = rect.left - x0, y1 - rect.top, rect.right - x0, y1 - rect.bottom
        width, height = x1 - x0, y1 - y0
        for _ in range(rotation // 90):
            left, top, right, bottom, width, height = height - bottom, left, height - top, right, height, width
        yield _Character(_readable(code, text_page, number), Box(left, top, right, bottom), number)


def _readable(code: int, text_page: Any, number: int) -> str:
    if code in (2, 0xFFFE) and raw.FPDFText_IsHyphen(text_page.raw, number) == 1:
        return BREAK_HYPHEN
    text = _SYMBOLS.get(code) or chr(min(code, 0x10FFFF))
    if text.isspace():
        return text
    is_unmapped = raw.FPDFText_HasUnicodeMapError(text_page.raw, number) == 1
    return UNREADABLE if is_unmapped or unicodedata.category(text) in ("Cc", "Co") else text


def _font_size(text_page: Any, number: int) -> float:
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text_page.raw, number, ctypes.byref(matrix))
    return abs(float(raw.FPDFText_GetFontSize(text_page.raw, number))) * math.hypot(matrix.c, matrix.d) or 1


def _in_reading_order(word: list[_Character]) -> list[_Character]:
    """PDFium turns right-to-left text round letter by letter, also within a ligature and around a vowel mark."""
    if not is_right_to_left("".join(character.text for character in word)):
        return word
    ordered: list[_Character] = []
    for _, glyph in groupby(word, key=lambda character: character.box):
        letters = list(glyph)
        ordered += reversed(letters) if is_right_to_left(letters[0].text + letters[-1].text) else letters
    for place in reversed(range(len(ordered) - 1)):
        mark, after = ordered[place : place + 2]
        middle = (mark.box.left + mark.box.right) / 2
        if unicodedata.combining(mark.text) and after.box.left < middle < after.box.right:
            ordered[place : place + 2] = after, mark
    return ordered
