"""Events for the bus. Each is stored with its cause and published by a job, so it goes out at least once."""

from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, random_id
from memsteward.kernel.transaction import Job, Transaction
from memsteward.models.common import as_time


class Announcement(Job):
    KIND = "announcement"

    detail_type: str
    detail: dict[str, str]


def announce(transaction: Transaction, detail_type: str, **opaque_ids: str) -> None:
    """The job lies in the tenant's partition, so that the user's erasure cannot take it along unsent."""
    call = transaction.call
    detail = {"event_id": random_id(), "at": as_time(call.now).isoformat(), **opaque_ids}
    transaction.enqueue(Announcement(detail_type=detail_type, detail=detail), area=call.areas.shared)


def publish(call: Call, job: Stored[Announcement]) -> None:
    call.backend.events.publish(job.record.detail_type, {"tenant": call.tenant.name, **job.record.detail})
