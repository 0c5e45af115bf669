"""An erasure's steps. Step Functions and the local runner drive the same three.

Each may be repeated, run late, or run beside another attempt: they touch only what is fenced for good,
and every change to the ledger is conditioned on what was read.
"""

import math
import secrets
from contextlib import suppress
from typing import Literal, NamedTuple

from memsteward.domain.items import Check, ConditionFailedError, Operation
from memsteward.environment import tracing
from memsteward.errors import MemstewardError, UnavailableError
from memsteward.kernel import projects
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.owners import Root
from memsteward.kernel.records import Stored, changed, put_over
from memsteward.workflows.erasure import ledger, parking, partitions, receipts, walks
from memsteward.workflows.erasure.ledger import STALL_SECONDS, ErasureRecord
from memsteward.workflows.erasure.progress import Progress

Step = Literal["purge", "verify", "fail"]
# An attempt that has got no further in this long has something in its way, and is reported as failed.
PATIENCE_SECONDS = 3600
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 30, 3600


class Outcome(NamedTuple):
    next: Literal["purge", "verify", "done"]
    wait_seconds: int = 0


def _remove_what_is_left(progress: Progress) -> float | None:
    call, area = progress.call, ledger.retired_area(progress.call, progress.record)
    if area is None:
        return walks.walk(progress)
    wait = partitions.erase_generation(progress, "", area)
    if wait is None:
        projects.note_taken_back(call, projects.ended_givers_in(call, progress.record.generation))
    return wait


def _purge(progress: Progress) -> Outcome:
    call, record = progress.call, progress.record
    now = call.now
    held = call.tenant.holds and record.scope == "user" and parking.is_delayed(call, progress.stored)
    status = "pending" if held else "running"
    if record.status != status or not record.progressed_at or ledger.is_parked(progress.stored):
        progress.save(STALL_SECONDS, status=status, progressed_at=now)
    if (wait := _remove_what_is_left(progress)) is None:
        return Outcome("verify")
    if now - progress.record.progressed_at > PATIENCE_SECONDS:
        raise UnavailableError("A store still holds data after an hour of deleting it.")
    progress.save(wait + STALL_SECONDS)
    return Outcome("purge", math.ceil(wait))


def _purge_step(progress: Progress) -> Outcome:
    outcome, area = _purge(progress), ledger.retired_area(progress.call, progress.record)
    if area and outcome.next == "verify":
        progress.call.table.note_purged(area.partition)
    return outcome


def _closing_writes(progress: Progress, root: Stored[Root] | None) -> list[Operation]:
    call, record = progress.call, progress.record
    if record.scope == "tenant":
        # Without the salt, nobody can tell any more whose the tenant's keyed hashes were.
        tenant = call.fence.stored_tenant
        return [put_over(tenant, tenant.key, changed(tenant.record, salt=secrets.token_hex(32)))]
    if root is None:
        return []
    # After a hold, the user has long started afresh, and another erasure may be under way.
    if root.record.erasing != record.id:
        return [Check(root.key, root.item.revision)]
    return [put_over(root, root.key, changed(root.record, erasing=None))]


def _verify(progress: Progress) -> Outcome:
    """It does not take the purge's word: only a further pass that ends on empty stores leads to a receipt."""
    if (outcome := _purge(progress)).next == "purge":
        return outcome
    call, backend, record, root = progress.call, progress.call.backend, progress.record, None
    if record.scope == "user":
        # The receipt is conditioned on this root, so a hold that is placed from here on prevents it.
        root = call.root_of(record.user_ref)
        if (emptied := parking.remove_held_copies(call, record.user_ref)) is None:
            parking.park(progress, _closing_writes(progress, root))
            return Outcome("done")
        if not emptied:
            progress.save(STALL_SECONDS, progressed_at=backend.now())
            return Outcome("purge")
    partitions.scrub(backend, ledger.retired_area(call, record))
    if record.scope in ("replay", "tenant_replay"):
        progress.save(None, status="completed")
        return Outcome("done")
    receipt = receipts.issue(call, progress.record)
    # It stays due until the event is out, so a crash here delays the event and does not lose it.
    progress.save(_FIRST_RETRY_SECONDS, _closing_writes(progress, root), status="completed", receipt=receipt)
    backend.meter.record("ErasureDuration", backend.now() - record.requested_at, "Seconds")
    return _finish(progress)


def _finish(progress: Progress) -> Outcome:
    if progress.stored.item.due is not None:
        ledger.announce(progress.call, "ErasureCompleted", progress.record)
        progress.save(None)
    return Outcome("done")


def _fail(progress: Progress) -> Outcome:
    progress.call.backend.meter.record("ErasureFailed", 1, "Count")
    retry_in = min(_LONGEST_RETRY_SECONDS, _FIRST_RETRY_SECONDS * 2 ** min(progress.record.attempt, 10))
    progress.save(retry_in, status="failed")
    with suppress(MemstewardError):
        ledger.announce(progress.call, "ErasureFailed", progress.record)
    return Outcome("done")


def run_step(backend: Backend, tenant_id: str, erasure_id: str, step: Step) -> Outcome:
    call = Call.internal(backend, tenant_id, erasing=True)
    stored = ledger.load_erasure(call, erasure_id) if call else None
    if call is None or stored is None:
        return Outcome("done")
    steps = {"purge": _purge_step, "verify": _verify, "fail": _fail}
    with tracing.span(f"erasure {step}", "CONSUMER", stored.record.traceparent), suppress(ConditionFailedError):
        return (_finish if stored.record.status == "completed" else steps[step])(Progress(call, stored))
    # Someone else moved the ledger on: another attempt, or a request that joined this erasure.
    return run_step(backend, tenant_id, erasure_id, step) if step == "fail" else Outcome("purge", 1)


def restart_stalled(call: Call, stored: Stored[ErasureRecord]) -> None:
    progress = Progress(call, stored)
    with suppress(ConditionFailedError):
        progress.save(STALL_SECONDS, attempt=stored.record.attempt + 1)
        ledger.start(call.backend, call.tenant.id, progress.record)
