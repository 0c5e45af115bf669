"""Namespaced items. Namespaces often hold user ids, so they travel in bodies and never in a URL."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, StrictBool

from memsteward.models.common import DEFAULT_LIMIT, Id, Input, Json, Limit, Listing, Metadata, Output, Seconds

NAMESPACE_DEPTH = 20
SEARCH_TEXT_CHARACTERS = 32_000

Namespace = Annotated[list[Id], Field(max_length=NAMESPACE_DEPTH)]
# A null stands for any one label.
NamespacePattern = Annotated[list[Id | None], Field(max_length=NAMESPACE_DEPTH)]


class StoreAddress(Input):
    namespace: Namespace
    key: Id


class StoreItemInput(StoreAddress):
    value: Json
    # Kept until deleted, when left out.
    ttl_seconds: Seconds | None = None
    # What a query is matched against, in place of the key and the value. Empty text matches nothing, and is not
    # embedded.
    search_text: Annotated[str, Field(max_length=SEARCH_TEXT_CHARACTERS)] | None = None


class StoreLookup(StoreAddress):
    refresh_ttl: StrictBool = False


class StoreSearch(Input):
    prefix: Namespace = []
    # The operators of a search's filter, applied to the value's fields, nested ones included.
    filter: Metadata = {}
    query: Annotated[str, Field(max_length=100_000)] | None = None
    # Lists the items that do not match the query too, after those that do.
    include_unmatched: StrictBool = False
    include_values: StrictBool = True
    # Starts the lifetimes of the listed items again.
    refresh_ttl: StrictBool = False
    offset: Annotated[int, Field(ge=0, lt=10**9)] = 0
    limit: Limit = DEFAULT_LIMIT
    cursor: str | None = None


class NamespaceSearch(Input):
    prefix: NamespacePattern = []
    suffix: NamespacePattern = []
    max_depth: Annotated[int, Field(ge=0, lt=10**9)] | None = None
    limit: Limit = DEFAULT_LIMIT
    cursor: str | None = None


class StoreItem(Output):
    namespace: list[str]
    key: str
    value: Any
    # Of the value as JSON, in bytes.
    size: int
    search_text: str | None = None
    version: int
    etag: str
    created_at: datetime
    updated_at: datetime
    ttl_seconds: int | None = None
    expires_at: datetime | None = None
    # From 0 to 1, for an item that a query matched.
    score: float | None = None
    # Whether `value` lacks something that the user has had forgotten, or marks something as superseded.
    withheld: bool = False


class StoreResults(Listing[StoreItem]):
    # `embeddings` if the query was matched by words only, and `keywords` if some items were by meaning only.
    degraded: list[str] = []


class StoreNamespace(Output):
    namespace: list[str]
