"""The memory routes."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from memsteward import jsontext
from memsteward.errors import ConflictError, ForbiddenError, NotFoundError
from memsteward.features.claims.marks import read_marks
from memsteward.features.memories import (
    citations,
    doubts,
    heads,
    history,
    marks,
    member_operations,
    ownership,
    past_claims,
    proposals,
    revisions,
)
from memsteward.features.memories.excerpts import show_sources
from memsteward.features.memories.records import MemoryContent, MemoryHead, Scope, is_listed, readable_sources
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.upgrade import put_result
from memsteward.kernel import audit, deletions, guards, paging
from memsteward.kernel.call import Call
from memsteward.kernel.caller import OFFICER, SUPPORTING
from memsteward.kernel.records import Stored, changed, value_of
from memsteward.kernel.resources import etag_of, finite
from memsteward.kernel.transaction import Transaction, no_answer, replay_fields, transact
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing, Time, as_time, optional_time
from memsteward.models.memories import DisputeInput, Memory, MemoryInput, MemoryVersion, PinInput, ScopeName
from memsteward.routes import READERS


def version_fields(call: Call, content: MemoryContent, value: Any) -> dict[str, Any]:
    return content.model_dump(include={"key", "scope", "kind", "source", "mandatory", "groups", "version"}) | {
        "value": value,
        "sources": show_sources(call, readable_sources(call, content), content.updated_at, content.claim),
        "metadata": jsontext.loads(content.metadata),
        "updated_at": as_time(content.updated_at),
        "valid_from": as_time(content.valid_from),
        "valid_until": optional_time(content.valid_until),
        "approved_by": content.approved_by,
        "sources_kept": content.sources_kept,
        "always": content.always,
    }


def show_memory(call: Call, record: MemoryHead, value: Any) -> Memory:
    return Memory(
        **version_fields(call, record, value),
        agent=record.agent,
        etag=record.etag,
        created_at=as_time(record.created_at),
        affirmed_at=as_time(record.life.renewed_at),
        expires_at=optional_time(finite(record.expires_at(call.tenant))),
        ttl_seconds=record.ttl_seconds,
        needs_confirmation=record.needs_confirmation(call.tenant, call.now),
        disputed=record.disputed,
        pending_change=doubts.is_in_doubt(call, record),
        project=record.project,
        withheld=bool(record.withheld_by),
        dispute_reason=record.dispute_reason,
        contributed=bool(record.gifts) and not record.adopted,
    )


def _is_withheld(call: Call, head: MemoryHead, version: Stored[MemoryContent]) -> bool:
    if isinstance(version.record, MemoryHead):
        return bool(version.record.withheld_by)
    return head.scope == "user" and bool(past_claims.withheld_by(call, read_marks(call), head, version))


def _may_read(call: Call, head: MemoryHead, version: Stored[MemoryContent]) -> bool:
    if call.caller.has_role(SUPPORTING) and _is_withheld(call, head, version):
        return False
    return call.caller.in_groups(version.record.groups) or call.caller.has_role("maintainer")


def _require(call: Call, scope: Scope, key: str) -> tuple[ScopeView, Stored[MemoryHead]]:
    if area := scope.readable(call):
        view = ScopeView.read(call, area)
        if (head := view.find(key)) and _may_read(call, head.record, head):
            return view, head
    raise NotFoundError("There is no such memory in this scope; it may have expired.")


def _as_permitted(call: Call, scope: str) -> Call:
    """The role `privacy` may read, correct and forget a user's own memories, one at a time."""
    if scope == "user":
        return audit.as_the_user(call)
    call.caller.require_role(*READERS)
    return call


def get_memory(call: Call, key: str, scope: ScopeName = "user", as_of: Time | None = None) -> Memory:
    """Read a memory, or the version that held at `as_of`. One that is disputed or retracted can be read too.

    For a time before its 20 latest versions, the answer is a 404 that says so, and searches and contexts leave the
    memory out. In those, `as_of` revives nothing that is disputed, forgotten or expired today.
    """
    if scope == "user" and audit.is_officer(call):
        audit.note_read(call, "memory.read", call.caller.require_user())
    call = _as_permitted(call, scope)
    view, head = _require(ownership.to_read(call, Scope(scope), key), Scope(scope), key)
    version = history.version_at(call, view, head, as_of.timestamp()) if as_of else head
    if version is None and as_of:
        start = history.begins_at(call, head)
        if as_of.timestamp() < start:
            raise NotFoundError(f"The history does not reach back so far. It begins at {as_time(start):%F %T} UTC.")
    if version is None or not _may_read(call, head.record, version):
        raise NotFoundError("No version of this memory held at `as_of`.")
    shown = show_memory(call, history.as_head(head.record, version.record), value_of(call.table, version))
    return shown.model_copy(update={"etag": head.record.etag})


