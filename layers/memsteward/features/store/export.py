"""Items in an export, and back from one."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from memsteward.features.store import operations, records
from memsteward.features.store.records import ItemRecord
from memsteward.kernel.call import Call
from memsteward.kernel.portability import EXPIRED, compared, under_consent
from memsteward.kernel.records import Stored, changed, load, value_of
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Transaction
from memsteward.models.common import Seq, Time, as_time, validated
from memsteward.models.privacy import ExportRecord
from memsteward.models.store import StoreItemInput


class _ExportedItem(StoreItemInput, extra="ignore"):
    version: Seq
    created_at: Time
    updated_at: Time
    expires_at: Time | None
    carried: dict[str, Time] = Field(default_factory=dict)


def export_item(call: Call, stored: Stored[ItemRecord]) -> Iterator[ExportRecord]:
    if under_consent(call, "memories", stored.key) and alive(call, stored):
        item = records.show_item(call, stored, value_of(call.table, stored))
        data = item.model_dump(exclude={"etag", "score", "size", "withheld"})
        if stored.record.carried:
            data["carried"] = {digest: as_time(at) for digest, at in stored.record.carried.items()}
        yield ExportRecord(type="store_item", data=data)


def import_item(transaction: Transaction, data: dict[str, Any]) -> str | None:
    call = transaction.call
    exported = validated(_ExportedItem, data)
    payload = operations.checked_value(call, exported)
    times = {"created_at": exported.created_at.timestamp(), "updated_at": exported.updated_at.timestamp()}
    carried = {digest: at.timestamp() for digest, at in exported.carried.items()}
    area = records.writable_area(call)
    record = changed(operations.new_record(call, exported), **times, version=exported.version, carried=carried)
    if exported.expires_at:
        seconds = exported.ttl_seconds or 1
        life = record.life._replace(renewed_at=exported.expires_at.timestamp() - seconds, seconds=seconds)
        record = changed(record, life=life)
    if record.expires_at(call.tenant) <= call.now:
        return EXPIRED
    key = records.item_key(call, area, exported)
    if here := alive(call, old := load(call.table, ItemRecord, key)):
        return compared(call, here, payload)
    records.save(transaction, key, old, record, payload)
    return None
