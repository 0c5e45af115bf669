"""The ledger's notes of what people deleted, forgot, corrected or restricted, so that no restore or import undoes it.

They are in the control table, which is never rolled back. They hold no text, and go with their owner's erasure.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, get_args

from pydantic import Field

from memsteward import jsontext
from memsteward.domain.items import ANY, Key, Put
from memsteward.kernel import owners
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Record, Stored, encode, ref_of, scan
from memsteward.kernel.transaction import Transaction

# A restore repeats an owner's notes in this order, so that each finds the things that it needs.
Action = Literal[
    "marked",
    "withheld",
    "disputed",
    "revoked",
    "restricted",
    "deleted",
    "turn_deleted",
    "session_deleted",
    "cut",
    "corrected",
    "scratch_cleared",
    "checkpoints_deleted",
    "document_erased",
]


class Deletion(Record):
    KIND = "deletion"

    action: Action
    # The item in the data table that it is about.
    partition: str
    sort: str
    incarnation: str = ""
    at: float
    details: dict[str, Any] = Field(default_factory=dict)
    state: Any = None

    @property
    def target(self) -> Key:
        return Key("data", self.partition, self.sort)


def of_tenant(tenant_id: str) -> Area:
    return owners.tenant_control(tenant_id, "deletions")


def of_partition(tenant_id: str, partition: str) -> Area:
    return of_tenant(tenant_id).within(partition)


def _about(call: Call, action: Action, target: Key) -> Area:
    """It goes by the target's ref, which stays the same under a new grant of consent."""
    return of_partition(call.tenant.id, target.partition).within(f"{get_args(Action).index(action):x}", ref_of(target))


def key_of(call: Call, action: Action, target: Key, incarnation: str = "", **details: Any) -> Key:
    name = call.tenant.ref("deletion", jsontext.dumps([target.sort, incarnation, details]))
    return _about(call, action, target).key(name)


def note_at(
    transaction: Transaction, action: Action, target: Key, incarnation: str = "", state: Any = None, **details: Any
) -> None:
    """Note it in the transaction that does it. A note that differs only in its `state` replaces the earlier one."""
    call = transaction.call
    record = Deletion(
        action=action,
        partition=target.partition,
        sort=target.sort,
        incarnation=incarnation,
        at=call.now,
        details=details,
        state=state,
    )
    transaction.add(Put(encode(key_of(call, action, target, incarnation, **details), record), ANY))


def note(transaction: Transaction, stored: Stored[Record], action: Action = "deleted", **details: Any) -> None:
    note_at(transaction, action, stored.key, incarnation_of(stored), **details)


def note_groups(transaction: Transaction, target: Key, groups: Iterable[str], incarnation: str = "") -> None:
    """Note who may read something from now on."""
    refs = [transaction.call.tenant.ref("group", group) for group in groups]
    note_at(transaction, "restricted", target, incarnation, state=refs)


def incarnation_of(stored: Stored[Record]) -> str:
    """Empty for a record whose key is never used again."""
    return getattr(stored.record, "incarnation", "")


def notes_on(call: Call, target: Key, action: Action = "deleted") -> Iterator[Deletion]:
    """Those about anything that had the target's ref."""
    return (stored.record for stored in scan(call.table, Deletion, _about(call, action, target).everything, size=10))
