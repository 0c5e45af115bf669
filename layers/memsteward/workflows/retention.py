"""The retention sweep: everything whose due time has come, found by index.

It keeps no position. Each item it handles leaves the index or moves on in it, so the next run
continues where this one stopped, and two at once merely repeat each other's harmless steps.
"""

import heapq
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from memsteward.domain.items import DUE_SHARDS, TABLE_NAMES, Key, TableName
from memsteward.kernel import jobs, registry
from memsteward.kernel.backend import Backend
from memsteward.kernel.faults import log_failure
from memsteward.kernel.resources import Resource, alive
from memsteward.kernel.transaction import notify
from memsteward.ports import Table
from memsteward.workflows.reindex.refilling import refill_if_moved
from memsteward.workflows.reindex.terms_version import migrate_if_outdated

_MOST_COUNTED = 1000


@dataclass
class SweepReport:
    dry_run: bool
    # By kind of item.
    due: Counter[str] = field(default_factory=Counter)
    failed: int = 0
    finished: bool = True


def due_entries(table: Table, until: float, tables: Sequence[TableName] = TABLE_NAMES) -> Iterator[tuple[int, Key]]:
    """Erasures and the rest of the control table first, then the data, oldest first."""
    for name in tables:
        yield from heapq.merge(*(jobs.due_in_shard(table, name, shard, until) for shard in range(DUE_SHARDS)))


def _visit(backend: Backend, key: Key, report: SweepReport) -> None:
    item = backend.table.get(key)
    if item is None or (call := jobs.call_for(backend, key)) is None:
        return
    if item.due is None or item.due > call.now:
        return
    kind = registry.kind_of(backend, item.kind)
    if kind.run:
        report.due[item.kind] += 1
        if not report.dry_run:
            notify(backend, [key])
        return
    stored = kind.decode(item)
    # Due times are moved on lazily, so a renewed resource comes up without being expired.
    if not (isinstance(stored.record, Resource) and alive(call, stored)):
        report.due[item.kind] += 1
    if kind.expire and not report.dry_run:
        kind.expire(call, stored)


def sweep(backend: Backend, *, dry_run: bool = False, most_seconds: float = 60) -> SweepReport:
    report, now, deadline = SweepReport(dry_run), backend.now(), time.monotonic() + most_seconds
    oldest = now
    for due, key in due_entries(backend.table, now):
        try:
            _visit(backend, key, report)
        except Exception as error:
            # One bad item must not stand in the way of those behind it.
            log_failure("sweeping an item", error)
            report.failed += 1
        oldest = min(oldest, due)
        if time.monotonic() > deadline:
            report.finished = False
            break
    backend.meter.record("SweepBacklogAge", now - oldest, "Seconds")
    backend.meter.record(
        "JobsStopped", sum(1 for _ in islice(jobs.stopped_jobs(backend.table), _MOST_COUNTED)), "Count"
    )
    if not dry_run:
        migrate_if_outdated(backend)
        refill_if_moved(backend)
    return report
