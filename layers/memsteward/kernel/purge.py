"""Deleting all that lies in an area."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from memsteward.domain.items import ConditionFailedError, Put
from memsteward.errors import UnavailableError
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Stored, changed, encode, pages
from memsteward.kernel.transaction import Purge, notify
from memsteward.ports import Table

PURGE_PAGE = 1000
PURGE_PAGES_PER_RUN = 10


def purge_some(table: Table, area: Area) -> bool:
    """Delete a bounded share of an area; True once it is empty."""
    deleted = None
    for _ in range(PURGE_PAGES_PER_RUN):
        # Each page is read from the start, so the last read proves that the area is empty.
        if (page := next(pages(table, area.everything, size=PURGE_PAGE), None)) is None:
            return True
        if page[0] == deleted:
            raise UnavailableError("The table still holds an item that it reported as deleted.")
        table.delete_many([item.key for item in page])
        deleted = page[0]
    return False


def run_purge(call: Call, job: Stored[Purge]) -> float | None:
    if job.record.staged:
        # Once the job is rewritten, the write that staged these chunks can no longer publish them.
        claimed = encode(job.key, changed(job.record, staged=False), due=int(call.now), replaces=job)
        with suppress(ConditionFailedError):
            call.table.write([Put(claimed, job.item.revision)])
            notify(call.backend, [job.key])
        return 0
    done = all(purge_some(call.table, Area(job.key.partition, prefix)) for prefix in job.record.prefixes)
    return None if done else 0


# For a store that said it had deleted something and still shows it.
RETRY_SECONDS = 5


def is_empty(table: Table, area: Area) -> bool:
    return next(pages(table, area.everything, size=1), None) is None


def names_within(table: Table, area: Area) -> Iterator[str]:
    """The names of the areas within one that hold anything, at one small read each."""
    span = area.everything
    while page := next(pages(table, span, size=1), None):
        yield (name := page[0].key.sort.removeprefix(area.prefix).partition("#")[0])
        span = replace(span, after=area.within(name).everything.bounds[1])


def grants_with_data(table: Table, user: Area, kind: str) -> Iterator[str]:
    """The grants of a consent under which anything is stored."""
    return names_within(table, user.within(kind))
