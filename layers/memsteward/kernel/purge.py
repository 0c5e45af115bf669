"""Deleting all that lies in an area."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from memsteward.domain.items import ConditionFailedError
from memsteward.errors import UnavailableError
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Stored, changed, items_in, pages, put_over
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
        with suppress(ConditionFailedError):
            call.table.write([put_over(job, job.key, changed(job.record, staged=False), int(call.now))])
            notify(call.backend, [job.key])
        return 0
    done = all(purge_some(call.table, Area(job.key.partition, prefix)) for prefix in job.record.prefixes)
    return None if done else 0


# For a store that said it had deleted something and still shows it.
RETRY_SECONDS = 5


def is_empty(table: Table, area: Area) -> bool:
    return next(items_in(table, area.everything, size=1), None) is None


def areas_within(table: Table, area: Area, after: str | None = None) -> Iterator[Area]:
    """Those that hold anything, at one small read each."""
    while item := next(items_in(table, replace(area.everything, after=after), size=1), None):
        inner = area.within(item.key.sort.removeprefix(area.prefix).partition("#")[0])
        yield inner
        _, after = inner.everything.bounds
