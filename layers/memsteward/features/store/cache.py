"""A store's items as a warm process keeps them. One read, of the usage, proves them current."""

import base64
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from memsteward import jsontext
from memsteward.domain.analysis import counted_terms
from memsteward.domain.value_matching import words_in
from memsteward.features.store import records
from memsteward.features.store.records import ItemRecord, Usage
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Stored, decode, load, payloads, ref_of, scan
from memsteward.models.store import SEARCH_TEXT_CHARACTERS

# Python's objects take this many times the stored bytes, as a generous guess.
_MEMORY_PER_STORED_BYTE = 6
_MEMORY_PER_ITEM = 4000
# In a store of more than `_MANY_ITEMS`, a prefix with so few is read by itself, unless the store is warm already.
_FEW_ITEMS, _MANY_ITEMS = 25, 250
# Finding the terms of a full store would outlast a request, so one request takes on only this much text.
_ANALYSED_CHARACTERS = 6_000_000


@dataclass(eq=False)
class Entry:
    """Its revision may be behind, so a write reads the item again."""

    stored: Stored[ItemRecord]
    # None for a value in chunks, until `with_values` has read it.
    payload: bytes | None
    # None until `analyse` has got to it.
    terms: Counter[str] | None = None

    @classmethod
    def of(cls, stored: Stored[ItemRecord]) -> "Entry":
        return cls(stored, None if stored.record.spill else stored.item.payload)

    @property
    def value(self) -> Any:
        assert self.payload is not None
        return jsontext.loads(self.payload)

    @property
    def text(self) -> str:
        """What a query is matched against."""
        record = self.stored.record
        text = "\n".join(words_in([record.key, self.value])) if record.search_text is None else record.search_text
        return text[:SEARCH_TEXT_CHARACTERS]

    @cached_property
    def vector(self) -> bytes:
        return base64.b64decode(self.stored.record.vector)


class _Snapshot(NamedTuple):
    revision: str
    entries: dict[str, Entry]
    # Those that were read while a transaction was only partly visible. They are read again.
    outdated: set[str]


def with_values(call: Call, entries: Sequence[Entry]) -> Sequence[Entry]:
    unread = [entry for entry in entries if entry.payload is None]
    for entry, payload in zip(unread, payloads(call.table, [entry.stored for entry in unread]), strict=True):
        entry.payload = payload
    return entries


def analyse(call: Call, entries: Sequence[Entry]) -> bool:
    """Give entries their terms, the latest written first. False if some are left for the next search."""
    waiting = sorted((entry for entry in entries if entry.terms is None), key=lambda e: -e.stored.record.updated_at)
    with_values(call, [entry for entry in waiting if entry.stored.record.search_text is None])
    room = _ANALYSED_CHARACTERS
    for entry in waiting:
        if (room := room - len(text := entry.text)) < 0:
            return False
        entry.terms = Counter({sys.intern(term): count for term, count in counted_terms(text).items()})
    return True


def _brought_up_to_date(call: Call, area: Area, usage: Stored[Usage], cached: _Snapshot | None) -> dict[str, Entry]:
    written = None
    if cached:
        written = set() if cached.revision == usage.item.revision else usage.record.refs_since(cached.revision)
    if cached is None or written is None:
        return {ref_of(stored.key): Entry.of(stored) for stored in scan(call.table, ItemRecord, area.heads)}
    refs = written | cached.outdated
    found = call.table.get_many([area.head(ref) for ref in refs]) if refs else {}
    kept = {ref: entry for ref, entry in cached.entries.items() if ref not in refs}
    return kept | {ref_of(key): Entry.of(decode(ItemRecord, item)) for key, item in found.items()}


def _all_entries(call: Call, area: Area, usage: Stored[Usage], cached: _Snapshot | None) -> dict[str, Entry]:
    if cached and cached.revision == usage.item.revision and not cached.outdated:
        return cached.entries
    entries = _brought_up_to_date(call, area, usage, cached)
    read = {ref: entries[ref].stored.item if ref in entries else None for ref in usage.record.replaced()}
    outdated = {ref for ref, item in read.items() if usage.record.outdates(ref, item)}
    size = _MEMORY_PER_STORED_BYTE * usage.record.size + _MEMORY_PER_ITEM * (len(entries) + 1)
    call.backend.cache.put(usage.key, _Snapshot(usage.item.revision, entries, outdated), size)
    return entries


def entries_under(call: Call, area: Area, prefix: Sequence[str] = ()) -> list[Entry]:
    """The items whose keys lie under a namespace prefix, expired or not."""
    if (usage := load(call.table, Usage, records.usage_key(area))) is None:
        return []
    span, cached = records.under(call, area, prefix), call.backend.cache.get(usage.key)
    if prefix and cached is None and usage.record.items > _MANY_ITEMS:
        page = call.table.query(span, limit=_FEW_ITEMS)
        if page.resume is None:
            return [Entry.of(decode(ItemRecord, item)) for item in page.items]
    entries = _all_entries(call, area, usage, cached).values()
    return [entry for entry in entries if entry.stored.key.sort.startswith(span.prefix)]
