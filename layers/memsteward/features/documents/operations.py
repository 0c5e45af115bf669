"""The document routes: approve, revoke, reject, read and delete."""

from collections.abc import Callable

from memsteward import jsontext
from memsteward.errors import ConflictError, NotFoundError, VersionConflictError
from memsteward.features.documents import ledgers, records, texts
from memsteward.features.documents.records import DocumentHead, Head, Version
from memsteward.kernel import audit, deletions, paging
from memsteward.kernel.call import Call
from memsteward.kernel.conditions import etag_matches
from memsteward.kernel.records import changed, random_id, ref_of
from memsteward.kernel.resources import finite
from memsteward.kernel.transaction import Transaction, no_answer, revisit, transact
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing, Seq, as_time, optional_time
from memsteward.models.documents import ApprovalInput, Document, DocumentStatus


def show_document(call: Call, record: DocumentHead, version: Version, text: str | None = None) -> Document:
    approved, revoked = record.approved, record.revoked_version
    is_revoked = record.revoked or (revoked is not None and revoked.number == version.number)
    status: DocumentStatus = "revoked" if is_revoked else "draft"
    return Document(
        id=record.id,
        title=version.title,
        text=text,
        sha256=version.sha256,
        groups=version.groups,
        subjects=[subject.user for subject in version.subjects] if call.caller.has_role("maintainer") else [],
        metadata=jsontext.loads(version.metadata),
        version=version.number,
        etag=changed(record, latest=version).etag,
        status="approved" if approved and approved.number == version.number else status,
        approved_version=approved.number if approved else None,
        revoked_version=revoked.number if revoked else None,
        indexed=bool(approved and record.serving and record.serving.revision == approved.revision),
        warnings=version.warnings,
        updated_at=as_time(version.life.renewed_at),
        expires_at=optional_time(finite(call.tenant.end_of(version.life, None))),
        folder=record.folder,
        approved_title=approved.title if approved else None,
        approved_groups=approved.groups if approved else None,
        revocations=record.revocations,
        parts=version.parts,
    )


def _version_for_reader(call: Call, record: DocumentHead) -> Version | None:
    if call.caller.has_role("maintainer"):
        return record.latest
    return record.approved if record.approved and call.caller.in_groups(record.approved.groups) else None


def _require(call: Call, document_id: str) -> tuple[Head, DocumentHead, Version]:
    """The stored head, what can be seen of it, and the version that this caller sees."""
    stored = records.load_head(call, call.tenant.ref("document", document_id))
    head = records.visible_head(call, stored)
    if stored and head and (version := _version_for_reader(call, head.record)):
        return stored, head.record, version
    raise NotFoundError("There is no such document, or none that is approved for this reader.")


def _continued(readable: list[Version], cursor: str) -> tuple[Version, int]:
    """A cursor names its version, so that a text is never made of two."""
    upload, part = paging.position_in(cursor, tuple[str, int])
    for version in readable:
        if version.upload == upload and 0 < part < version.parts:
            return version, part
    raise VersionConflictError("The document has changed since its first part was read. Read it again.")


def get_document(
    call: Call,
    document_id: str,
    approved: bool = False,
    version: Seq | None = None,
    with_text: bool = True,
    cursor: str | None = None,
) -> Document:
    """Read a document with its text: the approved version, or for a maintainer the latest.

    A maintainer may ask for the `approved` one, or by `version` for any that is kept, such as the revoked one.
    A text that was sent in parts comes in parts: pass `next` as the `cursor` until it is null.
    """
    stored, record, shown = _require(call, document_id)
    if approved:
        if record.approved is None:
            raise NotFoundError("The document has no approved version.")
        shown = record.approved
    readable = record.versions if call.caller.has_role("maintainer") and not approved else [shown]
    part = 0
    if cursor is not None:
        shown, part = _continued(readable, cursor)
    elif version is not None:
        by_number = {each.number: each for each in readable}
        if version not in by_number:
            raise NotFoundError("That version is not kept, or is not approved for this reader.")
        shown = by_number[version]
    document = show_document(call, record, shown, texts.read_part(call, stored, shown, part) if with_text else None)
    following = paging.cursor_for([shown.upload, part + 1]) if with_text and part + 1 < shown.parts else None
    progress = 1.0 if document.indexed else ledgers.progress(call, ref_of(stored.key), record.approved)
    return document.model_copy(update={"next": following, "progress": progress})


def _without_text(call: Call, document_id: str) -> Document:
    _, record, version = _require(call, document_id)
    return show_document(call, record, version)


def list_documents(
    call: Call, status: DocumentStatus | None = None, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None
) -> Listing[Document]:
    """List documents, without their texts."""

    def show(stored: Head) -> Document | None:
        if (head := records.visible_head(call, stored)) and (version := _version_for_reader(call, head.record)):
            document = show_document(call, head.record, version)
            return document if status in (None, document.status) else None
        return None

    return paging.listing(call.table, DocumentHead, records.documents_area(call).heads, show, limit, cursor)


