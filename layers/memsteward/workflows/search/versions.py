"""Which version of each memory holds now, or held at `as_of`."""

from dataclasses import replace

import numpy as np

from memsteward import limits
from memsteward.errors import LimitExceededError
from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.memories import heads, history, past_claims
from memsteward.features.memories.cache import Memories
from memsteward.features.memories.entry import MemoryEntry
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel.background import read_ahead
from memsteward.kernel.call import Call
from memsteward.kernel.index.selection import Selection
from memsteward.kernel.records import Area, Stored, changed, value_of


def holding(area: Area, memories: Memories, as_of: float | None) -> Memories:
    """A scope's memories, each in the version that holds. Mandatory policy is always today's."""
    if as_of is None:
        return memories[np.isinf(memories.column("valid_until"))]
    call = memories.call
    mandatory = memories.column("mandatory")
    had_begun = memories.column("holds_from") <= as_of
    revised = memories[~mandatory & ~had_begun & memories.column("has_history")]
    if len(revised) > limits.REVISED_SINCE:
        raise LimitExceededError(
            f"More than {limits.REVISED_SINCE:,} memories have changed since `as_of`. Ask about a later time."
        )
    view = ScopeView.read(call, area)
    entries = revised.entries()
    # One user's marks say nothing about shared memories.
    marks = read_marks(call) if any(entry.head.record.scope == "user" for entry in entries) else Marks()
    reads = [read_ahead(call.backend.table, _version_at, call, view, marks, entry, as_of) for entry in entries]
    found = (read.result() for read in reads)
    earlier = [entry for entry in found if entry and call.caller.in_groups(entry.head.record.groups)]
    unchanged = memories[mandatory | (had_begun & (as_of < memories.column("valid_until")))]
    return unchanged + Selection.holding(call, MemoryEntry, earlier)


def retracted(memories: Memories, as_of: float | None) -> Memories:
    """Those that are retracted, and already were at `as_of`. One that is withheld is left out."""
    memories = memories[~memories.column("disputed")]
    until = memories.column("valid_until")
    return memories[np.isfinite(until) if as_of is None else until <= as_of]


def _version_at(call: Call, view: ScopeView, marks: Marks, entry: MemoryEntry, time: float) -> MemoryEntry | None:
    head = entry.head
    version = history.version_at(call, view, head, time)
    if version is None:
        return None
    if version is head:
        return entry
    if past_claims.withheld_by(call, marks, head.record, version):
        return None
    # The subject is the same, so today's vector stands in for the one that was not kept.
    vector = head.record.model_dump(include={"vector", "vector_model"})
    record = changed(history.as_head(head.record, version.record), mandatory=False, **vector)
    if record.spill:
        record = heads.with_stand_ins(record, value_of(call.table, version))
    return MemoryEntry(Stored(replace(version.item, key=head.key), record))
