"""Copying what a held user had stored with a native TTL before the hold. Later writes are copied as they are made."""

import time

from memsteward.kernel.call import Call
from memsteward.kernel.jobs import Walk
from memsteward.kernel.records import Area, Stored, pages
from memsteward.kernel.transaction import Transaction
from memsteward.kernel.vault import Vault

_ITEMS_PER_RUN = 1000
# Past this many items, a request copies only those that TTL could take before a stalled job has been put right.
_ITEMS_AT_ONCE, _SOON_SECONDS = 5000, 30 * 86_400
_REQUEST_SECONDS = 15


class CopyLapsing(Walk):
    """It lies in the tenant's partition, so that the user's erasure does not end it."""

    KIND = "copy_lapsing"

    partition: str

    @classmethod
    def ask_for(cls, transaction: Transaction, user: Area) -> None:
        transaction.enqueue(cls(partition=user.partition))


def _vault(call: Call, partition: str) -> Vault:
    return Vault(call.backend, call.tenant.id, partition.split("#")[2])


def copy_at_once(call: Call, users: list[Area]) -> None:
    """Copy what one request can, since TTL does not wait for the job. The job then copies all that is there."""
    deadline, copied = time.monotonic() + _REQUEST_SECONDS, 0
    for user in users:
        for page in pages(call.table, user.everything, size=_ITEMS_PER_RUN):
            lapsing = [item for item in page if item.ttl is not None]
            if copied >= _ITEMS_AT_ONCE:
                lapsing = [item for item in lapsing if item.ttl and item.ttl < call.now + _SOON_SECONDS]
            _vault(call, user.partition).keep(lapsing)
            copied += len(lapsing)
            if time.monotonic() > deadline:
                return


def copy_lapsing(call: Call, job: Stored[CopyLapsing]) -> CopyLapsing | None:
    items, rest = job.record.next_page(call.table, Area(job.record.partition).everything, _ITEMS_PER_RUN)
    vault = _vault(call, job.record.partition)
    vault.keep(item for item in items if item.ttl is not None)
    return rest if rest and vault.is_held() else None
