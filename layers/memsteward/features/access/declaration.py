"""What access control stores."""

from memsteward.features.access import export, jobs, records
from memsteward.kernel.logged_usage import UsagePosition
from memsteward.kernel.portability import not_portable
from memsteward.kernel.projects import ProjectRecord
from memsteward.kernel.registry import Feature, Kind
from memsteward.kernel.usage_reports import UsageShard

FEATURE = Feature(
    kinds=[
        Kind(ProjectRecord),
        Kind(UsageShard),
        Kind(UsagePosition),
        Kind(records.KeyRecord, expire=jobs.expire_key),
        Kind(records.RevokedToken),
        Kind(records.KeyPointer, export=export.export_key, erase=jobs.erase_key),
        Kind(records.ConsentChangeRecord, export=export.export_earlier_change),
        Kind(records.DropEndedGrants, run=jobs.drop_ended_grants),
        Kind(records.BringForward, run=jobs.bring_forward),
    ],
    importers={"consent": export.import_consent, "earlier_consent": not_portable, "key": not_portable},
)
