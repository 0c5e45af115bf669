"""Searching the items under a namespace prefix, and listing namespaces."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from memsteward.domain import byte_vectors
from memsteward.domain.memory_ranking import bm25
from memsteward.domain.value_matching import blended, starts_like, value_filter
from memsteward.features.store import operations, records, vectors
from memsteward.features.store.cache import Entry, analyse, entries_under, with_values
from memsteward.kernel import paging
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import EmbeddedQuery
from memsteward.kernel.paging import cursor_for, position_in
from memsteward.kernel.records import ref_of
from memsteward.kernel.resources import alive
from memsteward.models.common import Listing
from memsteward.models.store import NamespaceSearch, StoreItem, StoreNamespace, StoreResults, StoreSearch


class _Position(NamedTuple):
    """Negated, so that the best and the latest sort first."""

    score: float
    updated_at: float
    ref: str


class _Found(NamedTuple):
    entry: Entry
    score: float = 0

    @property
    def position(self) -> _Position:
        stored = self.entry.stored
        return _Position(-self.score, -stored.record.updated_at, ref_of(stored.key).rpartition("_")[2])


def _living(call: Call, prefix: Sequence[str]) -> list[Entry]:
    area = records.readable_area(call)
    found = entries_under(call, area, prefix) if area else ()
    return [each for each in found if alive(call, each.stored) and starts_like(each.stored.record.namespace, prefix)]


def _scored(call: Call, entries: Sequence[Entry], query: str, embedded: EmbeddedQuery | None) -> list[_Found]:
    _, vector, model, *_ = embedded or EmbeddedQuery(query)
    if model:
        vectors.ask_for_overdue_vectors(call, entries, model)
    usable = [entry.vector if entry.stored.record.vector_model == model else None for entry in entries]
    scores = blended(bm25(query, [entry.terms or Counter() for entry in entries]), byte_vectors.cosines(usable, vector))
    return [_Found(entry, round(score, 6)) for entry, score in zip(entries, scores, strict=True)]


def _matching(call: Call, body: StoreSearch) -> tuple[list[_Found], list[str]]:
    """The items, and what was unavailable."""
    admits, entries = value_filter(body.filter), _living(call, body.prefix)
    if body.filter:
        entries = [entry for entry in with_values(call, entries) if admits(entry.value)]
    if not (body.query and entries):
        return [_Found(entry) for entry in entries], []
    embedded = vectors.embed_query(call, body.query)
    degraded = ["embeddings"] * (embedded is None) + ["keywords"] * (not analyse(call, entries))
    scored = _scored(call, entries, body.query, embedded)
    return [found for found in scored if found.score or body.include_unmatched], degraded


def search_store(call: Call, body: StoreSearch) -> StoreResults:
    """List the items under a namespace prefix: the best matches of `query` first, then the latest written.

    `query` matches by words and by meaning. `filter` applies to the fields of the value. `offset` counts on the first
    page only.

    A query is matched against the words of an item's first 32,000 characters and the meaning of its first 4,000. A
    job makes an item's vector after each write. Items that have none, or one of another model, get theirs after the
    next search with a query.
    """
    matching, degraded = _matching(call, body)
    ranked = sorted(matching, key=lambda found: found.position)
    if body.cursor is None:
        ranked = ranked[body.offset :]
    else:
        after = position_in(body.cursor, _Position)
        ranked = [found for found in ranked if found.position > after]

    def show(found: _Found) -> StoreItem:
        value = with_values(call, [found.entry])[0].value if body.include_values else None
        return records.show_item(call, found.entry.stored, value, found.score or None)

    page = paging.fill(((cursor_for(found.position), show(found)) for found in ranked), body.limit)
    if body.refresh_ttl:
        renewed = operations.refreshed(call, [found.entry.stored for found in ranked[: len(page.items)]])
        for item, stored in zip(page.items, renewed, strict=True):
            item.expires_at = records.show_item(call, stored, None).expires_at
    return StoreResults(items=page.items, next=page.next, degraded=degraded)


def list_store_namespaces(call: Call, body: NamespaceSearch) -> Listing[StoreNamespace]:
    """List the namespaces that hold an item, sorted. In `prefix` and `suffix`, null stands for any label."""
    fixed = [label for label in takewhile(bool, body.prefix) if label]
    held = {tuple(entry.stored.record.namespace) for entry in _living(call, fixed)}
    matching = (name for name in held if starts_like(name, body.prefix) and starts_like(name[::-1], body.suffix[::-1]))
    names = sorted({name[: body.max_depth] for name in matching})
    if body.cursor is not None:
        after = position_in(body.cursor, tuple[str, ...])
        names = [name for name in names if name > after]
    return paging.fill(((cursor_for(name), StoreNamespace(namespace=list(name))) for name in names), body.limit)
