from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool

from memsteward.models.common import Id, Input, Output

ErasureStatus = Literal["pending", "running", "completed", "failed"]


class ErasureInput(Input):
    # Your reference, which is kept for good, so use a ticket number and not a name. Asking again with the same one for
    # the same user, however much later, returns the same erasure and erases nothing new.
    request_id: Id | None = None
    # Refuses later writes with `user_erased`, until the role `privacy` lifts the block. Of several erasures that
    # blocked a user, the latest decides.
    block: StrictBool = False


class DeletionRequest(Output):
    """The detail of a `DeletionRequested` event. Producers may add fields of their own."""

    tenant: Id
    user: Id
    # Left out, the event's own id stands in.
    request_id: Id | None = None
    # True by default, so that a write that arrives after the event cannot bring the user back.
    block: StrictBool = True


class Receipt(Output):
    """`signature` covers every other field, as JSON with sorted keys, no spaces and ASCII escapes.

    It proves that this deployment made the statement, and that nobody has changed it since. The private key is in
    KMS on AWS, and locally in `receipt-key.pem` in the data folder.
    """

    erasure_id: str
    tenant: str
    # A keyed hash of the user id; None when the whole tenant was erased.
    subject: str | None
    # The first of your references. Your own records tie it to a person.
    request_id: str | None
    # The references of all the requests that joined.
    request_ids: list[str]
    # False if there was no consent and no data. Ids are compared exactly, so check the spelling.
    user_found: bool
    # What was deleted, by kind, including expired things that had not been swept yet.
    counts: dict[str, int]
    # The items deleted from the user's partition (`table`), and the passages from the `document_index`.
    stores: dict[str, int]
    # Times are text here, so that the signed form survives every parser.
    requested_at: str
    completed_at: str
    # When the last backup that the stack makes has dropped the data. Locally it is null while the server knows
    # of a backup, which lasts until you delete it, and otherwise `completed_at`.
    backups_lapse_at: str | None
    # `ECDSA_P256_SHA256`.
    algorithm: str
    # The first 32 hex digits of the SHA-256 of the public key's DER form.
    key_id: str
    # Base64 of the DER signature.
    signature: str


class Erasure(Output):
    id: str
    # `pending`: accepted. If it never starts, the sweep starts it after 2 minutes; under a legal hold it waits for the
    # release. `running`: if it falls silent for 10 minutes, the sweep starts it again. `failed`: a store kept failing,
    # or still held data after an hour. The data stays unreadable, `ErasureFailed` goes out, and it is retried after 30
    # seconds, doubling to an hour; on AWS a retry waits for the next sweep. `completed`: it has a receipt.
    status: ErasureStatus
    request_id: str | None
    block: bool
    requested_at: datetime
    # A bearer token that reads only this erasure, for a user whose own key has just stopped working.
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
    # Such as `consent`, `earlier_consent`, `session`, `turn`, `summary`, `scratch_note`, `checkpoint`,
    # `checkpoint_write`, `checkpoint_blob`, `memory`, `memory_version`, `mark`, `proposal`, `episode`, `episode_turn`,
    # `notebook`, `notebook_entry`, `store_item`, `key` (without its secret) or `document`. A `mark` follows each turn
    # that is withheld or superseded.
    type: str
    data: dict[str, Any]


class PagePiece(Output):
    """Part of an HTML page. Keep one piece for each position, sort them by it, and join them."""

    position: str
    html: str


class ImportInput(Input):
    records: Annotated[list[ExportRecord], Field(min_length=1, max_length=100)]
    # Leave out, as `deleted`, the memories and conversations that were deleted or forgotten here, and as `archived` a
    # conversation whose session has ended and whose episode is here.
    skip_deleted: StrictBool = False
    # Write nothing. What `skip_deleted` does not leave out is skipped as `dry_run`.
    dry_run: StrictBool = False


class Imported(Output):
    imported: int
    # How many records were left out, by reason. `exists`, `expired` and `not_portable` (a key, or old consent history)
    # are harmless. `differs`: something else is here under that id, and was kept. `session_not_imported` and
    # `memory_not_imported`: what the record belongs to was left out. `deleted_or_out_of_order`: a turn or summary was
    # deleted here, or came too late in the file. The others are `consent_required`, `needs_maintainer`,
    # `subject_erased`, `unknown_type`, and the error with which the record's own route would refuse it; a repeat with
    # the same `Idempotency-Key` gets that error's code alone.
    skipped: dict[str, int]


class TenantStatus(Output):
    id: str
    name: str
    status: Literal["active", "deleting", "deleted"]
    created_at: datetime
    erasure: Erasure | None = None
