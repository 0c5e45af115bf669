"""A sketch that tells whether two texts are mostly the same, and from which neither can be read.

Each pair of neighbouring words is hashed into one of 256 bins, and a bin keeps three bits of its lowest hash.
"""

import hashlib
import re
from itertools import pairwise

_BINS, _VALUES = 256, 8
_CHARACTERS_READ = 200_000
# Of the pairs of words in either text. Two texts of one length that have half in common reach a third.
_LEAST_SHARED = 0.25


def sketch(text: str, salt: str) -> bytes:
    """An empty bin is zero."""
    words = re.findall(r"\w+", text[:_CHARACTERS_READ].casefold())
    hashes = (hashlib.blake2s(f"{salt} {first} {second}".encode()).digest() for first, second in set(pairwise(words)))
    bins = bytearray(_BINS)
    for digest in sorted(hashes, reverse=True):
        bins[digest[-1]] = 1 + digest[-2] % _VALUES
    return bytes(bins)


def _zeros(number: int) -> int:
    return number.to_bytes(_BINS).count(0)


def are_alike(one: bytes, other: bytes) -> bool:
    first, second = int.from_bytes(one), int.from_bytes(other)
    in_neither = _zeros(first | second)
    in_both = _BINS - one.count(0) - other.count(0) + in_neither
    equal = _zeros(first ^ second) - in_neither
    by_chance = (in_both - equal) / (_VALUES - 1)
    return equal - by_chance > _LEAST_SHARED * (_BINS - in_neither)
