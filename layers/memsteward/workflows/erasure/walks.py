"""The two purges that go through a whole tenant: its deletion, and the replay after a restore from backup.

Each is a sequence of places, named so that they sort in the order in which they are taken.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import get_args

from memsteward.domain.items import Put
from memsteward.errors import ErasureInProgressError, UserErasedError
from memsteward.features.access.operations import pointer_key, revoke
from memsteward.features.access.records import KeyRecord
from memsteward.features.documents import records
from memsteward.features.documents.ledgers import Ledger, ledgers_area
from memsteward.features.documents.records import DocumentHead
from memsteward.features.memories import contributions
from memsteward.features.memories.upgrade_marks import mark_all_revisions
from memsteward.kernel import deletions, owners
from memsteward.kernel.call import Call
from memsteward.kernel.deletions import Deletion
from memsteward.kernel.indexes import index_state
from memsteward.kernel.keys import ConsentKind
from memsteward.kernel.lapsing import CopyLapsing
from memsteward.kernel.owners import Root
from memsteward.kernel.purge import areas_within, is_empty
from memsteward.kernel.records import Area, R, Stored, encode, scan
from memsteward.kernel.transaction import revisit, transact
from memsteward.kernel.usage_reports import usage_area
from memsteward.kernel.vault import Vault
from memsteward.workflows.erasure import ledger, parking, partitions
from memsteward.workflows.erasure.ledger import ErasureRecord, ErasureReference
from memsteward.workflows.erasure.progress import Progress
from memsteward.workflows.erasure.repeating import repeat

# Gets its place's name, and returns the seconds to wait before running it again, or None when it is done.
Work = Callable[[str], float | None]
Places = Iterator[tuple[str, Work]]
_ERASURE_POLL_SECONDS = 2
# The stages begin the places' names, which the ledger stores, so their values cannot change.
_DELETED, _ERASED_USERS, _USERS, _PASSAGES, _STRAYS, _SHARED, _KEYS, _AUDIT, _USAGE, _DELETION_NOTES = "0123456789"


def _remaining(progress: Progress, stage: str, kind: type[R], area: Area) -> Iterator[tuple[str, Stored[R]]]:
    """The records of an area that are still to be taken, as places named `stage` plus their sort key."""
    span = area.everything
    if progress.place.startswith(stage):
        # This sorts just before the place itself, which may be half done.
        span = replace(span, after=progress.place.removeprefix(stage)[:-1])
    elif progress.place > stage:
        return
    for stored in scan(progress.call.table, kind, span):
        yield stage + stored.key.sort, stored


def _retired_generations(progress: Progress) -> Iterator[tuple[str, Stored[ErasureRecord], Area]]:
    call = progress.call
    for place, erasure in _remaining(progress, _ERASED_USERS, ErasureRecord, ledger.erasures_area(call.tenant.id)):
        if area := ledger.retired_area(call, erasure.record):
            yield place, erasure, area


def _roots(progress: Progress) -> Iterator[tuple[str, Stored[Root], Area]]:
    tenant_id = progress.call.tenant.id
    for shard in owners.ROOT_SHARDS:
        for place, root in _remaining(progress, _USERS, Root, owners.root_shard(tenant_id, shard)):
            yield place, root, owners.user_area(tenant_id, root.key.sort, root.record.generation)


def _after_erasure(progress: Progress, erasure: Stored[ErasureRecord], area: Area, place: str) -> float | None:
    """One that is under way is left to end with a receipt of its own."""
    if ledger.is_parked(erasure):
        # The job of the last release does not run in a closed tenant.
        parking.wake(progress.call, erasure)
    return partitions.empty(progress, place, area) if erasure.record.status == "completed" else _ERASURE_POLL_SECONDS


def _close_user(progress: Progress, root: Stored[Root], area: Area, place: str) -> float | None:
    """A user's writes are fenced by their root alone. It keeps its generation, which a replay needs."""
    closed = Root(generation=root.record.generation, erasures=root.record.erasures, blocked_by=progress.record.id)
    found = root.record.memories or root.record.episodes or not is_empty(progress.call.table, area)
    progress.reach(place, {"users": int(bool(found))}, [Put(encode(root.key, closed), root.item.revision)])
    if (wait := partitions.empty(progress, place, area)) is not None:
        return wait
    return partitions.empty(progress, place, owners.vault(progress.call.tenant.id, root.key.sort))


def _delete_passages(progress: Progress, entry: Ledger, place: str) -> float | None:
    index = progress.call.backend.require_index(entry.index)
    if (wait := entry.lease_until - progress.call.backend.now()) > 0:
        return wait
    progress.reach(place, {"passages": entry.passages if entry.deleted_at is None else 0})
    index.delete(entry.revision, entry.passages)
    return None


def _remove_strays(progress: Progress, place: str) -> float | None:
    """Reads every index again, once the last write can be seen there, and deletes what no document wants."""
    call, waits = progress.call, []
    progress.reach(place)
    entries = [stored.record for stored in scan(call.table, Ledger, ledgers_area(call).everything)]
    serving = [space.name for space in index_state(call.backend).spaces] if call.backend.open_index else []
    closed = call.tenant.closed
    for name in {*serving, *(entry.index for entry in entries)}:
        index = call.backend.require_index(name)
        visible_at = max((entry.lease_until for entry in entries), default=0) + index.settle_seconds
        if closed and (wait := visible_at - call.backend.now()) > 0:
            return wait
        # The index is read first, because a revision that a later head does not want is never wanted again.
        found = index.revisions(call.tenant.id)
        for head in () if closed else scan(call.table, DocumentHead, records.documents_area(call).heads):
            for revision in records.wanted_revisions(head):
                found.pop(revision, None)
        for revision, passages in found.items():
            index.delete(revision, passages)
            waits.append(max(index.settle_seconds, 1))
            if progress.out_of_time():
                return max(waits)
    return max(waits, default=None)


