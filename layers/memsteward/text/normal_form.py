"""Unicode normalisation in time that grows in step with the text."""

import re
import unicodedata
from typing import Literal

# Normalising sorts each run of combining marks, in time that grows with the square of its length. No mark is ASCII, a
# space or an ideograph, so only long runs of other characters are cut, before a mark (UAX 15 allows 30 in a row).
_MOST_MARKS = 30
_LONG_RUN = re.compile(rf"[^\x00-\x7f\s\u4e00-\u9fff]{{{_MOST_MARKS + 1},}}")


def _stream_safe(run: re.Match[str]) -> str:
    kept, marks = [], 0
    for character in run[0]:
        marks = marks + 1 if unicodedata.combining(unicodedata.normalize("NFKD", character)[0]) else 0
        if marks > _MOST_MARKS:
            kept.append("\N{COMBINING GRAPHEME JOINER}")
            marks = 1
        kept.append(character)
    return "".join(kept)


def normalised(text: str, form: Literal["NFC", "NFKC"] = "NFKC") -> str:
    """The text in a form in which the ways to write one character compare equal."""
    return text if text.isascii() else unicodedata.normalize(form, _LONG_RUN.sub(_stream_safe, text))
