"""The sweep's step for one resource."""

from collections.abc import Callable

from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored
from memsteward.kernel.resources import H, alive
from memsteward.kernel.transaction import Transaction, revisit


def expire(
    call: Call,
    due: Stored[H],
    remove: Callable[[Transaction, Stored[H]], None] = Transaction.retire,
    touch_catalog: Callable[[Transaction], None] | None = None,
) -> None:
    """Remove a resource if it has ended; otherwise note when it now will, and tell its catalog of the new revision."""

    def plan(transaction: Transaction, stored: Stored[H]) -> None:
        if alive(call, stored):
            transaction.update(stored, stored.record, due=stored.record.ends_at(call))
            if touch_catalog:
                touch_catalog(transaction)
        else:
            remove(transaction, stored)

    revisit(call, due, plan)
