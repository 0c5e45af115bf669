"""A session's notes, as they were written, as a model may see them, and in an export."""

from collections.abc import Iterator

from memsteward.features.claims.marks import read_marks
from memsteward.features.sessions import records, scratch
from memsteward.features.sessions.origins import exported_part
from memsteward.features.sessions.scratch import NoteRecord
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, value_of
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing
from memsteward.models.privacy import ExportRecord
from memsteward.models.sessions import Note


def list_scratch(
    call: Call, session_id: str, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None, for_model: bool = False
) -> Listing[Note]:
    """List a session's notes. With `for_model`, they come without what is withheld."""
    head = records.require_session(call, session_id)
    marks = read_marks(call) if for_model else None

    def served(record: NoteRecord, note: Note) -> Note | None:
        if marks is None:
            return note
        if not marks.shows_note(call, head, record):
            return None
        return note.model_copy(update={"value": marks.note_value(call, head, record, note.value)})

    return scratch.page_of_notes(call, head, limit, cursor, served)


def export_note(call: Call, note: Stored[NoteRecord]) -> Iterator[ExportRecord]:
    head = records.session_of(call, note.key)
    if head is None or not note.key.sort.startswith(scratch.notes_area(head).prefix):
        return
    if scratch.is_current(call, note, scratch.details_of(call, head)):
        value = value_of(call.table, note)
        data = scratch.show_note(call, head, note.record, value).model_dump(exclude={"etag"})
        yield exported_part(call, head, "scratch_note", data)
