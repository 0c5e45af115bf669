"""Running whatever is stored under a key: a job, or an item whose due time has come."""

import math
from collections.abc import Callable
from contextlib import suppress

from memsteward.domain.items import ConditionFailedError, Delete, Key, Put
from memsteward.errors import MemstewardError
from memsteward.kernel import registry
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.faults import log_failure
from memsteward.kernel.records import Stored, changed, encode
from memsteward.kernel.transaction import Job, notify

LONGEST_RETRY_SECONDS = 900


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
        _run_job(call, kind.decode(item), kind.run)
    elif kind.expire and item.due is not None and item.due <= call.now:
        kind.expire(call, kind.decode(item))


def _run_job(call: Call, stored: Stored[Job], work: Callable[[Call, Stored[Job]], float | None]) -> None:
    item, job = stored.item, stored.record
    try:
        delay = work(call, stored)
    except Exception as error:
        log_failure(f"the job {item.kind}", error)
        call.backend.meter.record("JobFailed", 1, "Count")
        delay = min(LONGEST_RETRY_SECONDS, 2 ** min(job.failures + 1, 10))
        job = changed(job, failures=job.failures + 1)
    # The condition fails if the job was enqueued again meanwhile, or erased; both must stand.
    with suppress(ConditionFailedError):
        if delay is None:
            call.table.write([Delete(item.key, item.revision)])
            return
        due = math.ceil(call.backend.now() + delay) if delay else int(call.now)
        call.table.write([Put(encode(item.key, job, due=due, replaces=stored), item.revision)])
        if not delay:
            notify(call.backend, [item.key])
        elif delay < LONGEST_RETRY_SECONDS and job.failures < 5:
            with suppress(MemstewardError):
                call.backend.queue.notify([item.key], math.ceil(delay))
