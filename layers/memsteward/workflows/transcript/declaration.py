"""What the transcript adds to an export."""

from memsteward.features.sessions.records import SessionHead
from memsteward.features.sessions.scratch import NoteRecord
from memsteward.kernel.registry import Feature
from memsteward.workflows.transcript import notes, sessions

FEATURE = Feature(
    export_after={SessionHead.KIND: sessions.export_session, NoteRecord.KIND: notes.export_note},
)
