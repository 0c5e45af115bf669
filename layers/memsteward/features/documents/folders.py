"""The groups that new documents under a path get. They outlast the documents, so an emptied folder stays closed."""

from memsteward.domain.items import ANY, Delete, Key, Put
from memsteward.kernel import audit, deletions
from memsteward.kernel.call import Call
from memsteward.kernel.records import Record, encode, load, load_many, ref_of
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.documents import DocumentFolder, DocumentFolderInput


class FolderGroups(Record):
    """A path can name a person, so only its keyed hash is kept."""

    KIND = "document_folder"

    groups: list[str]


def _key(call: Call, path: str) -> Key:
    return call.areas.shared.within("document_folders").key(call.tenant.ref("document_folder", path.rstrip("/")))


def inherited_groups(call: Call, document_id: str) -> list[str]:
    """The groups of the nearest folder above a document that has any."""
    nearest_first = [_key(call, document_id[:at]) for at, mark in enumerate(document_id) if mark == "/"][::-1]
    return next((stored.record.groups for stored in load_many(call.table, FolderGroups, nearest_first).values()), [])


def get_document_folder(call: Call, path: str) -> DocumentFolder:
    """Read the groups that were set for exactly this path, which may be none."""
    stored = load(call.table, FolderGroups, _key(call, path))
    return DocumentFolder(path=path, groups=stored.record.groups if stored else [])


def put_document_folder(call: Call, path: str, body: DocumentFolderInput) -> DocumentFolder:
    """Set the groups of each new document whose id starts with this path and a slash, and that names none itself.

    Stored documents keep theirs. An empty list ends the rule.
    """
    key, answer = _key(call, path), DocumentFolder(path=path, groups=body.groups)

    def plan(transaction: Transaction) -> DocumentFolder:
        transaction.add(Put(encode(key, FolderGroups(groups=body.groups)), ANY) if body.groups else Delete(key))
        deletions.note_groups(transaction, key, body.groups)
        audit.note(transaction, "document.folder_changed", ref_of(key))
        return answer

    return transact(call, "shared", plan, lambda _: answer)
