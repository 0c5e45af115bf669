"""What keeps a routine write from bringing back a document that an erasure removed."""

import time
from contextlib import suppress

from memsteward.domain.items import ANY, Key, Put
from memsteward.errors import UnavailableError, UserErasedError
from memsteward.features.documents import likeness, records, texts
from memsteward.features.documents.records import Head, names_erased_user
from memsteward.kernel import deletions
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Record, Stored, encode, load_many, random_id, ref_of, scan
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.documents import DocumentInput, DocumentPartInput


class ErasedDocument(Record):
    """It lies under a keyed hash of the document's id or of its text, and names nobody."""

    KIND = "erased_document"

    had_groups: bool


class ErasedSketch(Record):
    """Its payload is the sketch of an erased text."""

    KIND = "erased_sketch"


def _sketches_area(call: Call) -> Area:
    return call.areas.shared.within("erased_sketches")


def _id_key(call: Call, ref: str) -> Key:
    return call.areas.shared.within("erased_documents").key(ref)


def _text_key(call: Call, sha256: str) -> Key:
    return _id_key(call, call.tenant.ref("document_text", sha256))


def _had_groups(head: Head) -> bool:
    return any(version.groups for version in head.record.versions)


def _keep_out(transaction: Transaction, refs: list[str], had_groups: bool) -> None:
    for ref in refs:
        transaction.add(Put(encode(_id_key(transaction.call, ref), ErasedDocument(had_groups=had_groups)), ANY))


def erase_again(call: Call, noted: deletions.Deletion) -> None:
    """For a backup that is older than the document, or than the version that named the erased user."""

    def plan(transaction: Transaction) -> None:
        head = records.load_head(call, ref_of(noted.target))
        if head and head.record.incarnation != noted.incarnation and head.record.latest.life.renewed_at >= noted.at:
            return
        _keep_out(transaction, **noted.details)
        # One that names the user goes with the rest of their data.
        if head and head.record.incarnation == noted.incarnation and not names_erased_user(call, head):
            records.remove(transaction, head)

    transact(call, "shared", plan)


def note_erased(transaction: Transaction, head: Head) -> None:
    call, had_groups = transaction.call, _had_groups(head)
    refs = [ref_of(head.key), *(ref_of(_text_key(call, version.sha256)) for version in head.record.versions)]
    _keep_out(transaction, refs, had_groups)
    deletions.note(transaction, head, "document_erased", refs=refs, had_groups=had_groups)
    for version in {version.sha256: version for version in head.record.versions}.values():
        # A text that cannot be read must not hold up the erasure.
        with suppress(UnavailableError):
            sketch = likeness.sketch(texts.read_part(call, head, version, 0), call.tenant.salt)
            key = _sketches_area(call).key(f"{time.time_ns():020d}-{random_id()}")
            transaction.put(key, ErasedSketch(), sketch)


def resembles_erased(call: Call, opening: str) -> bool:
    """`opening` is a text's first part. The latest sketch tells a warm process whether it has them all."""
    span = _sketches_area(call).everything
    latest = call.table.query(span, limit=1, descending=True).items
    if not latest:
        return False
    sketches = call.backend.cache.get(latest[0].key)
    if sketches is None:
        sketches = [stored.item.payload for stored in scan(call.table, ErasedSketch, span)]
        call.backend.cache.put(latest[0].key, sketches, sum(map(len, sketches)))
    own = likeness.sketch(opening, call.tenant.salt)
    return any(likeness.are_alike(own, each) for each in sketches)


def require_deliberate(
    call: Call, ref: str, sha256: str, hidden: Head | None, body: DocumentInput | DocumentPartInput
) -> list[Stored[ErasedDocument]]:
    """Refuse a new document that repeats an erased one, unless it says anew whom it is about and for.

    `hidden` is a head that lies under the id and is no longer visible. Returns the notes that the write ends.
    """
    notes = list(load_many(call.table, ErasedDocument, [_id_key(call, ref), _text_key(call, sha256)]).values())
    had_groups = [note.record.had_groups for note in notes]
    # The erasure has been accepted, and has yet to reach this document.
    if hidden and names_erased_user(call, hidden):
        had_groups.append(_had_groups(hidden))
    if had_groups and (body.subjects is None or (any(had_groups) and body.groups is None)):
        fields = "`subjects` and `groups`" if any(had_groups) else "`subjects`"
        raise UserErasedError(
            f"An erasure removed a document with this id or this text. To store it again, give its {fields}; "
            "an empty list counts."
        )
    return notes
