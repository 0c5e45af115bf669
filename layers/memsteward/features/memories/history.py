"""A memory's versions in time. Each holds from its `valid_from` until the next one's, unless it was retracted."""

from zlib import crc32

from memsteward import limits
from memsteward.features.claims.marking import drop_if_unneeded
from memsteward.features.memories import upgrade
from memsteward.features.memories.records import MemoryContent, MemoryHead, PastMemory
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, scan
from memsteward.kernel.resources import parts
from memsteward.kernel.transaction import Transaction

_MOST_SESSIONS = limits.SOURCES * limits.MEMORY_HISTORY


def past_versions(call: Call, head: Stored[MemoryHead]) -> list[Stored[PastMemory]]:
    """As stored, whatever the tombstones say, and the latest to hold first."""
    if head.record.version == 1:
        return []
    found = scan(call.table, PastMemory, parts(head).within("version").everything)
    # A query can see part of a transaction that is replacing this head.
    earlier = [past for past in found if past.record.version < head.record.version]
    earlier = [Stored(past.item, upgrade.version_of(head.record, past.record)) for past in earlier]
    return sorted(earlier, key=lambda past: (past.record.valid_from, past.record.version), reverse=True)


def stored_versions(call: Call, head: Stored[MemoryHead]) -> list[Stored[MemoryContent]]:
    return [head, *past_versions(call, head)]


def timeline(call: Call, view: ScopeView, head: Stored[MemoryHead]) -> list[Stored[MemoryContent]]:
    """The visible versions, the current one first, each with the `valid_until` that its successor gives it."""
    versions: list[Stored[MemoryContent]] = [head]
    for past in past_versions(call, head):
        if content := view.after_tombstones(past.record):
            replaced_at = versions[-1].record.valid_from
            until = replaced_at if content.valid_until is None else min(content.valid_until, replaced_at)
            versions.append(Stored(past.item, changed(content, valid_until=until)))
    return versions


def version_at(call: Call, view: ScopeView, head: Stored[MemoryHead], time: float) -> Stored[MemoryContent] | None:
    """None if no version held then, or if the history no longer tells which."""
    versions: list[Stored[MemoryContent]] = [head]
    if time < head.record.valid_from:
        versions = timeline(call, view, head)
        if time < upgrade.history_start(head.record, [version.record for version in versions[1:]]):
            return None
    found = next((version for version in versions if version.record.valid_from <= time), None)
    return found if found and (found.record.valid_until is None or time < found.record.valid_until) else None


def begins_at(call: Call, head: Stored[MemoryHead]) -> float:
    """The time before which versions were dropped; `BEFORE_ANY_DATE` if none was."""
    return upgrade.history_start(head.record, [past.record for past in past_versions(call, head)])


def as_past(content: MemoryContent) -> PastMemory:
    return PastMemory(**{name: getattr(content, name) for name in MemoryContent.model_fields})


def as_head(head: MemoryHead, version: MemoryContent) -> MemoryHead:
    """The memory with another of its versions in the place of the current one."""
    if isinstance(version, MemoryHead):
        return version
    content = {name: getattr(version, name) for name in MemoryContent.model_fields}
    return changed(head, **content, preview="", terms="", vector="", vector_model=None)


def make_room(transaction: Transaction, head: Stored[MemoryHead], added: MemoryContent) -> float | None:
    """Before a version is added, drop the one that held first if the history is full.

    Returns the new `history_from`. If `added` holds from before that, it is the one that has no room.
    """
    if head.record.version < limits.MEMORY_HISTORY:
        return head.record.history_from
    earlier = past_versions(transaction.call, head)
    start = upgrade.history_start(head.record, [past.record for past in earlier])
    if len(earlier) < limits.MEMORY_HISTORY - 1 or added.valid_from < start:
        return start
    *others, oldest = earlier
    if added.valid_from < oldest.record.valid_from:
        return oldest.record.valid_from
    transaction.delete(oldest)
    if oldest.record.scope == "user" and oldest.record.claim != head.record.claim:
        drop_if_unneeded(transaction, oldest.record.claim)
    return max(start, min(added.valid_from, others[-1].record.valid_from))


def with_past(head: MemoryHead, past: MemoryContent) -> MemoryHead:
    """Note the sessions that a version of the history cites, and the members who gave it."""
    sources = [*past.sources, *past.retracted_by]
    cited = dict.fromkeys([*(source.session for source in sources), *head.past_sessions])
    ids = dict.fromkeys([*(crc32(source.session_id.encode()) for source in sources), *head.past_ids])
    head = changed(head, past_givers=sorted({*head.past_givers, *(gift.user_ref for gift in past.gifts)}))
    return changed(head, past_sessions=list(cited)[:_MOST_SESSIONS], past_ids=list(ids)[:_MOST_SESSIONS])


def may_cite(head: MemoryHead, session_id: str) -> bool:
    """False only if no version cites a session of this id. It reads no history."""
    named = any(source.session_id == session_id for source in [*head.sources, *head.retracted_by])
    return named or not {upgrade.UNKNOWN_ID, crc32(session_id.encode())}.isdisjoint(head.past_ids)
