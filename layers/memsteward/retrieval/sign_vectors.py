"""Similarity of a full-precision query to vectors of which only the sign bits are kept."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memsteward.retrieval.arrays import Places, Scores

_PLANES = np.array([1, 2, 4, 8], np.uint8)
_PLANE_VALUES = _PLANES.astype(np.float32)
_MIDDLE_LEVEL = 7.5
# What all of a user's turns have in common says little about any one of them.
_CENTRING = 0.6
# The expected cosine between a vector and its own signs.
SIGN_COSINE = 0.8
_SAMPLE = 2_000
# With this many turns, centring has half its strength. The mean of fewer is mostly the turns themselves.
_FEW_TURNS = 20


def sign_bits(vector: ArrayLike) -> bytes:
    """One bit for each dimension, padded to whole 64-bit words."""
    packed = np.packbits(np.asarray(vector) > 0).tobytes()
    return packed + bytes(-len(packed) % 8)


class SignVectors:
    def __init__(self, bits: NDArray[np.uint8], turns: Places) -> None:
        """`turns` gives the turn of each row of `bits`."""
        self._words = np.ascontiguousarray(bits.view(np.uint64).T)
        self._middle_sums = _MIDDLE_LEVEL * np.bitwise_count(self._words).sum(axis=0, dtype=np.float32)
        self.embedded = turns
        self._centring = _CENTRING * len(turns) / (len(turns) + _FEW_TURNS)
        mean = np.unpackbits(bits[:: len(bits) // _SAMPLE + 1], axis=1).mean(axis=0, dtype=np.float32) * 2 - 1
        self._common = mean / max(float(np.linalg.norm(mean)), 1e-9)

    def cosines(self, vector: Sequence[float]) -> Scores:
        """An estimate for each turn in `embedded`."""
        size = len(vector)
        query, common = np.array(vector, np.float32), self._common[:size]
        query -= self._centring * float(query.dot(common)) * common
        # Dividing by this lets centring reorder turns without making them all less relevant.
        return self.products(query, max(math.sqrt(query.dot(query)), 1e-9))

    def products(self, query: Scores, length: float = 1) -> Scores:
        """An estimate of each unit vector's dot product with this one, divided by `length`."""
        size = len(query)
        # With the query rounded to 16 levels, a dot product is four population counts.
        step = max(float(np.abs(query).max()), 1e-9) / _MIDDLE_LEVEL
        levels = np.zeros(len(self._common), np.uint8)
        levels[:size] = query / step + (_MIDDLE_LEVEL + 0.5)
        planes = np.packbits(levels & _PLANES[:, None], axis=1).view(np.uint64)
        shared = np.bitwise_count(self._words & planes[:, :, None]).sum(axis=1, dtype=np.uint16)
        # A sign is +1 for a set bit and -1 otherwise: twice the sum over set bits, less the sum over all.
        over_set_bits = _PLANE_VALUES @ shared.astype(np.float32) - self._middle_sums
        over_all = int(levels.sum()) - _MIDDLE_LEVEL * size
        estimates: Scores = over_set_bits - over_all / 2
        return estimates * (2 * step / length / math.sqrt(size) / SIGN_COSINE)
