"""What the transcript serves."""

from memsteward.features.sessions.records import SessionHead
from memsteward.features.sessions.scratch import NoteRecord
from memsteward.kernel.registry import Feature
from memsteward.workflows.transcript import notes, screening, sessions, turns

FEATURE = Feature(
    operations=[
        sessions.list_sessions,
        sessions.put_session,
        sessions.patch_session,
        sessions.get_session,
        notes.list_scratch,
        turns.list_turns,
        turns.list_episode_turns,
        screening.screen_history,
    ],
    export_after={SessionHead.KIND: sessions.export_session, NoteRecord.KIND: notes.export_note},
)
