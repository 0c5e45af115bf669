"""The audit trail: who made keys, approved, exported and erased. It holds opaque ids only."""

from memsteward.kernel.call import Call
from memsteward.kernel.records import Record, random_id
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.admin import DAY
from memsteward.routes import PERSONAL

AUDIT_SECONDS = 400 * DAY


class AuditRecord(Record):
    KIND = "audit"

    at: float
    action: str
    actor: str
    target: str
    # The ref of the user whom it concerned.
    subject: str | None = None


def note(transaction: Transaction, action: str, target: str, subject: str | None = None) -> None:
    """Record an action in the transaction that performs it."""
    call = transaction.call
    key = call.tenant.control("audit").key(f"{int(call.now * 1000):015d}-{random_id()}")
    record = AuditRecord(at=call.now, action=action, actor=call.caller.claims.actor, target=target, subject=subject)
    transaction.put(key, record, ttl=int(call.now) + AUDIT_SECONDS)


def note_read(call: Call, action: str, target: str, subject: str | None = None) -> None:
    """Record an action that writes nothing else, before it is answered."""
    transact(call, "shared", lambda transaction: note(transaction, action, target, subject))


def is_officer(call: Call) -> bool:
    """Whether the `privacy` role is all that lets the caller at this user's data."""
    return call.caller.has_role("privacy") and not call.caller.has_role(*PERSONAL)
