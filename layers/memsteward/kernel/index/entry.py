"""What a feature says of its heads so that they can be indexed."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar
from zlib import crc32

import numpy as np

from memsteward.domain.expiry import Life
from memsteward.domain.items import Item
from memsteward.kernel.call import Call
from memsteward.kernel.records import R, Record, Stored, decode, ref_of
from memsteward.kernel.witness import Witness, short
from memsteward.retrieval.index.postings import Postings
from memsteward.retrieval.index.rows import Columns
from memsteward.retrieval.sign_vectors import sign_bits
from memsteward.version import ANALYSIS_VERSION

# With these columns a selection can work out which rows have expired. A life without an end has 0 seconds.
LIFE = {"renewed_at": "f8", "seconds": "i8", "epoch": "u4"}
# Python's objects take this much, as a generous guess.
_MEMORY_PER_STORED_BYTE, _MEMORY_PER_ENTRY = 10, 4000


def life_columns(life: Life) -> dict[str, float]:
    return {"renewed_at": life.renewed_at, "seconds": life.seconds or 0, "epoch": life.epoch}


def revision_number(revision: str) -> int:
    return crc32(short(revision).encode())


class IndexEntry(Generic[R]):
    """A head that has been read. Entries are shared between requests."""

    HEAD: ClassVar[type[Record]]
    CATALOG: ClassVar[type[Witness]]
    # Changing these, or what goes into them, needs a new `VERSION`, which has every index built again.
    COLUMNS: ClassVar[Columns]
    VERSION: ClassVar[int] = 1
    # False if a head can be rewritten, with no change to its row, by a transaction that leaves the catalog alone.
    EVERY_WRITE_IS_WITNESSED: ClassVar[bool] = True
    # True if an earlier release stored heads without a catalog. Otherwise an area without one is being purged.
    MAY_LACK_CATALOG: ClassVar[bool] = False

    def __init__(self, head: Stored[R]) -> None:
        self.head = head
        # None until `analysed` has been called.
        self.postings: Postings | None = None

    def describe(self) -> Mapping[str, Any]:
        """The value of each of `COLUMNS`."""
        raise NotImplementedError

    def analyse(self, call: Call) -> Postings:
        return Postings.of({})

    @property
    def characters(self) -> int:
        """About how much text `analyse` has to go through."""
        return 0

    @property
    def vector(self) -> bytes:
        """A signed byte for each dimension, or empty."""
        return b""

    @classmethod
    def of(cls, item: Item) -> Self:
        head: Stored[Any] = decode(cls.HEAD, item)
        return cls(head)

    @classmethod
    def columns(cls) -> Columns:
        return {"ref": "O", "revision": "u4", **cls.COLUMNS}

    @classmethod
    def form(cls) -> str:
        return f"{cls.VERSION}.{ANALYSIS_VERSION}"

    @cached_property
    def row(self) -> Mapping[str, Any]:
        return {"ref": ref_of(self.head.key), "revision": revision_number(self.head.item.revision), **self.describe()}

    @cached_property
    def signs(self) -> bytes:
        return sign_bits(np.frombuffer(self.vector, np.int8)) if self.vector else b""

    @property
    def nbytes(self) -> int:
        return _MEMORY_PER_ENTRY + _MEMORY_PER_STORED_BYTE * self.head.item.size

    def analysed(self, call: Call) -> Postings:
        if self.postings is None:
            self.postings = self.analyse(call)
        return self.postings


E = TypeVar("E", bound=IndexEntry[Any])
