"""Taking the passages that a document no longer wants out of the indexes.

Removal waits for a ledger item's lease to end, deletes, waits for the index to show it, and reads the index again
before the item goes. Each step returns the seconds to wait, or None once all that is unwanted is seen to be gone.
"""

from collections.abc import Callable, Container
from functools import cache

from memsteward.domain.items import Delete
from memsteward.features.documents import copies, records, vectors
from memsteward.features.documents.ledgers import Ledger, amend, ledgers
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import index_state
from memsteward.kernel.records import Stored
from memsteward.kernel.transaction import transact


def _remove(call: Call, ledger: Stored[Ledger], now: float, shown_in: Callable[[str], Container[str]]) -> float | None:
    """`shown_in` gives the document's revisions in an index, as read after `now`."""
    record = ledger.record
    index = call.backend.require_index(record.index)
    if now < record.lease_until:
        return record.lease_until - now
    if record.deleted_at is not None and now < record.deleted_at + index.settle_seconds:
        return record.deleted_at + index.settle_seconds - now
    if record.deleted_at is None or record.revision in shown_in(record.index):
        index.delete(record.revision, record.passages)
        amend(call, ledger, deleted_at=call.backend.now())
        # An index that still shows them after a second deletion is not asked again at once.
        return index.settle_seconds if record.deleted_at is None else max(index.settle_seconds, 1)
    transact(call, "shared", lambda transaction: transaction.add(Delete(ledger.key)))
    return None


def remove_unwanted(call: Call, ref: str) -> float | None:
    # The ledgers are read first, because a revision that a later head does not want is never wanted again.
    stored = ledgers(call, ref)
    if head := records.load_head(call, ref):
        vectors.drop_unused(call, head)
        copies.drop_unwanted(call, head)
    wanted, now = records.wanted_revisions(head), call.backend.now()
    shown_in = cache(lambda name: call.backend.require_index(name).revisions(call.tenant.id, ref))
    waits = [_remove(call, ledger, now, shown_in) for ledger in stored if ledger.record.revision not in wanted]
    return max((wait for wait in waits if wait is not None), default=None)


def remove_strays(call: Call, ref: str) -> float | None:
    """For passages that no ledger knows, as after a restore from backup."""
    if (open_index := call.backend.open_index) is None:
        return None
    waits = []
    for space in index_state(call.backend).spaces:
        index = open_index(space.name)
        found = index.revisions(call.tenant.id, ref)
        for revision in found.keys() - records.wanted_revisions(records.load_head(call, ref)):
            index.delete(revision, found[revision])
            waits.append(max(index.settle_seconds, 1))
    return max(waits, default=None)
