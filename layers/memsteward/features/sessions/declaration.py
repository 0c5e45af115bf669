"""What sessions store."""

from memsteward.features.sessions import export, jobs, learning, origins, records, scratch
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    kinds=[
        Kind(records.SessionHead, expire=learning.visit),
        Kind(records.SessionDetails),
        Kind(origins.SessionOrigin),
        Kind(records.TurnRecord, export=export.export_turn),
        Kind(records.SummaryRecord),
        Kind(records.SummaryPart),
        Kind(scratch.NoteRecord, expire=jobs.expire_note),
        Kind(scratch.DropOutdatedNotes, run=jobs.remove_outdated_notes),
    ],
    batch_importers={"turn": export.import_turns},
    importers={
        "session": export.import_session,
        "summary": export.import_summary,
        "scratch_note": export.import_note,
    },
)
