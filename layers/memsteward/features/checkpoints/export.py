"""Checkpoints in an export, and back from one. An import adds to a session and never lengthens its life."""

import base64
from collections.abc import Iterator
from typing import Any

from memsteward.features.checkpoints import blobs, operations, queries, records
from memsteward.features.checkpoints.records import BlobRecord, CheckpointBody, WriteRecord
from memsteward.features.sessions.origins import NOT_IMPORTED, ExportedPart, exported_part, session_for
from memsteward.features.sessions.records import session_of
from memsteward.kernel.call import Call
from memsteward.kernel.portability import EXISTS
from memsteward.kernel.records import Stored
from memsteward.kernel.transaction import Transaction
from memsteward.models.checkpoints import BlobInput, CheckpointInput, CheckpointWriteInput
from memsteward.models.common import Seq, Time, validated
from memsteward.models.privacy import ExportRecord

_NO_BLOB = "blob_not_imported"


class _ExportedBlob(ExportedPart, BlobInput, extra="ignore"):
    pass


class _ExportedCheckpoint(ExportedPart, CheckpointInput, extra="ignore"):
    updated_at: Time


class _ExportedWrite(ExportedPart, CheckpointWriteInput, extra="ignore"):
    seq: Seq


def export_blob(call: Call, stored: Stored[BlobRecord]) -> Iterator[ExportRecord]:
    if head := session_of(call, stored.key):
        data = {"digest": stored.record.digest, "data": records.data_of(call, stored)}
        yield exported_part(call, head, "checkpoint_blob", data)


def export_checkpoint(call: Call, stored: Stored[CheckpointBody]) -> Iterator[ExportRecord]:
    if head := session_of(call, stored.key):
        shown = queries.show_checkpoint(stored.record, records.data_of(call, stored))
        data = shown.model_dump(exclude={"writes", "writes_next"})
        yield exported_part(call, head, "checkpoint", data)


def export_write(call: Call, stored: Stored[WriteRecord]) -> Iterator[ExportRecord]:
    if head := session_of(call, stored.key):
        data = stored.record.address.model_dump() | queries.show_write(call, stored).model_dump()
        yield exported_part(call, head, "checkpoint_write", data)


def import_blob(transaction: Transaction, data: dict[str, Any]) -> str | None:
    exported = validated(_ExportedBlob, data)
    head = session_for(transaction.call, exported)
    if head is None:
        return NOT_IMPORTED
    if not blobs.store_blob(transaction, head, base64.b64decode(exported.data)):
        return EXISTS
    records.hold_session(transaction, head)
    return None


def import_checkpoint(transaction: Transaction, data: dict[str, Any]) -> str | None:
    call = transaction.call
    exported = validated(_ExportedCheckpoint, data)
    head = session_for(call, exported)
    if head is None:
        return NOT_IMPORTED
    if not blobs.all_present(call, head, exported.blobs):
        return _NO_BLOB
    if call.table.get(records.body_key(call, head, exported)):
        return EXISTS
    operations.save_checkpoint(transaction, head, exported, exported.updated_at.timestamp())
    records.hold_session(transaction, head)
    return None


def import_write(transaction: Transaction, data: dict[str, Any]) -> str | None:
    call = transaction.call
    exported = validated(_ExportedWrite, data)
    head = session_for(call, exported)
    if head is None:
        return NOT_IMPORTED
    if not blobs.all_present(call, head, exported.blobs):
        return _NO_BLOB
    if call.table.get(records.writes_area(call, head, exported).key(records.write_name(exported.seq))):
        return EXISTS
    operations.save_write(transaction, head, exported, exported.seq)
    records.hold_session(transaction, head)
    return None
