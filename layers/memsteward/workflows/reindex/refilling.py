"""When a stack's search moves to another endpoint, indexing every document there."""

from dataclasses import replace
from functools import partial

from memsteward.domain.items import Key
from memsteward.features.documents import records
from memsteward.features.documents.ledgers import Ledger, ledgers
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.jobs import PostponedError
from memsteward.kernel.records import Record, Stored, changed, load, ref_of
from memsteward.kernel.transaction import Job, Transaction, transact
from memsteward.workflows.reindex.coordination import continue_with, in_every_tenant, tenants_after

_KEY = Key("control", "deployment", "search_endpoint")
_DOCUMENTS_PER_RUN = 20
_DEPLOYING_SECONDS = 60


class SearchEndpoint(Record):
    KIND = "search_endpoint"

    url: str


class Refill(Job):
    KIND = "refill_index"

    after: str | None = None


def refill_if_moved(backend: Backend) -> None:
    url = backend.search_endpoint
    if url is None:
        return
    stored = load(backend.table, SearchEndpoint, _KEY)
    if stored and stored.record.url == url:
        return

    def plan(transaction: Transaction) -> None:
        transaction.put(_KEY, SearchEndpoint(url=url), replaces=load(backend.table, SearchEndpoint, _KEY))
        if stored and url:
            in_every_tenant(transaction, Refill)

    # Every job lies in a tenant, so the first one holds this.
    if host := next(tenants_after(backend), None):
        transact(host[1], "shared", plan)


def _note_unwritten(key: Key, transaction: Transaction) -> None:
    if ledger := load(transaction.call.table, Ledger, key):
        transaction.update(ledger, changed(ledger.record, written_at=None, complete=False, awaits_vectors=False))


def refill(call: Call, job: Stored[Refill]) -> None:
    wanted = load(call.table, SearchEndpoint, _KEY)
    if wanted and wanted.record.url != call.backend.search_endpoint:
        # A deployment updates its functions one by one, and this one would still write to the old endpoint.
        raise PostponedError(_DEPLOYING_SECONDS)
    span = replace(records.documents_area(call).heads, after=job.record.after)
    page = call.table.query(span, limit=_DOCUMENTS_PER_RUN)
    refs = [ref_of(item.key) for item in page.items]
    for ref in refs:
        for ledger in ledgers(call, ref):
            transact(call, "shared", partial(_note_unwritten, ledger.key))

    def plan(transaction: Transaction) -> None:
        for ref in refs:
            transaction.enqueue(records.Reconcile(ref=ref), ref)

    transact(call, "shared", plan)
    if page.resume:
        continue_with(call, job, Refill(after=page.resume))
