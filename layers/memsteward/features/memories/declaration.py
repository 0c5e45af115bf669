"""What memories store."""

from memsteward.features.claims.inquiry import Inquiry
from memsteward.features.memories import (
    contributions,
    entry,
    export,
    gifts,
    jobs,
    records,
    review_queue,
    scope,
    vectors,
    writings,
)
from memsteward.features.memories.inquiries import finish_inquiry
from memsteward.features.memories.proposal_records import ProposalRecord
from memsteward.kernel.expiry import expire
from memsteward.kernel.portability import not_portable
from memsteward.kernel.projects import RecheckContributions
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    kinds=[
        Kind(records.MemoryHead, expire=jobs.expire_memory, export=export.export_memory),
        Kind(records.PastMemory, export=export.export_version),
        Kind(ProposalRecord, expire=expire, export=export.export_proposal),
        Kind(review_queue.ReviewEntry, expire=review_queue.expire_entry),
        Kind(
            gifts.Contribution,
            expire=contributions.expire_pointer,
            export=contributions.export_contribution,
            erase=contributions.erase_contribution,
        ),
        Kind(RecheckContributions, run=contributions.withdraw_ended),
        Kind(scope.CatalogRecord, index=entry.MemoryEntry),
        Kind(scope.ApplyTombstones, run=jobs.apply_tombstones),
        Kind(Inquiry, run=finish_inquiry),
        Kind(vectors.EmbedMemories, run=vectors.embed_memories),
    ],
    importers={
        "memory": export.import_memory,
        "memory_version": export.import_version,
        "proposal": export.import_proposal,
        "contribution": not_portable,
    },
    writings=writings.gather,
)
