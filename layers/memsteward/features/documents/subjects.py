"""Documents that are about a user, and go when that user is erased."""

from collections.abc import Iterable, Mapping, Sequence

from memsteward.domain.items import ANY, Key, Put
from memsteward.errors import UserErasedError
from memsteward.features.documents import erased, records, removal, uploads
from memsteward.features.documents.ledgers import ledgers
from memsteward.features.documents.records import Head, Subject
from memsteward.kernel import owners
from memsteward.kernel.call import Call
from memsteward.kernel.owners import USER_FORMAT, Pointer, Root, require_writable
from memsteward.kernel.purge import RETRY_SECONDS, is_empty, purge_some
from memsteward.kernel.records import Area, Stored, changed, encode, load, load_many, random_id
from memsteward.kernel.resources import parts
from memsteward.kernel.transaction import Transaction, revisit, transact
from memsteward.kernel.witness import stale_notes
from memsteward.models.admin import DAY

_RECHECK_SECONDS = 30 * DAY


class DocumentPointer(Pointer):
    KIND = "document_pointer"

    ref: str
    # Where the texts of the document that erasure removed lay, so that the place can be read again.
    removed_parts: str | None = None

    def shared_head(self, shared: Area) -> Key:
        return shared.within("documents").head(self.ref)


class SubjectFence:
    """Fences one document write by the roots of its subjects, through all its attempts."""

    def __init__(self, call: Call, document_ref: str) -> None:
        self._call, self._ref = call, document_ref
        self._erasures: dict[str, int] = {}

    def _roots(self, refs: Mapping[str, str]) -> dict[str, Stored[Root]]:
        call = self._call
        keys = {user: owners.root_key(call.tenant.id, ref) for user, ref in refs.items()}
        found = load_many(call.table, Root, keys.values())
        roots = {user: found[key] for user, key in keys.items() if key in found}
        for user, stored in roots.items():
            require_writable(stored.record)
            if self._erasures.setdefault(user, stored.record.erasures) != stored.record.erasures:
                raise UserErasedError("A subject was erased while this request was under way.")
        # Made ahead of the document, because only a root that exists can fence the chunks of a large text.
        making = Transaction(call, "shared")
        for user in keys.keys() - roots.keys():
            self._erasures.setdefault(user, 0)
            roots[user] = making.put(keys[user], Root(generation=random_id(), format=USER_FORMAT))
        making.commit()
        return roots

    def name(self, transaction: Transaction, users: Sequence[str]) -> list[Subject]:
        call = self._call
        refs = {user: call.tenant.ref("user", user) for user in users}
        roots, subjects = self._roots(refs), []
        for user, ref in refs.items():
            root = roots[user]
            transaction.check(root.key, root)
            pointers = owners.pointers(owners.user_area(call.tenant.id, ref, root.record.generation))
            due = int(call.now) + _RECHECK_SECONDS
            transaction.add(
                Put(encode(pointers.key(f"document#{self._ref}"), DocumentPointer(ref=self._ref), due=due), ANY)
            )
            subjects.append(Subject(user, ref, root.record.generation))
        return subjects


def _has_owner(call: Call, subjects: Iterable[Subject], pointer: Stored[DocumentPointer]) -> bool:
    """Whether one of them is the user in whose partition the pointer lies."""
    areas = (owners.user_area(call.tenant.id, subject.ref, subject.generation) for subject in subjects)
    return any(area.partition == pointer.key.partition for area in areas)


def names_owner(call: Call, head: Head | None, pointer: Stored[DocumentPointer]) -> bool:
    return head is not None and _has_owner(call, head.record.subjects, pointer)


def erase_document(call: Call, pointer: Stored[DocumentPointer]) -> float | None:
    ref = pointer.record.ref
    uploads.discard_all(call, ref, lambda upload: _has_owner(call, upload.subjects, pointer))

    def plan(transaction: Transaction) -> str | None:
        head = records.load_head(call, ref)
        current = load(call.table, DocumentPointer, pointer.key)
        if head and current and names_owner(call, head, pointer):
            records.remove(transaction, head)
            erased.note_erased(transaction, head)
            counts = {"documents": 1, "passages": sum(ledger.record.passages for ledger in ledgers(call, ref))}
            current = transaction.update(
                current, changed(current.record, counts=counts, removed_parts=parts(head).prefix)
            )
        return current.record.removed_parts if current else None

    if removed := transact(call, "shared", plan):
        texts = Area(call.areas.shared.partition, removed)
        purge_some(call.table, texts)
        if not is_empty(call.table, texts):
            return RETRY_SECONDS
    # Its metadata may still be in the rows that filters go by.
    if call.table.get(stale_notes(records.documents_area(call)).key(ref)):
        return RETRY_SECONDS
    # Also when the document lives on: a version that named the user may still be leaving the index.
    wait = removal.remove_unwanted(call, ref)
    return removal.remove_strays(call, ref) if wait is None else wait


def expire_pointer(call: Call, due: Stored[DocumentPointer]) -> None:
    def plan(transaction: Transaction, pointer: Stored[DocumentPointer]) -> None:
        entries, head = ledgers(call, pointer.record.ref), records.load_head(call, pointer.record.ref)
        leaving = any(ledger.record.revision not in records.wanted_revisions(head) for ledger in entries)
        if leaving or names_owner(call, head, pointer):
            transaction.update(pointer, pointer.record, due=call.now + _RECHECK_SECONDS)
        else:
            transaction.delete(pointer)

    revisit(call, due, plan)
