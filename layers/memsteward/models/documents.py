from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from memsteward import limits
from memsteward.models.common import Groups, Id, Input, Metadata, Output, Seconds

DocumentStatus = Literal["draft", "approved", "revoked"]


class DocumentInput(Input):
    title: Annotated[str, Field(max_length=1000)] = ""
    text: Annotated[str, Field(min_length=1)]
    groups: Groups = []
    subjects: Annotated[list[Id], Field(max_length=limits.SUBJECTS)] = []
    metadata: Metadata = {}
    ttl_seconds: Seconds | None = None
    # Names the folder that a loader keeps it in step with. Left out, it stays as it was.
    folder: Id | None = None


class ApprovalInput(Input):
    etag: Annotated[str, Field(min_length=1, max_length=200)]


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
    indexed: bool
    warnings: list[str]
    updated_at: datetime
    expires_at: datetime | None
    folder: str | None = None
