"""What contexts store."""

from memsteward.features.sessions import upgrade
from memsteward.features.sessions.drawn_on import DrawnOnRecord
from memsteward.kernel.portability import not_portable
from memsteward.kernel.registry import Feature, Kind
from memsteward.workflows.context import replies

FEATURE = Feature(
    kinds=[
        Kind(DrawnOnRecord, export=replies.export_record),
        Kind(upgrade.PartNote, export=replies.export_note),
        Kind(upgrade.UsedList),
    ],
    importers={"reply_sources": not_portable},
)
