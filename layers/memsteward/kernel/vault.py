"""A user's vault: copies of the items that were replaced or deleted while the user was under a legal hold.

A copy has no TTL and no due time, and lies where no feature reads. Each write and each deletion in a vault is
conditioned on the user's root, so none lands after a release, and none is deleted under a new hold.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from memsteward.domain.items import Check, ConditionFailedError, Delete, Item, Key, Operation, Put
from memsteward.domain.sequences import batched_by_size
from memsteward.errors import ThrottledError
from memsteward.kernel import owners
from memsteward.kernel.backend import Backend
from memsteward.kernel.owners import Root
from memsteward.kernel.records import Area, Record, Stored, encode, load, pages
from memsteward.limits import KB, MB
from memsteward.ports import Table

# What is left of a transaction's limits beside its checks.
BATCH_ITEMS, _BATCH_BYTES = 90, 3 * MB
_ATTEMPTS = 25
_WORTH_A_READ = 32 * KB
_BATCHES_PER_RUN = 100
# Work to do, hashes of requests, and what is rebuilt from other items. Every other kind is copied, known or not.
_BOOKKEEPING_AREAS = ("job#", "once#")
_DERIVED_KINDS = frozenset(
    {"episode_catalog", "episode_segment", "marks_token", "memory_catalog", "passage_vector", "store_usage"}
    | {"index_manifest", "index_segment", "stale_row", "passage_copy", "line_checksums", "writings_survey"}
)
# Each of these fills an area of its own among a document's parts, which can be many times as large as the text.
_BULKY_KINDS = ("passage_vector", "passage_copy")


class HeldCopy(Record):
    """Its payload is the original's fields, and then the original's payload."""

    KIND = "held_copy"

    partition: str
    sort: str
    of_kind: str
    fields_bytes: int
    at: float


class AlsoHeld(Record):
    """In a user's vault, says that another user's vault has something that is about both of them."""

    KIND = "also_held"

    holder: str


def is_bookkeeping(key: Key) -> bool:
    return key.sort.startswith(_BOOKKEEPING_AREAS)


def is_evidence(item: Item) -> bool:
    return not is_bookkeeping(item.key) and item.kind not in _DERIVED_KINDS


def evidence_among(table: Table, parts: Area) -> Iterator[Item]:
    span = parts.everything
    while True:
        page = table.query(span)
        yield from filter(is_evidence, page.items)
        if page.resume is None:
            return
        span = replace(span, after=page.resume)
        if page.items and page.items[-1].kind in _BULKY_KINDS:
            name = page.items[-1].key.sort.removeprefix(parts.prefix).partition("#")[0]
            span = replace(span, after=parts.within(name).everything.bounds[1])


def original(copy: Stored[HeldCopy]) -> Item:
    record, both = copy.record, copy.item.payload
    key, split = Key("data", record.partition, record.sort), record.fields_bytes
    return Item(key, copy.item.revision, record.of_kind, 1, both[:split], both[split:])


class Vault:
    def __init__(self, backend: Backend, tenant_id: str, user_ref: str) -> None:
        self._backend, self._table, self._tenant_id, self._user_ref = backend, backend.table, tenant_id, user_ref
        self.root_key = owners.root_key(tenant_id, user_ref)
        self.area = owners.vault(tenant_id, user_ref)
        self.copies, self.others = self.area.within("copy"), self.area.within("other")
        # The user's id lies among the copies, and so goes with them.
        self.name_key = self.copies.key("name")

    def read_root(self) -> Stored[Root] | None:
        return load(self._table, Root, self.root_key)

    def is_held(self) -> bool:
        return (root := self.read_root()) is not None and root.record.holds > 0

    def versions_of(self, key: Key) -> Area:
        return self.copies.within(key.partition.rpartition("#")[2], key.sort, "")

    def _copy(self, item: Item) -> Item:
        # Named by its content, so that copying it again, or after a change of its due time alone, adds nothing.
        both = item.fields + item.payload
        record = HeldCopy(
            partition=item.key.partition,
            sort=item.key.sort,
            of_kind=item.kind,
            fields_bytes=len(item.fields),
            at=self._backend.now(),
        )
        return encode(self.versions_of(item.key).key(hashlib.sha256(both).hexdigest()[:16]), record, both)

    def _write_if_held(self, operations: Sequence[Operation]) -> None:
        failed_under = None
        for _ in range(_ATTEMPTS):
            if (root := self.read_root()) is None or not root.record.holds:
                return None
            if root.item.revision == failed_under:
                raise ConditionFailedError
            with suppress(ConditionFailedError):
                return self._table.write([Check(root.key, root.item.revision), *operations])
            failed_under = root.item.revision
        raise ThrottledError("Too many concurrent writes to the same thing. Retry in a moment.")

    def keep(self, items: Iterable[Item], along: Sequence[Operation] = ()) -> None:
        """Copy these items, unless the user is under no hold."""
        copies = map(self._copy, filter(is_evidence, items))
        for batch in batched_by_size(copies, lambda copy: copy.size, _BATCH_BYTES, BATCH_ITEMS - len(along)):
            puts = {copy.key: Put(copy) for copy in batch}
            self._write_if_held([*along, *puts.values()])

    def keep_shared(self, head: Item, parts: Area, about: set[str]) -> None:
        """Copy a shared resource as it is, and tell the erasures of the other users that it is about."""
        if not self.is_held():
            return
        # An erasure removes the resource before it looks for these notes, so while the head stands they come in time.
        unchanged = [Check(head.key, head.revision)]
        for other in sorted(about - {self._user_ref}):
            note_at = Vault(self._backend, self._tenant_id, other).others.key(self._user_ref)
            self._write_if_held([*unchanged, Put(encode(note_at, AlsoHeld(holder=self._user_ref)))])
        self.keep(chain([head], filter(self._is_not_kept, evidence_among(self._table, parts))), unchanged)

    def _is_not_kept(self, item: Item) -> bool:
        """Reading is far quicker than writing. So a long text is copied once, if need be over several attempts."""
        return item.size < _WORTH_A_READ or self._table.get(self._copy(item).key) is None

    def empty(self) -> bool | None:
        """Delete a bounded share of the copies. True once none is left, even in a file; None while there is a hold."""
        for _ in range(_BATCHES_PER_RUN):
            root = self.read_root()
            if root and root.record.holds:
                return None
            page = next(pages(self._table, self.copies.everything, size=BATCH_ITEMS), None) if root else None
            if root is None or page is None:
                if self._table.has_held(self.area.partition):
                    self._table.scrub(self.area.partition)
                return True
            with suppress(ConditionFailedError):
                self._table.write([Check(root.key, root.item.revision), *(Delete(item.key) for item in page)])
        return False
