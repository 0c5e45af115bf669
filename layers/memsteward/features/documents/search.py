"""Searching documents. Every hit is checked again in the table before anyone sees it."""

from dataclasses import replace

from memsteward import jsontext
from memsteward.domain.filters import Filter
from memsteward.domain.markdown import split_page
from memsteward.domain.passage_relevance import with_relevance
from memsteward.domain.passages import DocumentQuery
from memsteward.features.documents import records
from memsteward.features.documents.catalog import admitted_documents
from memsteward.features.documents.records import DocumentHead
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import EmbeddedQuery, IndexSpace
from memsteward.kernel.purge import is_empty
from memsteward.kernel.records import decode, ref_of
from memsteward.models.common import as_time
from memsteward.models.retrieval import Hit

# Some hits will turn out to be revoked, replaced or expired.
_OVERFETCH = 3


def has_passages(call: Call) -> bool:
    """Whether any index holds something of this tenant. Asking a sleeping collection would wake it, at a price."""
    return not is_empty(call.table, call.areas.shared.within("ledger"))


def search_documents(
    call: Call, space: IndexSpace, embedded: EmbeddedQuery, limit: int, conditions: Filter, timeout_seconds: float
) -> list[Hit]:
    if call.backend.open_index is None:
        return []
    area, allowed = records.documents_area(call), admitted_documents(call, conditions) if conditions else None
    if allowed == []:
        return []
    groups = records.group_refs(call, call.caller.groups)
    query = DocumentQuery(
        call.tenant.id, groups, embedded.text, embedded.vector, limit * _OVERFETCH, timeout_seconds, allowed
    )
    if not (found := call.backend.open_index(space.name).search(replace(query, scale=embedded.scale))):
        return []
    items = call.table.get_many(list({area.head(passage.document) for passage in found}))
    heads = {ref_of(h.key): h.record for h in records.visible(call, [decode(DocumentHead, i) for i in items.values()])}

    hits, cosines = [], []
    for passage in found:
        record = heads.get(passage.document)
        if not (record and record.approved and (version := record.serving) and version.revision == passage.revision):
            continue
        # A newly approved version may have narrowed access while the old one still serves.
        if call.caller.in_groups(version.groups) and call.caller.in_groups(record.approved.groups):
            page, text = split_page(passage.text)
            cosines.append(passage.cosine)
            hits.append(
                Hit(
                    type="document",
                    id=record.id,
                    text=text,
                    score=passage.score,
                    version=version.number,
                    title=version.title,
                    section=passage.section,
                    page=page,
                    metadata=jsontext.loads(version.metadata),
                    updated_at=as_time(version.life.renewed_at),
                )
            )
    return with_relevance(embedded.text, hits, cosines, len(found))[:limit]