def _whole_tenant(progress: Progress) -> Places:
    call = progress.call
    for place, erasure, area in _retired_generations(progress):
        yield place, partial(_after_erasure, progress, erasure, area)
    for place, root, area in _roots(progress):
        yield place, partial(_close_user, progress, root, area)
    for place, entry in _remaining(progress, _PASSAGES, Ledger, ledgers_area(call)):
        yield place, partial(_delete_passages, progress, entry.record)
    yield _STRAYS, partial(_remove_strays, progress)
    for place, area in (
        (_SHARED, call.areas.shared),
        (_KEYS, call.tenant.control("keys")),
        (_AUDIT, call.tenant.control("audit")),
        (_USAGE, usage_area(call.tenant.id)),
        (_DELETION_NOTES, deletions.of_tenant(call.tenant.id)),
    ):
        yield place, partial(partitions.empty, progress, area=area)


def _withdrawn(progress: Progress, root: Stored[Root], user: Area, place: str) -> float | None:
    call = progress.call
    for kind in sorted(get_args(ConsentKind)):
        for granted in areas_within(call.table, user.within(kind)):
            # The root is read after the data, because a grant that a later root does not name has ended for good.
            now = Call.internal(call.backend, call.tenant.id, root.key.sort)
            if now is None or now.areas.user_partition != user or now.areas.consented(kind) == granted:
                continue
            if (wait := partitions.empty(progress, place, granted)) is not None:
                return wait
    return None


def _restored_user(progress: Progress, root: Stored[Root], user: Area, place: str) -> float | None:
    """A restore can bring back the copies of a released hold, and lose those of a hold that stands."""
    call = progress.call
    vault = Vault(call.backend, call.tenant.id, root.key.sort)
    if root.record.holds:
        transact(call, "shared", lambda transaction: CopyLapsing.ask_for(transaction, user))
    elif not is_empty(call.table, vault.copies) and vault.empty() is False:
        return 0
    as_user = call.for_user(root.key.sort, root)
    with suppress(ErasureInProgressError, UserErasedError):
        # It can also bring back what the user gave to a project under a consent that has ended.
        contributions.withdraw_ended(as_user)
        # The root is not restored, so it may count memories as upgraded that are now as they were before.
        mark_all_revisions(as_user)
    return _withdrawn(progress, root, user, place)


def _wake_parked(progress: Progress, _place: str) -> None:
    """The job of a release may have been lost with the restore. One that is still held parks again.

    The sweep starts them, since an erasure's own steps may start no other.
    """
    call = progress.call
    for entry in scan(call.table, ErasureReference, ledger.parked_area(call.tenant.id).everything):
        if (erasure := ledger.load_erasure(call, entry.record.id)) and ledger.is_parked(erasure):
            parking.wake(call, erasure)


def _revoke_untied_keys(progress: Progress, _place: str) -> None:
    """A user's key that is newer than the backup has lost its pointer, so their erasure would not find it."""
    call = progress.call
    for key in scan(call.table, KeyRecord, call.tenant.control("keys").everything):
        if (pointer := pointer_key(call, key.record)) and call.table.get(pointer) is None:
            revisit(call, key, revoke)


def _erase_again(progress: Progress, area: Area, place: str) -> float | None:
    if place > progress.place and is_empty(progress.call.table, area):
        return None
    progress.reach(place, {"users": 1})
    return partitions.erase_generation(progress, place, area)


def _repeat(call: Call, noted: Stored[Deletion], _place: str) -> None:
    repeat(call.backend, noted.record)


def _replay(progress: Progress) -> Places:
    call = progress.call
    # These come first, because restored data is served until they are done.
    for place, noted in _remaining(progress, _DELETED, Deletion, deletions.of_tenant(call.tenant.id)):
        yield place, partial(_repeat, call, noted)
    for place, erasure, area in _retired_generations(progress):
        # One that is not completed yet reads its partition again by itself.
        if erasure.record.status == "completed" or ledger.is_parked(erasure):
            yield place, partial(_erase_again, progress, area)
    for place, root, area in _roots(progress):
        yield place, partial(_restored_user, progress, root, area)
    yield _PASSAGES, partial(_remove_strays, progress)
    yield _STRAYS, partial(_wake_parked, progress)
    yield _KEYS, partial(_revoke_untied_keys, progress)


def _take(progress: Progress, places: Iterable[tuple[str, Work]]) -> float | None:
    for place, work in places:
        if place < progress.place:
            continue
        resumed = place == progress.place
        if (wait := work(place)) is not None:
            return wait
        if progress.out_of_time() and not resumed:
            progress.reach(place)
            return 0
    return None


def walk(progress: Progress) -> float | None:
    """A replay that its tenant's deletion has overtaken has nothing left to do."""
    if progress.record.scope != "replay":
        return _take(progress, _whole_tenant(progress))
    return None if progress.call.tenant.closed else _take(progress, _replay(progress))
