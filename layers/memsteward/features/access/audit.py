"""Reading the audit trail."""

from memsteward.kernel import paging
from memsteward.kernel.audit import AUDIT_SECONDS, AuditRecord
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored
from memsteward.models.admin import AuditEvent
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing, as_time


def list_audit(call: Call, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None) -> Listing[AuditEvent]:
    """List the audit trail, newest first."""

    def show(stored: Stored[AuditRecord]) -> AuditEvent | None:
        event = stored.record
        if event.at + AUDIT_SECONDS <= call.now or (
            event.action.startswith("hold.") and not call.caller.knows_of_holds
        ):
            return None
        return AuditEvent(at=as_time(event.at), action=event.action, actor=event.actor, target=event.target)

    trail = call.tenant.control("audit").everything
    return paging.listing(call.table, AuditRecord, trail, show, limit, cursor, descending=True)
