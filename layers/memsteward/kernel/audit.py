"""The audit trail: who made keys, approved, exported and erased. It holds opaque ids only."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from memsteward.domain.items import ABSENT, Item, Put
from memsteward.domain.sequences import batched
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.caller import OFFICER
from memsteward.kernel.faults import logger
from memsteward.kernel.records import Record, encode, random_id
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.admin import DAY
from memsteward.ports import DiskFullError
from memsteward.routes import PERSONAL

AUDIT_SECONDS = 400 * DAY
_ENTRIES_PER_WRITE = 50


class AuditRecord(Record):
    KIND = "audit"

    at: float
    action: str
    actor: str
    target: str
    # The ref of the user whom it concerned.
    subject: str | None = None
    # The labels that the keys had then, since a revoked key is gone.
    actor_label: str | None = None
    target_label: str | None = None


def _entry(call: Call, action: str, target: str, subject: str | None, label: str | None = None) -> Item:
    key = call.tenant.control("audit").key(f"{round(call.now * 1000):015d}-{random_id()}")
    principal = call.caller.principal
    record = AuditRecord(
        at=call.now,
        action=action,
        actor=principal.actor,
        target=target,
        subject=subject,
        actor_label=principal.label,
        target_label=label,
    )
    return encode(key, record, ttl=int(call.now) + AUDIT_SECONDS)


def note(
    transaction: Transaction, action: str, target: str, subject: str | None = None, *, label: str | None = None
) -> None:
    """Record an action in the transaction that performs it."""
    transaction.add(Put(_entry(transaction.call, action, target, subject, label), ABSENT))


def note_read(call: Call, action: str, target: str, subject: str | None = None) -> None:
    """Record an action that writes nothing else, before it is answered."""
    try:
        transact(call, "shared", lambda transaction: note(transaction, action, target, subject))
    except DiskFullError:
        # A full disk must not keep people from their data. The log has the entry if the process ends first.
        logger.warning("On a full disk, this audit entry waits: %s %s %s", call.caller.principal.actor, action, target)
        call.backend.unwritten_audit.append(_entry(call, action, target, subject))


def note_opened(call: Call, user_refs: Collection[str]) -> None:
    """Record that a reviewer is shown something of these users. If that cannot be recorded, nothing is shown."""

    def plan(refs: Sequence[str], transaction: Transaction) -> None:
        for user_ref in refs:
            note(transaction, "user.opened", user_ref)

    for batch in batched(sorted(user_refs), _ENTRIES_PER_WRITE):
        transact(call, "shared", partial(plan, batch))


def write_waiting(backend: Backend) -> None:
    while backend.unwritten_audit:
        backend.table.write([Put(backend.unwritten_audit[0])])
        del backend.unwritten_audit[0]


def is_officer(call: Call) -> bool:
    """Whether the `privacy` role is all that lets the caller at this user's data."""
    return call.caller.has_role("privacy") and not call.caller.has_role(*PERSONAL)


def as_the_user(call: Call) -> Call:
    """An officer's call, with the user's own rights for this one operation. Anyone else's is returned as it is."""
    return with_users_rights(call, OFFICER) if is_officer(call) else call


def with_users_rights(call: Call, *markers: str) -> Call:
    principal = call.caller.principal.model_copy(update={"roles": call.caller.principal.roles | {"user", *markers}})
    return replace(call, caller=replace(call.caller, principal=principal))


def note_stand_in(transaction: Transaction, action: str) -> None:
    if transaction.call.caller.has_role(OFFICER):
        note(transaction, action, transaction.call.caller.require_user())
