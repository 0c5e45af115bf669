"""What sessions serve and store."""

from memsteward.features.sessions import (
    export,
    exported_marks,
    jobs,
    learning,
    marking,
    operations,
    origins,
    records,
    scratch,
    summaries,
    turns,
)
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    operations=[
        operations.list_sessions,
        operations.put_session,
        operations.patch_session,
        operations.get_session,
        turns.append_turns,
        turns.list_turns,
        summaries.get_summary,
        summaries.put_summary,
        summaries.regenerate_summary,
        scratch.list_scratch,
        scratch.put_scratch,
        scratch.get_scratch,
        scratch.delete_scratch,
    ],
    kinds=[
        Kind(records.SessionHead, expire=learning.visit, export=export.export_session),
        Kind(records.SessionDetails),
        Kind(origins.SessionOrigin),
        Kind(records.TurnRecord, export=export.export_turn),
        Kind(records.SummaryRecord, export=export.export_summary),
        Kind(scratch.NoteRecord, expire=jobs.expire_note, export=export.export_note),
        Kind(summaries.Summarise, run=jobs.summarise),
        Kind(marking.ReviewSummaries, run=marking.review_summaries),
        Kind(scratch.DropOutdatedNotes, run=jobs.remove_outdated_notes),
    ],
    batch_importers={"turn": export.import_turns},
    importers={
        "session": export.import_session,
        "mark": exported_marks.import_mark,
        "summary": export.import_summary,
        "scratch_note": export.import_note,
    },
)
