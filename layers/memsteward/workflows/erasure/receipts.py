"""Signing receipts."""

import base64

from memsteward.domain import receipts
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.models.admin import DAY
from memsteward.models.common import as_time
from memsteward.models.privacy import Receipt, ReceiptKey
from memsteward.workflows.erasure.backups import read_lineage
from memsteward.workflows.erasure.ledger import ErasureRecord


def _time(seconds: float) -> str:
    return as_time(seconds).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def receipt_key(backend: Backend) -> ReceiptKey:
    """The public key that verifies receipts."""
    pem = backend.signer.public_key_pem()
    return ReceiptKey(key_id=receipts.key_id(pem), algorithm=receipts.ALGORITHM, public_key=pem)


def issue(call: Call, erasure: ErasureRecord) -> Receipt:
    backend, counts = call.backend, erasure.counts
    now = backend.now()
    has_copies = bool(read_lineage(backend.table).copies)
    unsigned = Receipt(
        erasure_id=erasure.id,
        tenant=call.tenant.name,
        subject=erasure.user_ref or None,
        request_id=next(iter(erasure.request_ids), None),
        request_ids=erasure.request_ids,
        user_found=(erasure.had_consent or erasure.items > 0) if erasure.user_ref else "users" in counts,
        counts=dict(sorted(counts.items())),
        stores={"table": erasure.items, "document_index": counts.get("passages", 0)},
        requested_at=_time(erasure.requested_at),
        completed_at=_time(now),
        backups_lapse_at=None if has_copies else _time(now + backend.backup_days * DAY),
        algorithm=receipts.ALGORITHM,
        key_id=receipt_key(backend).key_id,
        signature="",
    )
    signature = backend.signer.sign(receipts.signed_bytes(unsigned.model_dump()))
    return unsigned.model_copy(update={"signature": base64.b64encode(signature).decode()})
