"""What the kernel itself stores."""

from memsteward.kernel import (
    announcements,
    audit,
    deletions,
    embedding,
    fan_out,
    idempotency,
    indexes,
    lapsing,
    owners,
    purge,
    transaction,
    vault,
    witness,
)
from memsteward.kernel.index import jobs, records
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    kinds=[
        Kind(owners.Tenant),
        Kind(owners.TenantName),
        Kind(owners.Root),
        Kind(owners.UserName),
        Kind(audit.AuditRecord),
        Kind(deletions.Deletion),
        Kind(indexes.IndexState),
        Kind(embedding.Allowance),
        Kind(transaction.Chunk),
        Kind(idempotency.IdempotencyRecord),
        Kind(transaction.Purge, run=purge.run_purge),
        Kind(announcements.Announcement, run=announcements.publish),
        Kind(vault.HeldCopy),
        Kind(vault.AlsoHeld),
        Kind(lapsing.CopyLapsing, run=lapsing.copy_lapsing),
        Kind(fan_out.FanOut, run=fan_out.fan_out),
        Kind(records.Manifest),
        Kind(records.StoredSegment),
        Kind(witness.Stale, expire=jobs.remind),
        Kind(transaction.UpdateIndex, run=jobs.update_index),
    ],
)
