"""Vectors kept as one byte for each dimension."""

from collections.abc import Sequence

import numpy as np


def packed(vector: Sequence[float]) -> bytes:
    # Only the direction matters, so the largest component may use the whole range of a byte.
    parts = np.asarray(vector, np.float64)
    return bytes(np.rint(parts * (127 / (np.abs(parts).max() or 1))).astype(np.int8))


def cosines(vectors: Sequence[bytes | None], query: Sequence[float] | None) -> list[float | None]:
    """Of a unit vector with each packed one, or None where either is missing."""
    present = [vector for vector in vectors if vector]
    if query is None or not present:
        return [None] * len(vectors)
    matrix = np.frombuffer(b"".join(present), np.int8).reshape(len(present), -1).astype(np.float32)
    found = iter((matrix @ np.asarray(query, np.float32) / np.maximum(np.linalg.norm(matrix, axis=1), 1)).tolist())
    return [next(found) if vector else None for vector in vectors]
