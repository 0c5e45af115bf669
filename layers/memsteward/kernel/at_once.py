"""A job that its request does before answering, and that a worker finishes if the request cannot."""

from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from memsteward.domain.items import ANY, ConditionFailedError, Delete, Put
from memsteward.errors import MemstewardError
from memsteward.kernel.caller import Caller
from memsteward.kernel.conditions import NO_CONDITIONS
from memsteward.kernel.faults import log_failure
from memsteward.kernel.records import Stored, encode, random_id
from memsteward.kernel.registry import Work
from memsteward.kernel.transaction import Job, Transaction, notify

# Longer than a request can run, so the sweep finds only the jobs that were abandoned.
_LEFT_TO_REQUEST_SECONDS = 60
J = TypeVar("J", bound=Job)


def run_at_once(transaction: Transaction, job: J, work: Work[J], name: str | None = None) -> None:
    """Store the job, and call `work` after the commit. Unless that returns None, the job then goes to the queue."""
    call = transaction.call
    key = transaction.area.within("job", job.KIND).key(name or random_id())
    item = encode(key, job, due=int(call.now) + _LEFT_TO_REQUEST_SECONDS)
    transaction.add(Put(item, ANY))

    def run() -> None:
        service = Caller.system(call.tenant.id, call.caller.user_ref)
        try:
            if work(replace(call, caller=service, conditions=NO_CONDITIONS), Stored(item, job)) is None:
                with suppress(ConditionFailedError):
                    call.table.write([Delete(key, item.revision)])
                return
        except MemstewardError as error:
            log_failure(f"the job {job.KIND}", error)
        notify(call.backend, [key])

    transaction.afterwards.append(run)
