"""The earlier versions of a user's memories that state a withheld claim."""

from memsteward.features.claims.marks import Marks
from memsteward.features.claims.writings import Writing, statements
from memsteward.features.memories.records import MemoryContent, MemoryHead, PastMemory, WithheldFor
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, value_of


def as_writing(call: Call, head: MemoryHead, version: Stored[MemoryContent]) -> Writing:
    record = version.record
    texts = list(statements(value_of(call.table, version), record.key))
    return Writing("memory_version", texts, max(record.updated_at, record.last_stated), head.agent, record.key)


def withheld_by(call: Call, marks: Marks, head: MemoryHead, version: Stored[MemoryContent]) -> dict[str, WithheldFor]:
    """As in a memory's head."""
    found = dict(version.record.withheld_by) if isinstance(version.record, PastMemory) else {}
    if marks.withholds and head.scope == "user":
        for effect in marks.withheld_from(call, as_writing(call, head, version)):
            found[effect.mark.claim] = WithheldFor.of(effect.mark, effect.grounds)
    return found
