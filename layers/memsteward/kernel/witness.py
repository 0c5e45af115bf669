"""Telling when a read has seen only part of a transaction.

DynamoDB commits a transaction's items one by one, so a reader can see the new catalog and then the old head. A cache
that kept that head under the new catalog would serve it for good. So a catalog that guards a cache is a `Witness`:
each transaction that writes it also notes in it which revisions of the area's heads it replaces.
Once the area has an index, the same transaction leaves a `Stale` note for each of those heads.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar, TypeVar

from memsteward.domain.items import ABSENT, Check, ConditionFailedError, Delete, Item, Key, Operation, Put
from memsteward.errors import UnavailableError
from memsteward.kernel.records import Area, Record, Stored, changed, encode, ref_of, revision_of
from memsteward.limits import MB
from memsteward.ports import Table

# Enough to tell two revisions of one item apart, and it keeps the catalog small.
_DIGITS = 8
# The index takes in this many writes at a time, and a deletion at once. The sweep sees to what waits for too long.
_WRITES_PER_UPDATE = 32
STALE_SECONDS = 600
# An area with no more than this has no index and is read whole, which spares its writes the upkeep.
FEW_HEADS, FEW_BYTES = 500, 2 * MB
_READ_ATTEMPTS = 8

T = TypeVar("T")


class OvertakenError(UnavailableError, ConditionFailedError):
    """A write came between two reads that belong together. Transactions and operations then start again."""


def until_consistent(read: Callable[[], T]) -> T:
    """Repeat a read until no write overtakes it."""
    for _ in range(_READ_ATTEMPTS):
        with suppress(OvertakenError):
            return read()
    raise UnavailableError("The data is changing too fast to be read. Try again.")


def get_all(table: Table, keys: Sequence[Key]) -> dict[Key, Item]:
    """Immutable items that an earlier read has named. Raises `OvertakenError` if one has been replaced since."""
    found = table.get_many(keys) if keys else {}
    if len(found) < len(keys):
        raise OvertakenError("The data changed while it was being read. Try again.")
    return found


class Witness(Record):
    """It lies beside the heads of its area. The transaction fills in the fields below."""

    # The last part of its key.
    NAME: ClassVar[str] = "catalog"
    # How many heads it names besides the latest transaction's, which are always kept.
    EARLIER_HEADS: ClassVar[int] = 16

    # Oldest first: the catalog's own earlier revision, and by ref the revision that each written head had before.
    changes: tuple[tuple[str, dict[str, str]], ...] = ()
    # The id of the area's index. A release that leaves no `Stale` notes drops it, and the index is then built anew.
    index: str | None = None
    # The heads written since the index was last asked to catch up.
    unindexed: int = 0

    def replaced(self) -> dict[str, str]:
        return {ref: revision for _, heads in self.changes for ref, revision in heads.items()}

    def outdates(self, ref: str, head: Item | None) -> bool:
        """Whether a head, or its absence, is older than this catalog. Such a read may be served but not kept."""
        return self.replaced().get(ref) == short(head.revision if head else ABSENT)

    def refs_since(self, revision: str) -> set[str] | None:
        """The heads written since the catalog had this revision, or None if that is too long ago."""
        earlier = [before for before, _ in self.changes]
        if short(revision) not in earlier:
            return None
        return {ref for _, heads in self.changes[earlier.index(short(revision)) :] for ref in heads}


class Stale(Record):
    """Says that the index may not have a head as it now is. Readers then read the head itself."""

    KIND = "stale_row"

    # The kind of the area's catalog.
    catalog: str
    # The revision that the write replaced.
    was: str


def short(revision: str) -> str:
    return revision[:_DIGITS]


def is_large(heads: int, size: int) -> bool:
    return heads > FEW_HEADS or size > FEW_BYTES


def area_of(catalog: Key) -> Area:
    return Area(catalog.partition, catalog.sort.removesuffix(ref_of(catalog)))


def stale_notes(area: Area) -> Area:
    return area.within("stale")


def note_stale(area: Area, catalog: Witness, replaced: Mapping[str, str], now: float) -> list[Put]:
    notes = {ref: Stale(catalog=catalog.KIND, was=was) for ref, was in replaced.items()}
    return [Put(encode(stale_notes(area).key(ref), note, due=int(now) + STALE_SECONDS)) for ref, note in notes.items()]


def with_changes(
    catalog: Stored[Witness], replaces: Stored[Record] | None, operations: Iterable[Operation], now: float
) -> tuple[list[Put], bool]:
    """The write of a catalog, made to name the heads that the other operations replace, and the notes on those.

    The second answer says whether the index should now catch up.
    """
    key, item, area = catalog.key, catalog.item, area_of(catalog.key)
    written = [
        each
        for each in operations
        if not isinstance(each, Check) and each.key.partition == key.partition and area.heads.holds(each.key.sort)
    ]
    heads = {ref_of(each.key): short(each.expected) for each in written}
    before = replaces.record if replaces and isinstance(replaces.record, Witness) else Witness()
    earlier = list(before.changes)
    while sum(len(refs) or 1 for _, refs in earlier) > catalog.record.EARLIER_HEADS:
        del earlier[0]
    expected, index = revision_of(replaces), catalog.record.index or before.index
    waiting = before.unindexed + len(heads) if index else 0
    is_due = bool(index) and (waiting >= _WRITES_PER_UPDATE or any(isinstance(each, Delete) for each in written))
    changes = (*earlier, (short(expected), heads))
    record = changed(catalog.record, changes=changes, index=index, unindexed=0 if is_due else waiting)
    put = Put(replace(item, fields=encode(key, record, replaces=replaces).fields), expected)
    return [put, *note_stale(area, record, heads if index else {}, now)], is_due
