"""How items are stored: under the grant of `memories` consent, so that withdrawing it takes them along."""

from collections.abc import Callable, Sequence
from typing import Any

from pydantic import Field

from memsteward import jsontext, limits
from memsteward.domain.items import Key, Range
from memsteward.errors import LimitExceededError
from memsteward.kernel.agents import Owned, agent_tag
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import embeds
from memsteward.kernel.records import Area, Stored, area_of_head, load, load_many, ref_of
from memsteward.kernel.resources import Resource, alive, finite
from memsteward.kernel.transaction import Job, Transaction
from memsteward.kernel.witness import Witness, is_large
from memsteward.models.common import as_time, optional_time
from memsteward.models.store import StoreAddress, StoreItem

# A process that filters a store by value keeps all of it, and these bound that.
MOST_ITEMS = 10_000
MOST_BYTES = 32 * limits.MB
# As many of the largest items as fit one transaction.
ITEMS_PER_TRANSACTION = 13


class ItemRecord(Resource, Owned):
    """Its payload is the value. It has no native TTL, which would put the usage out of step."""

    KIND = "store_item"
    COUNTED_AS = "store_items"

    namespace: list[str]
    key: str
    search_text: str | None = None
    ttl_seconds: int | None = None
    created_at: float
    updated_at: float
    # By a text's digest, when it was written, if a later write carried it over with what was withheld of it.
    carried: dict[str, float] = Field(default_factory=dict)
    # Base64 of one byte for each dimension. A write drops it, and a job makes it again.
    vector: str = ""
    vector_model: str | None = None

    @property
    def is_searchable(self) -> bool:
        return self.search_text is None or bool(self.search_text.strip())


class Usage(Witness):
    """Every change to an item rewrites this, so its revision tells a warm process whether its copy is current."""

    KIND = "store_usage"
    NAME = "usage"
    # A process that is further behind loads the store again. This many still fit one read unit.
    EARLIER_HEADS = 36

    items: int = 0
    size: int = 0


class EmbedItems(Job):
    KIND = "embed_store_items"
    MAY_STOP = True

    prefix: str
    # None for every item that lacks a vector.
    ref: str | None = None


def _area_name(call: Call) -> str:
    """Each agent has a store of its own."""
    return f"{agent_tag(call)}store"


def readable_area(call: Call) -> Area | None:
    """None for a user without consent, who has no items."""
    area = call.areas.consented("memories")
    return area.within(_area_name(call)) if area else None


def writable_area(call: Call) -> Area:
    return call.areas.require_consent("memories").within(_area_name(call))


def _path(call: Call, namespace: Sequence[str]) -> str:
    """One short hash for each level, so that a prefix is a range. Readers compare the labels themselves."""
    levels = (jsontext.dumps(namespace[: depth + 1]) for depth in range(len(namespace)))
    return "".join(f"{call.tenant.ref('namespace', level)[:16]}-" for level in levels)


def item_key(call: Call, area: Area, address: StoreAddress) -> Key:
    ref = call.tenant.ref("store_item", jsontext.dumps([address.namespace, address.key]))
    return area.head(f"{_path(call, address.namespace)}_{ref}")


def under(call: Call, area: Area, prefix: Sequence[str]) -> Range:
    return Range("data", area.partition, area.head(_path(call, prefix)).sort)


def usage_key(area: Area) -> Key:
    return area.key(Usage.NAME)


def _size(stored: Stored[ItemRecord] | None) -> int:
    """Without the vector, which the user did not send."""
    if stored is None:
        return 0
    fields = stored.record.model_dump_json(exclude_defaults=True, exclude={"vector", "vector_model"})
    return len(fields.encode()) + stored.payload_size


def _account(transaction: Transaction, area: Area, items: int = 0, size: int = 0) -> None:
    """Add to the store's usage, once in each transaction that changes an item."""
    stored = load(transaction.call.table, Usage, usage_key(area))
    if stored is None and items <= 0 and size <= 0:
        # The area is being purged, and must not get a new record.
        return
    before = stored.record if stored else Usage()
    after = Usage(items=before.items + items, size=max(0, before.size + size))
    if after.items > max(MOST_ITEMS, before.items) or after.size > max(MOST_BYTES, before.size):
        raise LimitExceededError(
            f"A user's store holds at most {MOST_ITEMS} items and {MOST_BYTES} bytes. Delete some."
        )
    transaction.put(usage_key(area), after, replaces=stored)
    if before.index is None and is_large(after.items, after.size):
        transaction.update_index(area, Usage.KIND)


def touch_usage(transaction: Transaction, item: Key) -> None:
    _account(transaction, area_of_head(item))


def ask_for_vectors(transaction: Transaction, area: Area, ref: str | None = None) -> None:
    if embeds(transaction.call.backend):
        name = transaction.call.tenant.ref("store_job", f"{area.prefix}{ref}")
        transaction.enqueue(EmbedItems(prefix=area.prefix, ref=ref), name)


def save(
    transaction: Transaction, key: Key, old: Stored[ItemRecord] | None, item: ItemRecord, value: bytes
) -> Stored[ItemRecord]:
    new = transaction.put(key, item, value, replaces=old, due=item.expires_at(transaction.call.tenant))
    _account(transaction, area_of_head(key), int(old is None), _size(new) - _size(old))
    if item.is_searchable:
        ask_for_vectors(transaction, area_of_head(key), ref_of(key))
    return new


def amend(
    transaction: Transaction, items: Sequence[Stored[ItemRecord]], change: Callable[[ItemRecord], ItemRecord]
) -> dict[Key, Stored[ItemRecord]]:
    """Change items of one store without making a new version. One that was written meanwhile is passed over."""
    call, amended = transaction.call, {}
    found = load_many(call.table, ItemRecord, [stored.key for stored in items])
    for stored in items:
        latest = alive(call, found.get(stored.key))
        if latest and latest.record.etag == stored.record.etag:
            amended[stored.key] = transaction.update(latest, change(latest.record))
    if amended:
        _account(transaction, area_of_head(items[0].key))
    return amended


def remove(transaction: Transaction, stored: Stored[ItemRecord]) -> None:
    transaction.delete(stored)
    _account(transaction, area_of_head(stored.key), -1, -_size(stored))


def show_item(call: Call, stored: Stored[ItemRecord], value: Any, score: float | None = None) -> StoreItem:
    record = stored.record
    return StoreItem(
        **record.model_dump(include={"namespace", "key", "search_text", "version", "ttl_seconds"}),
        value=value,
        size=stored.payload_size,
        etag=record.etag,
        created_at=as_time(record.created_at),
        updated_at=as_time(record.updated_at),
        expires_at=optional_time(finite(record.expires_at(call.tenant))),
        score=score,
    )
