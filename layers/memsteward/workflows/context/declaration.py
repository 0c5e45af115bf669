"""What contexts serve and store."""

from memsteward.features.sessions.records import MemoriesUsed
from memsteward.kernel.portability import not_portable
from memsteward.kernel.registry import Feature, Kind
from memsteward.workflows.context import operations, replies, usage

FEATURE = Feature(
    operations=[operations.context, replies.list_reply_sources],
    kinds=[
        Kind(MemoriesUsed, show=usage.resolve_used),
        Kind(replies.ReplyNote, export=replies.export_note),
    ],
    importers={"reply_sources": not_portable},
)
