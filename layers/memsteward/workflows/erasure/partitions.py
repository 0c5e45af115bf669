"""Emptying a partition. Each function returns the seconds to wait before running it again, or None when it is done."""

from contextlib import suppress

from memsteward.domain.items import ConditionFailedError, Delete
from memsteward.errors import UnavailableError
from memsteward.features.memories import review_queue
from memsteward.kernel import deletions, owners, registry
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import index_state
from memsteward.kernel.purge import RETRY_SECONDS, is_empty, purge_some, run_purge
from memsteward.kernel.records import Area, Stored, items_in, load, pages, scan
from memsteward.kernel.transaction import Purge
from memsteward.workflows.erasure.progress import Progress

PAGE = 1000


def _delete(progress: Progress, place: str, area: Area, spared: Area | None = None) -> float | None:
    table = progress.call.table
    for page in pages(table, area.everything, size=PAGE):
        if items := [item for item in page if not (spared and item.key.sort.startswith(spared.prefix))]:
            progress.count(place, items)
            table.delete_many([item.key for item in items])
            if progress.out_of_time():
                return 0
    return None


def _unless_empty(progress: Progress, area: Area) -> float | None:
    return None if is_empty(progress.call.table, area) else RETRY_SECONDS


def empty(progress: Progress, place: str, area: Area) -> float | None:
    """Delete all that is in an area, and read it again."""
    return _unless_empty(progress, area) if _delete(progress, place, area) is None else 0


def _follow_pointers(progress: Progress, pointers: Area) -> float | None:
    """A pointer goes only once its store was read again and found empty."""
    call, waits = progress.call, []
    for item in items_in(call.table, pointers.everything, size=PAGE):
        kind = registry.kinds(call.backend).get(item.kind)
        if kind is None or kind.erase is None:
            raise UnavailableError(f"This release cannot erase what a {item.kind} points to. Upgrade it.")
        if (wait := kind.erase(call, kind.decode(item))) is not None:
            waits.append(wait)
        elif settled := call.table.get(item.key):
            progress.settle(settled)
        if progress.out_of_time():
            return 0
    return min(waits, default=None)


def _finish_purge(call: Call, job: Stored[Purge]) -> float | None:
    if job.record.staged:
        # Taken from its write and purged in one go, or a tenant that never stops uploading would never be done.
        run_purge(call, job)
        claimed = load(call.table, Purge, job.key)
        return _finish_purge(call, claimed) if claimed else None
    if run_purge(call, job) is not None:
        return 0
    if not all(is_empty(call.table, Area(job.key.partition, prefix)) for prefix in job.record.prefixes):
        return RETRY_SECONDS
    with suppress(ConditionFailedError):
        call.table.write([Delete(job.key, job.item.revision)])
    return None


def _shared_leftovers(progress: Progress) -> float | None:
    """A removed document's text waits in a purge job, as do the chunks of a write that was under way."""
    call = progress.call
    for job in scan(call.table, Purge, call.areas.shared.within("job", Purge.KIND).everything):
        if (wait := _finish_purge(call, job)) is not None or progress.out_of_time():
            return wait or 0
    return None


def erase_generation(progress: Progress, place: str, area: Area) -> float | None:
    """Empty a user's retired partition, and remove whatever it points to."""
    call, pointers = progress.call, owners.pointers(area)
    wait = _delete(progress, place, area, spared=pointers)
    if wait is None:
        wait = _follow_pointers(progress, pointers)
    elsewhere = [*review_queue.areas_of(call, area), deletions.of_partition(call.tenant.id, area.partition)]
    if wait is None and not all(purge_some(call.table, each) for each in elsewhere):
        wait = 0
    if wait is None:
        wait = _shared_leftovers(progress)
    return _unless_empty(progress, area) if wait is None else wait


def scrub(backend: Backend, user: Area | None) -> None:
    """Remove the traces of one user's partition, or without one, of everything that was deleted."""
    partition = user.partition if user else None
    backend.cache.clear()
    # A document about a user leaves a pointer in their partition, so an unused partition had no passages either.
    if backend.open_index and (partition is None or backend.table.has_held(partition)):
        for space in index_state(backend).spaces:
            backend.open_index(space.name).scrub()
    backend.table.scrub(partition)
