"""Writing the marks that release 0.1 did not, once for each user, before their first request is served."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from memsteward.domain.claims import same_claim
from memsteward.features.claims.marking import load_mark, put_mark
from memsteward.features.claims.records import Mark
from memsteward.features.memories import history, marks
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.upgrade import UNKNOWN_ID, is_from_0_1
from memsteward.kernel.call import Call
from memsteward.kernel.owners import USER_FORMAT
from memsteward.kernel.records import Stored, changed, scan, value_of
from memsteward.kernel.transaction import Transaction, transact


def _missing_marks(call: Call, head: Stored[MemoryHead]) -> Iterator[Mark]:
    record = head.record
    if record.disputed and is_from_0_1(record.claim, record.version):
        yield marks.present_mark(call, record, value_of(call.table, head))
    for later, past in pairwise(history.stored_versions(call, head)):
        if not (is_from_0_1(past.record.claim, past.record.version) and past.record.sources):
            continue
        value, successor = value_of(call.table, past), value_of(call.table, later)
        if same_claim(value, successor):
            # Its turns still hold. The mark keeps them, in case the memory is forgotten.
            yield marks.mark_of(call, record, past.record, value, "cited")
        else:
            mark = marks.replaced_mark(call, record, past.record, value, successor)
            yield changed(mark, until=later.record.valid_from, at=later.record.updated_at)


def _add_mark(mark: Mark, transaction: Transaction) -> None:
    if load_mark(transaction.call, mark.claim) is None:
        put_mark(transaction, mark, outdates_summaries=False)


def write_missing_marks(call: Call, head: Stored[MemoryHead]) -> None:
    """Release 0.1 left no marks when it disputed or revised a memory."""
    record = head.record
    was_disputed = record.disputed and record.sources and is_from_0_1(record.claim, record.version)
    if was_disputed or UNKNOWN_ID in record.past_ids:
        for mark in _missing_marks(call, head):
            transact(call, "user", partial(_add_mark, mark))


def upgrade_memories(call: Call) -> None:
    if area := call.areas.consented("memories"):
        for head in scan(call.table, MemoryHead, area.heads):
            write_missing_marks(call, head)


def _note_format(transaction: Transaction) -> None:
    call = transaction.call
    transaction.put(call.areas.root_key, changed(call.root, format=USER_FORMAT), replaces=call.fence.stored_root)


def upgrade_user(call: Call) -> None:
    """It is safe to run twice, and at the same time as the user's other requests."""
    service = Call.internal(call.backend, call.tenant.id, call.caller.user_ref)
    if service is None:
        return
    upgrade_memories(service)
    transact(service, "user", _note_format)
    call.fence.reload()
