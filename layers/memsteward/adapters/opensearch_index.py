"""The document index on OpenSearch: a plain node, a managed domain or a Serverless collection."""

import logging
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from opensearchpy import (
    ConnectionTimeout,
    NotFoundError,
    OpenSearch,
    OpenSearchException,
    RequestError,
    Urllib3AWSV4SignerAuth,
)

from memsteward.adapters import opensearch_requests as requests
from memsteward.adapters.opensearch_requests import Json, Kind
from memsteward.environment.aws_region import region_from_environment
from memsteward.errors import UnavailableError
from memsteward.retrieval.passage_ranking import PassageId, candidate_count, fuse, query_terms, with_cosines
from memsteward.retrieval.passages import DocumentQuery, IndexedDocument, PassageHit

# A collection that has scaled to zero takes up to 30 seconds to wake.
_CALL_SECONDS = 60.0
# OpenSearch may hold a write this long for a shard, after the client has given up.
_SERVER_WAIT_SECONDS = 60.0
_LISTING_PAGE = 1000
_TOO_SLOW = "it did not answer in time"
_REGION_IN_HOST = re.compile(r"\.([a-z]{2,4}(?:-[a-z]+)+-\d+)\.")


def opensearch_client(url: str, kind: Kind) -> OpenSearch:
    # The library logs request bodies, and failures with the server's words.
    for logger in ("opensearch", "opensearchpy.trace"):
        logging.getLogger(logger).setLevel(logging.ERROR)
    signing = {} if kind == "plain" else {"http_auth": _signer(url, kind)}
    # Jobs retry, so a call keeps to its deadline.
    return OpenSearch(url, max_retries=0, pool_maxsize=10, **signing)


def _signer(url: str, kind: Kind) -> Urllib3AWSV4SignerAuth:
    import boto3

    session = boto3.Session(region_name=region_from_environment())
    named = _REGION_IN_HOST.search(url)
    region = named[1] if named else session.region_name
    credentials = session.get_credentials()
    if not (region and credentials):
        raise UnavailableError("Signing requests to OpenSearch needs AWS credentials and a region.")
    return Urllib3AWSV4SignerAuth(credentials, region, "aoss" if kind == "serverless" else "es")


class _Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        if (seconds := self._end - time.monotonic()) <= 0:
            raise _unavailable(_TOO_SLOW)
        return seconds


