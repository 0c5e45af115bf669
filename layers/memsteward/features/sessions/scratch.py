"""The scratchpad: working notes that end with their TTL, their anchor or their run."""

from collections.abc import Callable

from memsteward import jsontext, limits
from memsteward.domain.items import Key
from memsteward.errors import AnchorChangedError, NotFoundError
from memsteward.features.sessions import records
from memsteward.features.sessions.records import Head, SessionDetails
from memsteward.kernel import deletions, guards, paging
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Stored, changed, load, random_id, value_of
from memsteward.kernel.resources import Resource, alive, etag_of, parts
from memsteward.kernel.transaction import Job, Transaction, no_answer, replay_fields, transact
from memsteward.models.common import Listing, as_time
from memsteward.models.sessions import Note, ScratchInput


class NoteRecord(Resource):
    KIND = "note"
    COUNTED_AS = "scratch_notes"
    LIFETIME = "scratch_seconds"

    key: str
    depends_on: dict[str, str]
    anchor_marks: dict[str, str]


class DropOutdatedNotes(Job):
    KIND = "drop_notes"

    details: str


def notes_area(head: Head) -> Area:
    return parts(head).within("scratch", str(head.record.scratch_epoch))


def _chunks_area(head: Head) -> Area:
    return parts(head).within("chunk", "scratch", str(head.record.scratch_epoch))


def note_key(call: Call, head: Head, key: str) -> Key:
    return notes_area(head).key(call.tenant.ref("note", key))


def details_of(call: Call, head: Head) -> SessionDetails:
    stored = load(call.table, SessionDetails, records.details_key(head))
    return stored.record if stored else SessionDetails()


def is_current(call: Call, note: Stored[NoteRecord], details: SessionDetails) -> bool:
    return bool(alive(call, note)) and note.record.anchor_marks.items() <= details.anchor_marks.items()


def show_note(call: Call, head: Head, note: NoteRecord, value: object) -> Note:
    return Note(
        key=note.key,
        value=value,
        depends_on=note.depends_on,
        version=note.version,
        etag=note.etag,
        updated_at=as_time(note.life.renewed_at),
        expires_at=as_time(min(note.expires_at(call.tenant), head.record.expires_at(call.tenant))),
    )


def _require(call: Call, head: Head, key: str) -> Stored[NoteRecord]:
    note = load(call.table, NoteRecord, note_key(call, head, key))
    if note and is_current(call, note, details_of(call, head)):
        return note
    raise NotFoundError("There is no such note; it may have expired, or its anchor changed.")


def get_scratch(call: Call, session_id: str, key: str) -> Note:
    """Read a note."""
    head = records.require_session(call, session_id)
    note = _require(call, head, key)
    return show_note(call, head, note.record, value_of(call.table, note))


def page_of_notes(
    call: Call, head: Head, limit: int, cursor: str | None, served: Callable[[NoteRecord, Note], Note | None]
) -> Listing[Note]:
    details = details_of(call, head)

    def show(note: Stored[NoteRecord]) -> Note | None:
        if not is_current(call, note, details):
            return None
        return served(note.record, show_note(call, head, note.record, value_of(call.table, note)))

    return paging.listing(call.table, NoteRecord, notes_area(head).everything, show, limit, cursor)


def save_note(
    transaction: Transaction, head: Head, note: NoteRecord, payload: bytes, old: Stored[NoteRecord] | None
) -> None:
    key, due = note_key(transaction.call, head, note.key), note.expires_at(transaction.call.tenant)
    transaction.put(key, note, payload, replaces=old, due=due, ttl=head.record.native_ttl, chunks_in=_chunks_area(head))


def put_scratch(call: Call, session_id: str, key: str, body: ScratchInput) -> Note:
    """Write a note, creating the session if need be. `depends_on` holds the anchors as the writer saw them."""
    payload = jsontext.bounded(body.value, limits.VALUE_BYTES, "value")
    guards.refuse_credentials(call, {key: body.value})

    def plan(transaction: Transaction) -> Note:
        stored, living = records.open_session(transaction, session_id)
        details = details_of(call, living) if living else SessionDetails()
        if not body.depends_on.items() <= details.anchors.items():
            raise AnchorChangedError("An anchor in depends_on is not the session's. Read the session again.")
        record = living.record if living else changed(records.new_session(call, session_id), version=1)
        head = records.save_session(transaction, stored, changed(record, has_writings=True))
        old = load(call.table, NoteRecord, note_key(call, head, key))
        current = old if old and is_current(call, old, details) else None
        call.conditions.check(etag_of(current))
        note = NoteRecord(
            key=key,
            depends_on=body.depends_on,
            anchor_marks={name: details.anchor_marks[name] for name in body.depends_on},
            incarnation=current.record.incarnation if current else random_id(),
            version=current.record.version + 1 if current else 1,
            life=call.life(NoteRecord.LIFETIME, body.ttl_seconds),
        )
        save_note(transaction, head, note, payload, old)
        answer = show_note(call, head, note, body.value)
        transaction.result = replay_fields(answer)
        return answer

    return transact(
        call, "user", plan, lambda first: Note(**first, key=key, value=body.value, depends_on=body.depends_on)
    )


def delete_scratch(call: Call, session_id: str, key: str) -> None:
    """Delete a note."""

    def plan(transaction: Transaction) -> None:
        note = _require(call, records.require_session(call, session_id), key)
        call.conditions.check(note.record.etag)
        transaction.delete(note)
        deletions.note(transaction, note)

    transact(call, "user", plan, no_answer)


def _begin_epoch(transaction: Transaction, head: Head, epoch: int) -> records.SessionHead:
    transaction.purge(notes_area(head))
    transaction.purge(_chunks_area(head))
    return changed(head.record, scratch_epoch=epoch)


def clear_scratch(transaction: Transaction, head: Head) -> None:
    epoch = head.record.scratch_epoch + 1
    records.save_session(transaction, head, _begin_epoch(transaction, head, epoch))
    if head.record.has_writings:
        deletions.note(transaction, head, "scratch_cleared", state=epoch)


def clear_again(transaction: Transaction, head: Head, noted: deletions.Deletion) -> None:
    """Repeat a clearing on restored data."""
    if head.record.scratch_epoch < noted.state:
        transaction.update(head, _begin_epoch(transaction, head, noted.state))


def drop_outdated_notes(transaction: Transaction, head: Head) -> None:
    """Reads hide such notes already; this removes them."""
    transaction.enqueue(DropOutdatedNotes(details=records.details_key(head).sort), head.record.incarnation)
