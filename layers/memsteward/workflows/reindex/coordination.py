"""Moving the index state on, and running jobs in every tenant."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from memsteward.domain.items import Key
from memsteward.errors import ConflictError, NotFoundError
from memsteward.features.documents.records import DocumentHead, Head, documents_area
from memsteward.kernel import owners, registry
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import INDEX_STATE_KEY, IndexSpace, IndexState, load_index_state
from memsteward.kernel.jobs import Walk
from memsteward.kernel.owners import TenantName
from memsteward.kernel.records import Record, Stored, changed, decode, load, scan
from memsteward.kernel.transaction import Job, Transaction, transact

T = TypeVar("T")
J = TypeVar("J", bound=Job)
# Lets about this many seconds go by, and does the waiting jobs if nobody else will.
Pause = Callable[[float], None]
_TRIES = 3


class EveryTenant(Job):
    KIND = "reindex_tenants"

    job_kind: str
    after: str | None = None


def tenants_after(backend: Backend, after: str | None = None) -> Iterator[tuple[str, Call]]:
    """Each tenant that is not being deleted, with its place in the directory."""
    for entry in scan(backend.table, TenantName, replace(owners.TENANT_DIRECTORY.everything, after=after), size=25):
        if (call := Call.internal(backend, entry.record.id)) and not call.tenant.closed:
            yield entry.key.sort, call


def every_tenant(backend: Backend) -> list[Call]:
    return [call for _, call in tenants_after(backend)]


def host_tenant(backend: Backend) -> Call | None:
    """Every job lies in a tenant, so the first one holds those of the whole deployment."""
    return next((call for _, call in tenants_after(backend)), None)


def change_state(backend: Backend, decide: Callable[[Transaction, IndexState], IndexState]) -> IndexState:
    """Store the next state together with its jobs."""
    if (host := host_tenant(backend)) is None:
        raise NotFoundError("The deployment has no tenant, so there is nothing to index.")

    def plan(transaction: Transaction) -> IndexState:
        state, stored = load_index_state(backend)
        return transaction.put(INDEX_STATE_KEY, decide(transaction, state), replaces=stored).record

    return transact(host, "shared", plan)


def candidate(state: IndexState, expected: IndexSpace | None = None) -> IndexSpace:
    """The index that is waiting to be promoted."""
    if expected and (state.standby != expected or state.phase == "promoted"):
        raise ConflictError("Someone else promoted or rolled back this migration. See `memsteward reindex status`.")
    if state.standby is None or state.phase == "promoted":
        raise ConflictError("No new index is being built. Begin one with `memsteward reindex start`.")
    return state.standby


def enqueue(call: Call, job: Job) -> None:
    transact(call, "shared", lambda transaction: transaction.enqueue(job, "all"))


def in_every_tenant(transaction: Transaction, job: type[Job]) -> None:
    """`job` must have no required fields."""
    transaction.enqueue(EveryTenant(job_kind=job.KIND), job.KIND)


def next_tenant(call: Call, stored: Stored[EveryTenant]) -> EveryTenant | None:
    found = next(tenants_after(call.backend, stored.record.after), None)
    if found is None:
        return None
    place, tenant = found
    job = registry.kind_of(call.backend, stored.record.job_kind).record()
    assert isinstance(job, Job)
    enqueue(tenant, job)
    return changed(stored.record, after=place)


def next_documents(call: Call, walk: Walk, size: int = 50) -> tuple[list[Head], Walk | None]:
    items, rest = walk.next_page(call.table, documents_area(call).heads, size)
    return [decode(DocumentHead, item) for item in items], rest


def enqueue_by_ref(call: Call, kind: Callable[..., Job], refs: Sequence[str]) -> None:
    def plan(transaction: Transaction) -> None:
        for ref in refs:
            transaction.enqueue(kind(ref=ref), ref)

    transact(call, "shared", plan)


def queued_in(call: Call, kind: type[J]) -> list[J]:
    return [stored.record for stored in scan(call.table, kind, call.areas.shared.within("job", kind.KIND).everything)]


def queued(backend: Backend, *kinds: type[Job]) -> list[Job]:
    return [job for call in every_tenant(backend) for kind in kinds for job in queued_in(call, kind)]


def all_failing(jobs: list[Job]) -> bool:
    return bool(jobs) and all(job.failures >= _TRIES for job in jobs)


def wait_for(look: Callable[[], T | None], pause: Pause) -> T:
    while True:
        began = time.monotonic()
        if (found := look()) is not None:
            return found
        # Looking reads a lot in a large deployment, so it gets a small share of the time.
        pause(max(0.5, 5 * (time.monotonic() - began)))


def store_and_start(backend: Backend, key: Key, record: Record, job: type[Job] | None) -> None:
    """Note a fact about the deployment, together with the job that it calls for in every tenant."""

    def plan(transaction: Transaction) -> None:
        transaction.put(key, record, replaces=load(backend.table, type(record), key))
        if job:
            in_every_tenant(transaction, job)

    if host := host_tenant(backend):
        transact(host, "shared", plan)
