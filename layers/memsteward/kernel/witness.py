"""Telling when a read has seen only part of a transaction.

DynamoDB commits a transaction's items one by one, so a reader can see the new catalog and then the old head. A cache
that kept that head under the new catalog would serve it for good. So a catalog that guards a cache is a `Witness`:
each transaction that writes it also notes in it which revisions of the area's heads it replaces.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar

from memsteward.domain.items import ABSENT, Check, Item, Operation, Put
from memsteward.kernel.records import Record, Stored, changed, encode, ref_of

# Enough to tell two revisions of one item apart, and it keeps the catalog small.
_DIGITS = 8


class Witness(Record):
    """It lies beside the heads of its area. The transaction fills in `changes`."""

    # How many heads it names besides the latest transaction's, which are always kept.
    EARLIER_HEADS: ClassVar[int] = 16

    # Oldest first: the catalog's own earlier revision, and by ref the revision that each written head had before.
    changes: tuple[tuple[str, dict[str, str]], ...] = ()

    def replaced(self) -> dict[str, str]:
        return {ref: revision for _, heads in self.changes for ref, revision in heads.items()}

    def outdates(self, ref: str, head: Item | None) -> bool:
        """Whether a head, or its absence, is older than this catalog. Such a read may be served but not kept."""
        return self.replaced().get(ref) == _short(head.revision if head else ABSENT)

    def refs_since(self, revision: str) -> set[str] | None:
        """The heads written since the catalog had this revision, or None if that is too long ago."""
        earlier = [before for before, _ in self.changes]
        if _short(revision) not in earlier:
            return None
        return {ref for _, heads in self.changes[earlier.index(_short(revision)) :] for ref in heads}


def _short(revision: str) -> str:
    return revision[:_DIGITS]


def with_changes(catalog: Stored[Witness], replaces: Stored[Record] | None, operations: Iterable[Operation]) -> Put:
    """The write of a catalog, made to name the heads that the transaction's other operations replace."""
    key, item = catalog.key, catalog.item
    prefix = key.sort.removesuffix(ref_of(key)) + "head#"
    heads = {
        ref_of(each.key): _short(each.expected)
        for each in operations
        if not isinstance(each, Check) and each.key.partition == key.partition and each.key.sort.startswith(prefix)
    }
    earlier = list(replaces.record.changes) if replaces and isinstance(replaces.record, Witness) else []
    while sum(len(written) or 1 for _, written in earlier) > catalog.record.EARLIER_HEADS:
        del earlier[0]
    expected = replaces.item.revision if replaces else ABSENT
    record = changed(catalog.record, changes=(*earlier, (_short(expected), heads)))
    return Put(replace(item, fields=encode(key, record, replaces=replaces).fields), expected)
