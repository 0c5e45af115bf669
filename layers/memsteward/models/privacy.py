from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool

from memsteward.models.common import Id, Input, Output

ErasureStatus = Literal["pending", "running", "completed", "failed"]


class ErasureInput(Input):
    request_id: Id | None = None
    block: StrictBool = False


class DeletionRequest(Output):
    """The detail of a `DeletionRequested` event. Producers may add fields of their own."""

    tenant: Id
    user: Id
    request_id: Id | None = None
    block: StrictBool = True


class Receipt(Output):
    """`signature` covers every other field, as JSON with sorted keys, no spaces and ASCII escapes."""

    erasure_id: str
    tenant: str
    # A keyed hash of the user id; None when the whole tenant was erased.
    subject: str | None
    request_id: str | None
    request_ids: list[str]
    user_found: bool
    counts: dict[str, int]
    stores: dict[str, int]
    # Text, so that the signed form survives every parser.
    requested_at: str
    completed_at: str
    backups_lapse_at: str
    algorithm: str
    key_id: str
    signature: str


class Erasure(Output):
    id: str
    status: ErasureStatus
    request_id: str | None
    block: bool
    requested_at: datetime
    receipt_token: str | None = None
    receipt: Receipt | None = None
    # Whether a legal hold delays it. Only the role `privacy` is told.
    held: bool | None = None


class HoldInput(Input):
    # Your name for the matter, such as a case number.
    reference: Id


class Hold(Output):
    id: str
    reference: str
    # Null after a restore from a backup that is older than the hold.
    user: str | None
    # The keyed hash of the user's id, as in receipts, events and the audit trail.
    subject: str
    placed_at: datetime
    placed_by: str


class ReceiptKey(Output):
    key_id: str
    algorithm: str
    public_key: str


class ExportRecord(Output):
    type: str
    data: dict[str, Any]


class PagePiece(Output):
    """Part of an HTML page. Keep one piece for each position, sort them by it, and join them."""

    position: str
    html: str


class ImportInput(Input):
    records: Annotated[list[ExportRecord], Field(min_length=1, max_length=100)]


class Imported(Output):
    imported: int
    # Why records were left out, with how many for each reason.
    skipped: dict[str, int]


class TenantStatus(Output):
    id: str
    name: str
    status: Literal["active", "deleting", "deleted"]
    created_at: datetime
    erasure: Erasure | None = None
