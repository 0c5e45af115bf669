"""The stored form of entries: compressed columns that load into numpy without a loop over turns.

A segment is a zlib stream of a 4-byte header length, a JSON header, and five little-endian arrays:
a row for each entry, the distinct term hashes, each entry's positions in them, its counts, and the vectors.
"""

import zlib
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from memsteward.retrieval.episodes.entries import Speaker, TurnEntry
from memsteward.retrieval.packing import header_bytes, in_segments, opened

ROW = np.dtype(
    [
        ("episode", "<u4"),
        ("speaker", "<u4"),
        ("label", "<u4"),
        ("seq", "<u4"),
        ("time", "<f8"),
        ("length", "<u4"),
        ("asks", "?"),
        ("tells_time", "?"),
        ("has_figure", "?"),
        ("terms", "<u2"),
        ("embedded", "?"),
    ]
)
_H = TypeVar("_H", bound=Hashable)


@dataclass(frozen=True, slots=True)
class TurnSegment:
    # The one model that made every vector here.
    model: str | None
    # A row's `episode`, `speaker` and `label` are positions in these.
    episodes: list[str]
    speakers: list[Speaker]
    labels: list[str]
    rows: NDArray[np.void]
    # The rows' terms, counts and vectors, end to end.
    terms: NDArray[np.uint32]
    counts: NDArray[np.uint8]
    vectors: NDArray[np.uint8]
    # The oldest `ANALYSIS_VERSION` among its entries.
    analysis: int

    def lacking(self, model: str) -> set[str]:
        """The episodes that have an entry here without a vector of `model`."""
        waiting = ~self.rows["embedded"] | (self.model != model)
        return {self.episodes[number] for number in self.rows["episode"][waiting].tolist()}

    def entries_for(self, model: str | None) -> list[TurnEntry]:
        """Without the vectors of any other model."""
        entries = self.entries()
        return entries if self.model in (model, None) else [replace(entry, vector=b"") for entry in entries]

    def entries(self) -> list[TurnEntry]:
        postings = zip(self.terms.tolist(), self.counts.tolist(), strict=True)
        bits = (vector.tobytes() for vector in self.vectors)
        rows = self.rows.tolist()
        return [
            TurnEntry(
                episode=self.episodes[episode],
                seq=seq,
                time=time,
                speaker=self.speakers[speaker],
                length=length,
                asks=asks,
                tells_time=timed,
                has_figure=figure,
                counts=dict(islice(postings, terms)),
                label=self.labels[label],
                vector=next(bits) if embedded else b"",
                analysis=self.analysis,
            )
            for episode, speaker, label, seq, time, length, asks, timed, figure, terms, embedded in rows
        ]


def numbered(values: Iterable[_H]) -> dict[_H, int]:
    """A number for each distinct value, in order of appearance."""
    return {value: number for number, value in enumerate(dict.fromkeys(values))}


def pack(entries: Sequence[TurnEntry], model: str | None) -> list[bytes]:
    """The entries in order, in segments of at most `SEGMENT_BYTES`."""
    return in_segments([len(entry.counts) for entry in entries], lambda rows: _encode(entries[rows], model))


def _encode(entries: Sequence[TurnEntry], model: str | None) -> bytes:
    episodes = numbered(entry.episode for entry in entries)
    speakers = numbered(entry.speaker for entry in entries)
    labels = numbered(entry.label for entry in entries)
    rows = [
        (
            *(episodes[entry.episode], speakers[entry.speaker], labels[entry.label], entry.seq, entry.time),
            *(entry.length, entry.asks, entry.tells_time, entry.has_figure),
            *(len(entry.counts), bool(entry.vector)),
        )
        for entry in entries
    ]
    hashes = np.fromiter(chain.from_iterable(entry.counts for entry in entries), "<u4")
    vocabulary, positions = np.unique(hashes, return_inverse=True)
    vectors = [entry.vector for entry in entries if entry.vector]
    header = {
        "model": model if vectors else None,
        "width": len(vectors[0]) if vectors else 0,
        "vocabulary": len(vocabulary),
        "rows": len(rows),
        "episodes": list(episodes),
        "speakers": list(speakers),
        "labels": list(labels),
        "analysis": min(entry.analysis for entry in entries),
    }
    columns = [
        np.array(rows, ROW).tobytes(),
        vocabulary.tobytes(),
        positions.astype("<u2").tobytes(),
        bytes(chain.from_iterable(entry.counts.values() for entry in entries)),
    ]
    return zlib.compress(b"".join([header_bytes(header), *columns, *vectors]))


def unpack(data: bytes) -> TurnSegment:
    header, raw = opened(data)
    offset = 0

    def take(dtype: Any, count: int) -> NDArray[Any]:
        nonlocal offset
        column = np.frombuffer(raw, dtype, count, offset)
        offset += column.nbytes
        return column

    rows = take(ROW, header["rows"])
    postings, vectors = int(rows["terms"].sum()), int(rows["embedded"].sum())
    vocabulary = take("<u4", header["vocabulary"])
    return TurnSegment(
        model=header["model"],
        episodes=header["episodes"],
        speakers=[Speaker(role, tuple(name)) for role, name in header["speakers"]],
        labels=header["labels"],
        rows=rows,
        terms=vocabulary[take("<u2", postings)],
        counts=take("u1", postings),
        vectors=take("u1", vectors * header["width"]).reshape(vectors, header["width"]),
        analysis=header.get("analysis", 1),
    )
