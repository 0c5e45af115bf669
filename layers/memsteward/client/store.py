"""Namespaced items, which framework adapters build on."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from memsteward.client.base import Base, Conditions, IfMatch
from memsteward.client.encoding import given
from memsteward.client.plans import Plan, operation
from memsteward.models.common import Listing
from memsteward.models.store import StoreItem, StoreNamespace, StoreResults


class Store(Base):
    @operation
    def put_store_item(
        self,
        namespace: Sequence[str],
        key: str,
        value: Any,
        *,
        ttl_seconds: int | None = None,
        search_text: str | None = None,
        **options: Unpack[Conditions],
    ) -> Plan[StoreItem]:
        """Write an item for the user, who must have consented to memories."""
        body = {"value": value} | given(namespace=namespace, key=key, ttl_seconds=ttl_seconds, search_text=search_text)
        return self._ask(StoreItem, "put_store_item", body=body, options=options)

    @operation
    def get_store_item(self, namespace: Sequence[str], key: str, *, refresh_ttl: bool = False) -> Plan[StoreItem]:
        return self._ask(StoreItem, "get_store_item", body=given(namespace=namespace, key=key, refresh_ttl=refresh_ttl))

    @operation
    def delete_store_item(self, namespace: Sequence[str], key: str, **options: Unpack[IfMatch]) -> Plan[None]:
        return self._send("delete_store_item", body={"namespace": namespace, "key": key}, options=options)

    @operation
    def search_store(
        self,
        prefix: Sequence[str] = (),
        *,
        query: str | None = None,
        filter: Mapping[str, Any] | None = None,
        include_unmatched: bool | None = None,
        include_values: bool | None = None,
        refresh_ttl: bool | None = None,
        offset: int | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Plan[StoreResults]:
        """A page of the items under a prefix: the best matches of `query` first, then the latest written."""
        body = given(prefix=prefix, query=query, filter=filter, offset=offset, limit=limit, cursor=cursor)
        body |= given(include_unmatched=include_unmatched, include_values=include_values, refresh_ttl=refresh_ttl)
        return self._ask(StoreResults, "search_store", body=body)

    @operation
    def list_store_namespaces(
        self,
        *,
        prefix: Sequence[str | None] = (),
        suffix: Sequence[str | None] = (),
        max_depth: int | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Plan[Listing[StoreNamespace]]:
        """A page of the namespaces that hold an item. In `prefix` and `suffix`, None stands for any label."""
        body = given(prefix=prefix, suffix=suffix, max_depth=max_depth, limit=limit, cursor=cursor)
        return self._ask(Listing[StoreNamespace], "list_store_namespaces", body=body)
