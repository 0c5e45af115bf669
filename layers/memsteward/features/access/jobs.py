"""Removing keys, and applying changed settings to what is already stored."""

from memsteward.features.access.consent import KINDS
from memsteward.features.access.operations import remove_key
from memsteward.features.access.records import BringForward, DropEndedGrants, KeyPointer, KeyRecord, key_key
from memsteward.kernel import registry
from memsteward.kernel.call import Call
from memsteward.kernel.projects import after_consent_ended
from memsteward.kernel.purge import areas_within
from memsteward.kernel.records import Area, Stored, changed, load
from memsteward.kernel.resources import Resource
from memsteward.kernel.transaction import Transaction, revisit, transact


def expire_key(call: Call, due: Stored[KeyRecord]) -> None:
    revisit(call, due, remove_key)


def erase_key(call: Call, pointer: Stored[KeyPointer]) -> float | None:
    def plan(transaction: Transaction) -> float | None:
        if (key := load(call.table, KeyRecord, key_key(call.tenant.id, pointer.record.key_id))) is None:
            return None
        transaction.delete(key)
        if current := load(call.table, KeyPointer, pointer.key):
            transaction.update(current, changed(current.record, counts={"keys": 1}))
        return 0

    return transact(call, "shared", plan)


_ITEMS_PER_RUN = 1000


def bring_forward(call: Call, job: Stored[BringForward]) -> BringForward | None:
    items, rest = job.record.next_page(call.table, Area(job.key.partition).everything, _ITEMS_PER_RUN)
    for item in items:
        kind = registry.kinds(call.backend).get(item.kind)
        if item.due and kind and kind.expire and issubclass(kind.record, Resource):
            stored = kind.decode(item)
            if stored.record.ends_at(call) < item.due - 1:
                kind.expire(call, stored)
    return rest


def drop_ended_grants(call: Call, _: Stored[DropEndedGrants]) -> None:
    def plan(transaction: Transaction) -> None:
        for kind in KINDS:
            for granted in areas_within(call.table, call.areas.user_partition.within(kind)):
                if granted != call.areas.consented(kind):
                    transaction.purge(granted)
        after_consent_ended(transaction)
        # The default may have been switched on again meanwhile. A new root stops writes that still rely on the old one.
        transaction.check(call.fence.stored_tenant.key, call.fence.stored_tenant)
        transaction.put(call.areas.root_key, call.root, replaces=call.fence.stored_root)

    transact(call, "user", plan)
