"""Going through a tenant's users, and giving each of them the same job."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from memsteward.errors import ErasureInProgressError, UserErasedError
from memsteward.kernel import owners, registry
from memsteward.kernel.call import Call
from memsteward.kernel.jobs import Walk
from memsteward.kernel.owners import Root
from memsteward.kernel.records import Stored, decode, scan
from memsteward.kernel.transaction import Job, Transaction, transact

_USERS_PER_RUN = 200


class FanOut(Walk):
    KIND = "fan_out"

    job_kind: str
    shard: str
    # Tells apart jobs of one kind that must not merge, and is their field `subject`.
    subject: str | None = None


def roots_after(call: Call, user_ref: str | None, size: int | None = None) -> Iterator[Stored[Root]]:
    """In the order of the users' refs."""
    for shard in owners.ROOT_SHARDS:
        if not user_ref or shard >= user_ref[0]:
            span = replace(owners.root_shard(call.tenant.id, shard).everything, after=user_ref or None)
            yield from scan(call.table, Root, span, size=size)


def for_every_user(transaction: Transaction, job: type[Job], subject: str | None = None) -> None:
    """`job` must have no required field but `subject`."""
    for shard in owners.ROOT_SHARDS:
        name = "-".join(filter(None, (job.KIND, subject, shard)))
        transaction.enqueue(FanOut(job_kind=job.KIND, shard=shard, subject=subject), name)


def fan_out(call: Call, stored: Stored[FanOut]) -> FanOut | None:
    subject = stored.record.subject
    kind = registry.kind_of(call.backend, stored.record.job_kind).record
    job = kind.model_validate({"subject": subject} if subject else {})
    assert isinstance(job, Job)
    shard = owners.root_shard(call.tenant.id, stored.record.shard)
    roots, rest = stored.record.next_page(call.table, shard.everything, _USERS_PER_RUN)
    for item in roots:
        user = call.for_user(item.key.sort, decode(Root, item))
        with suppress(ErasureInProgressError, UserErasedError):
            transact(user, "user", lambda transaction: transaction.enqueue(job, subject or "all"))
    return rest
