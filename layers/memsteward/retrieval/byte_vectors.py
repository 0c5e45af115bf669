"""Vectors kept as one byte for each dimension."""

import base64
from collections.abc import Sequence

import numpy as np


def packed(vector: Sequence[float]) -> bytes:
    # Only the direction matters, so the largest component may use the whole range of a byte.
    parts = np.asarray(vector, np.float64)
    return bytes(np.rint(parts * (127 / (np.abs(parts).max() or 1))).astype(np.int8))


def as_field(vector: Sequence[float]) -> str:
    """As a memory or a store item keeps it in its record."""
    return base64.b64encode(packed(vector)).decode()
