"""What erasure stores."""

from memsteward.kernel.registry import Feature, Kind
from memsteward.workflows.erasure import backups, ledger, steps, tenants

FEATURE = Feature(
    kinds=[
        Kind(ledger.ErasureRecord, expire=steps.restart_stalled),
        Kind(ledger.ErasureReference),
        Kind(tenants.DeletedTenant),
        Kind(backups.Lineage),
    ],
)
