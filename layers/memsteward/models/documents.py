from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from memsteward import limits
from memsteward.models.common import Groups, Id, Input, Metadata, Output, Seconds

DocumentStatus = Literal["draft", "approved", "revoked"]
# Starts the warning that a `review_note` becomes.
NEEDS_REVIEW = "needs_review"


class TextPart(Input):
    # Of the whole text's UTF-8, in hexadecimal.
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    # The bytes of UTF-8 that come before this part.
    offset: Annotated[int, Field(strict=True, ge=0)]


class DocumentPartInput(Input):
    text: Annotated[str, Field(min_length=1)]
    part: TextPart
    # These two are the same for every part, and as in the request that sends the last.
    groups: Groups | None = None
    subjects: Annotated[list[Id], Field(max_length=limits.SUBJECTS)] | None = None


class DocumentInput(Input):
    title: Annotated[str, Field(max_length=1000)] = ""
    # Markdown. A line such as `<!-- page 3 -->`, `<!-- slide 3 -->` or `<!-- sheet Prices -->` gives the passages after
    # it their `page`.
    text: Annotated[str, Field(min_length=1)]
    # Who may find it, maintainers included. Empty means the whole tenant. Left out, they stay as they were, and a new
    # document gets those that were set for its path.
    groups: Groups | None = None
    # The users whose erasure deletes it. Left out, they stay as they were.
    subjects: Annotated[list[Id], Field(max_length=limits.SUBJECTS)] | None = None
    # Your own fields, which a `filter` can test.
    metadata: Metadata = {}
    # Its lifetime. Left out, it stays until it is deleted.
    ttl_seconds: Seconds | None = None
    # Names the folder that a loader keeps it in step with. Left out, it stays as it was.
    folder: Id | None = None
    # Why a person should look at this version. It becomes a warning, and `docs add --approve` leaves it a draft.
    review_note: Annotated[str, Field(max_length=1000)] | None = None
    # Given if `text` is the last part of a longer one.
    part: TextPart | None = None


class DocumentFolderInput(Input):
    groups: Groups


class DocumentFolder(Output):
    path: str
    groups: list[str]


class ApprovalInput(Input):
    # That of the version that was read, so that no later edit or revocation is overruled unseen.
    etag: Annotated[str, Field(min_length=1, max_length=200)]
    # The document's `revocations` as it was read. If given, a revocation since then makes the approval fail.
    revocations: Annotated[int, Field(strict=True, ge=0)] | None = None


class Document(Output):
    id: str
    title: str
    # Left out of lists and of the answers to writes.
    text: str | None = None
    sha256: str
    groups: list[str]
    subjects: list[str]
    metadata: dict[str, Any]
    version: int
    etag: str
    status: DocumentStatus
    approved_version: int | None
    # Whether the approved version can be found. Until then the one before serves, so results have no gap and no mix of
    # versions.
    indexed: bool
    # What the approver should know, such as that it seems to hold a credential.
    warnings: list[str]
    updated_at: datetime
    expires_at: datetime | None
    folder: str | None = None

    # The version in use, which a maintainer's answer does not otherwise describe while there is a draft.
    approved_title: str | None = None
    approved_groups: list[str] | None = None
    revocations: int = 0
    # The version that was revoked, which is kept until another is approved.
    revoked_version: int | None = None
    # How many parts its text has, and the `cursor` of the one after `text`. The clients read them all.
    parts: int = 1
    next: str | None = None
    # The share of the approved version that has been indexed, from 0 to 1. Only a read of one document gives it.
    progress: float | None = None
