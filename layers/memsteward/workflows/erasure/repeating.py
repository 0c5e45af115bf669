"""Doing again to restored data what the ledger has noted. Data that has been through it already stays as it is."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from memsteward.errors import NotFoundError
from memsteward.features.access.consent import KINDS
from memsteward.features.checkpoints.operations import delete_checkpoints_again
from memsteward.features.claims.ledger import noted_mark, with_names, without_names
from memsteward.features.claims.marking import fitting, living_sessions, save_mark
from memsteward.features.claims.records import Mark, Place
from memsteward.features.documents import operations as documents
from memsteward.features.documents import records as document_records
from memsteward.features.documents.erased import erase_again
from memsteward.features.documents.folders import FolderGroups
from memsteward.features.documents.records import DocumentHead
from memsteward.features.episodes.deletion import delete_episode
from memsteward.features.episodes.records import EpisodeHead, stored_episodes
from memsteward.features.memories import contributions, heads, siblings
from memsteward.features.memories.cache import stored_memories
from memsteward.features.memories.decisions import reject_proposal
from memsteward.features.memories.gifts import Contribution
from memsteward.features.memories.operations import forget
from memsteward.features.memories.proposal_records import ProposalRecord
from memsteward.features.memories.records import MemoryHead, Scope, WithheldFor
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.upgrade_marks import mark_revisions
from memsteward.features.notebooks.authors import cut_again
from memsteward.features.notebooks.entries import EntryRecord
from memsteward.features.notebooks.operations import remove_entry
from memsteward.features.notebooks.records import Book, Members, NotebookHead
from memsteward.features.sessions.records import SessionHead, TurnRecord, stored_sessions, turn_key
from memsteward.features.sessions.scratch import clear_again
from memsteward.features.store import records as store
from memsteward.kernel import deletions, registry
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.deletions import Action, Deletion
from memsteward.kernel.jobs import call_for
from memsteward.kernel.portability import under_consent
from memsteward.kernel.projects import ProjectRecord
from memsteward.kernel.records import Stored, area_of_head, changed, load, load_many, ref_of
from memsteward.kernel.transaction import Transaction, owner_of_key, transact
from memsteward.workflows.forgetting.operations import delete_again

# For what none of its restored groups may read. A maintainer then sets the right ones.
CLOSED = "closed-by-restore"


def _target(call: Call, note: Deletion) -> Stored[Any] | None:
    """The very thing that the note is about, and not a later one under its id."""
    item = call.table.get(note.target)
    if item is None:
        return None
    stored = registry.kind_of(call.backend, item.kind).decode(item)
    return stored if deletions.incarnation_of(stored) == note.incarnation else None


def _on_target(change: Callable[[Transaction, Stored[Any], Deletion], None], call: Call, note: Deletion) -> None:
    def plan(transaction: Transaction) -> None:
        if stored := _target(call, note):
            change(transaction, stored, note)

    transact(call, owner_of_key(note.target), plan)


def _remove(transaction: Transaction, stored: Stored[Any], _: Deletion) -> None:
    call = transaction.call
    match stored.record:
        case MemoryHead(scope=scope, key=key):
            forget(transaction, Scope(scope), key)
        case DocumentHead():
            document_records.remove(transaction, stored)
        case store.ItemRecord():
            store.remove(transaction, stored)
        case NotebookHead():
            transaction.retire(stored)
        case EntryRecord():
            project_ref = stored.key.sort.split("#")[1]
            book = Book.read(call, project_ref, "user" if call.caller.user_ref else "project", with_entries=False)
            if book.entry_key(book.require_head(), stored.record.key) == stored.key:
                remove_entry(transaction, book, stored)
        case _:
            transaction.delete(stored)


def _is_under_consent(call: Call, note: Deletion) -> bool:
    """What lies under a grant that has ended is purged whole, and its id may be in use under the next."""
    kinds = [kind for kind in KINDS if note.sort.startswith(f"{kind}#")]
    return call.caller.user_ref is None or all(under_consent(call, kind, note.target) for kind in kinds)


def _delete(call: Call, note: Deletion) -> None:
    stored = _target(call, note)
    if stored is None:
        return
    call = call.as_agent(getattr(stored.record, "agent", None))
    if isinstance(stored.record, MemoryHead):
        # The backup may be older than the user's upgrade.
        mark_revisions(call, stored)
    if isinstance(stored.record, EpisodeHead):
        delete_episode(call, stored.record.id)
    elif isinstance(stored.record, ProposalRecord):
        if stored.record.status == "pending":
            reject_proposal(call, ref_of(stored.key))
    elif isinstance(stored.record, Contribution):
        contributions.withdraw(call, stored)
    else:
        _on_target(_remove, call, note)


def _revoke(call: Call, note: Deletion) -> None:
    if stored := _target(call, note):
        documents.catch_up_with_revocations(call, stored, note.details["revocations"])


def _update(transaction: Transaction, stored: Stored[Any], record: Any) -> None:
    """A change to a memory passes through its scope's catalog."""
    if isinstance(record, MemoryHead):
        heads.save(transaction, ScopeView.read(transaction.call, area_of_head(stored.key)), stored, record)
    else:
        transaction.update(stored, record)


def _kept_groups(call: Call, note: Deletion, groups: list[str]) -> list[str]:
    """The ledger knows groups only by keyed hashes."""
    return [group for group in groups if call.tenant.ref("group", group) in note.state]


