"""Reading a file that a command is given, as text or JSON, however it was saved. `-` is standard input."""

import json
import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memsteward.cli import output
from memsteward.errors import InvalidRequestError
from memsteward.readers.text import UndecodableError, decode_text

_BLANK = re.compile(r"[\s\ufeff]*")
Values = Iterator[tuple[int, Any]]


def read_bytes(file: Path) -> bytes:
    if str(file) == "-":
        return sys.stdin.buffer.read()
    try:
        return file.read_bytes()
    except OSError as error:
        raise InvalidRequestError(f"{file} cannot be read: {error.strerror}.") from None


def read_text(file: Path, encoding: str | None = None) -> str:
    try:
        decoded = decode_text(read_bytes(file), encoding)
    except UndecodableError as error:
        raise InvalidRequestError(f"{file} cannot be read: {error}.") from None
    if decoded.warning:
        output.warn(f"warning: {file}: {decoded.warning}.")
    return decoded.text


def json_text(file: Path) -> str:
    return _decoded(str(file), read_bytes(file))


def _decoded(file: str, data: bytes) -> str:
    """JSON is always Unicode, and its first bytes say which form."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidRequestError(f"{file}, line {line}: not valid {error.encoding}. Save JSON as UTF-8.") from None


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text} is not a JSON number")
    return number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    # Readers disagree on which of the two counts, so a person could be shown one and a program the other.
    if len(fields) < len(pairs):
        raise ValueError("an object has the same field twice")
    return fields


def read_json(file: Path) -> Values:
    """Each of the JSON values that follow one another in a file, with the line on which it starts."""
    return parse_json(str(file), read_bytes(file))


def parse_json(file: str, data: bytes) -> Values:
    text = _decoded(file, data)
    decoder = json.JSONDecoder(parse_float=_finite, parse_constant=_finite, object_pairs_hook=_object)
    end, counted, line = 0, 0, 1
    while (blank := _BLANK.match(text, end)) and (start := blank.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise InvalidRequestError(f"{file}, {where}: not JSON, or cut short ({error.msg}).") from None
        except (ValueError, RecursionError) as error:
            raise InvalidRequestError(f"{file}, from line {line}: {error}.") from None
        yield line, value
