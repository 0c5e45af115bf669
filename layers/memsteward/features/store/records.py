"""How items are stored: under the grant of `memories` consent, so that withdrawing it takes them along."""

from collections.abc import Sequence
from typing import Any

from memsteward import jsontext, limits
from memsteward.domain.items import Key, Range
from memsteward.errors import LimitExceededError
from memsteward.kernel.agents import Owned, agent_tag
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Record, Stored, load
from memsteward.kernel.resources import Resource, finite
from memsteward.kernel.transaction import Transaction
from memsteward.models.common import as_time, optional_time
from memsteward.models.store import StoreAddress, StoreItem

# A search reads all that lies under its prefix, and these bound that work.
MOST_ITEMS = 10_000
MOST_BYTES = 32 * limits.MB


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


class Usage(Record):
    KIND = "store_usage"

    items: int = 0
    size: int = 0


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


def _size(stored: Stored[ItemRecord] | None) -> int:
    return len(stored.item.fields) + stored.payload_size if stored else 0


def account(transaction: Transaction, key: Key, old: Stored[ItemRecord] | None, new: Stored[ItemRecord] | None) -> None:
    """Keep the user's usage in step with one item's change."""
    usage_key = Area(key.partition, key.sort.rpartition("head#")[0]).key("usage")
    stored = load(transaction.call.table, Usage, usage_key)
    if stored is None and new is None:
        # The area is being purged, and must not get a new record.
        return
    before = stored.record if stored else Usage()
    after = Usage(items=before.items + bool(new) - bool(old), size=max(0, before.size + _size(new) - _size(old)))
    if after.items > MOST_ITEMS or after.size > max(MOST_BYTES, before.size):
        raise LimitExceededError(
            f"A user's store holds at most {MOST_ITEMS} items and {MOST_BYTES} bytes. Delete some."
        )
    transaction.put(usage_key, after, replaces=stored)


def save(
    transaction: Transaction, key: Key, old: Stored[ItemRecord] | None, item: ItemRecord, value: bytes
) -> Stored[ItemRecord]:
    new = transaction.put(key, item, value, replaces=old, due=item.expires_at(transaction.call.tenant))
    account(transaction, key, old, new)
    return new


def remove(transaction: Transaction, stored: Stored[ItemRecord]) -> None:
    transaction.delete(stored)
    account(transaction, stored.key, stored, None)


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
