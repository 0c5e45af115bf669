"""Searching documents. Every hit is checked again in the table before anyone sees it."""

from collections.abc import Iterator, Sequence
from itertools import islice

from memsteward import jsontext
from memsteward.domain.sequences import batched
from memsteward.features.documents import library, records
from memsteward.features.documents.catalog import admitted_documents
from memsteward.features.documents.ledgers import ledgers_area
from memsteward.features.documents.library import Listing
from memsteward.features.documents.records import DocumentHead
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import IndexSpace
from memsteward.kernel.purge import is_empty
from memsteward.kernel.records import ref_of
from memsteward.models.common import as_time
from memsteward.models.retrieval import Hit
from memsteward.retrieval.filters import Filter
from memsteward.retrieval.passage_relevance import REORDERED, with_relevance
from memsteward.retrieval.passages import DocumentQuery, PassageHit, whole_revision
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.text.markdown import split_page

# Some hits will turn out to be revoked, replaced or expired.
_OVERFETCH = 3


def has_passages(call: Call) -> bool:
    """Whether any index holds something of this tenant. Asking a sleeping collection would wake it, at a price."""
    return not is_empty(call.table, ledgers_area(call))


def search_documents(
    call: Call,
    space: IndexSpace,
    embedded: EmbeddedQuery,
    limit: int,
    conditions: Filter,
    timeout_seconds: float,
    listing: Listing | None = None,
) -> list[Hit]:
    """With a `listing`, the table may answer in place of the index."""
    if call.backend.open_index is None:
        return []
    allowed = admitted_documents(call, conditions) if conditions else None
    if allowed == []:
        return []
    groups = records.group_refs(call, call.caller.groups)
    query = DocumentQuery(
        call.tenant.id,
        groups,
        embedded.text,
        embedded.vector,
        limit * _OVERFETCH,
        timeout_seconds,
        allowed,
        embedded.scale,
    )
    found = (
        library.search(call, space, listing, query) if listing else call.backend.open_index(space.name).search(query)
    )
    if not found:
        return []
    # Passages further down cannot rise into the answer, so their heads are read only to replace stale ones.
    needed = max(limit, REORDERED)
    served = list(islice(_served(call, found, needed), needed))
    hits, cosines = [hit for hit, _ in served], [cosine for _, cosine in served]
    return with_relevance(embedded.text, hits, cosines, len(found))[:limit]


def _served(call: Call, found: Sequence[PassageHit], batch_size: int) -> Iterator[tuple[Hit, float | None]]:
    """The passages that this reader may see now, each with its cosine."""
    area = records.documents_area(call)
    heads: dict[str, DocumentHead | None] = {}
    for batch in batched(found, batch_size):
        unread = {passage.document for passage in batch} - heads.keys()
        visible = records.find_heads(call, map(area.head, unread))
        heads |= dict.fromkeys(unread) | {ref_of(head.key): head.record for head in visible}
        for passage in batch:
            hit = _hit(call, heads[passage.document], passage)
            if hit:
                yield hit, passage.cosine


def _hit(call: Call, record: DocumentHead | None, passage: PassageHit) -> Hit | None:
    if record is None or record.approved is None:
        return None
    version = record.serving
    if version is None or version.revision != whole_revision(passage.revision):
        return None
    # A newly approved version may have narrowed access while the old one still serves.
    if not (call.caller.in_groups(version.groups) and call.caller.in_groups(record.approved.groups)):
        return None
    page, text = split_page(passage.text)
    return Hit(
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
