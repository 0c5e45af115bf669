"""Sharing out the model calls that a tenant allows each day."""

from typing import Literal

from memsteward.kernel.call import Call
from memsteward.kernel.records import Record, load_many
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.admin import DAY


class CallCount(Record):
    """One lies in the tenant's partition, and one in that of each user, for each purpose."""

    KIND = "learning_calls"

    # Counted from 1970, in UTC.
    day: int
    calls: int


def take_call(call: Call, purpose: Literal["learning", "summary"], most: int, *, finishing: bool = False) -> bool:
    """Count one call, unless the user has already had as many today as the tenant has left.

    So a user alone gets half of the calls, two busy users a third each, and whoever has had none gets the last.
    A call for `finishing` a batch that has been read needs only that the tenant has one left.
    """

    def plan(transaction: Transaction) -> bool:
        today = int(call.now // DAY)
        keys = [area.key(f"{purpose}_calls") for area in (call.areas.shared, call.areas.user_partition)]
        found = load_many(call.table, CallCount, keys)
        stored = [found.get(key) for key in keys]
        counts = [each.record.calls if each and each.record.day == today else 0 for each in stored]
        by_tenant, by_user = counts
        needed = 1 if finishing else by_user + 1
        if most - by_tenant < needed:
            return False
        # The user's root fences both, since a tenant's deletion closes every root before it empties what is shared.
        for key, old, calls in zip(keys, stored, counts, strict=True):
            transaction.put(key, CallCount(day=today, calls=calls + 1), replaces=old, ttl=(today + 2) * DAY)
        return True

    return transact(call, "user", plan)
