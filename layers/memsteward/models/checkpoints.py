"""A framework's own state within a session. The server does not look inside it."""

import base64
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, Field, StrictBool

from memsteward import limits
from memsteward.errors import TooLargeError
from memsteward.models.common import DEFAULT_LIMIT, Id, Input, Limit, Metadata, Output

DATA_BYTES = limits.MB
BLOBS = 500
CHECKPOINTS_PER_DELETE = 25


def _base64(text: str) -> str:
    try:
        size = len(base64.b64decode(text, validate=True))
    except ValueError:
        raise ValueError("must be padded base64") from None
    if size > DATA_BYTES:
        raise TooLargeError(f"data is {size} bytes; the limit is {DATA_BYTES}. Send the rest as blobs.")
    return text


Data = Annotated[str, Field(json_schema_extra={"contentEncoding": "base64"}), AfterValidator(_base64)]
# The SHA-256 of a blob's bytes.
Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Digests = Annotated[list[Digest], Field(max_length=BLOBS)]
CheckpointNamespace = Annotated[str, Field(max_length=4096)]


class CheckpointName(Input):
    namespace: CheckpointNamespace = ""
    id: Id


class CheckpointAddress(CheckpointName):
    # Keeps apart the frameworks that share a session.
    framework: Id


class CheckpointWriteInput(CheckpointAddress):
    # Up to 1 MB of bytes, as base64. Like turns, they are not scanned for credentials.
    data: Data
    # The SHA-256 of each blob that it needs. Naming one that the session lacks is a `conflict`.
    blobs: Digests = []


class CheckpointInput(CheckpointWriteInput):
    parent_id: Id | None = None
    metadata: Metadata = {}


class CheckpointLookup(Input):
    framework: Id
    namespace: CheckpointNamespace = ""
    # The greatest id in the namespace, when left out.
    id: Id | None = None


class CheckpointSearch(Input):
    framework: Id
    # Every namespace, when left out.
    namespace: CheckpointNamespace | None = None
    before: Id | None = None
    include_data: StrictBool = True
    limit: Limit = DEFAULT_LIMIT
    cursor: str | None = None


class CheckpointWriteSearch(CheckpointAddress):
    limit: Limit = DEFAULT_LIMIT
    cursor: str | None = None


class CheckpointDeletion(Input):
    framework: Id
    checkpoints: Annotated[list[CheckpointName], Field(min_length=1, max_length=CHECKPOINTS_PER_DELETE)]


class CheckpointWrite(Output):
    seq: int
    data: str
    blobs: list[str]


class Checkpoint(Output):
    framework: str
    namespace: str
    id: str
    parent_id: str | None = None
    metadata: dict[str, Any]
    updated_at: datetime
    blobs: list[str]
    data: str | None = None
    # Oldest first. If they do not all fit, `writes_next` is the cursor of the rest.
    writes: list[CheckpointWrite] = []
    writes_next: str | None = None


class BlobInput(Input):
    data: Data


class BlobLookup(Input):
    digest: Digest


class BlobReference(Output):
    digest: str


class Blob(BlobReference):
    data: str
