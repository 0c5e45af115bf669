"""When a stack's search moves to another endpoint, indexing every document there."""

from memsteward.domain.items import Key
from memsteward.features.documents import records
from memsteward.features.documents.ledgers import amend, ledgers
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.jobs import PostponedError
from memsteward.kernel.records import Record, Stored, load, ref_of
from memsteward.kernel.transaction import Transaction, transact
from memsteward.workflows.reindex.coordination import (
    DocumentWalk,
    enqueue_by_ref,
    host_tenant,
    in_every_tenant,
    next_documents,
)

_KEY = Key("control", "deployment", "search_endpoint")
_DOCUMENTS_PER_RUN = 20
_DEPLOYING_SECONDS = 60


class SearchEndpoint(Record):
    KIND = "search_endpoint"

    url: str


class Refill(DocumentWalk):
    KIND = "refill_index"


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

    if host := host_tenant(backend):
        transact(host, "shared", plan)


def refill(call: Call, job: Stored[Refill]) -> None:
    wanted = load(call.table, SearchEndpoint, _KEY)
    if wanted and wanted.record.url != call.backend.search_endpoint:
        # A deployment updates its functions one by one, and this one would still write to the old endpoint.
        raise PostponedError(_DEPLOYING_SECONDS)
    with next_documents(call, job, _DOCUMENTS_PER_RUN) as heads:
        refs = [ref_of(head.key) for head in heads]
        for ref in refs:
            for ledger in ledgers(call, ref):
                amend(call, ledger.key, written_at=None, complete=False, awaits_vectors=False)
        enqueue_by_ref(call, records.Reconcile, refs)
