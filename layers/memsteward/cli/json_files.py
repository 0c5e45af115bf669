"""Reading JSON and JSON Lines files, however an editor or a shell saved them."""

import json
import math
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from memsteward.cli import output
from memsteward.errors import InvalidRequestError
from memsteward.readers.text import PROSE, UndecodableError, decode_text

_BLANK = re.compile(r"[\s\ufeff]*")


def read_text(file: Path, encoding: str | None = None, candidates: Sequence[str] = PROSE) -> str:
    """`-` is standard input."""
    try:
        data = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
        decoded = decode_text(data, encoding, candidates=candidates)
    except OSError as error:
        raise InvalidRequestError(f"{file} cannot be read: {error.strerror}.") from None
    except UndecodableError as error:
        raise InvalidRequestError(f"{file} cannot be read: {error}.") from None
    if decoded.warning:
        output.warn(f"warning: {file}: {decoded.warning}.")
    return decoded.text


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a JSON number")
    return number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Readers disagree on which of the two counts, so a person could be shown one and a program the other.
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same field twice")
    return fields


def json_values(file: Path, text: str) -> Iterator[tuple[int, Any]]:
    """Each of the JSON values that follow one another in a text, with the line on which it starts."""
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
