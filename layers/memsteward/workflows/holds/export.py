"""The export of a hold: the user's items as they are stored, and then the copies in their vault.

The features' own exporters leave out what has expired or was deleted, which is the very thing that is wanted here.
So each item is shown by its stored fields, and a kind that is added later needs nothing.
"""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from memsteward import jsontext
from memsteward.domain.items import Item, Key
from memsteward.errors import MemstewardError
from memsteward.kernel import audit, paging, registry
from memsteward.kernel.call import Call
from memsteward.kernel.owners import Pointer, user_of
from memsteward.kernel.records import (
    Area,
    Record,
    Spill,
    Stored,
    decode,
    decompressed,
    items_in,
    owner_of,
    parts_of,
    scan,
)
from memsteward.kernel.resources import Resource
from memsteward.kernel.transaction import Chunk
from memsteward.kernel.vault import HeldCopy, Vault, evidence_among, is_evidence, original
from memsteward.models.common import Limit, Listing, as_time
from memsteward.models.privacy import ExportRecord
from memsteward.workflows.erasure import ledger
from memsteward.workflows.export.operations import DEFAULT_RECORDS, SortKey, Taken, page_of
from memsteward.workflows.holds.records import require_hold

_TIME_FIELD = re.compile(r"(^|_)(at|until)$|^valid_from$")
_PAGE_ITEMS = 200
# These say how an item is stored or ranked, and nothing of the user.
_PLUMBING = frozenset({"spill", "life", "cap", "vector", "terms", "lead", "left_over"})


def _content(payload: bytes) -> dict[str, Any]:
    with suppress(ValueError, MemstewardError):
        if jsontext.dumps(value := jsontext.loads(payload)) == payload:
            return {"value": value}
    with suppress(UnicodeDecodeError):
        return {"text": payload.decode()} if payload else {}
    return {"base64": base64.b64encode(payload).decode()}


class _Reader:
    def __init__(self, call: Call, vault: Vault) -> None:
        self._call, self._vault = call, vault
        self._names: dict[tuple[Key, str], str | None] = {}

    def _versions(self, key: Key) -> Iterator[Item]:
        """The stored one is read first, because an item is copied before it is deleted."""
        if item := self._call.table.get(key):
            yield item
        yield from map(original, scan(self._call.table, HeldCopy, self._vault.versions_of(key).everything, size=10))

    def _name_of_head(self, head: Key, incarnation: str) -> str | None:
        if (head, incarnation) not in self._names:
            every = (jsontext.loads(item.fields) for item in self._versions(head))
            fields: dict[str, Any] = next((each for each in every if each.get("incarnation") == incarnation), {})
            self._names[head, incarnation] = fields.get("id") or fields.get("key") or fields.get("project")
        return self._names[head, incarnation]

    def _payload(self, item: Item, spill: Spill | None) -> dict[str, Any]:
        if (kind := registry.kinds(self._call.backend).get(item.kind)) and kind.record.COMPRESSED:
            return {"value": decompressed(item.payload)} if item.payload else {}
        if spill is None:
            return _content(item.payload)
        chunks = [next(self._versions(key), None) for key in spill.keys(item.key.partition)]
        # A value can have been half purged when the hold was placed.
        whole = {} if all(chunks) else {"incomplete": True}
        return _content(b"".join(chunk.payload for chunk in chunks if chunk)) | whole

    def record(self, item: Item, copied_at: float | None) -> ExportRecord:
        fields = jsontext.loads(item.fields)
        data = {
            name: as_time(value) if _TIME_FIELD.search(name) and isinstance(value, int | float) else value
            for name, value in fields.items()
            if name not in _PLUMBING
        }
        if "part#" in item.key.sort:
            data["part_of"] = self._name_of_head(*owner_of(item.key))
        data |= self._payload(item, Spill(*fields["spill"]) if fields.get("spill") else None)
        return ExportRecord(type=item.kind, data=data | {"copied_at": as_time(copied_at) if copied_at else None})

    def _decoded(self, item: Item | None) -> Stored[Record] | None:
        kind = registry.kinds(self._call.backend).get(item.kind) if item else None
        return kind.decode(item) if item and kind else None

    def _pointed_to(self, item: Item) -> Iterator[Item]:
        """A shared resource that is about the user, with its parts, even if it is no longer served."""
        call, pointer = self._call, self._decoded(item) if item.key.sort.startswith("pointer#") else None
        key = pointer.record.shared_head(call.areas.shared) if pointer and isinstance(pointer.record, Pointer) else None
        head = self._decoded(call.table.get(key)) if key else None
        if head and isinstance(head.record, Resource) and call.caller.user_ref in head.record.about():
            yield head.item
            yield from evidence_among(call.table, parts_of(head.key, head.record.incarnation))

    def records_of(self, item: Item) -> list[ExportRecord]:
        return self._of_copy(item) if item.key.partition == self._vault.area.partition else self._of_stored(item)

    def _of_stored(self, item: Item) -> list[ExportRecord]:
        items = list(self._pointed_to(item)) or [item]
        return [self.record(each, None) for each in items if is_evidence(each) and each.kind != Chunk.KIND]

    def _of_copy(self, item: Item) -> list[ExportRecord]:
        if item.kind != HeldCopy.KIND or (copy := decode(HeldCopy, item)).record.of_kind == Chunk.KIND:
            return []
        kept = original(copy)
        # An item with a native TTL is copied while it is still there, and was then exported with the stored ones.
        stored = self._call.table.get(kept.key) if user_of(kept.key.partition) else None
        if stored and (stored.fields, stored.payload) == (kept.fields, kept.payload):
            return []
        return [self.record(kept, copy.record.at)]


def _items(call: Call, areas: list[Area], partition: str, sort: str) -> Iterator[Item]:
    """Partitions go by name, so a vault comes last, and has whatever was deleted while the others were read."""
    for area in sorted(areas, key=lambda area: area.partition):
        if area.partition == partition and sort and (item := call.table.get(Key("data", partition, sort))):
            yield item
        if area.partition >= partition:
            span = replace(area.everything, after=sort if area.partition == partition else None)
            yield from items_in(call.table, span, size=_PAGE_ITEMS)


def export_hold(
    call: Call, hold_id: str, limit: Limit = DEFAULT_RECORDS, cursor: str | None = None
) -> Listing[ExportRecord]:
    """All that is stored of a held user, and all that the hold has kept. Follow `next` until it is null.

    Items come by their stored fields, and cannot be imported. `copied_at` is null for what is still stored, and
    `part_of` names the session or memory that an item belongs to.
    """
    hold = require_hold(call, hold_id).record
    partition, sort, taken = paging.position_in(cursor, tuple[str, SortKey, Taken]) if cursor else ("", "", 0)
    audit.note_read(call, "hold.export.continued" if cursor else "hold.export", hold.id, hold.user_ref)
    call = call.for_user(hold.user_ref, call.root_of(hold.user_ref))
    vault = Vault(call.backend, call.tenant.id, hold.user_ref)
    reader, areas = _Reader(call, vault), [*ledger.unpurged_partitions(call, hold.user_ref, call.root), vault.copies]
    found = _items(call, areas, partition, sort)
    items = (((item.key.partition, item.key.sort), reader.records_of(item)) for item in found)
    return page_of(items, (partition, sort), taken, limit)
