"""Writing a new version of a document."""

import hashlib
from typing import Any

from memsteward import jsontext
from memsteward.domain import credentials
from memsteward.errors import InvalidRequestError
from memsteward.features.documents import erased, folders, records, uploads
from memsteward.features.documents.operations import show_document
from memsteward.features.documents.records import DocumentHead, DocumentText, Head, Subject, Version
from memsteward.features.documents.subjects import SubjectFence
from memsteward.features.documents.uploads import Upload
from memsteward.kernel.call import Call
from memsteward.kernel.records import changed, json_field, random_id
from memsteward.kernel.resources import etag_of
from memsteward.kernel.transaction import Transaction, no_answer, replay_fields, transact
from memsteward.models.documents import NEEDS_REVIEW, Document, DocumentInput, DocumentPartInput
from memsteward.retrieval.passages import Lead


def _credentials(call: Call, body: DocumentInput, upload: Upload | None) -> list[str]:
    if not call.tenant.settings.guards.secrets:
        return []
    # One may lie across the start of this part.
    text = upload.lead.text + body.text if upload else body.text
    found = credentials.find_credentials([body.title, text, body.metadata])
    return list(dict.fromkeys([*(upload.credentials if upload else ()), *found]))


def _warnings(body: DocumentInput, kinds: list[str], resembles_erased: bool) -> list[str]:
    warnings = [
        f"secret_detected: this looks like it holds a credential ({kind}). Check before approving." for kind in kinds
    ]
    if resembles_erased:
        warnings.append(f"{NEEDS_REVIEW}: it is much like a document that an erasure removed")
    elif body.review_note:
        warnings.append(f"{NEEDS_REVIEW}: {body.review_note}")
    return warnings


def _groups(call: Call, document_id: str, body: DocumentInput, current: Head | None) -> list[str]:
    if body.groups is not None:
        return body.groups
    return current.record.latest.groups if current else folders.inherited_groups(call, document_id)


def _subjects(body: DocumentInput | DocumentPartInput, current: Head | None) -> list[str]:
    if body.subjects is not None:
        return body.subjects
    return [subject.user for subject in current.record.latest.subjects] if current else []


def _with_draft(
    call: Call, document_id: str, current: Head | None, draft: Version, upload: Upload | None
) -> DocumentHead:
    if current is None:
        incarnation = upload.incarnation if upload else random_id()
        return DocumentHead(id=document_id, incarnation=incarnation, life=call.life(None), latest=draft)
    record = current.record
    return changed(record, latest=draft, version=draft.number, revoked=False, withdrawn=record.revoked_version)


def put_document_part(call: Call, document_id: str, body: DocumentPartInput) -> None:
    """Send the next part of a text that is too long for one request. The clients do this by themselves.

    Send the parts in order, best cut at the ends of lines, and the last with `put_document`, which makes the draft.
    Until then nothing can read them. An upload that is abandoned expires, and is erased with its subjects.
    """
    uploads.check_size(body.text, body.part)
    ref = call.tenant.ref("document", document_id)
    fence = SubjectFence(call, ref)

    def plan(transaction: Transaction) -> None:
        stored = records.load_head(call, ref)
        current = records.visible_head(call, stored)
        call.conditions.check(etag_of(current))
        if current is None:
            erased.require_deliberate(call, ref, body.part.sha256, stored, body)
        subjects = fence.name(transaction, _subjects(body, current))
        uploads.add_part(transaction, ref, current, subjects, body.part, body.text)

    transact(call, "shared", plan, no_answer)


def put_document(call: Call, document_id: str, body: DocumentInput, dry_run: bool = False) -> Document:
    """Make a draft version. The approved one keeps serving until this one is approved.

    If an erasure removed a document with this id or text, the write is refused with `user_erased` unless it gives
    `subjects`, and `groups` if that document had any. A new one with a `folder` that only resembles it is marked for a
    review. `dry_run` gives the answer and stores nothing.
    """
    uploaded = body.part if body.part and (body.part.offset or dry_run) else None
    if not (uploaded or body.text.strip()):
        raise InvalidRequestError("text: the document is blank.")
    uploads.check_size(body.text, body.part)
    ref = call.tenant.ref("document", document_id)
    sha256 = uploaded.sha256 if uploaded else hashlib.sha256(body.text.encode()).hexdigest()
    if body.part and body.part.sha256 != sha256:
        raise InvalidRequestError("part.sha256: it is not that of the text.")
    fence = SubjectFence(call, ref)

    def plan(transaction: Transaction) -> Document:
        stored = records.load_head(call, ref)
        current = records.visible_head(call, stored)
        call.conditions.check(etag_of(current))
        if current is None:
            for note in erased.require_deliberate(call, ref, sha256, stored, body):
                transaction.delete(note)
        users = _subjects(body, current)
        # Naming a subject makes their root, which a dry run must not do.
        subjects = [Subject(user, "", "") for user in users] if dry_run else fence.name(transaction, users)
        upload, text = None, body.text
        if uploaded and not dry_run:
            upload, text = uploads.finish(transaction, ref, current, subjects, uploaded, text)
        found = _credentials(call, body, upload)
        is_routine = current is None and body.folder is not None and body.subjects is None
        resembles = is_routine and erased.resembles_erased(call, uploads.read_part(call, upload, 0) if upload else text)
        version = Version(
            number=current.record.version + 1 if current else 1,
            title=body.title,
            sha256=sha256,
            groups=_groups(call, document_id, body, current),
            subjects=subjects,
            metadata=json_field(body.metadata),
            warnings=_warnings(body, found, resembles),
            life=call.life(None, body.ttl_seconds),
            parts=upload.parts + 1 if upload else 1,
            upload=upload.id if upload else "",
        )
        record = _with_draft(call, document_id, current, version, upload)
        record = changed(record, folder=body.folder or record.folder)
        head = records.save(transaction, stored, records.documents_area(call).head(ref), record)
        last_part = DocumentText(lead=upload.lead if upload else Lead())
        transaction.put(records.text_key(head, version), last_part, jsontext.dumps(text))
        answer = show_document(call, record, version)
        transaction.result = replay_fields(
            answer, "status", "approved_version", "revoked_version", "indexed", "revocations", "folder", "parts"
        ) | {"credentials": found, "resembles_erased": resembles}
        return answer

    def replay(result: dict[str, Any]) -> Document:
        """Never the document as it is now: its etag would approve someone else's text."""
        current = records.find_head(call, ref)
        readers = {"groups": _groups(call, document_id, body, current), "subjects": _subjects(body, current)}
        if current and current.record.approved and current.record.approved.number == result["approved_version"]:
            in_use = current.record.approved
            result = result | {"approved_title": in_use.title, "approved_groups": in_use.groups}
        sent = body.model_dump(include={"title", "metadata"}) | readers
        warnings = _warnings(body, result.get("credentials", []), result.get("resembles_erased", False))
        return Document(**result, **sent, id=document_id, sha256=sha256, warnings=warnings)

    if dry_run:
        return plan(Transaction(call, "shared"))
    return transact(call, "shared", plan, replay)
