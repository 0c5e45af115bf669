"""Writing, reading and deleting one item."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from memsteward import jsontext, limits
from memsteward.domain.items import Key
from memsteward.domain.sequences import batched
from memsteward.errors import NotFoundError
from memsteward.features.claims.marks import read_marks
from memsteward.features.store import records, withholding, write_back
from memsteward.features.store.records import ItemRecord
from memsteward.kernel import deletions, guards
from memsteward.kernel.background import read_ahead
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, load, random_id, value_of
from memsteward.kernel.resources import alive, etag_of
from memsteward.kernel.transaction import Transaction, no_answer, replay_fields, transact
from memsteward.models.store import StoreAddress, StoreItem, StoreItemInput, StoreLookup


def _require(call: Call, address: StoreAddress) -> Stored[ItemRecord]:
    area = records.readable_area(call)
    if area and (stored := alive(call, load(call.table, ItemRecord, records.item_key(call, area, address)))):
        return stored
    raise NotFoundError("There is no such item; it may have expired.")


def refreshed(call: Call, items: Sequence[Stored[ItemRecord]]) -> list[Stored[ItemRecord]]:
    """Start each item's lifetime again. That makes no new version, and yields to any other write."""

    def renew(record: ItemRecord) -> ItemRecord:
        return changed(record, life=call.life(None, record.ttl_seconds))

    expiring = [stored for stored in items if stored.record.ttl_seconds]
    renewed: dict[Key, Stored[ItemRecord]] = {}
    for batch in batched(expiring, records.ITEMS_PER_TRANSACTION):
        renewed |= transact(call, "user", partial(records.amend, items=batch, change=renew))
    return [renewed.get(stored.key, stored) for stored in items]


def checked_value(call: Call, body: StoreItemInput) -> bytes:
    payload = jsontext.bounded(body.value, limits.VALUE_BYTES, "value")
    guards.refuse_credentials(call, body.namespace, {body.key: body.value}, body.search_text)
    return payload


def new_record(call: Call, body: StoreItemInput) -> ItemRecord:
    return ItemRecord(
        **body.model_dump(include={"namespace", "key", "search_text", "ttl_seconds"}),
        agent=call.caller.agent,
        incarnation=random_id(),
        life=call.life(None, body.ttl_seconds),
        created_at=call.now,
        updated_at=call.now,
    )


def get_store_item(call: Call, body: StoreLookup) -> StoreItem:
    """Read an item, without what the user has had forgotten. With `refresh_ttl`, its lifetime starts again."""
    marks = read_ahead(call.backend.table, read_marks, call)
    stored = _require(call, body)
    value = value_of(call.table, stored)
    item = records.show_item(call, refreshed(call, [stored])[0] if body.refresh_ttl else stored, value)
    return withholding.served(call, marks.result(), stored.record, item)


def put_store_item(call: Call, body: StoreItemInput) -> StoreItem:
    """Write an item for the user, who must have consented to memories.

    Namespaces often hold user ids, so the store's addresses travel in the body, and its reads are POSTs. Items are
    deleted when the consent is withdrawn, and never enter a context. Each named agent has a store of its own.

    If an item is read and written back, what was withheld of it stays in it, withheld as before.
    """
    payload = checked_value(call, body)

    def plan(transaction: Transaction) -> StoreItem:
        key = records.item_key(call, records.writable_area(call), body)
        old = load(call.table, ItemRecord, key)
        current = alive(call, old)
        call.conditions.check(etag_of(current))
        record, whole = new_record(call, body), payload
        if current:
            kept = current.record.model_dump(include={"incarnation", "created_at"})
            record = changed(record, **kept, version=current.record.version + 1)
            record, whole = write_back.completed(call, current, record, body.value, payload)
        answer = records.show_item(call, records.save(transaction, key, old, record, whole), body.value)
        answer.search_text = body.search_text
        transaction.result = replay_fields(answer, "created_at", "size")
        return answer

    def replay(first: dict[str, Any]) -> StoreItem:
        return StoreItem(**first, **dict(body))

    return transact(call, "user", plan, replay)


def delete_store_item(call: Call, body: StoreAddress) -> None:
    """Delete an item."""

    def plan(transaction: Transaction) -> None:
        stored = _require(call, body)
        call.conditions.check(stored.record.etag)
        records.remove(transaction, stored)
        deletions.note(transaction, stored)

    transact(call, "user", plan, no_answer)
