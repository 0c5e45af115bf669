"""Closing restored data to the groups that have lost access since. The ledger knows groups only by keyed hashes."""

from typing import Any

from memsteward.features.documents import records as documents
from memsteward.features.documents.folders import FolderGroups
from memsteward.features.documents.operations import revoke_document
from memsteward.features.documents.records import DocumentHead
from memsteward.features.memories import heads
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.scope import ScopeView
from memsteward.features.notebooks.records import Members
from memsteward.kernel import deletions, registry
from memsteward.kernel.call import Call
from memsteward.kernel.deletions import Deletion
from memsteward.kernel.projects import ProjectRecord
from memsteward.kernel.records import Stored, area_of_head, changed, load
from memsteward.kernel.transaction import Transaction, transact

# For what none of its restored groups may read. A maintainer then sets the right ones.
CLOSED = "closed-by-restore"


def _kept(call: Call, note: Deletion, groups: list[str]) -> list[str]:
    return [group for group in groups if call.tenant.ref("group", group) in note.state]


def _narrowed(call: Call, note: Deletion, groups: list[str]) -> list[str]:
    """No groups means everyone."""
    if not note.state:
        return groups
    return _kept(call, note, groups) or [CLOSED]


def _narrow(transaction: Transaction, stored: Stored[Any], note: Deletion) -> None:
    call, record = transaction.call, stored.record
    choose = _kept if isinstance(record, ProjectRecord) else _narrowed
    narrowed = changed(record, groups=choose(call, note, record.groups))
    if narrowed == record:
        return
    if isinstance(record, MemoryHead):
        heads.save(transaction, ScopeView.read(call, area_of_head(stored.key)), stored, narrowed)
    else:
        transaction.update(stored, narrowed)


def _restrict_document(call: Call, note: Deletion) -> None:
    """An approved version cannot change, so it is revoked."""
    head = documents.visible_head(call, load(call.table, DocumentHead, note.target))
    if head and head.record.incarnation == note.incarnation and head.record.approved:
        groups = head.record.approved.groups
        if _narrowed(call, note, groups) != groups:
            revoke_document(call, head.record.id)


def restrict(call: Call, note: Deletion) -> None:
    def plan(transaction: Transaction) -> None:
        if item := call.table.get(note.target):
            stored = registry.kind_of(call.backend, item.kind).decode(item)
            if deletions.incarnation_of(stored) == note.incarnation:
                _narrow(transaction, stored, note)
        elif note.state and note.sort.startswith("notebooks#"):
            transaction.put(note.target, Members(groups=[CLOSED]))
        elif note.state and note.sort.startswith("document_folders#"):
            transaction.put(note.target, FolderGroups(groups=[CLOSED]))

    if documents.documents_area(call).heads.holds(note.sort):
        _restrict_document(call, note)
    else:
        transact(call, "shared", plan)
