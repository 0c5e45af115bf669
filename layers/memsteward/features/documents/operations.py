"""The document routes: draft, approve, revoke, read and delete."""

import hashlib
from collections.abc import Callable
from typing import Any

from memsteward import jsontext, limits
from memsteward.domain import credentials
from memsteward.errors import ConflictError, InvalidRequestError, NotFoundError, UnavailableError, VersionConflictError
from memsteward.features.documents import records
from memsteward.features.documents.records import DocumentHead, DocumentText, Head, Version
from memsteward.features.documents.subjects import SubjectFence
from memsteward.kernel import audit, paging
from memsteward.kernel.call import Call
from memsteward.kernel.conditions import etag_matches
from memsteward.kernel.records import changed, load, random_id, ref_of, value_of
from memsteward.kernel.resources import etag_of, finite
from memsteward.kernel.transaction import Transaction, json_field, no_answer, replay_fields, transact
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing, as_time, optional_time
from memsteward.models.documents import ApprovalInput, Document, DocumentInput, DocumentStatus


def show_document(call: Call, record: DocumentHead, version: Version, text: str | None = None) -> Document:
    approved = record.approved
    status: DocumentStatus = "revoked" if record.revoked else "draft"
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
        indexed=bool(approved and record.serving and record.serving.revision == approved.revision),
        warnings=version.warnings,
        updated_at=as_time(version.life.renewed_at),
        expires_at=optional_time(finite(call.tenant.end_of(version.life, None))),
        folder=record.folder,
        approved_title=approved.title if approved else None,
        approved_groups=approved.groups if approved else None,
        revocations=record.revocations,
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


def read_text(call: Call, head: Head, version: Version) -> str:
    stored = load(call.table, DocumentText, records.text_key(head, version))
    if stored is None:
        raise UnavailableError("The document changed while it was being read. Try again.")
    return str(value_of(call.table, stored))


def get_document(call: Call, document_id: str, approved: bool = False) -> Document:
    """Read a document with its text: the approved version, or for a maintainer the latest unless they ask for that."""
    stored, record, version = _require(call, document_id)
    if approved and record.approved is None:
        raise NotFoundError("The document has no approved version.")
    version = record.approved if approved and record.approved else version
    return show_document(call, record, version, read_text(call, stored, version))


def _without_text(call: Call, document_id: str) -> Document:
    return show_document(call, *_require(call, document_id)[1:])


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


def _warnings(call: Call, body: DocumentInput) -> list[str]:
    guarded = call.tenant.settings.guards.secrets
    kinds = credentials.find_credentials([body.title, body.text, body.metadata]) if guarded else []
    return [
        f"secret_detected: this looks like it holds a credential ({kind}). Check before approving." for kind in kinds
    ]


def put_document(call: Call, document_id: str, body: DocumentInput) -> Document:
    """Make a draft version. The approved one keeps serving until this one is approved."""
    if not body.text.strip():
        raise InvalidRequestError("text: the document is blank.")
    payload = jsontext.bounded(body.text, limits.DOCUMENT_BYTES, "text")
    ref, warnings = call.tenant.ref("document", document_id), _warnings(call, body)
    sha256 = hashlib.sha256(body.text.encode()).hexdigest()
    subjects = SubjectFence(call, ref, body.subjects)

    def plan(transaction: Transaction) -> Document:
        stored = records.load_head(call, ref)
        current = records.visible_head(call, stored)
        call.conditions.check(etag_of(current))
        version = Version(
            number=current.record.version + 1 if current else 1,
            title=body.title,
            sha256=sha256,
            groups=body.groups,
            subjects=subjects.name(transaction),
            metadata=json_field(body.metadata),
            warnings=warnings,
            life=call.life(None, body.ttl_seconds),
        )
        if current:
            record = changed(current.record, latest=version, version=version.number, revoked=False)
        else:
            record = DocumentHead(id=document_id, incarnation=random_id(), life=call.life(None), latest=version)
        record = changed(record, folder=body.folder or record.folder)
        head = records.save(transaction, stored, records.documents_area(call).head(ref), record)
        transaction.put(records.text_key(head, version), DocumentText(), payload)
        answer = show_document(call, record, version)
        transaction.result = replay_fields(answer, "status", "approved_version", "indexed", "revocations", "folder")
        return answer

    def replay(result: dict[str, Any]) -> Document:
        """Never the document as it is now: its etag would approve someone else's text."""
        sent = body.model_dump(exclude={"text", "folder"})
        return Document(**result, **sent, id=document_id, sha256=sha256, warnings=warnings)

    return transact(call, "shared", plan, replay)


def _review(call: Call, document_id: str, action: str, decide: Callable[[DocumentHead], DocumentHead]) -> Document:
    def plan(transaction: Transaction) -> Document:
        stored, record, _ = _require(call, document_id)
        call.conditions.check(record.etag)
        if (decided := decide(record)) != record:
            records.save(transaction, stored, stored.key, decided)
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
            raise VersionConflictError("The document has changed since that etag. Read it again before approving.")
        if body.revocations not in (None, record.revocations):
            raise VersionConflictError("The document has been revoked since you read it. Read it again.")
        if record.approved and record.approved.number == record.latest.number:
            return record
        version = record.latest.model_copy(update={"revision": random_id() + random_id()})
        return changed(record, approved=version, revoked=False)

    return _review(call, document_id, "document.approved", approved)


def revoke_document(call: Call, document_id: str) -> Document:
    """Take a document out of search at once. Its latest version stays, and can be approved again."""

    def revoked(record: DocumentHead) -> DocumentHead:
        revocations = record.revocations + (not record.revoked)
        return changed(record, approved=None, serving=None, revoked=True, revocations=revocations)

    return _review(call, document_id, "document.revoked", revoked)


def reject_document(call: Call, document_id: str) -> None:
    """Discard the draft. The approved version goes on serving, and a document without one is deleted."""

    def plan(transaction: Transaction) -> None:
        stored, record, draft = _require(call, document_id)
        call.conditions.check(record.etag)
        if record.approved is None:
            records.remove(transaction, stored)
        elif record.approved.number == draft.number:
            raise ConflictError("The latest version is approved, so there is no draft. Revoke it instead.")
        else:
            records.save(transaction, stored, stored.key, changed(record, latest=record.approved))
        audit.note(transaction, "document.rejected", f"{ref_of(stored.key)}/{draft.number}")

    transact(call, "shared", plan, no_answer)


def delete_document(call: Call, document_id: str) -> None:
    """Delete a document, with every version and passage."""

    def plan(transaction: Transaction) -> None:
        stored, record, _ = _require(call, document_id)
        call.conditions.check(record.etag)
        records.remove(transaction, stored)
        audit.note(transaction, "document.deleted", ref_of(stored.key))

    transact(call, "shared", plan, no_answer)


def expire_document(call: Call, due: Head) -> None:
    def plan(transaction: Transaction) -> None:
        if stored := load(call.table, DocumentHead, due.key):
            if record := records.unexpired(call, stored.record):
                records.save(transaction, stored, stored.key, record)
            else:
                records.remove(transaction, stored)

    transact(call, "shared", plan)
