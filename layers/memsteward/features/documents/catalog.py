"""What a filter needs to know of a tenant's documents, as a warm process keeps it."""

from typing import Any, NamedTuple

from memsteward import jsontext
from memsteward.domain.filters import Filter
from memsteward.domain.items import ABSENT, Item
from memsteward.features.documents.records import DocumentCatalog, DocumentHead, catalog_key, documents_area
from memsteward.kernel.call import Call
from memsteward.kernel.records import decode, load, pages, ref_of

# Python's objects take about this much, as a generous guess.
_BYTES_PER_DOCUMENT, _BYTES_PER_METADATA_BYTE = 500, 8


class _Served(NamedTuple):
    metadata: dict[str, Any]
    updated_at: float
    size: int


class _Snapshot(NamedTuple):
    revision: str
    documents: dict[str, _Served]
    # Those that were read while a transaction was only partly visible.
    outdated: set[str]


def _served(item: Item | None) -> _Served | None:
    if item is None or (version := decode(DocumentHead, item).record.serving) is None:
        return None
    size = _BYTES_PER_DOCUMENT + _BYTES_PER_METADATA_BYTE * len(version.metadata)
    return _Served(jsontext.loads(version.metadata), version.life.renewed_at, size)


def _current(call: Call) -> dict[str, _Served]:
    area, key = documents_area(call), catalog_key(call)
    # Documents that an earlier release stored have no catalog until one of them changes.
    stored = load(call.table, DocumentCatalog, key)
    catalog, revision = (stored.record, stored.item.revision) if stored else (DocumentCatalog(), ABSENT)
    cached: _Snapshot | None = call.backend.cache.get(key)
    refs = None if cached is None else set() if cached.revision == revision else catalog.refs_since(cached.revision)
    if cached is None or refs is None:
        documents, refs = {}, set(catalog.replaced())
        items = (item for page in pages(call.table, area.heads) for item in page)
    elif refs := refs | cached.outdated:
        documents = {ref: served for ref, served in cached.documents.items() if ref not in refs}
        items = (item for item in call.table.get_many([area.head(ref) for ref in refs]).values())
    else:
        return cached.documents
    recent: dict[str, Item | None] = dict.fromkeys(refs)
    for item in items:
        if (ref := ref_of(item.key)) in recent:
            recent[ref] = item
        if served := _served(item):
            documents[ref] = served
    outdated = {ref for ref, head in recent.items() if catalog.outdates(ref, head)}
    size = _BYTES_PER_DOCUMENT + sum(served.size for served in documents.values())
    call.backend.cache.put(key, _Snapshot(revision, documents, outdated), size)
    return documents


def admitted_documents(call: Call, conditions: Filter) -> list[str]:
    """The refs of the documents whose serving version passes a filter."""
    return [ref for ref, served in _current(call).items() if conditions.admits(served.metadata, served.updated_at)]
