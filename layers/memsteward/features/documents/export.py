"""The documents that name a user, in an export and back from one."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from memsteward.errors import ConflictError, ErasureInProgressError, UserErasedError, VersionConflictError
from memsteward.features.documents import drafts, operations, records, texts
from memsteward.features.documents.records import DocumentHead, Head, Version
from memsteward.features.documents.subjects import DocumentPointer
from memsteward.kernel.call import Call
from memsteward.kernel.conditions import Conditions
from memsteward.kernel.portability import DIFFERS, EXISTS, EXPIRED, REMOVED, as_input
from memsteward.kernel.records import Stored
from memsteward.models.common import Id, Output, Time, validated
from memsteward.models.documents import DocumentInput, DocumentPartInput
from memsteward.models.privacy import ExportRecord

_READS_EVERY_DOCUMENT = ("privacy", "maintainer")


class _Document(Output):
    id: Id
    expires_at: Time | None = None
    # Whether the next record continues its text.
    more: bool = False


def _may_read(call: Call, record: DocumentHead, version: Version) -> bool:
    approved = record.approved is not None and record.approved.number == version.number
    return call.caller.has_role(*_READS_EVERY_DOCUMENT) or (approved and call.caller.in_groups(version.groups))


def _exported(call: Call, head: Head, version: Version) -> Iterator[dict[str, Any]]:
    """A record for each part of its text, as the routes that write it take them."""
    left_out = {"etag", "indexed", "warnings", "folder", "parts", "next", "progress"}
    offset = 0
    for part in range(version.parts):
        text = texts.read_part(call, head, version, part)
        data = operations.show_document(call, head.record, version, text).model_dump(exclude=left_out)
        if version.parts > 1:
            data |= {"part": {"sha256": version.sha256, "offset": offset}, "more": part + 1 < version.parts}
        yield data
        offset += len(text.encode())


def export_document(call: Call, pointer: Stored[DocumentPointer]) -> Iterator[ExportRecord]:
    """Being named in a draft or a restricted document does not open it: such a reader learns only that it exists."""
    if (head := records.find_head(call, pointer.record.ref)) is None:
        return
    for version in {version.number: version for version in head.record.versions}.values():
        if call.caller.require_user() not in (subject.ref for subject in version.subjects):
            continue
        if _may_read(call, head.record, version):
            yield from (ExportRecord(type="document", data=data) for data in _exported(call, head, version))
        else:
            yield ExportRecord(type="document", data={"version": version.number, "withheld": True})


def import_documents(call: Call, lines: Sequence[dict[str, Any]]) -> list[str | None]:
    return [_import_document(call, lines[0])]


def _import_document(call: Call, data: dict[str, Any]) -> str | None:
    """As a draft, since approval is this tenant's to give. Without all its subjects it would escape their erasure."""
    if not (call.caller.has_role("maintainer") and data.get("subjects")):
        return "needs_maintainer"
    exported, body = validated(_Document, data), as_input(DocumentInput, data)
    if exported.expires_at:
        if (seconds := int(exported.expires_at.timestamp() - call.now)) < 1:
            return EXPIRED
        body = as_input(DocumentInput, data | {"ttl_seconds": seconds})
    if call.caller.require_user() not in (call.tenant.ref("user", subject) for subject in body.subjects or ()):
        return "names_another_user"
    # A document's own fence starts from the roots as they are now, and would miss an erasure since this request began.
    call.fence.reload()
    call.fence.require_writable_user()
    if_absent = replace(call, conditions=Conditions(if_none_match="*"))
    try:
        if exported.more:
            drafts.put_document_part(if_absent, exported.id, as_input(DocumentPartInput, data))
        else:
            drafts.put_document(if_absent, exported.id, body)
    except VersionConflictError:
        sha256 = body.part.sha256 if body.part else hashlib.sha256(body.text.encode()).hexdigest()
        return EXISTS if operations.get_document(call, exported.id, with_text=False).sha256 == sha256 else DIFFERS
    except ConflictError:
        return REMOVED
    except (ErasureInProgressError, UserErasedError):
        return "subject_erased"
    return None
