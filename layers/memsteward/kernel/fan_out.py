"""Giving every user of a tenant the same job."""

from contextlib import suppress
from dataclasses import replace

from memsteward.errors import ErasureInProgressError, UserErasedError
from memsteward.kernel import owners, registry
from memsteward.kernel.call import Call
from memsteward.kernel.owners import Root
from memsteward.kernel.records import Stored, changed, decode
from memsteward.kernel.transaction import Job, Transaction, transact

_USERS_PER_RUN = 200


class FanOut(Job):
    KIND = "fan_out"

    job_kind: str
    shard: str
    after: str | None = None


def for_every_user(transaction: Transaction, job: type[Job]) -> None:
    """`job` must have no required fields."""
    for shard in owners.ROOT_SHARDS:
        transaction.enqueue(FanOut(job_kind=job.KIND, shard=shard), f"{job.KIND}-{shard}")


def fan_out(call: Call, stored: Stored[FanOut]) -> None:
    job = registry.kind_of(call.backend, stored.record.job_kind).record()
    assert isinstance(job, Job)
    roots = replace(owners.root_shard(call.tenant.id, stored.record.shard).everything, after=stored.record.after)
    page = call.table.query(roots, limit=_USERS_PER_RUN)
    for item in page.items:
        user = call.for_user(item.key.sort, decode(Root, item))
        with suppress(ErasureInProgressError, UserErasedError):
            transact(user, "user", lambda transaction: transaction.enqueue(job, "all"))
    if page.resume:
        transact(
            call,
            "shared",
            lambda transaction: transaction.enqueue(changed(stored.record, after=page.resume, failures=0)),
        )
