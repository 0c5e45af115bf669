"""Saving and deleting checkpoints and their writes."""

import base64
from collections.abc import Iterator, Sequence
from itertools import islice

from memsteward.errors import ConflictError
from memsteward.features.checkpoints import blobs, order, records
from memsteward.features.checkpoints.records import Addressed, CheckpointBody, CheckpointEntry, Latest, WriteRecord
from memsteward.features.sessions.records import Head, SessionHead, find_session, save_session
from memsteward.kernel import deletions
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, decode_optional, items_in, json_field, load, load_many, scan
from memsteward.kernel.transaction import Transaction, earlier_result, no_answer, transact
from memsteward.models.checkpoints import CheckpointAddress, CheckpointDeletion, CheckpointInput, CheckpointWriteInput

# With the pointers of 25 namespaces and the bookkeeping, this stays within one transaction.
_DELETES_PER_TRANSACTION = 60
# Keeps the job that collects them within one item.
_BLOBS_PER_TRANSACTION = 5000
_ADDRESSED = {"framework", "namespace", "id", "blobs"}


def _require_blobs(call: Call, head: Head, body: CheckpointWriteInput) -> None:
    if not blobs.all_present(call, head, body.blobs):
        raise ConflictError("The session lacks a blob named in `blobs`. Upload them and retry.")


def save_checkpoint(transaction: Transaction, head: Head, body: CheckpointInput, updated_at: float) -> None:
    call, ttl = transaction.call, head.record.native_ttl
    body_key, entry_key = records.body_key(call, head, body), records.entry_key(call, head, body)
    latest_key = records.latest_key(call, head, body.framework, body.namespace)
    found = call.table.get_many([body_key, entry_key, latest_key])
    old, latest = decode_optional(CheckpointBody, found.get(body_key)), decode_optional(Latest, found.get(latest_key))

    fields = body.model_dump(include={*_ADDRESSED, "parent_id"})
    fields |= {"metadata": json_field(body.metadata), "updated_at": updated_at}
    transaction.put(body_key, CheckpointBody(**fields), base64.b64decode(body.data), replaces=old, ttl=ttl)
    old_entry = decode_optional(CheckpointEntry, found.get(entry_key))
    earlier = old_entry.record.earlier if old_entry else ()
    if old_entry is None:
        pointer = order.after_adding(latest.record if latest else None, body)
        earlier = pointer.earlier if pointer.id == body.id else ()
        transaction.put(latest_key, pointer, replaces=latest, ttl=ttl)
    transaction.put(entry_key, CheckpointEntry(**fields, earlier=earlier), replaces=old_entry, ttl=ttl)
    if old:
        blobs.release(transaction, head, set(old.record.blobs) - set(body.blobs))


def put_checkpoint(call: Call, session_id: str, body: CheckpointInput) -> None:
    """Save or replace a checkpoint, renewing the session or creating it."""

    def plan(transaction: Transaction) -> None:
        head = records.renewed_session(transaction, session_id)
        _require_blobs(call, head, body)
        save_checkpoint(transaction, head, body, call.now)

    transact(call, "user", plan, no_answer)


def save_write(transaction: Transaction, head: Head, body: CheckpointWriteInput, seq: int) -> None:
    key = records.writes_area(transaction.call, head, body).key(records.write_name(seq))
    record = WriteRecord(**body.model_dump(include=_ADDRESSED), seq=seq)
    transaction.put(key, record, base64.b64decode(body.data), ttl=head.record.native_ttl)


def append_checkpoint_write(call: Call, session_id: str, body: CheckpointWriteInput) -> None:
    """Record work done since a checkpoint. The checkpoint itself may arrive later."""

    def plan(transaction: Transaction) -> None:
        head = records.renewed_session(transaction, session_id)
        _require_blobs(call, head, body)
        earlier = scan(
            call.table, WriteRecord, records.writes_area(call, head, body).everything, size=1, descending=True
        )
        save_write(transaction, head, body, next((last.record.seq for last in earlier), 0) + 1)

    transact(call, "user", plan, no_answer)


