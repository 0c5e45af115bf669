"""Removing expired items."""

from memsteward.features.store import records
from memsteward.features.store.records import ItemRecord
from memsteward.kernel.call import Call
from memsteward.kernel.expiry import expire
from memsteward.kernel.records import Stored


def expire_item(call: Call, due: Stored[ItemRecord]) -> None:
    expire(call, due, records.remove, lambda transaction: records.touch_usage(transaction, due.key))
