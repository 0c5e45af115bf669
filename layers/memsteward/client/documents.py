"""Drafting, approving and revoking documents."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

from memsteward.client.base import Base, Conditions, IfMatch, Once, poll
from memsteward.client.encoding import given
from memsteward.client.long_texts import in_parts
from memsteward.client.plans import Plan, operation
from memsteward.errors import ConflictError
from memsteward.models.common import Listing
from memsteward.models.documents import Document, DocumentFolder, DocumentStatus


class Documents(Base):
    @operation
    def list_documents(
        self, *, status: DocumentStatus | None = None, limit: int | None = None, cursor: str | None = None
    ) -> Plan[Listing[Document]]:
        """A page of documents, without their texts."""
        return self._ask(Listing[Document], "list_documents", query=given(status=status, limit=limit, cursor=cursor))

    @operation
    def put_document(
        self,
        document_id: str,
        text: str,
        *,
        title: str | None = None,
        groups: Sequence[str] | None = None,
        subjects: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        ttl_seconds: int | None = None,
        folder: str | None = None,
        review_note: str | None = None,
        dry_run: bool | None = None,
        part: Mapping[str, Any] | None = None,
        on_progress: Callable[[float], None] | None = None,
        **options: Unpack[Conditions],
    ) -> Plan[Document]:
        """Make a draft version, which keeps the `groups` and `subjects` that it does not give.

        A long text is sent in parts, and `on_progress` is told the share that has been sent.
        """
        readers = given(groups=groups, subjects=subjects)
        body = readers | given(title=title, metadata=metadata, ttl_seconds=ttl_seconds, folder=folder)
        body |= given(review_note=review_note)
        query = given(dry_run=dry_run)
        *earlier, last = [given(text=text, part=part)] if part else in_parts(text)
        warnings: list[str] = []
        # The conditions and the idempotency key belong to the request that makes the draft.
        for number, each in enumerate(earlier, 1):
            if dry_run:
                tried = yield from self._ask(Document, "put_document", document_id, query=query, body=body | each)
                warnings += tried.warnings
            else:
                yield from self._send("put_document_part", document_id, body=readers | each)
            if on_progress:
                on_progress(number / (len(earlier) + 1))
        body |= last
        draft = yield from self._ask(Document, "put_document", document_id, query=query, body=body, options=options)
        return draft.model_copy(update={"warnings": list(dict.fromkeys([*warnings, *draft.warnings]))})

    @operation
    def put_document_part(
        self,
        document_id: str,
        text: str,
        part: Mapping[str, Any],
        *,
        groups: Sequence[str] | None = None,
        subjects: Sequence[str] | None = None,
        **options: Unpack[Conditions],
    ) -> Plan[None]:
        """Send one part of a long text. `put_document` does this by itself."""
        body = given(text=text, part=part, groups=groups, subjects=subjects)
        return self._send("put_document_part", document_id, body=body, options=options)

    @operation
    def get_document(
        self,
        document_id: str,
        *,
        approved: bool | None = None,
        version: int | None = None,
        with_text: bool | None = None,
    ) -> Plan[Document]:
        """The approved version, or for a maintainer the latest unless they ask for `approved` or a `version`."""
        query = given(approved=approved, version=version, with_text=with_text)
        page = yield from self._ask(Document, "get_document", document_id, query=query)
        pages = [page]
        while page.next:
            page = yield from self._ask(Document, "get_document", document_id, query=query | {"cursor": page.next})
            pages.append(page)
        if len(pages) == 1:
            return page
        return page.model_copy(update={"text": "".join(each.text or "" for each in pages)})

    @operation
    def delete_document(self, document_id: str, **options: Unpack[IfMatch]) -> Plan[None]:
        return self._send("delete_document", document_id, options=options)

    @operation
    def approve_document(
        self, document_id: str, etag: str, *, revocations: int | None = None, **options: Unpack[Once]
    ) -> Plan[Document]:
        """Approve exactly the version that has this `etag`, unless it has been revoked since."""
        body = given(etag=etag, revocations=revocations)
        return self._ask(Document, "approve_document", document_id, body=body, options=options)

    @operation
    def reject_document(self, document_id: str, **options: Unpack[IfMatch]) -> Plan[None]:
        """Discard the draft. The approved or revoked version stays, and a document without one is deleted."""
        return self._send("reject_document", document_id, options=options)

    @operation
    def revoke_document(self, document_id: str, **options: Unpack[IfMatch]) -> Plan[Document]:
        """Take a document out of search at once. It can be approved again."""
        return self._ask(Document, "revoke_document", document_id, options=options)

    @operation
    def get_document_folder(self, path: str) -> Plan[DocumentFolder]:
        """The groups that were set for exactly this path."""
        return self._ask(DocumentFolder, "get_document_folder", path)

    @operation
    def put_document_folder(self, path: str, groups: Sequence[str], **options: Unpack[Once]) -> Plan[DocumentFolder]:
        """Set the groups of new documents whose ids lie under this path."""
        body = given(groups=groups)
        return self._ask(DocumentFolder, "put_document_folder", path, body=body, options=options)

    @operation
    def wait_until_indexed(
        self, document_id: str, *, timeout: float = 120, on_progress: Callable[[float], None] | None = None
    ) -> Plan[Document]:
        """Wait until a document's approved version can be found, or has made no progress for `timeout` seconds.

        `on_progress` is told the share that has been indexed.
        """
        done = 0.0

        def look() -> Plan[Document | None]:
            document = yield from Documents.get_document.plan(self, document_id, with_text=False)
            if document.approved_version is None:
                raise ConflictError("The document has no approved version, so it will not be indexed. Approve it.")
            return document if document.indexed or (document.progress or 0) > done else None

        while True:
            document = yield from poll(look, timeout, "The document is not indexed")
            done = document.progress or 0
            if on_progress:
                on_progress(done)
            if document.indexed:
                return document
