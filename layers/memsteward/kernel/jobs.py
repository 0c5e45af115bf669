"""Running whatever is stored under a key: a job, or an item whose due time has come."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Self

from memsteward.domain.items import DUE_SHARDS, TABLE_NAMES, ConditionFailedError, Delete, Item, Key, Range, TableName
from memsteward.environment import tracing
from memsteward.errors import MemstewardError
from memsteward.kernel import registry, usage
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.faults import log_failure, logger
from memsteward.kernel.records import Stored, changed, put_over
from memsteward.kernel.registry import Work
from memsteward.kernel.transaction import Job, notify
from memsteward.ports import Table

LONGEST_RETRY_SECONDS = 900
# Failures in a row, which take about five and a half hours. A job that may stop then does; any other raises an alarm.
MOST_FAILURES = 30
# The due time of a stopped job, which never comes. It keeps the stopped jobs together at the end of the due index.
STOPPED = 10**11
_SECONDS_PER_RUN = 60


class PostponedError(Exception):
    """A job cannot go on yet, through no fault. If it has `progressed`, its earlier failures are forgiven."""

    def __init__(self, seconds: float, *, progressed: bool = False) -> None:
        self.seconds, self.progressed = seconds, progressed


class Walk(Job):
    """A job that goes through a range, a page in each run."""

    after: str | None = None

    def next_page(self, table: Table, span: Range, size: int) -> tuple[list[Item], Self | None]:
        """The items for this run, and the job that goes on after them, if any are left."""
        page = table.query(replace(span, after=self.after), limit=size)
        return page.items, changed(self, after=page.resume) if page.resume else None


class Run:
    """One run of a job whose steps each store what they have done, so that it ends within a function's time."""

    def __init__(self) -> None:
        self._deadline = time.monotonic() + _SECONDS_PER_RUN
        self._has_progressed = False

    @contextmanager
    def step(self) -> Iterator[None]:
        """Once the time is up, this has the job run again instead."""
        if self._has_progressed and time.monotonic() > self._deadline:
            raise PostponedError(0, progressed=True)
        try:
            yield
        except PostponedError as pause:
            pause.progressed |= self._has_progressed
            raise
        self._has_progressed = True


def call_for(backend: Backend, key: Key) -> Call | None:
    """The call on whose behalf an item is worked on; None if its tenant or generation is retired."""
    kind, tenant_id, *user = key.partition.split("#")
    call = Call.internal(backend, tenant_id, user[0] if kind == "user" else None)
    if call is None or key.table == "control":
        return call
    retired = call.tenant.closed or (kind == "user" and call.root.generation != user[1])
    return None if retired else call


def run(backend: Backend, key: Key) -> None:
    """Safe to call late, twice, or at the same time as another run."""
    item = backend.table.get(key)
    if item is None or (call := call_for(backend, key)) is None:
        return
    kind = registry.kind_of(backend, item.kind)
    if kind.run:
        if item.due != STOPPED:
            _run_counted(call, kind.decode(item), kind.run)
    elif kind.expire and item.due is not None and item.due <= call.now:
        kind.expire(call, kind.decode(item))


def _run_counted(call: Call, stored: Stored[Job], work: Work[Job]) -> None:
    name = f"job {stored.item.kind}"
    with tracing.span(name, "CONSUMER", stored.record.traceparent), usage.counting(call.backend.note_usage) as used:
        usage.charge_to(call.tenant.id)
        _run_job(call, stored, work)
        if used.counts:
            logger.info("job", extra=used.fields)


def _attempt(call: Call, stored: Stored[Job], work: Work[Job]) -> tuple[float | Job | None, int]:
    """What `work` answers, and the failures in a row. A wait of infinity means that the job is stopped."""
    try:
        return work(call, stored), 0
    except PostponedError as pause:
        return pause.seconds, 0 if pause.progressed else stored.record.failures
    except Exception as error:
        log_failure(f"the job {stored.item.kind}", error)
        tracing.annotate({"error.type": type(error).__name__}, failed=True)
    failures = stored.record.failures + 1
    call.backend.meter.record("JobFailed", 1, "Count")
    if failures >= MOST_FAILURES:
        if stored.record.MAY_STOP:
            logger.warning("The job %s keeps failing and is stopped; see `memsteward jobs`.", stored.item.kind)
            return math.inf, failures
        logger.warning("The job %s keeps failing. It may delete data, so it is tried for ever.", stored.item.kind)
        call.backend.meter.record("JobStuck", 1, "Count")
    return min(LONGEST_RETRY_SECONDS, 2 ** min(failures, 10)), failures


def _run_job(call: Call, stored: Stored[Job], work: Work[Job]) -> None:
    item = stored.item
    answer, failures = _attempt(call, stored, work)
    job, delay = (answer, 0.0) if isinstance(answer, Job) else (stored.record, answer)
    # The condition fails if the job was enqueued again meanwhile, or erased; both must stand.
    with suppress(ConditionFailedError):
        if delay is None:
            call.table.write([Delete(item.key, item.revision)])
            return
        due = math.ceil(min(call.backend.now() + delay, STOPPED)) if delay else int(call.now)
        call.table.write([put_over(stored, item.key, changed(job, failures=failures), due)])
        if not delay:
            notify(call.backend, [item.key])
        elif delay < LONGEST_RETRY_SECONDS and failures < 5:
            with suppress(MemstewardError):
                call.backend.queue.notify([item.key], math.ceil(delay))


def due_in_shard(table: Table, name: TableName, shard: int, until: float, since: int = 0) -> Iterator[tuple[int, Key]]:
    after = None
    while page := table.due(name, shard, until, after=after, since=since):
        yield from page
        after = page[-1]


def stopped_jobs(table: Table) -> Iterator[Key]:
    for name in TABLE_NAMES:
        for shard in range(DUE_SHARDS):
            yield from (key for _, key in due_in_shard(table, name, shard, STOPPED, since=STOPPED))


def restart_stopped(backend: Backend) -> Counter[str]:
    """Returns how many jobs of each kind were restarted."""
    restarted: Counter[str] = Counter()
    for key in list(stopped_jobs(backend.table)):
        if (item := backend.table.get(key)) and item.due == STOPPED:
            stored = registry.kind_of(backend, item.kind).decode(item)
            with suppress(ConditionFailedError):
                backend.table.write([put_over(stored, key, changed(stored.record, failures=0), int(backend.now()))])
                notify(backend, [key])
                restarted[item.kind] += 1
    return restarted
