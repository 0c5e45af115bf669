"""Building an area's index, and taking in the heads that have been written since."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, Generic

import numpy as np

from memsteward.domain.expiry import BACKSTOP_SECONDS
from memsteward.domain.items import ABSENT, MAX_ITEM_BYTES, ConditionFailedError, Delete, Item
from memsteward.kernel import registry
from memsteward.kernel.call import Call
from memsteward.kernel.index.blocks import Heads, Segments
from memsteward.kernel.index.entry import LIFE, E
from memsteward.kernel.index.records import Listed, Manifest, StoredSegment, manifest_key, read_segments, segments_area
from memsteward.kernel.index.selection import Selection
from memsteward.kernel.index.snapshot import keep_segments, load_segments, read_manifest
from memsteward.kernel.portability import under_consent
from memsteward.kernel.records import Area, Stored, changed, load, load_many, random_id, ref_of, revision_of, scan
from memsteward.kernel.transaction import Transaction, UpdateIndex, owner_of_key, transact
from memsteward.kernel.witness import Stale, Witness, note_stale, short, stale_notes
from memsteward.limits import MB
from memsteward.retrieval.index.postings import Postings
from memsteward.retrieval.index.segments import Segment, pack
from memsteward.retrieval.packing import SEGMENT_BYTES

# These keep one step within a transaction, and its work within a few seconds.
_HEADS_PER_STEP, _NOTES_PER_STEP, _SEGMENTS_PER_STEP, _NEW_BYTES = 1000, 90, 16, MB
# New rows join the last segment until it is this large.
_TAIL_BYTES = SEGMENT_BYTES * 3 // 4


class _Index(Generic[E]):
    """One step of the job. Each write is conditioned on the manifest, so two steps at once cannot both land."""

    def __init__(self, call: Call, kind: type[E], area: Area) -> None:
        self._call, self._kind, self._area = call, kind, area
        self._owner = owner_of_key(manifest_key(area))

    def step(self) -> float | None:
        call, kind, area = self._call, self._kind, self._area
        catalog = load(call.table, kind.CATALOG, area.key(kind.CATALOG.NAME))
        if catalog is None and not kind.MAY_LACK_CATALOG:
            return None
        if catalog is None or (manifest := read_manifest(call, kind, area, catalog.record)) is None:
            return self._begin(catalog)
        return self._catch_up(catalog.record) if manifest.record.built_to is None else self._build(manifest)

    def _begin(self, catalog: Stored[Witness] | None) -> float:
        """From this write on, every write to a head leaves a note."""
        transaction, area, name = Transaction(self._call, self._owner), self._area, random_id()
        if old := load(self._call.table, Manifest, manifest_key(area)):
            transaction.purge(segments_area(area, old.record))
        record = changed(catalog.record if catalog else self._kind.CATALOG(), index=name)
        transaction.put(area.key(record.NAME), record, replaces=catalog)
        transaction.put(manifest_key(area), Manifest(id=name, form=self._kind.form(), built_to=""), replaces=old)
        # The heads of the latest writes may not show yet.
        for note in note_stale(area, record, record.replaced(), self._call.now):
            transaction.add(note)
        transaction.commit()
        return 0

    def _some(self, entries: Iterable[E]) -> list[E]:
        """The first of them, for as long as one transaction has room."""
        taken, room = [], _NEW_BYTES
        for entry in entries:
            taken.append(entry)
            room -= entry.analysed(self._call).nbytes + len(entry.signs) + len(repr(entry.row).encode())
            if room < 0:
                break
        return taken

    def _write(self, stored: Stored[Manifest], old: dict[str, Segment], new: Sequence[E], built_to: str | None) -> None:
        """Replace segments by what is left of them, and add rows."""
        manifest, transaction = stored.record, Transaction(self._call, self._owner)
        tail = manifest.segments[-1] if manifest.segments else None
        if (old or new) and tail and tail.size < _TAIL_BYTES and tail.id not in old:
            old = old | dict(read_segments(self._call, self._area, manifest, [tail.id]))
        added = Segment(Heads(self._kind, new).rows, Postings.joined([entry.analysed(self._call) for entry in new]))
        listing, area = [each for each in manifest.segments if each.id not in old], segments_area(self._area, manifest)
        for name in old:
            transaction.add(Delete(area.key(name)))
        for data in pack(Segment.joined([*old.values(), added])):
            listing.append(Listed(random_id(), len(data)))
            transaction.put(area.key(listing[-1].id), StoredSegment(), data, inline_bytes=MAX_ITEM_BYTES)
        transaction.update(stored, changed(manifest, segments=tuple(listing), built_to=built_to))
        transaction.commit()

    def _build(self, stored: Stored[Manifest]) -> float:
        span = replace(self._area.heads, after=stored.record.built_to or None)
        page = self._call.table.query(span, limit=_HEADS_PER_STEP)
        new = self._some(map(self._kind.of, page.items))
        self._write(stored, {}, new, page.resume if len(new) == len(page.items) else new[-1].head.key.sort)
        return 0

    def _lapsed(self, segments: Segments[E]) -> list[str]:
        """The rows whose heads native TTL may have taken, which leaves no note."""
        if not self._kind.COLUMNS.keys() >= LIFE.keys():
            return []
        rows = Selection(self._call, (segments,), np.arange(len(segments.rows)))
        refs = rows[rows.ends(None) + BACKSTOP_SECONDS < self._call.now].column("ref")[:_NOTES_PER_STEP].tolist()
        found = self._call.table.get_many([self._area.head(ref) for ref in refs]) if refs else {}
        return [ref for ref in refs if self._area.head(ref) not in found]

    def _catch_up(self, catalog: Witness) -> float | None:
        call, kind, area = self._call, self._kind, self._area
        # The manifest is read before the heads, so that a step with older heads cannot land after one with newer.
        stored, segments = load_segments(call, kind, area, catalog)
        if stored is None:
            return 0
        keep_segments(call, kind, area, segments)
        found = scan(call.table, Stale, stale_notes(area).everything, size=_NOTES_PER_STEP + 1)
        notes = {ref_of(note.key): note for note in islice(found, _NOTES_PER_STEP + 1)}
        holder = np.repeat(list(segments.spans), [span.stop - span.start for span in segments.spans.values()])
        refs, touched = [], set[str]()
        for ref in dict.fromkeys([*islice(notes, _NOTES_PER_STEP), *self._lapsed(segments)]):
            own = {str(holder[segments.places[ref]])} if ref in segments.places else set()
            if len(touched | own) <= _SEGMENTS_PER_STEP:
                refs.append(ref)
                touched |= own
        if not refs:
            return None
        heads = {ref_of(key): item for key, item in call.table.get_many([area.head(ref) for ref in refs]).items()}
        ready = [ref for ref in refs if ref not in notes or _shows(call, notes[ref], heads.get(ref))]
        new = self._some(kind.of(heads[ref]) for ref in ready if ref in heads)
        done = {entry.row["ref"] for entry in new} | {ref for ref in ready if ref not in heads}
        left = {}
        for name in touched:
            segment = segments.whole.only(segments.spans[name])
            if not (kept := segment.rows.where("ref", lambda ref: ref not in done)).all():
                left[name] = segment.only(kept)
        self._write(stored, left, new, None)
        self._delete([notes[ref] for ref in done if ref in notes])
        if done >= notes.keys():
            return None
        # If no write could be seen yet, the next run waits a second for them.
        return 0 if done else 1

    def _delete(self, notes: Sequence[Stored[Stale]]) -> None:
        """After the manifest, and not with it: a reader must not miss a note and then see the old segments."""

        def plan(transaction: Transaction) -> None:
            now = load_many(self._call.table, Stale, [note.key for note in notes])
            for note in notes:
                if revision_of(now.get(note.key)) == note.item.revision:
                    transaction.delete(note)

        transact(self._call, self._owner, plan)


def _shows(call: Call, note: Stored[Stale], head: Item | None) -> bool:
    """Whether the write that left a note can be seen in its head. No transaction is still under way when it is due."""
    return short(head.revision if head else ABSENT) != note.record.was or (note.item.due or 0) <= call.now


def update_index(call: Call, job: Stored[UpdateIndex]) -> float | None:
    kind: Any = registry.kind_of(call.backend, job.record.catalog).index
    area = Area(job.key.partition, job.record.prefix)
    if owner_of_key(job.key) == "user" and not under_consent(call, "memories", manifest_key(area)):
        return None
    with suppress(ConditionFailedError):
        return _Index(call, kind, area).step()
    return 0


def remind(call: Call, note: Stored[Stale]) -> None:
    """Too few writes have followed this one for the index to be updated on their account."""
    area = Area(note.key.partition, note.key.sort.rpartition("stale#")[0])
    transact(call, owner_of_key(note.key), lambda transaction: transaction.update_index(area, note.record.catalog))
