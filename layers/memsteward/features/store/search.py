"""Searching the items under a namespace prefix, and listing namespaces."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from memsteward import jsontext
from memsteward.domain.analysis import counted_terms
from memsteward.domain.memory_ranking import bm25
from memsteward.domain.value_matching import starts_like, value_filter, words_in
from memsteward.features.store import operations, records
from memsteward.features.store.records import ItemRecord
from memsteward.kernel import paging
from memsteward.kernel.call import Call
from memsteward.kernel.paging import cursor_for, position_in
from memsteward.kernel.records import Stored, payloads, ref_of, scan, value_of
from memsteward.kernel.resources import alive
from memsteward.models.common import Listing
from memsteward.models.store import SEARCH_TEXT_CHARACTERS, NamespaceSearch, StoreItem, StoreNamespace, StoreSearch


class _Position(NamedTuple):
    """Negated, so that the best and the latest sort first."""

    score: float
    updated_at: float
    ref: str


class _Found(NamedTuple):
    stored: Stored[ItemRecord]
    score: float = 0

    @property
    def position(self) -> _Position:
        return _Position(-self.score, -self.stored.record.updated_at, ref_of(self.stored.key).rpartition("_")[2])


def _living(call: Call, prefix: Sequence[str]) -> list[Stored[ItemRecord]]:
    area = records.readable_area(call)
    found = scan(call.table, ItemRecord, records.under(call, area, prefix)) if area else ()
    return [stored for stored in found if alive(call, stored) and starts_like(stored.record.namespace, prefix)]


def _terms_of(record: ItemRecord, value: Any) -> Counter[str]:
    text = "\n".join(words_in([record.key, value])) if record.search_text is None else record.search_text
    return counted_terms(text[:SEARCH_TEXT_CHARACTERS])


def _matching(call: Call, body: StoreSearch) -> list[_Found]:
    admits = value_filter(body.filter)
    living = _living(call, body.prefix)
    if not (body.filter or body.query):
        return [_Found(stored) for stored in living]
    values = zip(living, map(jsontext.loads, payloads(call.table, living)), strict=True)
    admitted = [(stored, value) for stored, value in values if not body.filter or admits(value)]
    if not body.query:
        return [_Found(stored) for stored, _ in admitted]
    scores = bm25(body.query, [_terms_of(stored.record, value) for stored, value in admitted])
    best = max(scores, default=0) or 1
    scored = (_Found(stored, round(score / best, 9)) for (stored, _), score in zip(admitted, scores, strict=True))
    return [found for found in scored if found.score or body.include_unmatched]


def search_store(call: Call, body: StoreSearch) -> Listing[StoreItem]:
    """List the items under a namespace prefix: the best matches of `query` first, then the latest written.

    `filter` applies to the fields of the value. `offset` counts on the first page only.
    """
    ranked = sorted(_matching(call, body), key=lambda found: found.position)
    if body.cursor is None:
        ranked = ranked[body.offset :]
    else:
        after = position_in(body.cursor, _Position)
        ranked = [found for found in ranked if found.position > after]

    def show(found: _Found) -> StoreItem:
        value = value_of(call.table, found.stored) if body.include_values else None
        return records.show_item(call, found.stored, value, found.score or None)

    page = paging.fill(((cursor_for(found.position), show(found)) for found in ranked), body.limit)
    if body.refresh_ttl:
        renewed = operations.refreshed(call, [found.stored for found in ranked[: len(page.items)]])
        for item, stored in zip(page.items, renewed, strict=True):
            item.expires_at = records.show_item(call, stored, None).expires_at
    return page


def list_store_namespaces(call: Call, body: NamespaceSearch) -> Listing[StoreNamespace]:
    """List the namespaces that hold an item, sorted. In `prefix` and `suffix`, null stands for any label."""
    fixed = [label for label in takewhile(bool, body.prefix) if label]
    held = {tuple(stored.record.namespace) for stored in _living(call, fixed)}
    matching = (name for name in held if starts_like(name, body.prefix) and starts_like(name[::-1], body.suffix[::-1]))
    names = sorted({name[: body.max_depth] for name in matching})
    if body.cursor is not None:
        after = position_in(body.cursor, tuple[str, ...])
        names = [name for name in names if name > after]
    return paging.fill(((cursor_for(name), StoreNamespace(namespace=list(name))) for name in names), body.limit)