def _review(call: Call, document_id: str, action: str, decide: Callable[[DocumentHead], DocumentHead]) -> Document:
    def plan(transaction: Transaction) -> Document:
        stored, record, _ = _require(call, document_id)
        call.conditions.check(record.etag)
        if (decided := decide(record)) != record:
            records.save(transaction, stored, stored.key, decided)
            # A first approval has nothing before it that a restore could bring back.
            if decided.approved and (record.version > 1 or record.revocations):
                deletions.note_groups(transaction, stored.key, decided.approved.groups, record.incarnation)
            if decided.revocations > record.revocations:
                deletions.note(transaction, stored, "revoked", revocations=decided.revocations)
            audit.note(transaction, action, f"{ref_of(stored.key)}/{record.latest.number}")
        return show_document(call, decided, decided.latest)

    return transact(call, "shared", plan, lambda _: _without_text(call, document_id))


def approve_document(call: Call, document_id: str, body: ApprovalInput) -> Document:
    """Approve exactly the version that was read. It is searchable once `indexed` is true.

    A job splits it into passages of up to about 1,000 bytes that follow its headings. A code block or table of up to
    3,000 bytes stays whole, and each passage of a longer table repeats the header.
    """

    def approved(record: DocumentHead) -> DocumentHead:
        if "*" in body.etag or not etag_matches(body.etag, record.etag):
            raise VersionConflictError("The document has changed or been revoked since that etag. Read it again.")
        if body.revocations not in (None, record.revocations):
            raise VersionConflictError("The document has been revoked since you read it. Read it again.")
        if record.approved and record.approved.number == record.latest.number:
            return record
        version = record.latest.model_copy(update={"revision": random_id() + random_id()})
        return changed(record, approved=version, revoked=False, withdrawn=None)

    return _review(call, document_id, "document.approved", approved)


def _without_passages(version: Version) -> Version:
    return version.model_copy(update={"revision": None})


def _revoked(record: DocumentHead) -> DocumentHead:
    return changed(
        record,
        latest=_without_passages(record.latest),
        withdrawn=_without_passages(record.approved) if record.approved else record.withdrawn,
        approved=None,
        serving=None,
        revoked=True,
        revocations=record.revocations + (not record.revoked),
    )


def revoke_document(call: Call, document_id: str) -> Document:
    """Take a document out of search at once. The revoked version and any draft stay, and the `etag` changes.

    Replies that drew on it are withheld until it is open again, as they are while it is expired, deleted or closed to
    the reader. A reply counts if it is the first answer to the best passage, or shares a number or two words with
    another; after a deletion, if its prompt held the document at all. Such replies are not in `list_withheld`.
    Learning is in no group, so it skips replies to restricted documents. Replies that were stored before 0.3, or
    imported from another tenant, follow no document.
    """
    return _review(call, document_id, "document.revoked", _revoked)


def catch_up_with_revocations(call: Call, head: Head, revocations: int) -> None:
    """Revoke a restored document if it has been revoked more often than it knows."""
    if head.record.revocations < revocations and records.visible_head(call, head):
        _review(call, head.record.id, "document.revoked", lambda old: changed(_revoked(old), revocations=revocations))


def reject_document(call: Call, document_id: str) -> None:
    """Discard the draft. The approved or revoked version stays as it is, and a document without one is deleted."""

    def plan(transaction: Transaction) -> None:
        stored, record, draft = _require(call, document_id)
        call.conditions.check(record.etag)
        kept = record.approved or record.revoked_version
        if kept is None:
            records.remove(transaction, stored)
        elif kept.number != draft.number:
            records.save(transaction, stored, stored.key, changed(record, latest=kept, revoked=not record.approved))
        elif record.approved:
            raise ConflictError("The latest version is approved, so there is no draft. Revoke it instead.")
        else:
            raise ConflictError("The latest version is revoked, so there is no draft. Delete the document instead.")
        audit.note(transaction, "document.rejected", f"{ref_of(stored.key)}/{draft.number}")

    transact(call, "shared", plan, no_answer)


def delete_document(call: Call, document_id: str) -> None:
    """Delete a document, with every version and passage."""

    def plan(transaction: Transaction) -> None:
        stored, record, _ = _require(call, document_id)
        call.conditions.check(record.etag)
        records.remove(transaction, stored)
        deletions.note(transaction, stored)
        audit.note(transaction, "document.deleted", ref_of(stored.key))

    transact(call, "shared", plan, no_answer)


def expire_document(call: Call, due: Head) -> None:
    def plan(transaction: Transaction, head: Head) -> None:
        if record := records.unexpired(call, head.record):
            records.save(transaction, head, head.key, record)
        else:
            records.remove(transaction, head)

    revisit(call, due, plan)
