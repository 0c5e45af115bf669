"""Reading the audit trail."""

from dataclasses import replace

from memsteward.kernel import paging
from memsteward.kernel.audit import AUDIT_SECONDS, AuditRecord
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, items_in, ref_of
from memsteward.models.admin import AuditEvent
from memsteward.models.common import DEFAULT_LIMIT, Id, Limit, Listing, Time, as_time

# A long stretch without a match ends the page early, so that the request does not time out.
PAGE_SECONDS = 15


def _targets_of_user(call: Call) -> set[str]:
    """The user's ref, and the ids of their erasures."""
    user_ref = call.caller.require_user()
    erasures = call.tenant.control("erasures").within("user", user_ref).everything
    return {user_ref, *(ref_of(item.key) for item in items_in(call.table, erasures))}


def list_audit(
    call: Call,
    since: Time | None = None,
    until: Time | None = None,
    action: Id | None = None,
    about_user: bool = False,
    limit: Limit = DEFAULT_LIMIT,
    cursor: str | None = None,
) -> Listing[AuditEvent]:
    """List the audit trail, newest first, from `since` up to but not including `until`.

    The `action` `key` also matches `key.created`. With `about_user`, only what concerned the user in Memory-User.
    Follow `next` until it is null; a page before that can be empty.
    """
    targets = _targets_of_user(call) if about_user else None
    after, before = (at and f"{max(round(at.timestamp() * 1000), 0):015d}" for at in (since, until))
    trail = replace(call.tenant.control("audit").everything, after=after or None, before=before or None)

    def is_wanted(event: AuditRecord) -> bool:
        return (
            event.at + AUDIT_SECONDS > call.now
            and (call.caller.knows_of_holds or not event.action.startswith("hold."))
            and (action is None or f"{event.action}.".startswith(f"{action}."))
            and (targets is None or not targets.isdisjoint((event.target, event.subject)))
        )

    def show(stored: Stored[AuditRecord]) -> AuditEvent | None:
        event = stored.record
        return AuditEvent.model_validate(event.model_dump() | {"at": as_time(event.at)}) if is_wanted(event) else None

    size = 1000 if action or targets else None
    return paging.listing(
        call.table, AuditRecord, trail, show, limit, cursor, descending=True, read_size=size, seconds=PAGE_SECONDS
    )
