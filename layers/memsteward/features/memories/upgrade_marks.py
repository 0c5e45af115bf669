"""Writing the marks that release 0.1 did not, before a user's first request is served.

A revision's mark has the revision's date, so it can be written again after an import or a restore. A dispute has no
date, so its mark is written only once.
"""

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


def _marks_of_revisions(call: Call, head: Stored[MemoryHead]) -> Iterator[Mark]:
    record = head.record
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


def _heads(call: Call) -> Iterator[Stored[MemoryHead]]:
    if area := call.areas.consented("memories"):
        yield from scan(call.table, MemoryHead, area.heads)


def _mark_dispute(call: Call, head: Stored[MemoryHead]) -> None:
    record = head.record
    cites_turns = record.sources or UNKNOWN_ID in record.past_ids
    if record.disputed and cites_turns and is_from_0_1(record.claim, record.version):
        transact(call, "user", partial(_add_mark, marks.present_mark(call, record, value_of(call.table, head))))


def mark_revisions(call: Call, head: Stored[MemoryHead]) -> None:
    if UNKNOWN_ID in head.record.past_ids:
        for mark in _marks_of_revisions(call, head):
            transact(call, "user", partial(_add_mark, mark))


def mark_all_revisions(call: Call) -> None:
    for head in _heads(call):
        mark_revisions(call, head)


def _note_format(transaction: Transaction) -> None:
    call = transaction.call
    transaction.put(call.areas.root_key, changed(call.root, format=USER_FORMAT), replaces=call.fence.stored_root)


def upgrade_user(call: Call) -> None:
    """It is safe to run twice, and at the same time as the user's other requests."""
    service = Call.internal(call.backend, call.tenant.id, call.caller.user_ref)
    if service is None:
        return
    for head in _heads(service):
        _mark_dispute(service, head)
        mark_revisions(service, head)
    transact(service, "user", _note_format)
    call.fence.reload()