class OpenSearchIndex:
    write_seconds = _CALL_SECONDS + _SERVER_WAIT_SECONDS

    def __init__(self, client: OpenSearch, name: str, kind: Kind) -> None:
        self._client = client
        self._name = name
        self._kind = kind
        # Three refresh intervals, because Serverless cannot be made to refresh.
        self.settle_seconds = 30.0 if kind == "serverless" else 3.0

    def put(self, document: IndexedDocument) -> None:
        deadline = _Deadline(_CALL_SECONDS)
        dimensions = len(document.vectors[0]) if document.vectors else None
        with _translated():
            # Asked every time: a write to a dropped index would make one with a guessed mapping.
            if not self._exists(deadline):
                self._create(dimensions, deadline)
            failures = self._bulk(requests.index_actions(document), deadline)
            if dimensions and "strict_dynamic_mapping_exception" in failures:
                # The index began without vectors.
                fields = {"properties": {"vector": requests.vector_field(self._kind, dimensions)}}
                self._client.indices.put_mapping(index=self._name, body=fields, request_timeout=deadline.left())
                failures = self._bulk(requests.index_actions(document), deadline)
        _raise_for(failures)

    def delete(self, revision: str, passage_count: int) -> None:
        deadline = _Deadline(_CALL_SECONDS)
        with _translated():
            if self._exists(deadline):
                failures = self._bulk(requests.delete_actions(revision, passage_count), deadline)
                _raise_for(failures - {"index_not_found_exception"})

    def search(self, query: DocumentQuery) -> list[PassageHit]:
        deadline = _Deadline(query.timeout_seconds)
        filters, count = requests.access_filter(query), candidate_count(query.limit)
        terms = query_terms(query.text)
        with _translated(), ThreadPoolExecutor(2) as pool:
            nearest = pool.submit(self._similarities, query.vector, filters, count, deadline)
            pages = pool.submit(self._matches, "page_terms", terms, filters, count, deadline)
            passages = _by_passage(self._matches("passage_terms", terms, filters, count, deadline))
            by_page = {record.rpartition("-")[0]: score for record, score in pages.result().items()}
            # One long document can fill the candidates, so good pages that it crowded out are asked again.
            found = {passage.revision for passage in passages}
            if crowded_out := [page for page in list(by_page)[: query.limit] if page not in found]:
                within = [*filters, {"terms": {"revision": crowded_out}}]
                passages |= _by_passage(self._matches("passage_terms", terms, within, count, deadline))
            cosines = {passage: cosine * query.scale for passage, cosine in nearest.result().items()}
            return with_cosines(self._read(fuse(passages, by_page, cosines, query.limit), filters, deadline), cosines)

    def revisions(self, tenant: str, document: str | None = None) -> dict[str, int]:
        filters: list[Json] = [{"term": {"tenant": tenant}}]
        if document is not None:
            filters.append({"term": {"document": document}})
        body = requests.field_search(["revision", "passage_count"], filters, _LISTING_PAGE)
        body["sort"] = [{"revision": "asc"}]
        found: dict[str, int] = {}
        with _translated():
            while True:
                hits = self._hits(body, _Deadline(_CALL_SECONDS))
                found.update((hit["_source"]["revision"], hit["_source"]["passage_count"]) for hit in hits)
                if len(hits) < _LISTING_PAGE:
                    return found
                body["search_after"] = hits[-1]["sort"]

    def scrub(self) -> None:
        """Nothing can be done: deleted passages leave OpenSearch's disks when it merges their segments."""

    def drop(self) -> None:
        with _translated(), suppress(NotFoundError):
            self._client.indices.delete(index=self._name, request_timeout=_CALL_SECONDS)

    def _exists(self, deadline: _Deadline) -> bool:
        return bool(self._client.indices.exists(index=self._name, request_timeout=deadline.left()))

    def _create(self, dimensions: int | None, deadline: _Deadline) -> None:
        body = requests.index_definition(self._kind, dimensions)
        try:
            self._client.indices.create(index=self._name, body=body, request_timeout=deadline.left())
        except RequestError as error:
            if error.error != "resource_already_exists_exception":
                raise

    def _bulk(self, actions: Iterable[str], deadline: _Deadline) -> set[str]:
        """The types of the first failures, which `_bulk` reports inside a successful answer."""
        for body in requests.bulk_bodies(actions):
            answer = self._client.bulk(index=self._name, body=body, request_timeout=deadline.left())
            outcomes = [outcome for item in answer["items"] for outcome in item.values()]
            if failures := {str(outcome["error"].get("type")) for outcome in outcomes if "error" in outcome}:
                return failures
        return set()

    def _hits(self, body: Json, deadline: _Deadline) -> list[Json]:
        try:
            answer = self._client.search(index=self._name, body=body, request_timeout=deadline.left())
        except NotFoundError as error:
            # Any other 404 is a wrong address, which must not pass for an empty index.
            if error.error != "index_not_found_exception":
                raise
            return []
        if answer.get("timed_out") or answer.get("_shards", {}).get("failed"):
            raise _unavailable("only part of the index answered")
        return list(answer["hits"]["hits"])

    def _matches(
        self, field: str, terms: Mapping[str, float], filters: list[Json], count: int, deadline: _Deadline
    ) -> dict[str, float]:
        hits = self._hits(requests.keyword_search(field, terms, filters, count), deadline) if terms else []
        return {hit["_id"]: hit["_score"] for hit in hits}

    def _similarities(
        self, vector: Sequence[float] | None, filters: list[Json], count: int, deadline: _Deadline
    ) -> dict[PassageId, float]:
        if vector is None:
            return {}
        try:
            hits = self._hits(requests.vector_search(vector, filters, count), deadline)
        except RequestError as error:
            # No document has brought vectors yet.
            if "not knn_vector type" not in str(error.info):
                raise
            return {}
        # A `cosinesimil` score is (1 + cosine) / 2.
        return _by_passage({hit["_id"]: 2 * hit["_score"] - 1 for hit in hits})

    def _read(
        self, ranked: Sequence[tuple[PassageId, float]], filters: list[Json], deadline: _Deadline
    ) -> list[PassageHit]:
        if not ranked:
            return []
        chosen = {"terms": {"record": [requests.record_id(*passage) for passage, _ in ranked]}}
        body = requests.field_search(["document", "section", "text"], [*filters, chosen], len(ranked))
        stored = {requests.passage_id(hit["_id"]): hit["_source"] for hit in self._hits(body, deadline)}
        return [
            PassageHit(revision=passage.revision, position=passage.position, score=score, **stored[passage])
            for passage, score in ranked
            if passage in stored
        ]


def _by_passage(scores: dict[str, float]) -> dict[PassageId, float]:
    return {requests.passage_id(record): score for record, score in scores.items()}


def _unavailable(cause: str) -> UnavailableError:
    return UnavailableError(f"The document index is unavailable: {cause}.")


def _raise_for(failures: set[str]) -> None:
    if failures:
        raise _unavailable(", ".join(sorted(map(_error_type, failures))))


def _error_type(reported: object) -> str:
    """OpenSearch's reasons can quote content; only a bare type name is passed on."""
    return reported if isinstance(reported, str) and re.fullmatch(r"[a-z_]+_exception", reported) else "refused"


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except ConnectionTimeout:
        raise _unavailable(_TOO_SLOW) from None
    except OpenSearchException as error:
        status = getattr(error, "status_code", None)
        cause = f"HTTP {status}, {_error_type(error.args[1])}" if isinstance(status, int) else None
        raise _unavailable(cause or type(error).__name__) from None
    # What the library and this module meet when a proxy or another program answers instead.
    except (AttributeError, KeyError, TypeError):
        raise _unavailable("its answer is not in OpenSearch's format") from None
