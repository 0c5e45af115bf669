"""An area as a warm process keeps it. One read, of its catalog, proves it current."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic

import numpy as np

from memsteward.domain.items import ABSENT, Item
from memsteward.domain.sequences import batched
from memsteward.errors import UnavailableError
from memsteward.kernel.call import Call
from memsteward.kernel.index.blocks import Heads, Segments
from memsteward.kernel.index.entry import E
from memsteward.kernel.index.records import Manifest, manifest_key, read_segments
from memsteward.kernel.records import Area, Stored, items_in, load, pages, ref_of
from memsteward.kernel.transaction import owner_of_key, try_once
from memsteward.kernel.witness import STALE_SECONDS, Witness, is_large, short, stale_notes, until_consistent
from memsteward.limits import MB
from memsteward.retrieval.arrays import Places
from memsteward.retrieval.index.segments import Segment

# A warm process looks for newer segments each time that it has read this many more heads.
_HEADS_BETWEEN_LOADS = 128
# More than this would not fit a function's memory. Only an area that still waits for its index can have them.
_MOST_UNINDEXED_BYTES = 48 * MB
_HEADS_PER_READ = 200


@dataclass(frozen=True, eq=False)
class Snapshot(Generic[E]):
    kind: type[E]
    # Of the catalog.
    revision: str
    segments: Segments[E]
    # By ref, the heads that were read themselves, and None for those that are gone. They hide their rows.
    recent: dict[str, E | None]
    # When to look for newer segments: at this many `recent`, or at this time if the area was waiting for its index.
    most_recent: float
    reload_at: float
    # Those that were read while a transaction was only partly visible. They are read again.
    outdated: frozenset[str] = frozenset()

    @cached_property
    def heads(self) -> Heads[E]:
        return Heads(self.kind, [entry for entry in self.recent.values() if entry])

    @cached_property
    def places(self) -> Places:
        """The rows that count, of `segments` and then of `heads`."""
        shown, rows = np.ones(len(self.segments.rows) + len(self.heads.rows), np.bool_), self.segments.places
        shown[[rows[ref] for ref in self.recent if ref in rows]] = False
        return np.flatnonzero(shown)

    @cached_property
    def orders(self) -> dict[tuple[str, str], Places]:
        """`places` as selections have sorted them."""
        return {}

    @property
    def nbytes(self) -> int:
        return self.segments.whole.nbytes + sum(entry.nbytes for entry in self.recent.values() if entry) + 1000


def _ask_for_index(call: Call, kind: type[E], area: Area) -> None:
    if not call.table.is_rewriting():
        owner = owner_of_key(manifest_key(area))
        try_once(call, owner, lambda transaction: transaction.update_index(area, kind.CATALOG.KIND))


def read_manifest(call: Call, kind: type[E], area: Area, catalog: Witness) -> Stored[Manifest] | None:
    stored = load(call.table, Manifest, manifest_key(area)) if catalog.index else None
    return stored if stored and (stored.record.id, stored.record.form) == (catalog.index, kind.form()) else None


def load_segments(
    call: Call, kind: type[E], area: Area, catalog: Witness
) -> tuple[Stored[Manifest] | None, Segments[E]]:
    """Only the segments that this process does not have are fetched."""
    snapshot: Snapshot[E] | None = call.backend.cache.get(area)
    cached = snapshot and snapshot.segments
    known: dict[str, Segment] = {}

    def read() -> tuple[Stored[Manifest] | None, Segments[E]]:
        if (stored := read_manifest(call, kind, area, catalog)) is None:
            return None, Segments(kind, area, {})
        ids = [listed.id for listed in stored.record.segments]
        if cached and list(cached.spans) == ids:
            return stored, cached
        if cached:
            known.update({name: cached.whole.only(cached.spans[name]) for name in ids if name in cached.spans})
        known.update(read_segments(call, area, stored.record, [name for name in ids if name not in known]))
        return stored, Segments(kind, area, {name: known[name] for name in ids})

    return until_consistent(read)


class _Reader(Generic[E]):
    """Gathers heads, and asks for an index as soon as they are many."""

    def __init__(self, call: Call, kind: type[E], area: Area) -> None:
        self._call, self._kind, self._area = call, kind, area
        cached: Snapshot[E] | None = call.backend.cache.get(area)
        self._known = cached.recent if cached else {}
        self.found: dict[str, E | None] = {}
        self._size, self.has_asked = 0, False

    def add(self, items: Iterable[Item]) -> None:
        for item in items:
            ref = ref_of(item.key)
            known = self._known.get(ref)
            self.found[ref] = known if known and known.head.item.revision == item.revision else self._kind.of(item)
            self._size += item.size
        if is_large(len(self.found), self._size) and not self.has_asked:
            _ask_for_index(self._call, self._kind, self._area)
            self.has_asked = True
        if self._size > _MOST_UNINDEXED_BYTES:
            raise UnavailableError("There is too much here to read before it has been indexed. Try again in a minute.")

    def read(self, refs: Collection[str]) -> dict[str, E | None]:
        keys = [self._area.head(ref) for ref in refs if ref not in self.found]
        for batch in batched(keys, _HEADS_PER_READ):
            self.add(self._call.table.get_many(batch).values())
        return dict.fromkeys(refs) | self.found


def _loaded(call: Call, kind: type[E], area: Area, catalog: Witness, revision: str) -> Snapshot[E]:
    # The notes come first, because the job deletes them only after it has written the manifest.
    notes = items_in(call.table, stale_notes(area).everything) if catalog.index else ()
    stale = {ref_of(item.key) for item in notes}
    manifest, segments = load_segments(call, kind, area, catalog)
    reader, built_to = _Reader(call, kind, area), manifest.record.built_to if manifest else ""
    if built_to is not None:
        for page in pages(call.table, replace(area.heads, after=built_to or None)):
            reader.add(page)
    # The notes of the latest writes may not show yet.
    for ref, was in catalog.replaced().items() if manifest else ():
        is_behind = segments.has(ref, was) or (was == short(ABSENT) and ref not in segments.places)
        if is_behind or not kind.EVERY_WRITE_IS_WITNESSED:
            stale.add(ref)
    recent = reader.read(stale | segments.overtaken if manifest else ())
    reload_at = call.now + STALE_SECONDS if reader.has_asked else math.inf
    return Snapshot(kind, revision, segments, recent, len(recent) + _HEADS_BETWEEN_LOADS, reload_at)


def keep_segments(call: Call, kind: type[E], area: Area, segments: Segments[E]) -> None:
    """For the next `load_segments`. No catalog has this revision, so `current` makes no other use of them."""
    cached: Snapshot[E] | None = call.backend.cache.get(area)
    if cached is None or cached.segments is not segments:
        call.backend.cache.put(area, Snapshot(kind, "", segments, {}, 0, 0), segments.whole.nbytes)


def _is_superseded(call: Call, area: Area, catalog: Witness, cached: Snapshot[E]) -> bool:
    """Whether the job has probably taken in many of the heads that it holds."""
    if len(cached.recent) > cached.most_recent or call.now >= cached.reload_at:
        return True
    if catalog.index is None or cached.segments.spans or not any(cached.recent.values()):
        return False
    manifest = read_manifest(call, cached.kind, area, catalog)
    return manifest is not None and manifest.record.built_to is None and bool(manifest.record.segments)


def _outdated(catalog: Witness, snapshot: Snapshot[E]) -> Iterator[str]:
    for ref in catalog.replaced():
        entry = snapshot.recent.get(ref)
        was_read = ref in snapshot.recent or ref not in snapshot.segments.places
        if was_read and catalog.outdates(ref, entry.head.item if entry else None):
            yield ref


def current(call: Call, kind: type[E], area: Area, stored: Stored[Witness] | None) -> Snapshot[E]:
    """At least as new as the catalog that is given."""
    catalog, revision = (stored.record, stored.item.revision) if stored else (Witness(), ABSENT)
    cached: Snapshot[E] | None = call.backend.cache.get(area)
    written: set[str] | None = None
    if cached:
        written = set() if cached.revision == revision else catalog.refs_since(cached.revision)
    if cached is None or written is None or _is_superseded(call, area, catalog, cached):
        snapshot = _loaded(call, kind, area, catalog, revision)
    else:
        refs = written | cached.outdated | (cached.segments.overtaken - cached.recent.keys())
        if cached.revision == revision and not refs:
            return cached
        snapshot = replace(cached, revision=revision, recent=cached.recent | _Reader(call, kind, area).read(refs))
    snapshot = replace(snapshot, outdated=frozenset(_outdated(catalog, snapshot)))
    call.backend.cache.put(area, snapshot, snapshot.nbytes)
    return snapshot
