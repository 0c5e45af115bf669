"""Texts that are too long for one request.

Each part is stored where it will stay, among the parts of its document, so that finishing an upload copies nothing.
An upload is known by the digest of its whole text, so one that broke off goes on when the text is sent again.
"""

import hashlib
from collections.abc import Callable, Sequence

from memsteward import jsontext, limits
from memsteward.domain import credentials
from memsteward.domain.items import Delete, Key
from memsteward.errors import ConflictError, InvalidRequestError, LimitExceededError, TooLargeError, UnavailableError
from memsteward.features.documents import records, texts
from memsteward.features.documents.records import DocumentText, Head, Subject
from memsteward.kernel.call import Call
from memsteward.kernel.purge import is_empty
from memsteward.kernel.records import Area, Record, Stored, changed, load, pages, parts_of, random_id, scan
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.documents import TextPart
from memsteward.retrieval.chunking import lead_after
from memsteward.retrieval.passages import Lead

_ITEMS_PER_DELETE = 90


class Upload(Record):
    KIND = "document_upload"

    ref: str
    id: str
    # That of the document, or for a new one the incarnation that it will have.
    incarnation: str
    is_new: bool
    subjects: list[Subject]
    # 0 once it is being discarded.
    expires_at: float
    parts: int = 0
    size: int = 0
    # For the next part.
    lead: Lead = Lead()
    # The kinds that its parts seem to hold.
    credentials: list[str] = []  # noqa: RUF012 - Pydantic copies it


def _uploads(call: Call, ref: str) -> Area:
    return records.documents_area(call).within("upload", ref)


def _key(call: Call, ref: str, part: TextPart) -> Key:
    return _uploads(call, ref).key(call.tenant.ref("document_text", part.sha256))


def _area(call: Call, upload: Upload) -> Area:
    return records.upload_area(parts_of(records.documents_area(call).head(upload.ref), upload.incarnation), upload.id)


def read_part(call: Call, upload: Upload, number: int) -> str:
    return texts.read(call, texts.uploaded_key(_area(call, upload), number))


def check_size(text: str, part: TextPart | None) -> None:
    jsontext.bounded(text, limits.DOCUMENT_PART_BYTES, "text, which can also be sent in parts,")
    if part and part.offset + len(text.encode()) > limits.DOCUMENT_BYTES:
        raise TooLargeError(f"The text is over the limit of {limits.DOCUMENT_BYTES} bytes. Split it.")


def _can_go_on(call: Call, upload: Upload, current: Head | None, subjects: Sequence[Subject]) -> bool:
    """Not once its document has been deleted or replaced, or one of its subjects erased."""
    is_same_document = current.record.incarnation == upload.incarnation if current else upload.is_new
    return is_same_document and set(upload.subjects) == set(subjects) and upload.expires_at > call.now


def _broken() -> ConflictError:
    return ConflictError(
        "This part does not follow the ones before it: one is missing, the upload has expired, "
        "or the document or its subjects have changed. Send the text again from its start."
    )


def add_part(
    transaction: Transaction, ref: str, current: Head | None, subjects: list[Subject], part: TextPart, text: str
) -> None:
    call = transaction.call
    key, expires_at = _key(call, ref, part), call.now + limits.UPLOAD_SECONDS
    stored = load(call.table, Upload, key)
    if stored and not _can_go_on(call, stored.record, current, subjects):
        _discard(call, key, lambda upload: not _can_go_on(call, upload, current, subjects))
        stored = None
    if stored:
        upload = stored.record
    else:
        incarnation = current.record.incarnation if current else random_id()
        upload = Upload(
            ref=ref, id=random_id(), incarnation=incarnation, is_new=not current, subjects=subjects, expires_at=0
        )
    if text := _not_yet_stored(upload, part, text):
        upload = _with_text(transaction, upload, text)
    transaction.put(key, changed(upload, expires_at=expires_at), replaces=stored, due=expires_at)


def _not_yet_stored(upload: Upload, part: TextPart, text: str) -> str:
    if part.offset > upload.size:
        raise _broken()
    try:
        return text.encode()[upload.size - part.offset :].decode()
    except UnicodeDecodeError:
        raise _broken() from None


def _with_text(transaction: Transaction, upload: Upload, text: str) -> Upload:
    if upload.parts + 1 >= limits.DOCUMENT_PARTS:
        raise LimitExceededError(f"A text may have at most {limits.DOCUMENT_PARTS} parts. Send larger ones.")
    area, whole = _area(transaction.call, upload), upload.lead.text + text
    left_over, lead = lead_after(whole, upload.lead)
    record = DocumentText(lead=upload.lead, left_over=left_over)
    checksums = texts.packed_checksums(texts.split(record, text))
    transaction.put(texts.uploaded_key(area, upload.parts), record, jsontext.dumps(text), chunks_in=area)
    transaction.put(texts.checksums_key(area, upload.parts), texts.LineChecksums(), checksums, chunks_in=area)
    found = list(dict.fromkeys([*upload.credentials, *credentials.find_credentials(whole)]))
    size = upload.size + len(text.encode())
    return changed(upload, parts=upload.parts + 1, size=size, lead=lead, credentials=found)


def finish(
    transaction: Transaction, ref: str, current: Head | None, subjects: list[Subject], part: TextPart, text: str
) -> tuple[Upload, str]:
    """End an upload, so that its parts become a version's. Returns it, and the text of the last part."""
    call, key = transaction.call, _key(transaction.call, ref, part)
    stored = load(call.table, Upload, key)
    if stored is None or not _can_go_on(call, stored.record, current, subjects):
        raise _broken()
    upload, digest = stored.record, hashlib.sha256()
    text = _not_yet_stored(upload, part, text)
    is_blank = not text.strip()
    for number in range(upload.parts):
        earlier = read_part(call, upload, number)
        digest.update(earlier.encode())
        is_blank = is_blank and not earlier.strip()
    digest.update(text.encode())
    if is_blank or digest.hexdigest() != part.sha256:
        _discard(call, key, lambda now: now.id == upload.id)
        fault = "text: the document is blank" if is_blank else "part.sha256: it is not that of the parts together"
        raise InvalidRequestError(f"{fault}.")
    transaction.delete(stored)
    return upload, text


def _discard(call: Call, key: Key, is_unwanted: Callable[[Upload], bool]) -> None:
    """It is closed first, so that nothing can finish it. Its record goes last, so that an erasure finds the rest."""

    def close(transaction: Transaction) -> Upload | None:
        stored = load(call.table, Upload, key)
        if stored is None or not is_unwanted(stored.record):
            return None
        return transaction.update(stored, changed(stored.record, expires_at=0), due=call.now).record

    if (closed := transact(call, "shared", close)) is None:
        return
    # Not `delete_many`, which the function that takes uploads is not allowed.
    for page in pages(call.table, _area(call, closed).everything, size=_ITEMS_PER_DELETE):
        call.table.write([Delete(item.key) for item in page])
    if not is_empty(call.table, _area(call, closed)):
        raise UnavailableError("The parts of an upload could not all be deleted.")

    def delete(transaction: Transaction) -> None:
        stored = load(call.table, Upload, key)
        if stored and stored.record.id == closed.id:
            transaction.delete(stored)

    transact(call, "shared", delete)


def discard_all(call: Call, ref: str, is_unwanted: Callable[[Upload], bool]) -> None:
    for stored in scan(call.table, Upload, _uploads(call, ref).everything):
        _discard(call, stored.key, is_unwanted)


def expire_upload(call: Call, due: Stored[Upload]) -> None:
    _discard(call, due.key, lambda upload: upload.expires_at <= call.now)
