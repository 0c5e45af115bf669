"""A scope's memories, ready to rank, as a warm process keeps them.

The heads are the index: there is no second copy of a memory's terms to forget.
"""

import base64
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from memsteward import jsontext
from memsteward.domain.analysis import counted_stand_in, counted_terms
from memsteward.domain.terms import terms
from memsteward.features.memories.catalog import Catalog
from memsteward.features.memories.records import MemoryHead, is_for
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Stored, decode, payloads, ref_of, scan

# Python's objects take this many times the stored bytes, as a generous guess.
_MEMORY_PER_STORED_BYTE = 8


@dataclass(frozen=True)
class Entry:
    head: Stored[MemoryHead]

    @cached_property
    def text(self) -> str:
        """The value, or its start if it is large."""
        record = self.head.record
        return record.preview if record.spill else jsontext.readable(jsontext.loads(self.head.item.payload))

    @cached_property
    def key_terms(self) -> frozenset[str]:
        return frozenset(terms(self.head.record.key))

    @cached_property
    def value_terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))

    @cached_property
    def terms(self) -> Counter[str]:
        record = self.head.record
        return counted_terms(record.key) + (
            counted_stand_in(record.terms) if record.terms else counted_terms(self.text)
        )

    @cached_property
    def vector(self) -> bytes:
        return base64.b64decode(self.head.record.vector)


def _read_all(call: Call, area: Area) -> dict[str, Entry]:
    return {ref_of(head.key): Entry(head) for head in scan(call.table, MemoryHead, area.heads)}


def stored_entries(call: Call, catalog: Catalog) -> dict[str, Entry]:
    """Every head in the scope, visible or not, at least as new as the catalog."""
    area, token = catalog.area, catalog.record.token
    if catalog.stored is None:
        return {}
    # The token, the entries, and those of them that were read while a transaction was only partly visible.
    cached: tuple[str, dict[str, Entry], set[str]] | None = call.backend.cache.get(area)
    if cached and cached[0] == token and not cached[2]:
        return cached[1]
    if cached and (refs := catalog.changed_since(cached[0])) is not None:
        refs |= cached[2]
        found = call.table.get_many([area.head(ref) for ref in refs]) if refs else {}
        entries = dict(cached[1])
        for ref in refs:
            entries.pop(ref, None)
        entries |= {ref_of(key): Entry(decode(MemoryHead, item)) for key, item in found.items()}
    else:
        entries = _read_all(call, area)
    size = sum(len(entry.head.item.fields) + len(entry.head.item.payload) for entry in entries.values())
    read = {ref: entries[ref].head.item if ref in entries else None for ref in catalog.record.replaced()}
    outdated = {ref for ref, item in read.items() if catalog.record.outdates(ref, item)}
    call.backend.cache.put(area, (token, entries, outdated), _MEMORY_PER_STORED_BYTE * size + 256)
    return entries


def visible_entries(call: Call, catalog: Catalog) -> list[Entry]:
    shown = ((entry, catalog.visible(call, entry.head)) for entry in stored_entries(call, catalog).values())
    return [entry if head is entry.head else Entry(head) for entry, head in shown if head]


def readable_entries(call: Call, area: Area | None, retracted: bool = False) -> list[Entry]:
    """What retrieval may consider: visible, open to the reader's groups, not another agent's, and as a rule current."""
    entries = visible_entries(call, Catalog.read(call, area)) if area else []
    return [
        entry
        for entry in entries
        if (retracted or entry.head.record.valid_until is None)
        and call.caller.in_groups(entry.head.record.groups)
        and is_for(call, entry.head.record)
    ]


def whole_texts(call: Call, entries: Sequence[Entry]) -> list[str]:
    large = [entry.head for entry in entries if entry.head.record.spill]
    texts = (jsontext.readable(jsontext.loads(payload)) for payload in payloads(call.table, large))
    return [next(texts) if entry.head.record.spill else entry.text for entry in entries]
