"""Searching the items under a namespace prefix, and listing namespaces."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice, takewhile
from typing import NamedTuple

import numpy as np

from memsteward import jsontext
from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.claims.writings import PLACEHOLDER, shows_name
from memsteward.features.store import operations, records, vectors, withholding
from memsteward.features.store.cache import ItemEntry, Items, living_items, with_values
from memsteward.kernel import paging
from memsteward.kernel.background import read_ahead
from memsteward.kernel.call import Call
from memsteward.kernel.index.selection import Selection
from memsteward.kernel.indexes import active_embedder, embeds
from memsteward.kernel.paging import cursor_for, position_in
from memsteward.kernel.query_embedding import embed_query
from memsteward.models.common import Listing
from memsteward.models.store import NamespaceSearch, StoreItem, StoreNamespace, StoreResults, StoreSearch
from memsteward.retrieval.arrays import Scores
from memsteward.retrieval.memory_ranking import Times, rank
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.retrieval.value_matching import starts_like, value_filter, words_in


class _Position(NamedTuple):
    """Negated, so that the best and the latest sort first."""

    score: float
    updated_at: float
    ref: str


def _relevances(items: Items, query: EmbeddedQuery) -> Scores:
    """0 for an item that does not match. Items do not go stale, and a date in the query is only words."""
    zeros = np.zeros(len(items))
    ranking = rank(items, query, Times(items.column("updated_at"), ages=zeros, in_period=zeros))
    relevances = np.zeros(len(items))
    relevances[ranking.places] = ranking.relevances
    return relevances.round(6)


def nearest(items: Items, query: EmbeddedQuery, count: int) -> Items:
    """The best matches, and then the latest written."""
    items.analyse()
    return items[np.lexsort((-items.column("updated_at"), -_relevances(items, query)))[:count]]


def _matching(call: Call, body: StoreSearch) -> tuple[Items, Scores, list[str]]:
    """The items, their scores, and what was unavailable."""
    admits = value_filter(body.filter)
    items = living_items(call, records.readable_area(call), body.prefix)
    if body.filter:
        # The index holds no values, so a filter reads every item under the prefix.
        passed = [entry for entry in with_values(call, items.entries()) if admits(entry.value)]
        items = Selection.holding(call, ItemEntry, passed)
    if not (body.query and items):
        return items, np.zeros(len(items)), []
    embedder = active_embedder(call.backend) if embeds(call.backend) else None
    query = embed_query(call.backend, embedder, body.query)
    if query.model:
        vectors.ask_for_overdue_vectors(call, records.writable_area(call), items, query.model)
    degraded = []
    if query.embedder_failed:
        degraded.append("embeddings")
    if not items.analyse():
        degraded.append("keywords")
    scores = _relevances(items, query)
    shown = (scores > 0) | body.include_unmatched
    return items[shown], scores[shown], degraded


def _in_order(items: Items, scores: Scores, after: _Position | None) -> Iterator[tuple[_Position, int]]:
    """Each item's position in the results, and its place among `items`."""
    worse = -scores
    older = -items.column("updated_at")
    refs = items.column("ref")
    order = np.lexsort((older, worse))
    if after:
        is_later = (worse > after.score) | ((worse == after.score) & (older >= after.updated_at))
        order = order[is_later[order]]
    positions = ((_Position(float(worse[at]), float(older[at]), refs[at].rpartition("_")[2]), at) for at in order)
    for _, equals in groupby(positions, key=lambda pair: pair[0][:2]):
        yield from (pair for pair in sorted(equals) if after is None or pair[0] > after)


def _is_listed(call: Call, marks: Marks, body: StoreSearch, entry: ItemEntry) -> bool:
    """An item is not found by what is withheld of it."""
    record = entry.head.record
    if not withholding.shows_address(call, marks, record, body.prefix):
        return False
    if not (body.query or body.filter):
        return True
    value = with_values(call, [entry])[0].value
    left = withholding.searchable(call, marks, record, value)
    if left == value:
        return True
    has_words = any(text != PLACEHOLDER for text in words_in(left))
    return has_words and (not body.filter or value_filter(body.filter)(left))


