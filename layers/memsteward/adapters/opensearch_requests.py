"""The bodies sent to OpenSearch: only what a plain node, a domain and Serverless all accept."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from memsteward.domain.sequences import batched_by_size
from memsteward.retrieval.passage_ranking import PassageId, page_terms, passage_terms
from memsteward.retrieval.passages import DocumentQuery, IndexedDocument

Kind = Literal["plain", "domain", "serverless"]
Json = dict[str, Any]

# Group ids are letters and digits, so none can be this.
_EVERYONE = "*"
# The smallest domains refuse a request of 10 MB.
_BULK_BYTES = 4_000_000


def index_definition(kind: Kind, dimensions: int | None) -> Json:
    # Terms arrive analysed, so that every back end agrees on them.
    terms = {"type": "text", "analyzer": "whitespace", "index_options": "freqs"}
    fields: Json = {
        **{name: {"type": "keyword"} for name in ("record", "tenant", "document", "revision", "groups")},
        **{name: {"type": "text", "index": False} for name in ("section", "text")},
        "passage_count": {"type": "integer"},
        "passage_terms": terms,
        "page_terms": terms,
    }
    if dimensions:
        fields["vector"] = vector_field(kind, dimensions)
    return {"settings": {"index": {"knn": True}}, "mappings": {"dynamic": "strict", "properties": fields}}


def vector_field(kind: Kind, dimensions: int) -> Json:
    field = {"type": "knn_vector", "dimension": dimensions}
    if kind == "serverless":
        # Serverless refuses an engine, and by default compresses vectors 32 times.
        return {**field, "space_type": "cosinesimil", "compression_level": "1x"}
    # Lucene filters while it searches, and needs no native library.
    return {**field, "method": {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}}


def record_id(revision: str, position: int | Literal["page"]) -> str:
    return f"{revision}-{position}"


def passage_id(record: str) -> PassageId:
    revision, _, position = record.rpartition("-")
    return PassageId(revision, int(position))


def index_actions(document: IndexedDocument) -> Iterator[str]:
    """A record for each passage and one for the whole page. Any of them is enough to delete them all."""
    shared = {
        "tenant": document.tenant,
        "document": document.document,
        "revision": document.revision,
        "groups": list(document.groups) or [_EVERYONE],
        "passage_count": len(document.passages),
    }

    def action(position: int | Literal["page"], fields: Mapping[str, object]) -> str:
        record = record_id(document.revision, position)
        return _line({"index": {"_id": record}}) + _line({"record": record, **shared, **fields})

    for position, (passage, terms) in enumerate(zip(document.passages, passage_terms(document), strict=True)):
        fields: Json = {"section": passage.section, "text": passage.text, "passage_terms": " ".join(terms)}
        if document.vectors:
            fields["vector"] = _rounded(document.vectors[position])
        yield action(position, fields)
    yield action("page", {"page_terms": " ".join(page_terms(document))})


def delete_actions(revision: str, passage_count: int) -> Iterator[str]:
    for position in range(passage_count):
        yield _line({"delete": {"_id": record_id(revision, position)}})
    yield _line({"delete": {"_id": record_id(revision, "page")}})


def bulk_bodies(actions: Iterable[str]) -> Iterator[bytes]:
    return map(b"".join, batched_by_size(map(str.encode, actions), len, _BULK_BYTES))


def access_filter(query: DocumentQuery) -> list[Json]:
    clauses: list[Json] = [{"term": {"tenant": query.tenant}}]
    if query.groups is not None:
        clauses.append({"terms": {"groups": [_EVERYONE, *query.groups]}})
    if query.documents is not None:
        clauses.append({"terms": {"document": list(query.documents)}})
    return clauses


def keyword_search(field: str, terms: Mapping[str, float], filters: list[Json], size: int) -> Json:
    clauses = [{"term": {field: {"value": term, "boost": weight}}} for term, weight in terms.items()]
    query = {"bool": {"should": clauses, "minimum_should_match": 1, "filter": filters}}
    return {"size": size, "_source": False, "query": query}


def vector_search(vector: Sequence[float], filters: list[Json], size: int) -> Json:
    nearest = {"vector": _rounded(vector), "k": size, "filter": {"bool": {"filter": filters}}}
    return {"size": size, "_source": False, "query": {"knn": {"vector": nearest}}}


def field_search(fields: Sequence[str], filters: list[Json], size: int) -> Json:
    return {"size": size, "_source": {"includes": list(fields)}, "query": {"bool": {"filter": filters}}}


def _rounded(vector: Sequence[float]) -> list[float]:
    """The index keeps 32-bit floats; further digits would only double the request."""
    return [round(float(value), 7) for value in vector]


def _line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n"
