"""When a stack's search moves to another endpoint, indexing every document there."""

from memsteward.domain.items import Key
from memsteward.features.documents import records
from memsteward.features.documents.ledgers import amend, ledgers
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.jobs import PostponedError, Walk
from memsteward.kernel.records import Record, Stored, load, ref_of
from memsteward.workflows.reindex.coordination import (
    enqueue_by_ref,
    next_documents,
    store_and_start,
)

_KEY = Key("control", "deployment", "search_endpoint")
_DOCUMENTS_PER_RUN = 20
_DEPLOYING_SECONDS = 60


class SearchEndpoint(Record):
    KIND = "search_endpoint"

    url: str


class Refill(Walk):
    KIND = "refill_index"


def refill_if_moved(backend: Backend) -> None:
    url = backend.search_endpoint
    if url is None:
        return
    stored = load(backend.table, SearchEndpoint, _KEY)
    if stored is None or stored.record.url != url:
        store_and_start(backend, _KEY, SearchEndpoint(url=url), Refill if stored and url else None)


def refill(call: Call, job: Stored[Refill]) -> Walk | None:
    wanted = load(call.table, SearchEndpoint, _KEY)
    if wanted and wanted.record.url != call.backend.search_endpoint:
        # A deployment updates its functions one by one, and this one would still write to the old endpoint.
        raise PostponedError(_DEPLOYING_SECONDS)
    heads, rest = next_documents(call, job.record, _DOCUMENTS_PER_RUN)
    refs = [ref_of(head.key) for head in heads]
    for ref in refs:
        for ledger in ledgers(call, ref):
            amend(call, ledger, written_at=None, complete=False, awaits_vectors=False)
    enqueue_by_ref(call, records.Reconcile, refs)
    return rest
