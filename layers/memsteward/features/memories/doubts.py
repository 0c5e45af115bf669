"""A memory is in doubt while a proposal to change or retract it waits.

Its head names those proposals, so that serving a memory that nobody doubts costs no read.
"""

from memsteward.features.memories.proposal_records import ProposalRecord, proposals_area
from memsteward.features.memories.records import MemoryHead, memory_key
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, load
from memsteward.kernel.transaction import Transaction

_MOST_NOTED = 5


def doubted_by(view: ScopeView, key: str) -> Stored[MemoryHead] | None:
    """The memory that a proposal under this key would replace: the agent's own, or else the common one."""
    head = view.find(key)
    if head is None and view.call.caller.agent:
        head = view.find_at(memory_key(view.call.as_agent(None), view.area, key))
    return head if head and head.record.valid_until is None else None


class Doubts:
    """The doubts that one transaction raises or ends."""

    def __init__(self, transaction: Transaction, view: ScopeView) -> None:
        self._transaction, self._view = transaction, view
        self._noted: dict[str, dict[str, float]] = {}

    def add(self, key: str, proposal_id: str, said_at: float) -> None:
        head = doubted_by(self._view, key)
        # What was said before the current value only joins its history.
        if head and said_at >= head.record.last_stated:
            noted = self._noted.get(key, head.record.pending_changes) | {proposal_id: said_at}
            self._save(key, head, dict(list(noted.items())[-_MOST_NOTED:]))

    def remove(self, key: str, proposal_id: str) -> None:
        head = doubted_by(self._view, key)
        if head and proposal_id in head.record.pending_changes:
            self._save(key, head, {name: at for name, at in head.record.pending_changes.items() if name != proposal_id})

    def _save(self, key: str, head: Stored[MemoryHead], noted: dict[str, float]) -> None:
        self._noted[key] = noted
        self._transaction.update(head, changed(head.record, pending_changes=noted))
        self._view.save(self._transaction)


def is_in_doubt(call: Call, record: MemoryHead) -> bool:
    """The proposals are read, since one may have expired or lost its evidence."""
    ids = [name for name, said_at in record.pending_changes.items() if said_at >= record.last_stated]
    if not ids or record.valid_until is not None:
        return False
    view = ScopeView.of_user(call)
    for proposal_id in ids:
        stored = load(call.table, ProposalRecord, proposals_area(view.area).head(proposal_id))
        if stored is None or not view.is_waiting(stored):
            continue
        if stored.record.agent is None or call.caller.lists(stored.record.agent):
            return True
    return False
