"""Selecting a scope's memories by their rows in its index."""

from collections.abc import Iterable

import numpy as np

from memsteward import jsontext
from memsteward.features.memories.entry import WITHHELD_GIFT, MemoryEntry, checksum, citation_tags
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel.call import Call
from memsteward.kernel.index.selection import Selection
from memsteward.kernel.index.snapshot import current
from memsteward.kernel.records import Area
from memsteward.retrieval.arrays import Mask, Places

Memories = Selection[MemoryEntry]


def no_memories(call: Call) -> Memories:
    return Selection.holding(call, MemoryEntry, [])


def stored_memories(call: Call, view: ScopeView, *, in_order: bool = False) -> Memories:
    """Every head in the scope, visible or not, at least as new as the catalog. In order, the last renewed is first."""
    if view.stored_catalog is None:
        return no_memories(call)
    snapshot = current(call, MemoryEntry, view.area, view.stored_catalog)
    return Selection.in_order(call, snapshot, "renewed_at", "key") if in_order else Selection.of(call, snapshot)


def unexpired(memories: Memories) -> Mask:
    """For the memories of one scope."""
    if len(memories) and memories[:1].column("scope")[0] == "user":
        return (memories.ends(MemoryHead.LIFETIME) > memories.call.now) & ~memories.lapsed()
    return memories.ends(None) > memories.call.now


def may_cite(memories: Memories, sessions: Iterable[str], checksums: Iterable[int] = ()) -> Mask:
    """False only where no version cites a session that has one of these ids or incarnations."""
    tags = citation_tags([*map(checksum, sessions), *checksums])
    return memories.where("cites", lambda cited: not tags.isdisjoint(cited.split()))


def under_tombstones(memories: Memories, view: ScopeView) -> Mask:
    return may_cite(memories, (tombstone.session for tombstone in view.catalog.tombstones))


def visible_memories(call: Call, view: ScopeView, *, in_order: bool = False) -> Memories:
    memories = stored_memories(call, view, in_order=in_order)
    memories = memories[unexpired(memories)]
    if view.area.partition == call.areas.shared.partition and len(memories):
        covered = may_cite(memories, [WITHHELD_GIFT, *call.tenant.ended_givers])
    elif view.catalog.tombstones:
        covered = under_tombstones(memories, view)
    else:
        return memories
    shown = ((entry, view.visible(entry.head)) for entry in memories[covered].entries())
    left = [entry if head is entry.head else MemoryEntry(head) for entry, head in shown if head]
    return memories[~covered] + Selection.holding(call, MemoryEntry, left)


def for_caller(memories: Memories) -> Memories:
    """Those that may reach the caller's model: the common ones, and its agent's own."""
    return memories[memories.where("agent", lambda agent: agent in ("", memories.call.caller.agent))]


def in_project(memories: Memories, project_ref: str | None) -> Memories:
    """Without those that hold only in another project."""
    tenant = memories.call.tenant
    return memories[memories.where("project", lambda name: not name or tenant.ref("project", name) == project_ref)]


def readable_memories(call: Call, area: Area | None, retracted: bool = False) -> Memories:
    """What retrieval may consider: visible, open to the reader's groups, not another agent's, and as a rule current."""
    if area is None:
        return no_memories(call)
    memories = for_caller(visible_memories(call, ScopeView.read(call, area), in_order=True))
    is_open = memories.where("groups", lambda groups: call.caller.in_groups(jsontext.loads(groups)))
    return memories[is_open & (retracted | np.isinf(memories.column("valid_until")))]


def sharing_keys(memories: Memories) -> Places:
    """The positions of the memories whose key another one may have too."""
    hashes = memories.gather(lambda block: block.rows.hashes("key"))
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    return np.flatnonzero(np.isin(hashes, repeated)) if len(repeated) else np.arange(0)