def _bodies_and_writes(call: Call, head: Head, addresses: Sequence[CheckpointAddress]) -> Iterator[Stored[Addressed]]:
    named = 0
    for address in addresses:
        for item in items_in(
            call.table, records.body_area(call, head, address).everything, size=_DELETES_PER_TRANSACTION
        ):
            yield (stored := records.decode_body(item))
            if (named := named + len(stored.record.blobs)) > _BLOBS_PER_TRANSACTION:
                return


def _move_latest(transaction: Transaction, head: Head, framework: str, namespace: str, deleted: set[str]) -> None:
    call = transaction.call
    latest = load(call.table, Latest, records.latest_key(call, head, framework, namespace))
    if latest and latest.record.id in deleted:
        entries = scan(call.table, CheckpointEntry, records.entries_area(call, head, framework, namespace).everything)
        remaining = (entry.record for entry in entries if entry.record.id not in deleted)
        if greatest := max(remaining, key=lambda entry: entry.id, default=None):
            transaction.update(latest, changed(latest.record, id=greatest.id, earlier=greatest.earlier))
        else:
            transaction.delete(latest)


def _delete_some(transaction: Transaction, head: Head, addresses: Sequence[CheckpointAddress]) -> bool:
    """False once nothing is left. Entries go first, so no list shows a checkpoint that is partly gone."""
    call = transaction.call
    keys = [records.entry_key(call, head, address) for address in addresses]
    entries = load_many(call.table, CheckpointEntry, keys).values()
    rest = list(islice(_bodies_and_writes(call, head, addresses), _DELETES_PER_TRANSACTION - len(entries)))
    if not (entries or rest):
        return False
    for stored in [*entries, *rest]:
        transaction.delete(stored)
    for namespace in {entry.record.namespace for entry in entries}:
        deleted = {entry.record.id for entry in entries if entry.record.namespace == namespace}
        _move_latest(transaction, head, addresses[0].framework, namespace, deleted)
    blobs.release(transaction, head, (digest for stored in rest for digest in stored.record.blobs))
    return True


def delete_checkpoints(call: Call, session_id: str, body: CheckpointDeletion) -> None:
    """Delete checkpoints with their writes, and the blobs that nothing else names. Absent ones are passed over."""
    if earlier_result(call, "user") is not None:
        return
    names = dict.fromkeys((name.namespace, name.id) for name in body.checkpoints)
    addresses = [CheckpointAddress(framework=body.framework, namespace=space, id=name) for space, name in names]

    def plan(transaction: Transaction) -> bool:
        head = find_session(call, session_id)
        call.conditions.check(head.record.etag if head else None)
        if head is None or not _delete_some(transaction, head, addresses):
            return False
        save_session(transaction, head, head.record)
        refs = [records.checkpoint_ref(call, address) for address in addresses]
        deletions.note(transaction, head, "checkpoints_deleted", refs=refs)
        return True

    while transact(call, "user", plan):
        pass
    # Only a finished deletion may answer for its repeats.
    transact(call, "user", lambda _: None, no_answer)


def delete_checkpoints_again(call: Call, noted: deletions.Deletion) -> None:
    """Repeat a delete on restored data. A checkpoint that has been saved again since stays."""

    def plan(transaction: Transaction) -> bool:
        head = load(call.table, SessionHead, noted.target)
        if head is None or head.record.incarnation != noted.incarnation:
            return False
        areas = (records.all_bodies(head).within(ref) for ref in noted.details["refs"])
        firsts = (item for area in areas for item in call.table.query(area.everything, limit=1).items)
        found = (records.decode_body(item).record for item in firsts)
        older = [each.address for each in found if not isinstance(each, CheckpointBody) or each.updated_at <= noted.at]
        if older:
            records.hold_session(transaction, head)
        return bool(older) and _delete_some(transaction, head, older)

    while transact(call, "user", plan):
        pass