def _narrowed_groups(call: Call, note: Deletion, groups: list[str]) -> list[str]:
    """No groups means everyone."""
    if not note.state:
        return groups
    return _kept_groups(call, note, groups) or [CLOSED]


def _restrict_document(call: Call, note: Deletion) -> None:
    """An approved version cannot change, so it is revoked."""
    head = document_records.visible_head(call, _target(call, note))
    if head and head.record.approved:
        groups = head.record.approved.groups
        if _narrowed_groups(call, note, groups) != groups:
            documents.revoke_document(call, head.record.id)


def _restrict(call: Call, note: Deletion) -> None:
    """Close restored data to the groups that have lost access since."""

    def plan(transaction: Transaction) -> None:
        if stored := _target(call, note):
            choose = _kept_groups if isinstance(stored.record, ProjectRecord) else _narrowed_groups
            groups = choose(call, note, stored.record.groups)
            if groups != stored.record.groups:
                _update(transaction, stored, changed(stored.record, groups=groups))
        elif note.state and note.sort.startswith("notebooks#"):
            transaction.put(note.target, Members(groups=[CLOSED]))
        elif note.state and note.sort.startswith("document_folders#"):
            transaction.put(note.target, FolderGroups(groups=[CLOSED]))

    if document_records.documents_area(call).heads.holds(note.sort):
        _restrict_document(call, note)
    else:
        transact(call, "shared", plan)


def _dispute(transaction: Transaction, head: Stored[MemoryHead], note: Deletion) -> None:
    record = head.record
    is_the_claim = record.claim == note.details["claim"]
    if is_the_claim and record.disputes < note.details["disputes"] and record.life.renewed_at <= note.at:
        _update(transaction, head, changed(record, disputed=True, disputes=note.details["disputes"]))


def _retract(transaction: Transaction, head: Stored[MemoryHead], note: Deletion) -> None:
    """The note has the last version that no longer holds. The right value is lost, and mandatory policy must stay."""
    record = head.record
    is_outdated = record.version <= note.state and record.life.renewed_at <= note.at
    if is_outdated and record.valid_until is None and not record.mandatory:
        _update(transaction, head, changed(record, valid_until=note.at, retracted_at=note.at))


def _withhold(call: Call, note: Deletion) -> None:
    """The note has no state once the memory has been let go."""
    claim = note.details["claim"]

    def plan(transaction: Transaction) -> None:
        view = ScopeView.of_user(call)
        head = siblings.find_at(view, note.target)
        if head is None or head.record.incarnation != note.incarnation or claim in head.record.withheld_by:
            return
        if head.record.life.renewed_at <= note.at:
            siblings.set_withheld(transaction, view, head, head.record.withheld_by | {claim: WithheldFor(*note.state)})

    if note.state:
        transact(call, "user", plan)


def _lost_places(call: Call, mark: Mark, noted_at: float) -> set[Place]:
    """The turns that the restore has lost, whose numbers other turns will take."""
    places = {*mark.sources, *(finding.place for finding in mark.findings)}
    sessions = living_sessions(call, mark, places)
    keys = {turn_key(sessions[p.session], p.seq): p for p in places if p.seq and p.session in sessions}
    found = load_many(call.table, TurnRecord, keys)
    lost = {place for place in keys.values() if (place.seq or 0) > sessions[place.session].record.last_seq}
    return lost | {keys[key] for key, turn in found.items() if turn.record.appended_at > noted_at}


def _names(call: Call) -> set[str]:
    """The ids of the sessions and agents that the user's data has."""
    found: list[Stored[SessionHead | EpisodeHead]] = [*stored_sessions(call), *stored_episodes(call)]
    names = {name for head in found for name in (head.record.id, head.record.agent)}
    for entry in stored_memories(call, ScopeView.of_user(call)).entries():
        memory = entry.head.record
        names.update([memory.agent, *memory.cited_agents, *(source.session_id for source in memory.sources)])
    return set(filter(None, names))


def _mark(call: Call, note: Deletion) -> None:
    copy = noted_mark(note)

    def plan(transaction: Transaction) -> None:
        here = load(call.table, Mark, note.target)
        is_known = here and (here.record.at > copy.at or without_names(call, here.record) == copy)
        if is_known or not copy.withholds:
            return
        mark = with_names(call, copy, _names(call))
        lost = _lost_places(call, mark, note.at)
        mark = changed(
            mark,
            sources=[place for place in mark.sources if place not in lost],
            findings=fitting(finding for finding in mark.findings if finding.place not in lost),
        )
        save_mark(transaction, here, mark, mark.places)

    transact(call, "user", plan)
    registry.after_inquiry(call)


_REPEATS: dict[Action, Callable[[Call, Deletion], None]] = {
    "marked": _mark,
    "withheld": _withhold,
    "disputed": partial(_on_target, _dispute),
    "revoked": _revoke,
    "restricted": _restrict,
    "deleted": _delete,
    "turn_deleted": delete_again,
    "session_deleted": delete_again,
    "cut": partial(_on_target, cut_again),
    "corrected": partial(_on_target, _retract),
    "scratch_cleared": partial(_on_target, clear_again),
    "checkpoints_deleted": delete_checkpoints_again,
    "document_erased": erase_again,
}


def repeat(backend: Backend, note: Deletion) -> bool:
    """False if the note's owner has been erased since."""
    call = call_for(backend, note.target)
    if call is None:
        return False
    # What has expired meanwhile is not found.
    with suppress(NotFoundError):
        if _is_under_consent(call, note):
            _REPEATS[note.action](call, note)
    return True
