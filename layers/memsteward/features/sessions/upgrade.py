"""What earlier releases stored about the sources of replies, in today's form.

These items go with their sessions, so they are turned as they are read and never rewritten.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from memsteward.domain.drawn_on import DrawnOn, Reference
from memsteward.domain.items import Item, Range
from memsteward.features.sessions.records import Head
from memsteward.kernel.records import R, Record, Stored, decode, decompressed
from memsteward.kernel.resources import parts
from memsteward.models.common import ContextPart


class _Group(NamedTuple):
    type: str
    area: str
    shared: bool
    numbers_by_ref: dict[str, tuple[int, ...]]


class PartNote(Record):
    """Release 0.2 noted each part of a context apart, and only when that part changed."""

    KIND = "reply_sources"

    after_seq: int
    part: ContextPart
    at: float
    groups: list[_Group]

    def drawn_on(self) -> DrawnOn:
        references = frozenset(
            Reference(self.part, group.type, group.area + ref, group.shared, numbers)
            for group in self.groups
            for ref, numbers in group.numbers_by_ref.items()
        )
        return DrawnOn(self.after_seq, self.at, references)


class UsedList(Record):
    """The memories that a whole session had used. Release 0.1 listed them in the field, and 0.2 in the payload."""

    KIND = "memories_used"
    COMPRESSED = True

    references: list[tuple[bool, str, str, int]]


def _from_notes(newest_first: list[Item]) -> list[DrawnOn]:
    """One record for each reply that has notes, newest first."""
    standing: dict[ContextPart, frozenset[Reference]] = {}
    records: dict[int, DrawnOn] = {}
    for item in reversed(newest_first):
        note = decode(PartNote, item).record
        standing[note.part] = note.drawn_on().references
        at = max(note.at, records[note.after_seq].at) if note.after_seq in records else note.at
        records[note.after_seq] = DrawnOn(note.after_seq, at, frozenset().union(*standing.values()))
    return list(reversed(records.values()))


def _from_used_list(item: Item) -> list[DrawnOn]:
    rows = decode(UsedList, item).record.references or decompressed(item.payload)
    return [
        DrawnOn(0, math.inf, frozenset({Reference("retrieved", "memory", sort, shared, (version,), incarnation)}))
        for shared, sort, incarnation, version in rows
    ]


def with_used_list(head: Head, records: Range) -> Range:
    """The range of a session's records, widened to the old list, which sorts shortly before them."""
    _, end = records.bounds
    return replace(parts(head).everything, after=parts(head).key("memories").sort, before=end)


def _from_old_items(items: list[Item]) -> list[DrawnOn]:
    """The old list names all the memories that the old notes do, and in the order of use, so it stands for them."""
    for item in items:
        if item.kind == UsedList.KIND:
            return _from_used_list(item)
    return _from_notes([item for item in items if item.kind == PartNote.KIND])


def as_records(
    newest_first: Iterator[Item], kind: type[R], unpacked: Callable[[Stored[R]], DrawnOn], most: int | None
) -> Iterator[DrawnOn]:
    """Of today's `kind`, only the first `most` are read. The old items sort after those."""
    for item in islice(newest_first, most):
        if item.kind == kind.KIND:
            yield unpacked(decode(kind, item))
        else:
            yield from _from_old_items([item, *newest_first])
