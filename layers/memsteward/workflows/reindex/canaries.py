"""Asking both indexes the same questions. Only counts are stored, never a query."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from memsteward.errors import UnavailableError
from memsteward.features.documents import records, texts
from memsteward.features.documents.records import DocumentHead
from memsteward.features.documents.search import search_documents
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import CanaryScore, IndexSpace, index_state
from memsteward.kernel.query_embedding import embed_query
from memsteward.kernel.records import Record, Stored, load, scan
from memsteward.kernel.transaction import Job, Transaction, transact
from memsteward.models.admin import DAY
from memsteward.retrieval.filters import Filter
from memsteward.text.terms import terms

TOP_DOCUMENTS = 5
_PASSAGES = 30
_SAMPLED_DOCUMENTS = 20
# Long enough for a collection to wake.
_SEARCH_SECONDS = 45


class Canary(NamedTuple):
    query: str
    # Ids of documents, any of which is a right answer. With none, the serving index's best is expected.
    expected: Sequence[str] = ()
    # The reader's; those of the expected documents are added.
    groups: Sequence[str] = ()


class Outcome(NamedTuple):
    """Whether each index had an expected document among its best."""

    canary: Canary
    active: bool
    standby: bool


class CompareIndexes(Job):
    KIND = "reindex_compare"

    round: str


class Comparison(Record):
    KIND = "reindex_comparison"

    round: str
    verdict: CanaryScore


def _best(call: Call, space: IndexSpace, query: str) -> list[str]:
    embedded = embed_query(call.backend, call.backend.open_embedder(space.embedder), query)
    if embedded.embedder_failed:
        raise UnavailableError(f"The embedder {space.embedder} is unavailable.")
    hits = search_documents(call, space, embedded, _PASSAGES, Filter(), _SEARCH_SECONDS)
    return list(dict.fromkeys(hit.id for hit in hits))[:TOP_DOCUMENTS]


def _as_reader(call: Call, canary: Canary) -> Call:
    heads = [records.load_head(call, call.tenant.ref("document", document)) for document in canary.expected]
    groups = [group for head in heads if head for version in head.record.versions for group in version.groups]
    return replace(call, caller=replace(call.caller, groups=frozenset([*canary.groups, *groups])))


def ask_both(call: Call, active: IndexSpace, standby: IndexSpace, canaries: Sequence[Canary]) -> list[Outcome]:
    """A query that expects nothing, and for which the serving index finds nothing, has no outcome."""
    outcomes, active_is_up = [], True
    for canary in canaries:
        reader = _as_reader(call, canary)
        old, new = [], _best(reader, standby, canary.query)
        if active_is_up:
            try:
                old = _best(reader, active, canary.query)
            except UnavailableError:
                # An old index or model that has gone must not keep its successor from serving.
                active_is_up = False
        if expected := set(canary.expected or old[:1]):
            outcomes.append(Outcome(canary, not expected.isdisjoint(old), not expected.isdisjoint(new)))
    return outcomes


def verdict_of(outcomes: Sequence[Outcome]) -> CanaryScore:
    return CanaryScore(len(outcomes), sum(each.active for each in outcomes), sum(each.standby for each in outcomes))


def derived_canaries(call: Call) -> Iterator[Canary]:
    """The title and one section of some documents. Their keys are hashes, so the first are a fair sample."""
    heads = scan(call.table, DocumentHead, records.documents_area(call).heads, size=100)
    serving = (head for stored in heads if (head := records.visible_head(call, stored)) and head.record.serving)
    for head in islice(serving, _SAMPLED_DOCUMENTS):
        assert head.record.serving
        passages = texts.passages_of(call, head, head.record.serving, head.record.serving.parts // 2)
        queries = [head.record.serving.title, passages[len(passages) // 2].section if passages else ""]
        # One without a search term, such as "About", would fail an index that is sound.
        yield from (Canary(query, [head.record.id]) for query in dict.fromkeys(queries) if terms(query))


def stored_comparison(call: Call) -> Stored[Comparison] | None:
    return load(call.table, Comparison, call.areas.shared.key("reindex#comparison"))


def compare_indexes(call: Call, job: Stored[CompareIndexes]) -> None:
    state, verdict = index_state(call.backend), CanaryScore()
    if state.standby and call.backend.open_index:
        verdict = verdict_of(ask_both(call, state.active, state.standby, list(derived_canaries(call))))

    def plan(transaction: Transaction) -> None:
        key, record = call.areas.shared.key("reindex#comparison"), Comparison(round=job.record.round, verdict=verdict)
        transaction.put(key, record, replaces=stored_comparison(call), ttl=math.ceil(call.now) + DAY)

    transact(call, "shared", plan)
