"""What access control serves and stores."""

from memsteward.features.access import (
    about,
    audit,
    consent,
    export,
    jobs,
    operations,
    projects,
    records,
    settings,
    usage,
    users,
)
from memsteward.kernel.logged_usage import UsagePosition
from memsteward.kernel.portability import not_portable
from memsteward.kernel.projects import ProjectRecord
from memsteward.kernel.registry import Feature, Kind
from memsteward.kernel.usage_reports import UsageShard

FEATURE = Feature(
    operations=[
        about.health,
        about.ready,
        about.openapi,
        operations.whoami,
        operations.create_key,
        operations.list_keys,
        operations.revoke_current_key,
        operations.revoke_key,
        operations.rotate_key,
        projects.put_project,
        consent.get_consent,
        consent.put_consent,
        settings.get_settings,
        settings.patch_settings,
        audit.list_audit,
        usage.get_usage,
        users.list_users,
    ],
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
