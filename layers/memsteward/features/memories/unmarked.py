"""The marks that memories of an earlier release would have left, worked out when they are read."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from memsteward.domain.claims import claim_text, same_claim
from memsteward.features.memories import history, standing
from memsteward.features.memories.records import MemoryContent, MemoryHead
from memsteward.features.sessions.marks import Mark, Marks, read_marks
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, value_of

_BYTES_PER_MARK = 8_000


def _marks_of(call: Call, head: Stored[MemoryHead]) -> Iterator[Mark]:
    record = head.record
    if record.disputed and not record.claim:
        yield standing.present_mark(call, record, value_of(call.table, head))
    versions: list[Stored[MemoryContent]] = [head, *history.past_versions(call, head)]
    for later, past in pairwise(versions):
        if past.record.sources and not past.record.claim:
            value, successor = value_of(call.table, past), value_of(call.table, later)
            if not same_claim(value, successor):
                mark = standing.mark_of(
                    call, record, past.record, value, "superseded", claim_text(record.key, successor)
                )
                yield changed(mark, until=later.record.holds_from, served_until=later.record.updated_at)


def missing_marks(call: Call, heads: Iterable[Stored[MemoryHead]], marks: Marks | None = None) -> list[Mark]:
    found: list[Mark] = []
    for head in heads:
        if history.lacks_marks(head.record):
            key = ("unmarked", head.key, head.item.revision)
            if (derived := call.backend.cache.get(key)) is None:
                derived = list(_marks_of(call, head))
                call.backend.cache.put(key, derived, _BYTES_PER_MARK * len(derived) + 256)
            found += derived
    stored = {mark.claim for mark in (marks or read_marks(call)).all} if found else ()
    return [mark for mark in found if mark.claim not in stored]
