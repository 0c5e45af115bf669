"""The hashed terms of many rows, end to end."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from memsteward.retrieval.arrays import Mask, Places
from memsteward.retrieval.packing import term_hashes
from memsteward.text.analysis import LENGTH

# Keeps the largest row within one item.
_MOST_TERMS = 30_000
# Bounds the temporary arrays of a look-up.
_CHUNK = 2**19
# The bit of `fields` that every counted term has. The further sets of a row follow it.
COUNTED = 1


def hashed(terms: Iterable[str]) -> NDArray[np.uint32]:
    return np.array(term_hashes(terms), np.uint32)


class Matches(NamedTuple):
    """Each array has one place for each posting that was found."""

    rows: Places
    # Its place among the terms that were asked for.
    terms: Places
    counts: NDArray[np.uint8]
    fields: NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Postings:
    # For each row: how many postings it has, and its length in words.
    sizes: NDArray[np.uint32]
    lengths: NDArray[np.uint32]
    # For each posting.
    terms: NDArray[np.uint32]
    counts: NDArray[np.uint8]
    fields: NDArray[np.uint8]
    _holders: dict[str, Places] = field(default_factory=dict, init=False)
    _set_sizes: dict[int, NDArray[np.uint16]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, counts: Mapping[str, int], *sets: Set[str]) -> Self:
        """One row, from `counted_terms`. The terms of each further set get the next bit of `fields`."""
        bits = dict.fromkeys(counts, COUNTED)
        for number, members in enumerate(sets, 1):
            for term in members:
                bits[term] = bits.get(term, 0) | COUNTED << number
        kept = list(islice(bits, _MOST_TERMS))
        terms, places = np.unique(hashed(kept), return_index=True)
        return cls(
            np.array([len(terms)], np.uint32),
            np.array([counts.get(LENGTH, 0)], np.uint32),
            terms,
            np.fromiter((min(counts.get(term, 0), 255) for term in kept), np.uint8)[places],
            np.fromiter(bits.values(), np.uint8)[places],
        )

    @classmethod
    def joined(cls, parts: Sequence["Postings"]) -> "Postings":
        arrays = [part.arrays for part in parts] or [cls.of({})[0:0].arrays]
        return cls(*map(np.concatenate, zip(*arrays, strict=True)))

    @property
    def arrays(self) -> tuple[NDArray[np.unsignedinteger], ...]:
        return self.sizes, self.lengths, self.terms, self.counts, self.fields

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    @cached_property
    def _starts(self) -> Places:
        return np.concatenate([[0], self.sizes.cumsum(dtype=np.intp)])

    def __getitem__(self, rows: slice | Mask) -> "Postings":
        own: slice | Mask
        if isinstance(rows, slice):
            own = slice(self._starts[rows.start], self._starts[rows.stop])
        else:
            own = rows.repeat(self.sizes)
        return Postings(self.sizes[rows], self.lengths[rows], self.terms[own], self.counts[own], self.fields[own])

    def _rows_at(self, postings: Places) -> Places:
        return self._starts.searchsorted(postings, "right") - 1

    def find(self, wanted: NDArray[np.uint32]) -> Iterator[Matches]:
        """`wanted` is sorted and has no repeats."""
        if not len(wanted):
            return
        # The low 16 bits rule out most postings with one look-up each.
        sieve = np.zeros(2**16, np.bool_)
        sieve[wanted.astype(np.uint16)] = True
        # Chunks begin where rows do.
        cuts = self._starts[self._rows_at(np.arange(0, len(self.terms), _CHUNK))].tolist()
        for start, stop in pairwise([*cuts, len(self.terms)]):
            likely = np.flatnonzero(sieve.take(self.terms[start:stop].astype(np.uint16))) + start
            terms = self.terms[likely]
            which = wanted.searchsorted(terms).clip(max=len(wanted) - 1)
            same = wanted[which] == terms
            found = likely[same]
            yield Matches(self._rows_at(found), which[same], self.counts[found], self.fields[found])

    def holders(self, term: str) -> Places:
        """The rows that count a term. The answer is kept, so this is for stop words and the tags of languages."""
        if term not in self._holders:
            found = np.flatnonzero(self.terms == hashed([term])[0])
            self._holders[term] = self._rows_at(found[self.counts[found] > 0])
        return self._holders[term]

    def set_sizes(self, bit: int) -> NDArray[np.uint16]:
        """How many of each row's terms have this bit of `fields`."""
        if bit not in self._set_sizes:
            # The sums wrap around, and their differences are right all the same.
            sums = np.zeros(len(self.fields) + 1, np.uint16)
            np.cumsum((self.fields & bit) > 0, dtype=np.uint16, out=sums[1:])
            self._set_sizes[bit] = np.diff(sums[self._starts])
        return self._set_sizes[bit]
