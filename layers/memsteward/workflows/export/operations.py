"""The export: a walk of the user's partition, in which each kind of item speaks for itself."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Annotated, Any, TypeVar, cast

from pydantic import Field

from memsteward.domain import readable_export
from memsteward.domain.items import Item, Range
from memsteward.features.access.export import exported_consent
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel import audit, paging, registry
from memsteward.kernel.agents import Owned
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, items_in, owner_of
from memsteward.models.common import Limit, Listing
from memsteward.models.privacy import ExportRecord, PagePiece
from memsteward.ports import Table

DEFAULT_RECORDS = 500
# A long stretch with nothing to show ends the page early, so that the request does not time out.
PAGE_SECONDS = 15
T = TypeVar("T")
Show = Callable[[Iterator[ExportRecord], bool], Iterator[T]]
# A cursor holds the place of an item, which ends in its sort key, and then how many of its entries were taken.
SortKey = Annotated[str, Field(pattern="^[!-~]*$", max_length=1024)]
Taken = Annotated[int, Field(ge=0, lt=10**9)]
Place = tuple[str, ...]


def page_of(items: Iterable[tuple[Place, Iterable[T]]], start: Place, skipped: int, limit: int) -> Listing[T]:
    """A page of the entries of some items, without the first `skipped` of the item at `start`."""

    def with_cursors() -> Iterator[tuple[str, T | None]]:
        for place, entries in items:
            taken = skipped if place == start else 0
            for entry in islice(entries, taken, None):
                taken += 1
                yield paging.cursor_for((*place, taken)), entry
            if place != start:
                yield paging.cursor_for((*place, taken)), None

    return paging.fill(with_cursors(), limit, PAGE_SECONDS)


class _ReadOnce:
    """A table that reads each item once, since every part asks for its head."""

    def __init__(self, table: Table) -> None:
        self._table, self.get = table, cache(table.get)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._table, name)


def _as_the_user(call: Call) -> Call:
    """The `privacy` role may read the user's data here, and through no other route."""
    backend = replace(call.backend, table=cast(Table, _ReadOnce(call.table)))
    reader = audit.with_users_rights(replace(call, backend=backend))
    # The walk reads heads by itself, so the view is opened before it. `_ReadOnce` then keeps its catalog.
    ScopeView.of_user(reader)
    return reader


def _spans(partition: Area, start: str) -> list[Range]:
    """What is left of the partition from `start` on. Sessions go first, because the rest may cite them."""
    sessions = partition.within("sessions").everything
    low, high = sessions.bounds
    earlier, later = replace(partition.everything, before=low), replace(partition.everything, after=high)
    if not start:
        return [sessions, earlier, later]
    if sessions.holds(start):
        return [replace(sessions, after=start), earlier, later]
    return [replace(earlier, after=start), later] if start < low else [replace(later, after=start)]


def _agent_of(call: Call, item: Item) -> str | None:
    """The agent that an item is private to. A part belongs to whom its head does."""
    head = call.table.get(owner_of(item.key)[0]) if "part#" in item.key.sort else item
    kind = registry.kinds(call.backend).get(head.kind) if head else None
    record = kind.decode(head).record if head and kind and issubclass(kind.record, Owned) else None
    return record.agent if record else None


def _records_of(call: Call, item: Item) -> Iterator[ExportRecord]:
    kind = registry.kinds(call.backend).get(item.kind)
    if kind is None:
        return
    for export_item in registry.exporters(call.backend, kind):
        agent = _agent_of(call, item)
        for record in export_item(call.as_agent(agent), kind.decode(item)):
            yield record.model_copy(update={"data": record.data | {"agent": agent}}) if agent else record


def _by_item(call: Call, sort: str) -> Iterator[tuple[str, Iterator[ExportRecord]]]:
    """The records of each item, from the one at this sort key on. The consent, which is no item, has the empty key."""
    if not sort:
        yield sort, iter(exported_consent(call))
    elif item := call.table.get(call.areas.user_partition.key(sort)):
        yield sort, _records_of(call, item)
    for span in _spans(call.areas.user_partition, sort):
        for item in items_in(call.table, span):
            yield item.key.sort, _records_of(call, item)


def _page(call: Call, limit: int, cursor: str | None, show: Show[T]) -> Listing[T]:
    """`show` turns one item's records into the entries of a page. It is told whether they begin the export."""
    user_ref = call.caller.require_user()
    start, taken = paging.position_in(cursor, tuple[SortKey, Taken]) if cursor else ("", 0)
    # Every page is audited, since a cursor can be made up.
    audit.note_read(call, "export.continued" if cursor else "export", user_ref)
    items = (((sort,), show(records, not sort)) for sort, records in _by_item(_as_the_user(call), start))
    return page_of(items, (start,), taken, limit)


def export(call: Call, limit: Limit = DEFAULT_RECORDS, cursor: str | None = None) -> Listing[ExportRecord]:
    """Everything held about the user. Follow `next` until it is null; a page before that can be empty.

    Expired, deleted and withdrawn data is left out, as are vectors and search terms. It is not a snapshot, so it may
    or may not include what is written while it runs. Each page is noted in the audit trail.

    Being named in a document does not open it. The roles `privacy` and `maintainer` get every version that names the
    user. Others get what they could read anyway, and `withheld: true` for the rest. Only a maintainer sees the list
    of subjects.
    """
    return _page(call, limit, cursor, lambda records, _: records)


def export_readable(call: Call, limit: Limit = 1000, cursor: str | None = None) -> Listing[PagePiece]:
    """The export as the pieces of one self-contained HTML page. Follow `next` until it is null."""

    def show(records: Iterator[ExportRecord], is_first: bool) -> Iterator[PagePiece]:
        yield from readable_export.FRAME if is_first else ()
        for record in records:
            yield from readable_export.pieces_of(record)

    return _page(call, limit, cursor, show)
