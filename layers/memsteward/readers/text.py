"""The bytes of a text file to its text, however an editor saved it."""

import codecs
import re
from dataclasses import dataclass

# Below this, a text has too few letters outside ASCII to tell code pages apart.
_LEAST_CONFIDENCE = 0.05
_ADVICE = "save it as UTF-8, or name its encoding with --encoding"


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


def decode_text(data: bytes, encoding: str | None = None) -> DecodedText:
    """The text with plain line ends. What is not Unicode is read in `encoding`, or else as `chardet` detects it.

    Unicode stays Unicode whatever `encoding` says, so that one name serves for a folder that holds both kinds.

    `encoding` takes Python's names, and `utf-8` refuses all that is not Unicode. It raises `UndecodableError` for a
    byte that the encoding lacks, and when the detection is unsure, as it is for a few words. The result has `text`,
    `encoding` and `warning`.
    """
    # Imported here so that `--help` stays quick.
    import chardet

    # Plain ASCII can look like UTF-7 or HZ, in which nobody saves files.
    guess = chardet.detect(
        data, max_bytes=len(data) + 1, prefer_superset=True, compat_names=False, exclude_encodings=("utf-7", "hz")
    )
    detected = guess["encoding"] or ""
    is_ascii = detected == "cp1252" and data.isascii()
    if is_ascii or detected.startswith("utf"):
        return DecodedText(_decoded(data, detected), detected)
    if encoding:
        return DecodedText(_decoded(data, codec_name(encoding)), encoding)
    if not detected:
        raise UndecodableError("it holds binary data, not text; if it is text, name its encoding with --encoding")
    if guess["confidence"] < _LEAST_CONFIDENCE:
        raise UndecodableError(f"it is not UTF-8, and its encoding cannot be told (perhaps {detected}); {_ADVICE}")
    warning = f"read as {detected}, because it is not UTF-8. If that is wrong, give --encoding"
    return DecodedText(_decoded(data, detected), detected, warning)


def codec_name(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise UndecodableError(f"{encoding} is not a text encoding; names look like cp1250 or shift_jis") from None
    return codecs.lookup(encoding).name


def _decoded(data: bytes, encoding: str) -> str:
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        byte = error.object[error.start]
        raise UndecodableError(f"byte 0x{byte:02X} in line {line} is not valid {encoding}; {_ADVICE}") from None
    # Old Windows tools end a file with Ctrl-Z.
    return re.sub(r"\r+\n|\r", "\n", text.lstrip("\ufeff").removesuffix("\x1a"))
