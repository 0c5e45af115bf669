"""Removing a retired index.

No lease begins on an index once it is retired. So this waits out those that had begun, drops the index,
sees each tenant's part gone, removes the ledgers, and only then lets the state forget its name. At every
moment before that, an erasure still finds and verifies it.
"""

from dataclasses import replace

from memsteward.errors import UnavailableError
from memsteward.features.documents.ledgers import Ledger, ledgers_area
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import IndexSpace, IndexState, index_state
from memsteward.kernel.records import Stored, changed, decode
from memsteward.kernel.transaction import Job, Transaction
from memsteward.ports import DocumentIndex
from memsteward.workflows.reindex.coordination import change_state, tenants_after

# For leases taken just before, for clocks that differ, and for searches that began on the old index.
_REMOTE_MARGIN_SECONDS, _EMBEDDED_MARGIN_SECONDS = 30, 2
_LEDGERS_PER_RUN = 1000


class DropIndex(Job):
    KIND = "reindex_drop"

    index: str
    # The operator's word that the index no longer exists, so it is not asked.
    abandon: bool = False
    not_before: float | None = None
    dropped: bool = False
    after_tenant: str | None = None
    after_ledger: str | None = None


def retire(transaction: Transaction, state: IndexState, *, active: IndexSpace) -> IndexState:
    """End any migration: `active` serves alone, and the other index is dropped."""
    leaving = [space for space in state.live if space != active]
    for space in leaving:
        transaction.enqueue(DropIndex(index=space.name), space.name)
    return IndexState(active=active, retired=(*state.retired, *leaving))


def _clear_ledgers(call: Call, job: DropIndex, index: DocumentIndex | None) -> DropIndex | None:
    """One page of one tenant's. Returns the next step, or None after the last."""
    if (found := next(tenants_after(call.backend, job.after_tenant), None)) is None:
        return None
    place, tenant = found
    if index and job.after_ledger is None and index.revisions(tenant.tenant.id):
        index.drop()
        raise UnavailableError("The dropped index still shows passages.")
    span = replace(ledgers_area(tenant).everything, after=job.after_ledger)
    page = call.table.query(span, limit=_LEDGERS_PER_RUN)
    if keys := [item.key for item in page.items if decode(Ledger, item).record.index == job.index]:
        if index is None and not job.abandon:
            raise UnavailableError("Passages are in a search index that this deployment is no longer configured for.")
        call.table.delete_many(keys)
    return changed(job, after_ledger=page.resume, after_tenant=job.after_tenant if page.resume else place)


def drop_index(call: Call, stored: Stored[DropIndex]) -> float | DropIndex | None:
    backend, job = call.backend, stored.record
    if all(space.name != job.index for space in index_state(backend).retired):
        return None
    index = backend.open_index(job.index) if backend.open_index and not job.abandon else None
    if index and job.not_before is None:
        wait = index.write_seconds + (_REMOTE_MARGIN_SECONDS if index.write_seconds else _EMBEDDED_MARGIN_SECONDS)
        return changed(job, not_before=call.now + wait)
    if job.not_before and job.not_before > call.now:
        return job.not_before - call.now
    if index and not job.dropped:
        index.drop()
        return changed(job, dropped=True, not_before=backend.now() + index.settle_seconds)
    step = _clear_ledgers(call, job, index)
    if step is None:
        change_state(backend, lambda _, s: changed(s, retired=tuple(r for r in s.retired if r.name != job.index)))
    return step
