"""Placing, listing and releasing holds."""

from memsteward.kernel import audit, owners, paging
from memsteward.kernel.announcements import announce
from memsteward.kernel.call import Call
from memsteward.kernel.lapsing import CopyLapsing, copy_at_once
from memsteward.kernel.records import Stored, changed, load, random_id
from memsteward.kernel.transaction import Transaction, no_answer, transact
from memsteward.kernel.vault import Vault
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing, as_time
from memsteward.models.privacy import Hold, HoldInput
from memsteward.workflows.erasure import ledger, parking
from memsteward.workflows.holds.records import FinishRelease, HeldName, HoldRecord, holds_area, require_hold


def _show(call: Call, hold: HoldRecord) -> Hold:
    name = load(call.table, HeldName, Vault(call.backend, call.tenant.id, hold.user_ref).name_key)
    return Hold(
        id=hold.id,
        reference=hold.reference,
        user=name.record.user if name else None,
        subject=hold.user_ref,
        placed_at=as_time(hold.placed_at),
        placed_by=hold.placed_by,
    )


def _count(transaction: Transaction, hold: HoldRecord, change: int) -> owners.Root:
    """Rewriting the root and the tenant makes every write under way start again, and so see the change."""
    call, root_key = transaction.call, owners.root_key(transaction.call.tenant.id, hold.user_ref)
    stored = load(call.table, owners.Root, root_key)
    root = stored.record if stored else call.root
    transaction.put(root_key, changed(root, holds=max(root.holds + change, 0)), replaces=stored)
    transaction.update(call.fence.stored_tenant, changed(call.tenant, holds=call.tenant.holds + change))
    action, event = ("hold.placed", "HoldPlaced") if change > 0 else ("hold.released", "HoldReleased")
    audit.note(transaction, action, hold.id, hold.user_ref)
    announce(transaction, event, hold_id=hold.id, subject=hold.user_ref)
    return root


def place_hold(call: Call, body: HoldInput) -> Hold:
    """Place a legal hold on the user in Memory-User. From this answer on, nothing of theirs is destroyed.

    What expiry, a delete, a revision, a withdrawn consent or an erasure would destroy is copied to the user's vault,
    which only the hold's export reads. Documents that list the user in `subjects` are kept too, and if one also
    names another user, that user's erasure waits as well. What had been deleted before the hold, but not yet purged,
    is usually kept.

    Sessions and expiring memories are copied before the answer, so that DynamoDB's TTL cannot take them. A job
    finishes that for a user with more than 5,000 such items, or if the request has run for 15 seconds.

    Vectors, indexes and the audit trail are not held. On AWS the bus gets `HoldPlaced` and `HoldReleased`, which are
    like `ConsentWithdrawn` with `hold_id` in place of `consent`. So whoever reads the bus learns of holds.
    """
    area, user_ref = holds_area(call), call.caller.require_user()
    name_key = Vault(call.backend, call.tenant.id, user_ref).name_key

    def plan(transaction: Transaction) -> HoldRecord:
        actor = call.caller.principal.actor
        hold = HoldRecord(
            id=random_id(), user_ref=user_ref, reference=body.reference, placed_at=call.now, placed_by=actor
        )
        transaction.put(area.key(hold.id), hold)
        if call.caller.user:
            transaction.put(name_key, HeldName(user=call.caller.user), replaces=load(call.table, HeldName, name_key))
        for partition in ledger.unpurged_partitions(call, user_ref, _count(transaction, hold, 1)):
            CopyLapsing.ask_for(transaction, partition)
        transaction.result = {"id": hold.id}
        return hold

    hold = transact(call, "shared", plan, lambda result: require_hold(call, result["id"]).record)
    if root := call.root_of(user_ref):
        copy_at_once(call, list(ledger.unpurged_partitions(call, user_ref, root.record)))
    return _show(call, hold)


def list_holds(call: Call, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None) -> Listing[Hold]:
    """List the holds that stand: those of the user in Memory-User, or all of the tenant's."""

    def show(stored: Stored[HoldRecord]) -> Hold | None:
        return _show(call, stored.record) if call.caller.user_ref in (None, stored.record.user_ref) else None

    return paging.listing(call.table, HoldRecord, holds_area(call).everything, show, limit, cursor)


def release_hold(call: Call, hold_id: str) -> None:
    """Release a hold. With a user's last one, all that was kept is purged, and their erasures get their receipts."""

    def plan(transaction: Transaction) -> None:
        hold = require_hold(call, hold_id)
        transaction.delete(hold)
        if _count(transaction, hold.record, -1).holds <= 1:
            transaction.enqueue(FinishRelease(user_ref=hold.record.user_ref))

    transact(call, "shared", plan, no_answer)


def finish_release(call: Call, job: Stored[FinishRelease]) -> float | None:
    """If the user is under a new hold by now, that one keeps what is left."""
    if Vault(call.backend, call.tenant.id, job.record.user_ref).empty() is False:
        return 0
    return None if parking.wake_all(call) else 1
