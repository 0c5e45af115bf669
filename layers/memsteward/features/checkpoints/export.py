"""Checkpoints in an export, and back from one. An import adds to a session and never lengthens its life."""

import base64
from collections.abc import Callable, Iterator
from typing import Any

from memsteward.features.checkpoints import blobs, operations, queries, records
from memsteward.features.checkpoints.records import BlobRecord, CheckpointBody, WriteRecord
from memsteward.features.sessions.origins import ExportedPart, exported_part, into_session
from memsteward.features.sessions.records import Head, session_of
from memsteward.kernel.call import Call
from memsteward.kernel.portability import EXISTS
from memsteward.kernel.records import Stored
from memsteward.kernel.transaction import Transaction
from memsteward.models.checkpoints import BlobInput, CheckpointInput, CheckpointWriteInput
from memsteward.models.common import Seq, Time, validated
from memsteward.models.privacy import ExportRecord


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


def _load(call: Call, part: ExportedPart, needs: list[str], add: Callable[[Transaction, Head], bool]) -> str | None:
    def plan(transaction: Transaction, head: Head) -> str | None:
        if not blobs.all_present(call, head, needs):
            return "blob_not_imported"
        if not add(transaction, head):
            return EXISTS
        records.hold_session(transaction, head)
        return None

    return into_session(call, part, plan)


def import_blob(call: Call, data: dict[str, Any]) -> str | None:
    exported = validated(_ExportedBlob, data)
    content = base64.b64decode(exported.data)
    return _load(call, exported, [], lambda transaction, head: blobs.store_blob(transaction, head, content))


def import_checkpoint(call: Call, data: dict[str, Any]) -> str | None:
    exported = validated(_ExportedCheckpoint, data)

    def add(transaction: Transaction, head: Head) -> bool:
        if call.table.get(records.body_key(call, head, exported)):
            return False
        operations.save_checkpoint(transaction, head, exported, exported.updated_at.timestamp())
        return True

    return _load(call, exported, exported.blobs, add)


def import_write(call: Call, data: dict[str, Any]) -> str | None:
    exported = validated(_ExportedWrite, data)

    def add(transaction: Transaction, head: Head) -> bool:
        if call.table.get(records.writes_area(call, head, exported).key(records.write_name(exported.seq))):
            return False
        operations.save_write(transaction, head, exported, exported.seq)
        return True

    return _load(call, exported, exported.blobs, add)
