"""Erasures under a legal hold. Its purge fills the vault, and it then waits for the release to get its receipt."""

from collections.abc import Sequence
from contextlib import suppress

from memsteward.domain.items import Check, ConditionFailedError, Delete, Operation, Put
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, encode, put_over, scan
from memsteward.kernel.vault import AlsoHeld, Vault
from memsteward.workflows.erasure import ledger
from memsteward.workflows.erasure.ledger import ErasureRecord, ErasureReference
from memsteward.workflows.erasure.progress import Progress


def is_delayed(call: Call, stored: Stored[ErasureRecord]) -> bool:
    if stored.record.status == "completed":
        return False
    return ledger.is_parked(stored) or Vault(call.backend, call.tenant.id, stored.record.user_ref).is_held()


def remove_held_copies(call: Call, user_ref: str) -> bool | None:
    """Like `Vault.empty`, for the user's own vault and for those with a document that also names the user."""
    own = Vault(call.backend, call.tenant.id, user_ref)
    if not (emptied := own.empty()):
        return emptied
    for note in scan(call.table, AlsoHeld, own.others.everything):
        if not (emptied := Vault(call.backend, call.tenant.id, note.record.holder).empty()):
            return emptied
        call.table.write([Delete(note.key, note.item.revision)])
    return True


def park(progress: Progress, along: Sequence[Operation]) -> None:
    """Every release rewrites the tenant, so this fails if it would come too late to be woken."""
    tenant, erasure_id = progress.call.fence.stored_tenant, progress.record.id
    entry = encode(ledger.parked_area(tenant.record.id).key(erasure_id), ErasureReference(id=erasure_id))
    progress.save(None, [Check(tenant.key, tenant.item.revision), Put(entry), *along], status="pending")


def wake(call: Call, stored: Stored[ErasureRecord], along: Sequence[Operation] = ()) -> ErasureRecord:
    """It is due at once, so the sweep starts it if nobody else does."""
    again = changed(stored.record, attempt=stored.record.attempt + 1, progressed_at=call.now)
    call.table.write([put_over(stored, stored.key, again, int(call.now)), *along])
    return again


def wake_all(call: Call) -> bool:
    """Any of them may wait for this release, through a document. The others park again. False if one was missed."""
    parked = list(scan(call.table, ErasureReference, ledger.parked_area(call.tenant.id).everything))
    woken = 0
    for entry in parked:
        stored, leave = ledger.load_erasure(call, entry.record.id), [Delete(entry.key, entry.item.revision)]
        with suppress(ConditionFailedError):
            if stored and ledger.is_parked(stored):
                ledger.start(call.backend, call.tenant.id, wake(call, stored, leave))
            else:
                call.table.write(leave)
            woken += 1
    return woken == len(parked)
