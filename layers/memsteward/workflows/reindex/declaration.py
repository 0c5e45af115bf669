"""What a migration stores."""

from memsteward.kernel.registry import Feature, Kind
from memsteward.workflows.reindex import (
    backfill,
    canaries,
    coordination,
    reanalysis,
    refilling,
    retirement,
    terms_version,
    vectors,
)

FEATURE = Feature(
    kinds=[
        Kind(coordination.EveryTenant, run=coordination.next_tenant),
        Kind(backfill.Build, run=backfill.build),
        Kind(backfill.CopyDocument, run=backfill.copy_document),
        Kind(canaries.CompareIndexes, run=canaries.compare_indexes),
        Kind(canaries.Comparison),
        Kind(terms_version.TermsVersion),
        Kind(terms_version.ReanalyseTenant, run=reanalysis.reanalyse_tenant),
        Kind(reanalysis.ReanalyseDocument, run=reanalysis.reanalyse_document),
        Kind(refilling.SearchEndpoint),
        Kind(refilling.Refill, run=refilling.refill),
        Kind(retirement.DropIndex, run=retirement.drop_index),
        Kind(vectors.ReembedTenant, run=vectors.reembed_tenant),
        Kind(vectors.ReembedUser, run=vectors.reembed_user),
    ],
)
