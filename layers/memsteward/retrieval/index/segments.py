"""The stored form of rows and their terms.

A segment is a zlib stream of a 4-byte header length, a JSON header and then each column: text as a JSON array, and
numbers little-endian with their bytes regrouped by significance, which compresses better. Terms are positions in
the segment's own sorted vocabulary.
"""

import json
import zlib
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memsteward.retrieval.index.postings import Postings
from memsteward.retrieval.index.rows import Rows
from memsteward.retrieval.packing import header_bytes, in_segments, opened


class Segment(NamedTuple):
    rows: Rows
    postings: Postings

    @classmethod
    def joined(cls, parts: Sequence["Segment"]) -> "Segment":
        return cls(Rows.joined([part.rows for part in parts]), Postings.joined([part.postings for part in parts]))

    def only(self, rows: slice | NDArray[np.bool_]) -> "Segment":
        return Segment(self.rows[rows], self.postings[rows])

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self.postings.nbytes


def pack(whole: Segment) -> list[bytes]:
    """The rows in order, in segments of at most `SEGMENT_BYTES`."""
    return in_segments(whole.postings.sizes.tolist(), lambda rows: _encode(whole.only(rows)))


def _bytes_of(column: NDArray[Any]) -> list[bytes]:
    if column.dtype == object:
        return [json.dumps(column.tolist(), ensure_ascii=False, separators=(",", ":")).encode(errors="surrogatepass")]
    ordered = np.ascontiguousarray(column, column.dtype.newbyteorder("<"))
    return [plane.tobytes() for plane in ordered.view(np.uint8).reshape(len(column), column.itemsize).T]


def _column(data: bytes, kind: str) -> NDArray[Any]:
    dtype = np.dtype(kind)
    if dtype == np.dtype(object):
        texts = json.loads(data.decode(errors="surrogatepass"))
        # Most rows repeat another's text, and then share its memory.
        shared = {text: text for text in texts}
        return np.array([shared[text] for text in texts], object)
    return np.frombuffer(data, np.uint8).reshape(dtype.itemsize, -1).T.copy().view(dtype).ravel()


def _encode(segment: Segment) -> bytes:
    rows, postings = segment
    vocabulary, positions = np.unique(postings.terms, return_inverse=True)
    steps = np.diff(vocabulary, prepend=np.uint32(0))
    terms = [postings.sizes, postings.lengths, steps, positions.astype(np.uint16), postings.counts, postings.fields]
    columns = [*rows.columns.values(), *terms, rows.signs.ravel()]
    planes = [_bytes_of(column) for column in columns]
    described = [(c.dtype.newbyteorder("<").str, sum(map(len, own))) for c, own in zip(columns, planes, strict=True)]
    header = header_bytes({"names": list(rows.columns), "columns": described})
    stream = zlib.compressobj()
    pieces = [header, *(plane for own in planes for plane in own)]
    # Each piece ends a deflate block, and so gets a Huffman code that suits its own bytes.
    return b"".join(stream.compress(piece) + stream.flush(zlib.Z_BLOCK) for piece in pieces) + stream.flush()


def unpack(data: bytes) -> Segment:
    header, raw = opened(data)
    spans = pairwise(accumulate((size for _, size in header["columns"]), initial=0))
    *own, sizes, lengths, steps, positions, counts, fields, signs = (
        _column(raw[start:stop], kind) for (kind, _), (start, stop) in zip(header["columns"], spans, strict=True)
    )
    return Segment(
        Rows(dict(zip(header["names"], own, strict=True)), signs.reshape(len(sizes), -1)),
        Postings(sizes, lengths, steps.cumsum(dtype=np.uint32)[positions], counts, fields),
    )
