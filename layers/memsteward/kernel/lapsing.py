"""Copying what a held user had stored with a native TTL before the hold. Later writes are copied as they are made."""

from dataclasses import replace

from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Stored, changed
from memsteward.kernel.transaction import Job, Transaction, transact
from memsteward.kernel.vault import Vault

_ITEMS_PER_RUN = 1000


class CopyLapsing(Job):
    """It lies in the tenant's partition, so that the user's erasure does not end it."""

    KIND = "copy_lapsing"

    partition: str
    after: str | None = None

    @classmethod
    def ask_for(cls, transaction: Transaction, user: Area) -> None:
        transaction.enqueue(cls(partition=user.partition))


def copy_lapsing(call: Call, stored: Stored[CopyLapsing]) -> None:
    job = stored.record
    page = call.table.query(replace(Area(job.partition).everything, after=job.after), limit=_ITEMS_PER_RUN)
    vault = Vault(call.backend, call.tenant.id, job.partition.split("#")[2])
    vault.keep(item for item in page.items if item.ttl is not None)
    if page.resume and vault.is_held():
        transact(call, "shared", lambda transaction: transaction.enqueue(changed(job, after=page.resume, failures=0)))
