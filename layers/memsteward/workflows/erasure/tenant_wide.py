"""Erasures that an operator starts for a whole tenant. The deployment does the work, and the operator watches."""

from contextlib import suppress
from typing import NamedTuple

from memsteward.domain.items import ConditionFailedError
from memsteward.environment import tracing
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.records import changed, put_over, random_id, scan
from memsteward.kernel.transaction import Transaction
from memsteward.workflows.erasure import ledger
from memsteward.workflows.erasure.ledger import ErasureRecord, Scope


class Operation(NamedTuple):
    tenant_id: str
    erasure_id: str


def record(transaction: Transaction, scope: Scope) -> ErasureRecord:
    """It is due at once, so the sweep starts it for an operator who cannot reach the workflow."""
    call = transaction.call
    erasure = ErasureRecord(id=random_id(), scope=scope, requested_at=call.now, traceparent=tracing.traceparent())
    transaction.put(ledger.erasure_key(call.tenant.id, erasure.id), erasure, due=int(call.now))
    return erasure


def start(call: Call, erasure: ErasureRecord) -> Operation:
    ledger.start(call.backend, call.tenant.id, erasure)
    return Operation(call.tenant.id, erasure.id)


def read(backend: Backend, operation: Operation) -> ErasureRecord:
    return ledger.require_erasure(backend.table, *operation).record


def resume(backend: Backend, operation: Operation) -> bool:
    """Whether it is unfinished. A failed one is tried again now, ahead of its own retry."""
    stored = ledger.require_erasure(backend.table, *operation)
    if stored.record.status == "failed":
        again = changed(stored.record, status="pending", attempt=stored.record.attempt + 1)
        with suppress(ConditionFailedError):
            backend.table.write([put_over(stored, stored.key, again, int(backend.now()))])
            ledger.start(backend, operation.tenant_id, again)
    return stored.record.status != "completed"


def of_users(backend: Backend, tenant_id: str) -> list[ErasureRecord]:
    """Their receipts outlive the tenant, though no credential can ask for them then."""
    every = scan(backend.table, ErasureRecord, ledger.erasures_area(tenant_id).everything)
    return [stored.record for stored in every if stored.record.scope == "user"]