def list_memories(
    call: Call, scope: ScopeName = "user", limit: Limit = DEFAULT_LIMIT, cursor: str | None = None
) -> Listing[Memory]:
    """List a scope's memories, in no particular order."""
    if (area := Scope(scope).readable(call)) is None:
        return Listing(items=[])
    view = ScopeView.read(call, area)

    def show(stored: Stored[MemoryHead]) -> Memory | None:
        head = view.visible(stored)
        if head and is_listed(call, head.record) and _may_read(call, head.record, head):
            return show_memory(call, head.record, value_of(call.table, head))
        return None

    return paging.listing(call.table, MemoryHead, area.heads, show, limit, cursor)


def put_memory(call: Call, key: str, body: MemoryInput, scope: ScopeName = "user") -> Memory:
    """Write or revise a memory. The same content renews it, and an older `valid_from` only joins its history.

    Two texts are the same claim if they differ only in case, spacing or a final full stop. Writing the same claim
    ends a dispute only if its `source` is `user_explicit`. The role `privacy` can correct a memory but not add one,
    and its correction counts as written by the person. A member writes a project's memory as its `members_write` says.
    """
    target, call = Scope(scope), _as_permitted(call, scope)
    if member_operations.is_member(call, target):
        member_operations.put(call, target, key, body)
        return get_memory(call, key, scope)
    target.require_writer(call)
    revisions.check_input(call, target, key, body)
    source = body.source or ("user_explicit" if call.caller.has_role("user") else "agent")
    # The sources are the writer's own sessions, also for a common memory.
    writer, call = call, ownership.to_write(call, target, key, common=body.common)

    def plan(transaction: Transaction) -> Memory:
        view = ScopeView.read(call, target.writable(call))
        stored = view.stored(key)
        current = view.visible(stored)
        call.conditions.check(etag_of(current))
        if current is None and call.caller.has_role(OFFICER):
            raise NotFoundError("There is no such memory. The role privacy can correct one, but not add one.")
        audit.note_stand_in(transaction, "memory.corrected")
        cited = current.record.sources if current else []
        evidence = cited if body.keep_sources else citations.cite(writer, body.sources, cited)
        head = revisions.write(transaction, view, stored, target, key, body, source, evidence)
        # A write that is dated may leave the current value in place, and the answer is the memory as it now is.
        memory = show_memory(call, head.record, revisions.value_after(call, head, current, body.value))
        memory.similar = [] if current else heads.similar(call, view, head)
        noted = ("source", "created_at", "affirmed_at", "needs_confirmation", "disputed", "agent", "valid_from")
        transaction.result = replay_fields(memory, *noted, "sources_kept", "mandatory", "groups", "always")
        transaction.result |= {"kind": memory.kind, "ttl_seconds": memory.ttl_seconds}
        transaction.result["metadata_kept"] = bool(memory.metadata) and not body.metadata
        transaction.result["displaced"] = jsontext.dumps(memory.value) != jsontext.dumps(body.value)
        return memory

    def replay(result: dict[str, Any]) -> Memory:
        if result.get("displaced"):
            return get_memory(call, key, scope)
        sent = body.model_dump(exclude={"source", "valid_from", "always"})
        memory = Memory(**(sent | put_result(result)), key=key, scope=scope)
        with suppress(NotFoundError):
            if result.get("metadata_kept"):
                memory.metadata = get_memory(call, key, scope).metadata
            if body.keep_sources:
                memory.sources = get_memory(call, key, scope).sources
        return memory

    return transact(call, target.owner, plan, replay)


def forget(transaction: Transaction, target: Scope, key: str) -> Stored[MemoryHead]:
    call = transaction.call
    view, head = _require(call, target, key)
    call.conditions.check(head.record.etag)
    transaction.retire(head)
    deletions.note(transaction, head)
    view.save(transaction)
    marks.forget(transaction, view, head)
    if target.owner == "user":
        proposals.drop_pending(transaction, view, head)
    return head


