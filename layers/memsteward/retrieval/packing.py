"""What the stored segments of every index share: hashed terms, a limit on their size, and a JSON header."""

import json
import zlib
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

# Only a segment of one row can be larger.
SEGMENT_BYTES = 64_000
# Positions in a segment's vocabulary have 16 bits.
_POSITIONS = 2**16


def term_hashes(terms: Iterable[str]) -> list[int]:
    return [zlib.crc32(term.encode(errors="surrogatepass")) for term in terms]


def in_segments(term_counts: Sequence[int], encode: Callable[[slice], bytes]) -> list[bytes]:
    """Rows with this many terms each, in order. `encode` makes one segment of some of the rows."""

    def split(start: int, stop: int) -> list[bytes]:
        count = stop - start
        parts = sum(term_counts[start:stop]) // _POSITIONS + 1
        if parts == 1:
            data = encode(slice(start, stop))
            if count == 1 or len(data) <= SEGMENT_BYTES:
                return [data]
            parts = len(data) // SEGMENT_BYTES + 1
        cuts = sorted({start + count * part // parts for part in range(parts + 1)})
        return [data for span in pairwise(cuts) for data in split(*span)]

    return split(0, len(term_counts)) if term_counts else []


def header_bytes(header: dict[str, Any]) -> bytes:
    text = json.dumps(header, separators=(",", ":")).encode()
    return len(text).to_bytes(4, "little") + text


def opened(segment: bytes) -> tuple[dict[str, Any], bytes]:
    """The header, and the columns that follow it."""
    raw = zlib.decompress(segment)
    end = 4 + int.from_bytes(raw[:4], "little")
    return json.loads(raw[4:end]), raw[end:]
