"""What earlier releases stored about the sources of replies, in today's form.

These items go with their sessions, so they are turned as they are read and never rewritten.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from memsteward.domain.drawn_on import DrawnOn, Reference
from memsteward.domain.items import Item, Key
from memsteward.features.sessions.records import Head
from memsteward.kernel.records import Record, decode, decompressed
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


def from_notes(newest_first: Iterable[Item]) -> list[DrawnOn]:
    """One record for each reply that has notes, newest first."""
    standing: dict[ContextPart, frozenset[Reference]] = {}
    records: dict[int, DrawnOn] = {}
    for item in reversed(list(newest_first)):
        note = decode(PartNote, item).record
        standing[note.part] = note.drawn_on().references
        at = max(note.at, records[note.after_seq].at) if note.after_seq in records else note.at
        records[note.after_seq] = DrawnOn(note.after_seq, at, frozenset().union(*standing.values()))
    return list(reversed(records.values()))


def used_list_key(head: Head) -> Key:
    return parts(head).key("memories_used")


def with_used_list(records: list[DrawnOn], item: Item | None) -> list[DrawnOn]:
    """For `memories_used`. The old list names all that the old notes do, and in the order of use."""
    if item is None:
        return records
    rows = decode(UsedList, item).record.references or decompressed(item.payload)
    listed = [
        DrawnOn(0, math.inf, frozenset({Reference("retrieved", "memory", sort, shared, (version,), incarnation)}))
        for shared, sort, incarnation, version in rows
    ]
    return [record for record in records if record.stored] + listed
