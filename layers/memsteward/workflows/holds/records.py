"""How holds are stored. They are in the control table, so restoring data cannot undo one."""

from memsteward.errors import ForbiddenError, NotFoundError
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Record, Stored, is_random_id, load
from memsteward.kernel.transaction import Job


class HoldRecord(Record):
    KIND = "hold"

    id: str
    user_ref: str
    reference: str
    placed_at: float
    placed_by: str


class HeldName(Record):
    """The user's id, in their vault."""

    KIND = "held_name"

    user: str


class FinishRelease(Job):
    KIND = "finish_release"

    user_ref: str


def holds_area(call: Call) -> Area:
    if not call.caller.knows_of_holds:
        raise ForbiddenError("A credential for one user cannot work with holds.")
    return call.tenant.control("holds")


def require_hold(call: Call, hold_id: str) -> Stored[HoldRecord]:
    area = holds_area(call)
    stored = load(call.table, HoldRecord, area.key(hold_id)) if is_random_id(hold_id) else None
    if stored is None or call.caller.user_ref not in (None, stored.record.user_ref):
        raise NotFoundError("There is no such hold; it may have been released.")
    return stored
