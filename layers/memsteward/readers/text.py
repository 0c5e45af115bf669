"""The bytes of a text file to its text, however an editor saved it."""

import codecs
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from charset_normalizer import CharsetMatch, CharsetMatches, from_bytes

# Bytes that are valid in one of these are never anything else: UTF-16 and UTF-32 count only with their mark.
# With "ascii" in the list, the library would stop at the first Chinese reading of São João.
_CERTAIN = ("utf_8", "utf_16", "utf_32")
_UNMARKED = ("utf_16_le", "utf_16_be")
# A short list of ids or names has too few words to tell code pages apart.
WESTERN = (*_CERTAIN, *_UNMARKED, "cp1252")
PROSE = (
    *WESTERN,
    *("cp1250", "cp1251", "koi8_r", "cp866", "iso8859_5", "mac_cyrillic", "cp1253", "iso8859_7", "cp1255", "cp1256"),
    *("cp874", "cp932", "euc_jp", "cp949", "gb18030", "big5", "cp950"),
)
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")


class UndecodableError(ValueError):
    """The message gives the cause, and leaves naming the file to the caller."""


@dataclass(frozen=True)
class DecodedText:
    text: str
    encoding: str
    # Set when the file is not Unicode and no encoding was named, so the text may be wrong.
    warning: str | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        return (self.warning,) if self.warning else ()


def decode_text(data: bytes, encoding: str | None = None, *, candidates: Sequence[str] = PROSE) -> DecodedText:
    """The text with plain line ends. What is not Unicode is read in `encoding`, or the likeliest of `candidates`.

    Unicode stays Unicode whatever `encoding` says, so that one name serves for a folder that holds both kinds.

    `encoding` takes Python's names, and `utf-8` refuses all that is not Unicode. UTF-8 with a damaged byte is
    refused, with the byte and its line. The guess covers Western, Cyrillic, Greek, Hebrew, Arabic, Thai, Japanese,
    Korean and Chinese code pages, and is less reliable for a few words. For a short list of ids or names, pass
    `candidates=WESTERN`, which allows only Unicode and Windows-1252. The result has `text`, `encoding` and
    `warning`.
    """
    if not encoding and _is_utf8_with_a_nul(data):
        at = data.index(0)
        line = data.count(b"\n", 0, at) + 1
        raise UndecodableError(f"byte {at} (line {line}) is NUL, which is binary data and not text; remove it")
    allowed = [*_CERTAIN, *([codec_name(encoding)] if encoding else candidates)]
    # Without a threshold, text that is full of symbols is not refused for looking odd.
    matches = from_bytes(data, cp_isolation=allowed, threshold=math.inf, preemptive_behaviour=False)
    if not matches:
        advice = f"the file is not valid {encoding}" if encoding else "no other encoding fits; name one with --encoding"
        raise UndecodableError(f"{_first_stray_byte(data)}, and {advice}")
    match = next(filter(_is_text, _by_preference(matches)), None)
    if match is None:
        raise UndecodableError("it holds binary data, not text")
    # Old Windows tools end a file with Ctrl-Z.
    text = re.sub(r"\r+\n|\r", "\n", str(match).lstrip("\ufeff").removesuffix("\x1a"))
    if match.encoding in _CERTAIN or (match.encoding in _UNMARKED and b"\0" in data):
        return DecodedText(text, match.encoding)
    if _is_damaged_utf8(data, match):
        cause = f"it looks like UTF-8, but {_first_stray_byte(data)}"
        if not encoding:
            raise UndecodableError(f"{cause}; correct that byte, or name another encoding with --encoding")
        return DecodedText(text, match.encoding, f"read as {match.encoding} as asked; {cause}")
    if encoding:
        return DecodedText(text, match.encoding)
    warning = f"read as {match.encoding}, because {_first_stray_byte(data)}. If that is wrong, give --encoding"
    return DecodedText(text, match.encoding, warning)


def codec_name(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise UndecodableError(f"{encoding} is not a text encoding; names look like cp1250 or shift_jis") from None
    return codecs.lookup(encoding).name


def _is_utf8_with_a_nul(data: bytes) -> bool:
    """The library would take it for UTF-16, but that has a NUL or a control code in about every other byte."""
    if not 0 < 3 * data.count(0) < len(data):
        return False
    rest = data.replace(b"\0", b"").decode(errors="replace")
    return "\ufffd" not in rest and not _CONTROL.search(rest)


def _is_text(match: CharsetMatch) -> bool:
    text = str(match)
    # Nearly any bytes are valid UTF-16, but other text read that way loses its spaces and line ends.
    is_noise = (
        match.encoding in _UNMARKED
        and not text.isascii()
        and 8 * sum(map(text.count, " \r\n")) <= match.raw.count(b" ")
    )
    return not (is_noise or _CONTROL.search(text))


def _by_preference(matches: CharsetMatches) -> list[CharsetMatch]:
    """The library's order, except that it can rank a code page above valid UTF-8, and reads Muñoz as Muńoz."""
    # The library groups readings by their hash, which a Latin-1 text shares with its bytes read as UTF-16.
    readings = [reading for match in matches for reading in (match, *match.submatch)]
    may_be_western = any(reading.encoding == "cp1252" for reading in readings)

    def is_doubtful(match: CharsetMatch) -> bool:
        # Mostly two-byte characters are a sign of Chinese, Japanese or Korean even where no language is recognised.
        if match.encoding == "cp1252" or (match.multi_byte_usage > 0.3 and match.encoding not in _UNMARKED):
            return False
        return match.coherence == 0 or (may_be_western and match.encoding in ("cp1250", "cp932"))

    return sorted(readings, key=lambda match: (match.encoding not in _CERTAIN, is_doubtful(match)))


def _is_damaged_utf8(data: bytes, match: CharsetMatch) -> bool:
    """The library gives up on UTF-8 at one stray byte, but other encodings seldom form UTF-8's sequences by chance."""
    as_utf8 = data.decode(errors="replace")
    strays = as_utf8.count("\ufffd")
    sequences = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - strays
    # Chinese, Japanese and Korean code pages do so most often.
    return 0 < strays * (3 if match.multi_byte_usage else 1) <= sequences or bool(
        re.search("Ã[\xa0-\xbf]|â€", str(match))
    )


def _first_stray_byte(data: bytes) -> str:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return f"byte {error.start} (0x{data[error.start]:02X}, line {line}) is not UTF-8"
    return "it is not UTF-8 text"