def _listed(
    call: Call, marks: Marks, body: StoreSearch, items: Items, ordered: Iterator[tuple[_Position, int]]
) -> Iterator[tuple[_Position, int]]:
    while batch := dict(islice(ordered, body.limit + 1)):
        entries = items[np.fromiter(batch.values(), np.intp)].entries()
        for pair, entry in zip(batch.items(), entries, strict=True):
            if _is_listed(call, marks, body, entry):
                yield pair


def search_store(call: Call, body: StoreSearch) -> StoreResults:
    """List the items under a namespace prefix: the best matches of `query` first, then the latest written.

    `query` matches by words and by meaning, and is ranked and scored as for memories. `filter` applies to the fields
    of the value. `offset` counts on the first page only.

    A query is matched against the words of an item's first 32,000 characters and the meaning of its first 4,000. A
    job makes an item's vector after each write. Items that have none, or one of another model, get theirs after the
    next search with a query.
    """
    pending_marks = read_ahead(call.backend.table, read_marks, call)
    items, scores, degraded = _matching(call, body)
    marks = pending_marks.result()
    after, skipped = (None, body.offset) if body.cursor is None else (position_in(body.cursor, _Position), 0)
    ordered = _in_order(items, scores, after)
    if marks.withholds:
        ordered = _listed(call, marks, body, items, ordered)
    # One more than a page, which tells whether there is a next one.
    ranked = dict(islice(ordered, skipped, skipped + body.limit + 1))
    entries = items[np.fromiter(ranked.values(), np.intp)].entries()

    def show(position: _Position, entry: ItemEntry) -> tuple[str, StoreItem]:
        value = with_values(call, [entry])[0].value if body.include_values else None
        item = records.show_item(call, entry.head, value, -position.score or None)
        return cursor_for(position), withholding.served(call, marks, entry.head.record, item)

    page = paging.fill(map(show, ranked, entries), body.limit)
    if body.refresh_ttl:
        renewed = operations.refreshed(call, [entry.head for entry in entries[: len(page.items)]])
        for item, stored in zip(page.items, renewed, strict=True):
            item.expires_at = records.show_item(call, stored, None).expires_at
    return StoreResults(items=page.items, next=page.next, degraded=degraded)


def _shown_namespaces(call: Call, marks: Marks, items: Items, prefix: Sequence[str]) -> set[tuple[str, ...]]:
    """A label that is withheld shows again once an item has been written under it since."""
    times = items.column("updated_at").tolist()
    latest = {labels: at for at, labels in sorted(zip(times, items.column("namespace"), strict=True))}
    shown = set()
    for labels, at in latest.items():
        name, cut = tuple(jsontext.loads(labels)), marks.cutter(call, at, call.caller.agent)
        if all(shows_name(label, cut) for label in name[len(prefix) :]):
            shown.add(name)
    return shown


def list_store_namespaces(call: Call, body: NamespaceSearch) -> Listing[StoreNamespace]:
    """List the namespaces that hold an item, sorted. In `prefix` and `suffix`, null stands for any label."""
    marks = read_ahead(call.backend.table, read_marks, call)
    fixed = [label for label in takewhile(bool, body.prefix) if label]
    items = living_items(call, records.readable_area(call), fixed)
    held = _shown_namespaces(call, marks.result(), items, fixed)
    matching = (name for name in held if starts_like(name, body.prefix) and starts_like(name[::-1], body.suffix[::-1]))
    names = sorted({name[: body.max_depth] for name in matching})
    if body.cursor is not None:
        after = position_in(body.cursor, tuple[str, ...])
        names = [name for name in names if name > after]
    return paging.fill(((cursor_for(name), StoreNamespace(namespace=list(name))) for name in names), body.limit)
