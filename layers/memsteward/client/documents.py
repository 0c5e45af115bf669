"""Drafting, approving and revoking documents."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from memsteward.client.base import Base, Conditions, IfMatch, Once, poll
from memsteward.client.encoding import given
from memsteward.client.plans import Plan, operation
from memsteward.errors import ConflictError
from memsteward.models.common import Listing
from memsteward.models.documents import Document, DocumentStatus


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
        **options: Unpack[Conditions],
    ) -> Plan[Document]:
        """Make a draft version. The approved one keeps serving until this one is approved."""
        body = given(text=text, title=title, groups=groups, subjects=subjects)
        body |= given(metadata=metadata, ttl_seconds=ttl_seconds, folder=folder)
        return self._ask(Document, "put_document", {"document_id": document_id}, body=body, options=options)

    @operation
    def get_document(self, document_id: str, *, approved: bool | None = None) -> Plan[Document]:
        """The approved version, or for a maintainer the latest unless they ask for the `approved` one."""
        return self._ask(Document, "get_document", {"document_id": document_id}, query={"approved": approved})

    @operation
    def delete_document(self, document_id: str, **options: Unpack[IfMatch]) -> Plan[None]:
        return self._send("delete_document", {"document_id": document_id}, options=options)

    @operation
    def approve_document(
        self, document_id: str, etag: str, *, revocations: int | None = None, **options: Unpack[Once]
    ) -> Plan[Document]:
        """Approve exactly the version that has this `etag`. With the `revocations` that was read, a later one wins."""
        path = {"document_id": document_id}
        return self._ask(
            Document, "approve_document", path, body=given(etag=etag, revocations=revocations), options=options
        )

    @operation
    def reject_document(self, document_id: str, **options: Unpack[IfMatch]) -> Plan[None]:
        """Discard the draft. The approved version goes on serving, and a document without one is deleted."""
        return self._send("reject_document", {"document_id": document_id}, options=options)

    @operation
    def revoke_document(self, document_id: str, **options: Unpack[IfMatch]) -> Plan[Document]:
        """Take a document out of search at once. It can be approved again."""
        return self._ask(Document, "revoke_document", {"document_id": document_id}, options=options)

    @operation
    def wait_until_indexed(self, document_id: str, *, timeout: float = 120) -> Plan[Document]:
        """Wait until a document's approved version can be found."""

        def look() -> Plan[Document | None]:
            document = yield from Documents.get_document.plan(self, document_id)
            if document.approved_version is None:
                raise ConflictError("The document has no approved version, so it will not be indexed. Approve it.")
            return document if document.indexed else None

        return poll(look, timeout, "The document is not indexed")