def forget_memory(call: Call, key: str, scope: ScopeName = "user", common: bool = False) -> None:
    """Forget a memory, with its history, and withhold the sentences and the other memories that state it.

    [Correcting and forgetting](../truth.md) says which those are. The memory's pending proposals are removed.
    A member of a project takes back only what they gave, and what someone else has confirmed stays.
    """
    target, call = Scope(scope), _as_permitted(call, scope)
    if member_operations.is_member(call, target):
        if not member_operations.forget(call, target, key):
            raise ForbiddenError("A member can take back only what they gave. A maintainer can delete the rest.")
        return
    target.require_writer(call)
    call = ownership.to_change(call, target, key, common=common)

    def plan(transaction: Transaction) -> None:
        forget(transaction, target, key)
        audit.note_stand_in(transaction, "memory.forgotten")

    transact(call, target.owner, plan, no_answer)


def memory_history(
    call: Call, key: str, scope: ScopeName = "user", limit: Limit = DEFAULT_LIMIT, cursor: str | None = None
) -> Listing[MemoryVersion]:
    """List a memory's versions, newest first, starting with the current one."""
    view, head = _require(ownership.to_read(call, Scope(scope), key), Scope(scope), key)
    versions = [version for version in history.timeline(call, view, head) if _may_read(call, head.record, version)]
    if cursor is not None:
        last = paging.position_in(cursor, int)
        numbers = [version.record.version for version in versions]
        if last in numbers:
            versions = versions[numbers.index(last) + 1 :]
        else:
            versions = [version for version in versions if version.record.version < last]
    shown = (MemoryVersion(**version_fields(call, each.record, value_of(call.table, each))) for each in versions)
    return paging.fill(((paging.cursor_for(version.version), version) for version in shown), limit)


def _amend(call: Call, key: str, scope: str, common: bool, amended: Callable[[MemoryHead], MemoryHead]) -> Memory:
    target = Scope(scope)
    target.require_writer(call)
    call = ownership.to_change(call, target, key, common=common)

    def plan(transaction: Transaction) -> Memory:
        view, head = _require(call, target, key)
        call.conditions.check(head.record.etag)
        saved = heads.save(transaction, view, head, amended(head.record))
        if saved.record.disputes > head.record.disputes:
            deletions.note(transaction, head, "disputed", claim=head.record.claim, disputes=saved.record.disputes)
        return show_memory(call, saved.record, value_of(call.table, head))

    return transact(call, target.owner, plan, lambda _: get_memory(call, key, scope))


def reaffirm_memory(call: Call, key: str, scope: ScopeName = "user", common: bool = False) -> Memory:
    """Confirm that a memory still holds. This renews it and ends a dispute, a retraction or its withholding."""

    def reaffirmed(record: MemoryHead) -> MemoryHead:
        record = changed(record, stated_at=call.now, valid_until=None, retracted_at=None, retracted_by=[])
        record = changed(record, adopted=record.adopted or bool(record.gifts))
        return revisions.renewed(call, changed(record, withheld_by={}), record.ttl_seconds)

    return _amend(call, key, scope, common, reaffirmed)


def pin_memory(call: Call, key: str, body: PinInput, scope: ScopeName = "user", common: bool = False) -> Memory:
    """Set whether a memory is in every context. Its version, its source and its lifetime stay as they are."""
    return _amend(call, key, scope, common, lambda record: changed(record, always=body.always, pinned=body.always))


def dispute_memory(call: Call, key: str, body: DisputeInput, scope: ScopeName = "user", common: bool = False) -> Memory:
    """Withhold a memory from search and context until it is revised or reaffirmed."""
    guards.refuse_credentials(call, body.reason)

    def disputed(record: MemoryHead) -> MemoryHead:
        if record.mandatory:
            raise ConflictError("Mandatory policy is never withheld. Revise it or delete it.")
        return changed(record, disputed=True, dispute_reason=body.reason, disputes=record.disputes + 1)

    memory = _amend(call, key, scope, common, disputed)
    call.backend.meter.record("MemoriesDisputed", 1, "Count")
    return memory
