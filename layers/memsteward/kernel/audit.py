"""The audit trail: who made keys, approved, exported and erased. It holds opaque ids only."""

from memsteward.kernel.records import Record, random_id
from memsteward.kernel.transaction import Transaction
from memsteward.models.admin import DAY

AUDIT_SECONDS = 400 * DAY


class AuditRecord(Record):
    KIND = "audit"

    at: float
    action: str
    actor: str
    target: str


def note(transaction: Transaction, action: str, target: str) -> None:
    """Record an action in the transaction that performs it."""
    call = transaction.call
    key = call.tenant.control("audit").key(f"{int(call.now * 1000):015d}-{random_id()}")
    record = AuditRecord(at=call.now, action=action, actor=call.caller.claims.actor, target=target)
    transaction.put(key, record, ttl=int(call.now) + AUDIT_SECONDS)
