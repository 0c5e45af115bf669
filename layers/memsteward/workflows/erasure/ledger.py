"""The erasure ledger. It is in the control table, so restoring data cannot undo an erasure."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from memsteward.domain.items import Key
from memsteward.errors import MemstewardError, NotFoundError
from memsteward.kernel import owners
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.faults import log_failure
from memsteward.kernel.records import Area, Record, Stored, load
from memsteward.models.common import as_time
from memsteward.models.privacy import Erasure, ErasureStatus, Receipt
from memsteward.ports import Table

# An erasure that shows no progress for this long is started again by the sweep.
STALL_SECONDS = 600
Scope = Literal["user", "tenant", "replay", "tenant_replay"]


class ErasureRecord(Record):
    KIND = "erasure"

    id: str
    # A tenant's deletion and a replay have no user, and run through the same steps.
    scope: Scope = "user"
    user_ref: str = ""
    # The retired generation: the only partition that a user's erasure ever touches.
    generation: str = ""
    request_ids: list[str] = Field(default_factory=list)
    block: bool = False
    had_consent: bool = False
    requested_at: float
    status: ErasureStatus = "pending"
    attempt: int = 0
    progressed_at: float = 0
    counts: dict[str, int] = Field(default_factory=dict)
    items: int = 0
    # Items up to this position are in the counts, so a repeated step does not count them twice.
    counted_to: str = ""
    receipt: Receipt | None = None
    # Of the request that began it, whose trace its steps join.
    traceparent: str | None = None


class ErasureReference(Record):
    """Finds an erasure by its user or by a request id."""

    KIND = "erasure_reference"

    id: str


def ledger_area(tenant_id: str) -> Area:
    return owners.tenant_control(tenant_id, "erasures")


def erasures_area(tenant_id: str) -> Area:
    return ledger_area(tenant_id).within("erasure")


def erasure_key(tenant_id: str, erasure_id: str) -> Key:
    return erasures_area(tenant_id).key(erasure_id)


def own_erasure_id(call: Call) -> str | None:
    """The id of the erasure that a user's own key would start. Such a key can start only one, since it ends with it."""
    key = call.caller.principal
    return call.tenant.ref("erasure", f"{key.actor}#{key.generation}")[:16] if key.generation else None


def show_erasure(erasure: ErasureRecord) -> Erasure:
    return Erasure(
        id=erasure.id,
        status=erasure.status,
        request_id=next(iter(erasure.request_ids), None),
        block=erasure.block,
        requested_at=as_time(erasure.requested_at),
        receipt=erasure.receipt,
    )


def parked_area(tenant_id: str) -> Area:
    return ledger_area(tenant_id).within("parked")


def is_parked(stored: Stored[ErasureRecord]) -> bool:
    """It has removed all that it may, and waits for the release of a legal hold. Nothing runs for it until then."""
    return stored.record.status != "completed" and stored.item.due is None


def load_erasure(call: Call, erasure_id: str) -> Stored[ErasureRecord] | None:
    return load(call.table, ErasureRecord, erasure_key(call.tenant.id, erasure_id))


def require_erasure(table: Table, tenant_id: str, erasure_id: str) -> Stored[ErasureRecord]:
    if stored := load(table, ErasureRecord, erasure_key(tenant_id, erasure_id)):
        return stored
    raise no_such_erasure()


def no_such_erasure() -> NotFoundError:
    return NotFoundError("There is no such erasure.")


def retired_area(call: Call, erasure: ErasureRecord) -> Area | None:
    """The partition that a user's erasure empties. None for any other erasure."""
    return owners.user_area(call.tenant.id, erasure.user_ref, erasure.generation) if erasure.scope == "user" else None


def unpurged_partitions(call: Call, user_ref: str, root: owners.Root) -> list[Area]:
    """The user's partition, after the one that an erasure is still emptying."""
    running = load_erasure(call, root.erasing) if root.erasing else None
    generations = [running.record.generation, root.generation] if running else [root.generation]
    return [owners.user_area(call.tenant.id, user_ref, generation) for generation in generations]


def start(backend: Backend, tenant_id: str, erasure: ErasureRecord) -> None:
    try:
        backend.workflow.start(tenant_id, erasure.id, erasure.attempt)
    except MemstewardError as error:
        log_failure(f"starting the erasure {erasure.id}", error)


def announce(call: Call, detail_type: str, erasure: ErasureRecord, request_ids: Sequence[str | None] = ()) -> None:
    for request_id in request_ids or erasure.request_ids or [None]:
        detail = {"tenant": call.tenant.name, "erasure_id": erasure.id, "request_id": request_id}
        call.backend.events.publish(detail_type, detail)
