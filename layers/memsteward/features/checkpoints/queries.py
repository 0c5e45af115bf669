"""Reading checkpoints. The latest takes the same three reads however many came before it."""

from collections.abc import Iterator

from memsteward import jsontext, limits
from memsteward.errors import NotFoundError, UnavailableError
from memsteward.features.checkpoints import order, records
from memsteward.features.checkpoints.records import CheckpointBody, CheckpointFields, Latest, WriteRecord
from memsteward.features.sessions.records import Head, require_session
from memsteward.kernel import paging
from memsteward.kernel.call import Call
from memsteward.kernel.paging import cursor_for, position_in
from memsteward.kernel.records import Stored, decode, items_in, load
from memsteward.models.checkpoints import (
    Checkpoint,
    CheckpointAddress,
    CheckpointLookup,
    CheckpointSearch,
    CheckpointWrite,
    CheckpointWriteSearch,
)
from memsteward.models.common import Listing, as_time

# What the writes may add to a checkpoint, so that both together fit an answer.
_WRITES_BYTES = 2 * limits.MB
_WRITE_ENVELOPE_BYTES = 50


def show_checkpoint(record: CheckpointFields, data: str | None = None) -> Checkpoint:
    return Checkpoint(
        **record.model_dump(include={"framework", "namespace", "id", "parent_id", "blobs"}),
        metadata=jsontext.loads(record.metadata),
        updated_at=as_time(record.updated_at),
        data=data,
    )


def show_write(call: Call, stored: Stored[WriteRecord]) -> CheckpointWrite:
    return CheckpointWrite(seq=stored.record.seq, blobs=stored.record.blobs, data=records.data_of(call, stored))


def _read(call: Call, head: Head, address: CheckpointAddress) -> Checkpoint | None:
    items = items_in(call.table, records.body_area(call, head, address).everything)
    if (first := next(items, None)) is None or first.kind != CheckpointBody.KIND:
        return None
    body = decode(CheckpointBody, first)
    checkpoint, room = show_checkpoint(body.record, records.data_of(call, body)), _WRITES_BYTES
    for item in items:
        write = decode(WriteRecord, item)
        room -= write.payload_size + len(item.fields) + _WRITE_ENVELOPE_BYTES
        if room < 0:
            checkpoint.writes_next = records.write_name(write.record.seq - 1)
            break
        checkpoint.writes.append(show_write(call, write))
    return checkpoint


def get_checkpoint(call: Call, session_id: str, body: CheckpointLookup) -> Checkpoint:
    """Read a checkpoint with its writes; without `id`, the one with the greatest id in the namespace."""
    head, wanted = require_session(call, session_id), body.id
    if wanted is None:
        latest = load(call.table, Latest, records.latest_key(call, head, body.framework, body.namespace))
        wanted = latest.record.id if latest else None
    if wanted is not None:
        address = CheckpointAddress(framework=body.framework, namespace=body.namespace, id=wanted)
        if checkpoint := _read(call, head, address):
            return checkpoint
        if body.id is None:
            # "Not found" would make the caller start afresh, though an earlier checkpoint may stand.
            raise UnavailableError("The latest checkpoint was deleted while it was being read. Try again.")
    raise NotFoundError("The session has no such checkpoint.")


def list_checkpoints(call: Call, session_id: str, body: CheckpointSearch) -> Listing[Checkpoint]:
    """List checkpoints, greatest id first; with `before`, only those with a smaller id.

    The first page takes the same reads at any length of the history. A later page reads one small entry for each
    checkpoint, and so does the first if ids arrived out of order or the list spans more than 8 namespaces.
    """
    head = require_session(call, session_id)
    entries = {(entry.id, entry.namespace): entry for entry in order.entries_for(call, head, body)}
    positions = [position for position in entries if body.before is None or position[0] < body.before]
    if body.cursor is not None:
        last = position_in(body.cursor, tuple[str, str])
        positions = [position for position in positions if position < last]

    def shown() -> Iterator[tuple[str, Checkpoint]]:
        for position in sorted(positions, reverse=True):
            entry = entries[position]
            checkpoint = _read(call, head, entry.address) if body.include_data else show_checkpoint(entry)
            if checkpoint:
                yield cursor_for(position), checkpoint

    page = paging.fill(shown(), body.limit)
    if page.next is None and page.items and len(positions) > body.limit:
        # A checkpoint was deleted while the page was read, and only the first few were looked up.
        page.next = cursor_for((page.items[-1].id, page.items[-1].namespace))
    return page


def list_checkpoint_writes(call: Call, session_id: str, body: CheckpointWriteSearch) -> Listing[CheckpointWrite]:
    """List a checkpoint's writes, oldest first."""
    span = records.writes_area(call, require_session(call, session_id), body).everything
    return paging.listing(call.table, WriteRecord, span, lambda s: show_write(call, s), body.limit, body.cursor)
