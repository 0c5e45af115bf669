"""Removing the blobs that nothing names any more."""

from memsteward.features.checkpoints import records
from memsteward.features.checkpoints.blobs import CollectBlobs
from memsteward.features.checkpoints.records import BlobRecord
from memsteward.features.sessions.records import Head, session_of
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, items_in, load_many
from memsteward.kernel.transaction import Transaction, transact

_BLOBS_PER_TRANSACTION = 50


def _refs_in_use(call: Call, head: Head) -> set[str]:
    bodies = map(records.decode_body, items_in(call.table, records.all_bodies(head).everything))
    digests = {digest for body in bodies for digest in body.record.blobs}
    return {records.blob_ref(call, digest) for digest in digests}


def collect_blobs(call: Call, job: Stored[CollectBlobs]) -> float | None:
    def plan(transaction: Transaction) -> float | None:
        if (head := session_of(call, call.areas.personal.key(job.record.part))) is None:
            return None
        keys = [records.blob_key(head, ref) for ref in set(job.record.refs) - _refs_in_use(call, head)]
        unused = list(load_many(call.table, BlobRecord, keys).values())
        for blob in unused[:_BLOBS_PER_TRANSACTION]:
            transaction.delete(blob)
            records.hold_session(transaction, head)
        return 0 if len(unused) > _BLOBS_PER_TRANSACTION else None

    return transact(call, "user", plan)
