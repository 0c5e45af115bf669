"""Blobs: named by their content, so that a large value is stored once however many checkpoints hold it."""

import base64
import hashlib
from collections.abc import Iterable

from memsteward.errors import NotFoundError
from memsteward.features.checkpoints import records
from memsteward.features.checkpoints.records import BlobRecord
from memsteward.features.sessions.records import Head, require_session
from memsteward.kernel.call import Call
from memsteward.kernel.records import load
from memsteward.kernel.transaction import Job, Transaction, transact
from memsteward.models.checkpoints import Blob, BlobInput, BlobLookup, BlobReference


class CollectBlobs(Job):
    KIND = "collect_blobs"

    # The sort key of any part of the session.
    part: str
    refs: list[str]


def store_blob(transaction: Transaction, head: Head, data: bytes) -> bool:
    """False if the session has it already."""
    call, digest = transaction.call, hashlib.sha256(data).hexdigest()
    key = records.blob_key(head, records.blob_ref(call, digest))
    if call.table.get(key):
        return False
    transaction.put(key, BlobRecord(digest=digest), data, ttl=head.record.native_ttl)
    return True


def put_blob(call: Call, session_id: str, body: BlobInput) -> BlobReference:
    """Store bytes for checkpoints and writes to name in `blobs`, creating the session if need be.

    A blob is named by its SHA-256. It is removed after the last checkpoint or write that named it, and one that was
    never named goes with the session.
    """
    data = base64.b64decode(body.data)
    reference = BlobReference(digest=hashlib.sha256(data).hexdigest())

    def plan(transaction: Transaction) -> BlobReference:
        store_blob(transaction, records.renewed_session(transaction, session_id), data)
        return reference

    return transact(call, "user", plan, lambda _: reference)


def get_blob(call: Call, session_id: str, body: BlobLookup) -> Blob:
    """Read a blob."""
    key = records.blob_key(require_session(call, session_id), records.blob_ref(call, body.digest))
    if (stored := load(call.table, BlobRecord, key)) is None:
        raise NotFoundError("The session has no such blob.")
    return Blob(digest=body.digest, data=records.data_of(call, stored))


def all_present(call: Call, head: Head, digests: Iterable[str]) -> bool:
    keys = [records.blob_key(head, records.blob_ref(call, digest)) for digest in set(digests)]
    return not keys or len(call.table.get_many(keys)) == len(keys)


def release(transaction: Transaction, head: Head, digests: Iterable[str]) -> None:
    """Have these blobs removed, unless something else still names them."""
    if refs := sorted({records.blob_ref(transaction.call, digest) for digest in digests}):
        transaction.enqueue(CollectBlobs(part=records.blob_key(head, refs[0]).sort, refs=refs))
